"""Survival statistics against R's, on the simulated cohort of tests/fixtures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, norm

import pairmark as pm
from pairmark.cohort.cox import Cox


@pytest.fixture(scope="module")
def people():
    return pd.read_csv(Path(__file__).parents[1] / "fixtures" / "follow_up.csv", index_col=0)


@pytest.fixture(scope="module")
def expected(references):
    return references["simulated"]["follow_up"]


@pytest.fixture(scope="module")
def rule_and_validation(people):
    """The only pair is a > b, so the risk groups are those that R was given."""
    X, y = people[["a", "b", "age", "grade"]], pm.survival(people["time"], people["event"])
    rule = pm.KTSPClassifier(1, covariates=["age", "grade"], adjust="weight").fit(X, y)
    return rule, pm.predict(rule, X, y, bootstraps=0)


def test_the_cohort_tells_efrons_ties_from_breslows(expected):
    for name in ("coefficients", "variances", "residuals"):
        assert not np.allclose(expected["efron"][name], expected["breslow"][name], rtol=0.01, atol=0)


@pytest.mark.parametrize(("fit", "given_covariates"), [("pair_alone", False), ("pair_given_covariates", True)])
def test_hazard_ratios_and_their_intervals_equal_rs(rule_and_validation, expected, fit, given_covariates):
    ratios = rule_and_validation[1].risk_groups.hazard_ratios.set_index(["exposure", "given_covariates"])
    found = ratios.loc[("higher against lower risk", given_covariates), ["low", "estimate", "high"]]
    coefficient, variance = (np.ravel(expected[fit][name])[0] for name in ("coefficients", "variances"))
    bounds = norm.ppf([0.025, 0.5, 0.975], coefficient, np.sqrt(variance))
    assert found.tolist() == pytest.approx(np.exp(bounds), rel=1e-6)


def test_martingale_residuals_and_variances_at_rs_coefficients_equal_rs(people, expected):
    columns = np.array([people["a"] > people["b"], people["age"], people["grade"]], dtype=float)
    cox, scores = (
        Cox(people["time"].to_numpy(float), people["event"].to_numpy(bool)),
        expected["efron"]["coefficients"] @ columns,
    )
    residuals = cox.evaluate(scores[None])[1]
    assert residuals[0] == pytest.approx(expected["efron"]["residuals"], abs=1e-8)
    assert columns @ residuals[0] == pytest.approx(0, abs=1e-5)
    information = cox.information(columns[None], scores[None], residuals)[0]
    assert np.diag(np.linalg.inv(information)) == pytest.approx(expected["efron"]["variances"], rel=1e-6)


def test_a_pairs_score_weights_its_votes_by_rs_martingale_residuals(people, rule_and_validation, expected):
    weights, votes = np.array(expected["covariate_residuals"]), np.sign(people["a"] - people["b"])
    # The covariates' model is lightly penalised, and R's is not.
    assert rule_and_validation[0].pairs_["score"][0] == pytest.approx(weights @ votes / np.abs(weights).sum(), rel=2e-3)


@pytest.mark.parametrize("group", ["lower risk", "higher risk"])
def test_the_whole_kaplan_meier_curve_equals_rs(rule_and_validation, expected, group):
    curves = rule_and_validation[1].risk_groups.curves
    for column in ("time", "at_risk", "events", "survival", "low", "high"):
        found = curves.loc[curves["group"] == group, column].tolist()
        assert found == pytest.approx(expected["kaplan_meier"][group][column], rel=1e-6), column


def test_the_log_rank_test_equals_rs(rule_and_validation, expected):
    p = rule_and_validation[1].risk_groups.log_rank_p
    assert {"statistic": chi2.isf(p, 1), "p": p} == pytest.approx(expected["log_rank"])


def test_harrells_c_equals_rs_with_tied_times_and_scores(people, rule_and_validation, expected):
    y = pm.survival(people["time"], people["event"])
    found = {name: pm.bootstrap_metrics(y, people[name], bootstraps=0)["estimate"][0] for name in ("age", "grade")}
    assert found | {"higher": rule_and_validation[1].summary["estimate"][0]} == pytest.approx(expected["c_index"])


def test_the_score_test_equals_rs_alone_and_given_a_covariate(people, expected):
    cox = Cox(people["time"].to_numpy(float), people["event"].to_numpy(bool))
    age, grade = (people[[name]].to_numpy(float) for name in ("age", "grade"))
    alone = cox.score_test(grade.T, age.T[:0], np.zeros(len(people)))[0]
    given_age = cox.score_test(grade.T, age.T, expected["age_coefficient"] * age[:, 0])[0]
    assert [alone, given_age] == pytest.approx(np.sqrt([expected["score_test"], expected["score_test_given_age"]]))
