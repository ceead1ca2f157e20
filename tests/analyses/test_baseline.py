import numpy as np
import oracle
import pandas as pd
import pytest
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score

import pairmark as pm
from validation import studies
from validation.splits import partitions

BRIEF = {"origin": "independent", "draws": 39, "bootstraps": 100, "size_curve": False}


def cohort(samples=200, features=120, seed=0):
    random = np.random.default_rng(seed)
    y = (np.arange(samples) % 3 == 0).astype(int)
    values = random.normal(size=(samples, features)) + np.outer(y, np.arange(features) < 3)
    return pd.DataFrame(values).add_prefix("f"), y


def members(result):
    return [names.split(" | ") for names in result.draws.query("arm == 'random'")["features"]]


@pytest.mark.parametrize("features", [20, 150])
def test_every_arm_equals_a_naive_ridge_on_the_same_folds(features):
    X, y = cohort(90, features)
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.05)
    sex = (np.arange(90) % 2) | y * (np.arange(90) % 4 == 0)
    result = pm.baseline(X.assign(sex=sex), y, panel=["f0", "f5"], covariates=["sex"], repeats=1, **BRIEF)
    scores = result.summary.query("metric == 'auroc'").set_index("arm")["estimate"]

    def naive(columns, adjusted):
        values, known, aurocs = X[columns].to_numpy(), sex[:, None][:, :adjusted], []
        for train, test in map(partitions(y)[0].rows, range(5)):
            found = oracle.ridge_scores(values[train], values[test], known[train], known[test], y[train])
            aurocs.append(roc_auc_score(y[test], found.round(12)))
        return np.mean(aurocs)

    for arm, columns in {"panel": ["f0", "f5"], "all": X.columns}.items():
        assert scores[arm] == pytest.approx(naive(columns, 0))
        assert scores[arm + "+covariates"] == pytest.approx(naive(columns, 1))
    assert scores["covariates"] == pytest.approx(naive([], 1))
    drawn = result.draws.query("arm == 'random+covariates'")["auroc"]
    assert drawn.iloc[0] == pytest.approx(naive(members(result)[0], 1))
    assert scores["random+covariates"] == pytest.approx(drawn.mean())
    assert result.p_value == (1 + (drawn >= scores["panel+covariates"] - 1e-9).sum()) / 40


def centred(values):
    return values - values.mean()


def two_cohorts():
    """Training and test cohorts whose features share noise, so that paired and unpaired intervals differ."""
    random, y = np.random.default_rng(0), (np.arange(600) % 3 == 0).astype(int)
    values = random.normal(size=(600, 7)) + np.outer(y, [1.3, 0.8, 0.5, 0.3, 0.3, 0.2, 0.2])
    X = pd.DataFrame(values + random.normal(size=(600, 1))).add_prefix("f")
    X["sex"] = (random.random(600) < 0.3 + 0.4 * y).astype(int)
    return (X[:300], y[:300]), (X[300:], y[300:])


def holdout_test(covariates, **settings):
    """The row of `tests` for the panel f0, against each other feature in turn."""
    (X, y), test = two_cohorts()
    design = {"test": test, "pool": [f"f{n}" for n in range(1, 7)], "permutations": 0, "all_features": False}
    return pm.baseline(X, y, panel=["f0"], covariates=covariates, n_jobs=1, **BRIEF | design | settings).tests.iloc[0]


def naive_aurocs(features, covariates):
    """A naive ridge's AUROC on the test cohort, and then on 4,000 resamples that are the same for every model."""
    (X, y), (new, truth) = two_cohorts()
    sides = [side[columns].to_numpy() for columns in (features, covariates) for side in (X, new)]
    rows = np.vstack([np.arange(300), np.random.default_rng(1).integers(0, 300, (4000, 300))])
    ranks, cases = rankdata(oracle.ridge_scores(*sides, y)[rows], axis=1), truth[rows].sum(axis=1)
    return ((ranks * truth[rows]).sum(axis=1) / cases - (cases + 1) / 2) / (300 - cases)


@pytest.mark.parametrize("covariates", [[], ["sex"]], ids=str)
def test_the_advantage_is_the_paired_lead_over_the_random_panels_mean(covariates):
    others = [naive_aurocs([f"f{n}"], covariates) for n in range(1, 7)]
    lead = naive_aurocs(["f0"], covariates) - np.mean(others, axis=0)
    # Random arms get only 127 resamples, so one run's bounds are rough and those of 40 are averaged.
    found = pd.DataFrame([holdout_test(covariates, bootstraps=200, random_state=seed) for seed in range(40)])
    assert found["advantage"].tolist() == pytest.approx([lead[0]] * 40)
    bounds = found[["advantage_low", "advantage_high"]].mean().tolist()
    assert bounds == pytest.approx(np.percentile(lead[1:], [2.5, 97.5]), abs=0.25 * lead.std())


