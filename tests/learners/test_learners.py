import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import pairmark as pm
from pairmark.learners.lasso_path import cross_validated_lasso, lasso_path
from pairmark.parallel import Workers


def test_the_lasso_path_equals_glmnets(dementia, references):
    (X, y), expected = dementia, references["lasso"]
    columns, is_case = X.iloc[:, :127].to_numpy().T, y.to_numpy()
    model = cross_validated_lasso(columns, is_case, np.arange(333) % 10, Workers(2))
    assert np.allclose(model.path.penalties[:50], expected["penalties"])
    # glmnet interpolates each fold's own path, which can move a borderline sample or two.
    assert np.allclose(model.errors[:50], expected["errors"], atol=2.5 / 333)
    tight = lasso_path(columns, is_case, penalties=np.array(expected["penalties"]), tolerance=1e-14)
    assert np.allclose(tight.coefficients[expected["steps"]], expected["coefficients"], atol=2e-4, rtol=1e-4)


def planted(samples=160):
    X, y = pm.datasets.simulate_confounded("gaussian", samples, 10, planted=2.5)
    X.iloc[::7, 0] = np.nan
    X.iloc[::9, 1] = -np.inf
    return X, y


def run(learner, **settings):
    X, y = planted()
    design = {"origin": "independent", "holdout": 0.3, "draws": 2, "permutations": 0, "size_curve": False}
    return pm.baseline(X, y, panel=["f0", "f1"], covariates=["age", "sex"], learner=learner, **design | settings)


@pytest.mark.parametrize(
    "learner",
    ["linear", "logistic", "lasso", pm.Forest(40), "boosting", "ktsp", SVC(), KNeighborsClassifier()],
    ids=str,
)
def test_each_learner_finds_a_planted_panel_with_gaps_at_any_n_jobs(learner):
    result = run(learner, n_jobs=1)
    scores = result.summary.set_index(["arm", "metric"])["estimate"]
    assert scores["panel", "auroc"] > 0.8
    assert scores["panel+covariates", "f1"] > 0.7
    pd.testing.assert_frame_equal(result.summary, run(learner, n_jobs=2).summary, check_exact=True)


@pytest.mark.filterwarnings("ignore")
def test_flaml_is_reproducible_and_leaves_the_global_generator_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (run(pm.Flaml(trials=4), draws=1, all_features=False) for _ in range(2))
    assert first.tests["estimate"][0] > 0.8
    pd.testing.assert_frame_equal(first.summary, second.summary)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("learner", ["linear", "logistic", pm.Forest(60), "boosting"], ids=str)
def test_thresholds_suit_held_out_rows_when_the_learner_overfits(learner):
    random = np.random.default_rng(0)
    y = (np.arange(900) % 4 == 0).astype(int)
    X = pd.DataFrame(random.normal(size=(900, 200)) + np.outer(y, np.arange(200) < 8)).add_prefix("f")
    design = {"draws": 1, "permutations": 0, "size_curve": False, "bootstraps": 0, "holdout": 0.8}
    result = pm.baseline(X, y, panel=["f0"], origin="independent", learner=learner, **design)
    scores = result.summary.query("arm == 'all'").set_index("metric")["estimate"]
    assert scores["recall"] > 0.6
    assert scores["precision"] > 0.45


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(pm.InputError, match=r'pip install "\.\[boosting\]"'):
        run("boosting")
