import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import pairmark as pm
from pairmark.cohort.labels import as_outcome
from pairmark.cohort.sampling import Sampling


@given(sizes=st.lists(st.integers(5, 40), min_size=2, max_size=5), folds=st.integers(2, 5), seed=st.integers(0, 99))
def test_every_class_and_the_whole_are_shared_out_evenly(sizes, folds, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    table = pd.crosstab(y, Sampling().partitions(as_outcome(y), folds, seed)[0].parts)
    assert np.ptp(table.to_numpy(), axis=1).max() <= 1
    assert np.ptp(table.sum()) <= 1


def test_subjects_stay_together_and_a_holdout_has_its_share():
    subjects = np.repeat(np.arange(100), 3)
    parts = Sampling(subjects).partitions(as_outcome(subjects < 30), 5, 0, holdout=0.2)[0].parts
    assert (pd.Series(parts).groupby(subjects).nunique() == 1).all()
    assert ((parts == 0) & (subjects < 30)).sum() == 18
    assert (parts == 0).sum() == 60


def test_many_overlapping_outcomes_all_get_cases_in_every_fold():
    random = np.random.default_rng(0)
    members = random.random((200, 5000)) < np.geomspace(0.002, 0.4, 200)[:, None]
    members = members[members.sum(axis=1) >= 10]
    parts = Sampling().stratify(members, random, 5).parts
    assert all(members[:, parts == part].any(axis=1).all() for part in range(5))


def test_shuffles_move_whole_subjects_within_their_block():
    subjects = np.repeat(np.arange(40), 2)
    codes = np.r_[subjects[:60] % 2, np.tile([0, 1], 10)]
    halves = subjects // 15
    donors = Sampling(subjects).shuffler(as_outcome(codes), halves).donors(np.random.default_rng(0))
    assert np.array_equal(halves[donors], halves)
    assert np.array_equal(codes[donors][:60:2], codes[donors][1:60:2])
    assert np.array_equal(subjects[donors][60:], subjects[60:])
    assert (codes[donors] != codes)[:60].any()
    assert (codes[donors] != codes)[60:].any()


def test_dates_become_cases_controls_and_blanks():
    people = {
        "incident": ("2012-01-01", "2020-01-01", 1),
        "prevalent": ("2009-01-01", "2020-01-01", np.nan),
        "on the day": ("2010-01-01", "2020-01-01", np.nan),
        "never": (None, "2020-01-01", 0),
        "past the horizon": ("2016-01-01", "2020-01-01", 0),
        "lost early": (None, "2012-01-01", np.nan),
        "case, then lost": ("2011-01-01", "2012-01-01", 1),
        "after follow-up": ("2013-01-01", "2012-01-01", np.nan),
        "placeholder": ("2037-07-07", "2020-01-01", np.nan),
    }
    table = pd.DataFrame(people, index=["gout", "end", "expected"]).T
    found = pm.outcomes_from_dates(table[["gout"]], "2010-01-01", table["end"], horizon=5)["gout"]
    assert np.array_equal(found, table["expected"].astype(float), equal_nan=True)
    ever = pm.outcomes_from_dates(table[["gout"]], "2010-01-01", keep_prevalent=True)["gout"]
    assert ever[["prevalent", "past the horizon", "lost early"]].tolist() == [1, 1, 0]