def test_the_gain_is_the_paired_lead_over_the_covariates_alone():
    gain, found = naive_aurocs(["f0"], ["sex"]) - naive_aurocs([], ["sex"]), holdout_test(["sex"], bootstraps=4000)
    assert found["gain"] == pytest.approx(gain[0])
    bounds = [found["gain_low"], found["gain_high"]]
    assert bounds == pytest.approx(np.percentile(gain[1:], [2.5, 97.5]), abs=0.2 * gain.std())
    assert holdout_test([])[["gain", "gain_low", "gain_high"]].isna().all()


def test_gain_p_tests_the_product_of_what_the_covariates_leave_of_score_and_outcome():
    (X, y), (new, truth) = two_cohorts()
    scores = oracle.ridge_scores(*(side[[name]].to_numpy() for name in ("f0", "sex") for side in (X, new)), y)
    left = pd.DataFrame({"score": scores, "outcome": truth}).groupby(new["sex"].to_numpy()).transform(centred)
    products = left.prod(axis=1)
    assert norm.isf(holdout_test(["sex"])["gain_p"]) == pytest.approx(products.mean() / products.sem(), rel=0.02)


def test_a_planted_panel_gets_the_smallest_p_and_needs_many_random_features():
    result = pm.baseline(*cohort(), panel=["F0", "f1", "f1 ", "f2", "nowhere"], origin="independent", draws=99)
    assert result.p_value == result.tests["signal_p"][0] == 0.01
    assert result.tests["size"][0] == 3
    assert result.tests["equivalent_size"].fillna(120)[0] > 50
    assert "panel: nowhere." in result.cautions()[0]


def test_random_panels_may_hold_the_panels_members_but_are_never_the_panel():
    X, y = cohort(features=5)
    drawn = [set(panel) for panel in members(pm.baseline(X, y, panel=["f0", "f1"], **BRIEF))]
    assert len(drawn) == 9
    assert {"f0", "f1"} not in drawn
    apart = pm.baseline(X, y, panel=["f0", "f1"], exclude_panel=True, **BRIEF)
    assert set(np.ravel(members(apart))) == {"f2", "f3", "f4"}


def test_p_values_are_uniform_for_arbitrary_panels():
    p_values = studies.panel_p_values("independent", 120, signal=0.2)["random"]
    assert np.mean(p_values <= 0.05) <= 0.1
    assert p_values.mean() == pytest.approx(0.51, abs=0.08)


def test_a_panel_picked_on_noise_is_not_significant_when_its_origin_is_declared():
    assert (studies.panel_p_values("this-data", 120, signal=0) <= 0.05).mean().max() <= 0.1
    X, y = cohort()
    result = pm.baseline(X, y, panel=["f7", "f8", "f9"], **BRIEF | {"origin": "this-data"})
    assert result.p_value is None
    assert result.tests["selection_p_value"][0] == 1 / 40
    assert "panel" not in set(result.summary["arm"])


@pytest.mark.parametrize("signal", [0, 0.7])
def test_cross_validated_intervals_cover_the_truth_at_100_samples(signal):
    assert studies.baseline_coverage(100, signal, False, runs=80)[["AUROC", "Gain"]].min() >= 0.88


def test_noise_does_not_spoil_the_covariates():
    assert studies.cost_of_noise(1000, 0.2, 50, runs=3) > -0.005


def test_a_panel_of_age_proxies_does_not_win_once_age_is_in_every_model():
    design = BRIEF | {"covariates": ["age"], "covariate_sets": {"proxy": ["f5"]}, "all_features": False, "n_jobs": 1}
    results = []
    for seed in range(40):
        X, y = cohort(400, seed=seed)
        age = X["f0"] + X["f1"]
        X = X.iloc[:, 3:].assign(age=age, f3=X["f3"] + 3 * age, f4=X["f4"] + 3 * age)
        results.append(pm.baseline(X, y, panel=["f3", "f4"], **design))
    tests = pd.concat([result.tests for result in results])
    assert (tests["plain_p_value"] <= 0.05).mean() >= 0.9
    assert tests["p_value"].mean() == pytest.approx(0.51, abs=0.18)
    shown = [[finding.verdict == "Yes" for finding in result.findings()[:3]] for result in results]
    any_signal, beats_random, adds_to_age = np.mean(shown, axis=0)
    assert any_signal >= 0.9
    assert beats_random <= 0.2
    assert adds_to_age <= 0.1
    ordinary = results[tests["p_value"].argmax()]
    assert ordinary.findings()[1].verdict == "Not shown"
    assert "does not make it useless" in ordinary.findings()[1].answer
    assert "covariates (proxy)" in set(ordinary.summary["arm"])


def test_a_small_pool_is_enumerated_rather_than_drawn_again_and_again():
    result = pm.baseline(*cohort(), panel=["f0"], pool=[f"f{n}" for n in range(3, 12)], origin="independent")
    assert sorted(np.ravel(members(result))) == sorted(f"f{n}" for n in range(3, 12))
    assert result.p_value == 0.1


