import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import pairmark as pm
from pairmark.learners.methods import Forest
from validation import studies
from validation.splits import partitions

COVARIATES = ["age", "sex"]


@pytest.mark.parametrize("adjust", ["none", "center", "residual", "weight"])
def test_each_fold_equals_an_estimator_fitted_on_its_training_rows_alone(adjust):
    X, y = pm.datasets.simulate_confounded("unlogged", 150, 25, planted=0.8)
    result = pm.compare(X, y, covariates=COVARIATES, models=["ktsp"], adjust=[adjust], repeats=2, filter_features=12)
    for row in result.folds.query("model == 'ktsp'").itertuples():
        train, test = partitions(y, 2)[row.repeat - 1].rows(row.fold - 1)
        model = pm.KTSPClassifier(covariates=COVARIATES, adjust=adjust, filter_features=12).fit(X.iloc[train], y[train])
        called = model.predict(X.iloc[test])
        assert row.auroc == pytest.approx(metrics.roc_auc_score(y[test], model.decision_function(X.iloc[test])))
        assert row.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y[test], called))
        assert row.npv == pytest.approx(metrics.precision_score(y[test], called, pos_label=0))


def test_adjusted_auroc_weights_held_out_rows_by_the_training_rows_model():
    X, y = pm.datasets.simulate_confounded("gaussian", 400, 10, planted=0.8)
    X = X.assign(age=X["age"] > 60).drop(columns="sex")
    row = (
        pm.compare(X, y, covariates=["age"], models="ktsp", adjust="none", repeats=1)
        .folds.query("model == 'ktsp'")
        .iloc[0]
    )
    train, test = partitions(y)[0].rows(0)
    scores = (
        pm.KTSPClassifier(covariates=["age"], adjust="none")
        .fit(X.iloc[train], y[train])
        .decision_function(X.iloc[test])
    )
    risks = LogisticRegression(C=1e6).fit(X[["age"]].iloc[train], y[train]).predict_proba(X[["age"]].iloc[test])[:, 1]
    expected = metrics.roc_auc_score(y[test], scores, sample_weight=np.abs(y[test] - risks))
    assert row["adjusted_auroc"] == pytest.approx(expected, abs=0.002)
    assert row["adjusted_auroc"] != pytest.approx(row["auroc"], abs=0.005)


def test_splitting_by_subject_removes_the_optimism_of_repeated_samples():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(40), 4)
    X, y = random.normal(size=(40, 300))[people] + 0.1 * random.normal(size=(160, 300)), people % 2
    naive, honest = (pm.compare(X, y, repeats=3, groups=groups).estimate("ktsp", "none") for groups in (None, people))
    assert naive.low > 0.8
    assert honest.low < 0.5 < honest.high


def test_a_level_that_only_held_out_rows_have_does_not_stop_the_run():
    X, y = pm.datasets.simulate_confounded("gaussian", 100, 10, planted=2)
    X.loc[0, "sex"] = "other"
    assert (
        pm.compare(X, y, covariates=COVARIATES, repeats=1).estimate("tsp", "residual", "adjusted_auroc").estimate > 0.7
    )


def test_the_papers_comparison_has_both_cutoffs_top_features_and_their_overlap(monkeypatch):
    monkeypatch.setattr(Forest.__init__, "__defaults__", (25,))
    X, y = pm.datasets.simulate_confounded("missing", 300, 12, planted=2.2)
    rare = (y == 0) | (np.arange(300) % 3 == 0)
    result = pm.compare(X[rare], y[rare], covariates=COVARIATES, models=["tsp", "ktsp", "lasso", "forest"], repeats=1)
    for model in ("lasso", "forest"):
        assert result.estimate(model, "residual", "adjusted_auroc").estimate > 0.7
        half, prevalence = (result.estimate(name, "none", "sensitivity") for name in (model, f"{model}_prevalence"))
        assert prevalence.estimate > half.estimate
        leading = result.top_features.query("model == @model and adjustment == 'residual'")["feature"][:2]
        assert set(leading) == {"f0", "f1"}
    shared = result.overlap.query("model == 'tsp' and adjustment == other_adjustment == 'residual'")
    assert shared["shared_features"].tolist() == [2, 2, 2]


def test_results_do_not_depend_on_n_jobs():
    X, y = pm.datasets.simulate_confounded("missing", 120, 30, planted=1)
    one, three = (
        pm.discover(X, y, covariates=COVARIATES, repeats=2, draws=9, permutations=19, n_jobs=n) for n in (1, 3)
    )
    for name, table in one.tables().items():
        pd.testing.assert_frame_equal(table, three.tables()[name], check_exact=True)


def test_intervals_cover_the_truth():
    assert studies.compare_coverage(100, 0.7, True, runs=50, repeats=3).min() >= 0.88
