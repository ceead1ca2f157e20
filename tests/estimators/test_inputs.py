"""What users hand to the estimator, besides a plain table and labels."""

import numpy as np
import pandas as pd
import pytest

import pairmark as pm


@pytest.fixture
def study():
    y = pd.Series(np.arange(80) % 2).rename("S{}".format)
    values = np.random.default_rng(0).normal(size=(80, 6)) + np.outer(y, [1, -1, 0, 0, 0, 0])
    return pd.DataFrame(values, y.index).add_prefix("f"), y


def test_score_matches_a_pandas_y_by_id(study):
    X, y = study
    model = pm.KTSPClassifier().fit(X, y)
    assert model.score(X, y.sample(frac=1, random_state=0)) == np.mean(model.predict(X) == y)
    assert model.score(X, y.sample(frac=1, random_state=0).to_numpy()) != model.score(X, y)


def test_masked_values_are_gaps(study):
    X, y = study[0].to_numpy(), study[1].to_numpy()
    mask = (np.random.default_rng(1).random(X.shape) < 0.2) & (np.arange(6) < 2)
    masked, gaps = np.ma.array(np.where(mask, 99, X), mask=mask), np.where(mask, np.nan, X)
    found = pm.KTSPClassifier(k=3).fit(masked, np.ma.array(y, mask=np.arange(80) < 5))
    expected = pm.KTSPClassifier(k=3).fit(gaps[5:], y[5:])
    assert found.pairs_.equals(expected.pairs_)
    assert np.array_equal(found.votes(masked), expected.votes(gaps))


def test_a_sample_on_which_no_pair_can_vote_gets_a_warning(study):
    model = pm.KTSPClassifier().fit(*study)
    with pytest.warns(UserWarning, match="1 of the samples lack"):
        model.predict(study[0].reindex(["S0", "nobody"]))


def test_anndata_is_read_by_its_names(study):
    from anndata import AnnData

    X, y = study
    model = pm.KTSPClassifier().fit(AnnData(X), y)
    assert model.pairs_.equals(pm.KTSPClassifier().fit(X, y).pairs_)
    assert np.array_equal(model.predict(AnnData(X.iloc[:, ::-1])), model.predict(X))


@pytest.mark.parametrize("labels", [["well", "ill"], [2, 1]], ids=str)
def test_the_case_can_be_named(study, labels):
    X, y = study
    named, plain = pm.KTSPClassifier(case=labels[1]).fit(X, np.array(labels)[y]), pm.KTSPClassifier().fit(X, y)
    assert named.classes_.tolist() == labels
    assert named.pairs_.equals(plain.pairs_)
    assert named.score(X, np.array(labels)[y]) == plain.score(X, y)


@pytest.mark.parametrize("slip", ["Impaired.", "Impared", "impaired ", "Imapired", "Impaired?", "IMPAIRED"])
def test_a_slip_of_the_case_label_never_becomes_a_control_unasked(study, slip):
    X, y = study[0], np.array(["Control", "Impaired"] * 39 + ["Control", slip])
    with pytest.raises(pm.InputError, match=r"nearly matches .* --control"):
        pm.KTSPClassifier(case="Impaired").fit(X, y)
    assert pm.KTSPClassifier(case="Impaired", control="Control").fit(X, y).left_out_[0].count == 1


@pytest.mark.parametrize(
    "labels",
    [
        ["ER+", "ER-", "unknown"],
        ["Stage III", "Stage II", "Stage I"],
        ["Impaired", "Unimpaired", "Not impaired"],
        ["Type 2", "Type 1", "None"],
        ["1", "-1", "1.5"],
        ["male", "female"],
    ],
    ids=str,
)
def test_labels_that_are_meant_to_differ_are_controls(study, labels):
    model = pm.KTSPClassifier(case=labels[0]).fit(study[0], np.resize(labels, 80))
    assert sum(model.model_.class_sizes) == 80


def test_follow_up_that_orders_nobody_is_refused(study):
    with pytest.raises(pm.InputError, match="no order to learn"):
        pm.baseline(
            study[0], pm.survival(np.where(study[1], 5, 2), study[1].to_numpy()), panel=["f0"], origin="independent"
        )