def test_matched_panels_resemble_the_panel_and_thin_bins_widen():
    X, y = cohort(features=300)
    X += np.arange(300)
    hub = np.random.default_rng(0).normal(size=(200, 1))
    X.iloc[:, 100:140] += 2 * hub
    by_level = pm.baseline(X, y, panel=[f"f{n}" for n in range(270, 300)], match=["abundance", "missingness"], **BRIEF)
    drawn = np.array([[int(name[1:]) for name in panel] for panel in members(by_level)])
    assert drawn.min() > 220
    assert all(len(set(panel)) == 30 for panel in drawn)
    coherent = pm.baseline(X, y, panel=["f100", "f101", "f102"], match=["correlation"], **BRIEF)
    assert np.median([X[panel].corr().to_numpy()[np.triu_indices(3, 1)].mean() for panel in members(coherent)]) > 0.7


def test_several_panels_get_q_values_and_known_signatures_are_controls():
    panels = {"real": ["f0", "f1"], "idle": ["f8", "f9"], "foreign": ["a", "b", "f3"]}
    result = pm.baseline(*cohort(), panel=panels, known={"other": ["f2"]}, **BRIEF)
    assert result.p_value["real"] == 1 / 40
    assert result.tests.set_index("panel")["q_value"].to_dict() == {"real": 2 / 40, "idle": result.p_value["idle"]}
    assert result.known["estimate"][0] > 0.7
    assert [entry.names for entry in result.left_out] == [("foreign",)]


def test_given_weights_score_the_values_as_they_are_and_keep_their_direction():
    X, y = cohort()
    X["f1"] *= 20
    result = pm.baseline(X, y, test=(X[::-1].iloc[:, ::-1], y[::-1]), panel={"f0": -2.0, "f1": 0.03}, **BRIEF)
    assert result.tests["estimate"][0] == pytest.approx(roc_auc_score(y, 0.03 * X["f1"] - 2 * X["f0"]))


@pytest.mark.parametrize("removed", [{"metagene": [f"f{n}" for n in range(60, 120)]}, {"components": 1}], ids=str)
def test_regressing_out_a_shared_factor_takes_away_the_signal_of_random_sets(removed):
    X, y = cohort()
    X = X.add(2 * y + np.random.default_rng(0).normal(size=200), axis=0)
    before, after = (
        pm.baseline(X, y, panel=["f7", "f8", "f9"], signature="pc1", **BRIEF, **own) for own in ({}, removed)
    )
    assert before.draws["auroc"].mean() > 0.85
    assert after.draws["auroc"].mean() == pytest.approx(0.5, abs=0.06)


def test_resampling_by_subject_widens_intervals_for_repeated_samples():
    X, y = cohort(60, 20)
    people = np.repeat(np.arange(60), 4)
    tests = (X.iloc[people].assign(person=people + 100), y[people])
    results = [
        pm.baseline(X.assign(person=range(60)), y, test=tests, panel=["f0"], **BRIEF | declared | {"bootstraps": 500})
        for declared in ({"unrelated": True}, {"groups": "person"})
    ]
    narrow, wide = (np.ptp(each.summary.query("arm == 'panel'").iloc[0][["low", "high"]]) for each in results)
    assert wide / narrow == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"panel": [f"f{n}" for n in range(70)], "exclude_panel": True},
            "needs 70 features, but the pool to draw from has only 50",
        ),
        ({"panel": ["TP53", "EGFR", "f1"]}, "Only 1 of the 3 .* look like 'f0', 'f1'"),
        ({"panel": []}, "empty"),
        ({"holdout": 0.01}, "too few for a holdout"),
        ({"holdout": 20}, "between 0 and 1"),
        ({"origin": "unknown"}, "'independent', 'this-data'"),
        ({"learner": "svm"}, "must be one of"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(pm.InputError, match=message):
        pm.baseline(*cohort(), **{"panel": ["f0"]} | BRIEF | settings)


@pytest.mark.parametrize(
    "design", [{}, {"learner": "ktsp"}, {"origin": "this-data"}, {"sensitivity": 0.8}], ids=lambda design: str(design)
)
def test_panels_that_share_a_batch_get_the_numbers_that_each_gets_alone(design):
    X, y = cohort()
    panels = {"a": ["f0", "f1", "f5"], "b": ["f6", "f7"], "c": ["f2", "f8", "f9"]}
    together = pm.baseline(X, y, panel=panels, **BRIEF | design)
    alone = pm.baseline(X, y, panel={"c": panels["c"]}, **BRIEF | design)
    for name in ("summary", "training"):
        found, expected = (getattr(each, name).query("panel == 'c'") for each in (together, alone))
        assert len(expected)
        pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True), atol=1e-9)
