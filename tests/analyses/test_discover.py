import numpy as np
import pandas as pd
import pytest

import pairmark as pm
from pairmark.analyses import reproduce
from validation import studies

COVARIATES = ["age", "sex"]
BRIEF = {"repeats": 2, "draws": 19, "permutations": 19}


def verdicts(result):
    return [finding.verdict for finding in result.findings()[1:]]


def test_a_planted_pair_passes_every_check_and_confounded_noise_none():
    X, y = pm.datasets.simulate_confounded("floor", 500, 200, planted=1.6)
    found = pm.discover(X, y, covariates=COVARIATES, k=1, **BRIEF)
    assert verdicts(found) == ["Yes"] * 3
    assert found.pairs.iloc[0][["higher", "lower"]].tolist() == ["f0", "f1"]
    assert found.pairs["selected_in_folds"][0] > 0.5
    assert list(found.pairs["adjustment"].unique()) == ["residual", "none", "center", "weight"]
    assert np.abs(found.calibration["predicted"] - found.calibration["observed"]).mean() < 0.06
    noise = pm.discover(*pm.datasets.simulate_confounded("floor", 500, 200), covariates=COVARIATES, **BRIEF)
    assert verdicts(noise) == ["Not shown"] * 3
    assert noise.estimate("ktsp", "none").low > 0.7
    assert noise.estimate("ktsp", "none", "adjusted_auroc").low < 0.52
    by_age = noise.vote_association.query("covariate == 'age'").set_index("adjustment")["correlation"]
    assert by_age["none"] > 0.7 > 0.25 > abs(by_age["residual"])


def test_the_audit_equals_pandas():
    X, y = pm.datasets.simulate_confounded("missing", 200, 10, planted=1.3)
    audit = pm.discover(X.drop(columns="age"), y, covariates=["sex"], **BRIEF).audit
    expected = X[audit["feature"]].apply(lambda column: column.corr(X["sex"] == "M")).to_numpy()
    assert np.allclose(audit["correlation"], expected)
    assert np.allclose(audit["r_squared"], expected**2)


def test_the_leak_control_catches_plain_residuals_on_floored_data():
    X, y = pm.datasets.simulate_confounded("floor")
    plain, guarded = (pm.discover(X, y, covariates=COVARIATES, guards=guards, **BRIEF) for guards in (False, True))
    assert plain.leak_control.low > 0.65
    assert any("leak control failed" in caution for caution in plain.cautions())
    assert guarded.leak_control.low < 0.5 < guarded.leak_control.high


@pytest.mark.parametrize(
    ("cohort", "outcome", "case", "covariates"),
    [
        (
            "bader_ad_csf",
            "primary biochemical AD classification",
            "biochemical AD",
            ["age at CSF collection", "gender"],
        ),
        ("craigschapiro_ad_csf", "Class", "Impaired", ["age", "male", "Genotype"]),
        ("wang_esrd_faecal", "Study.Group", "ESRD", ["Age", "Gender", "BMI"]),
        ("yachida_crc_faecal", "Study.Group", "Healthy", ["Age", "Gender", "BMI"]),
        ("mtbls1_t2d_urine", "group", "diabetes mellitus", ["sex"]),
    ],
)
def test_the_leak_control_is_at_chance_on_real_cohorts(shared, cohort, outcome, case, covariates):
    study = pm.read_study(shared / "data" / cohort / "features.csv.gz", shared / "data" / cohort / "samples.csv")
    X = study.features.join(study.samples[covariates])
    result = pm.discover(X, study.samples[outcome], case=case, covariates=covariates, folds=2, draws=0, permutations=0)
    assert result.leak_control.estimate == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("adjust", "confounded"), [("none", False), ("residual", True), ("weight", True)])
def test_permutation_p_values_are_uniform_under_the_null(adjust, confounded):
    p_values = studies.top_score_p_values(adjust, confounded, runs=100)
    assert np.mean(p_values <= 0.05) <= 0.11
    assert np.mean(p_values) == pytest.approx(0.51, abs=0.09)


def test_it_says_when_the_covariates_nearly_determine_the_outcome():
    X, y = pm.datasets.simulate_confounded("gaussian", 200, 10)
    X["age"] = 4 * y + np.random.default_rng(0).normal(0, 1.3, 200)
    assert any(
        "nearly determine" in caution for caution in pm.discover(X, y, covariates=COVARIATES, **BRIEF).cautions()
    )


def test_the_simulations_land_in_the_expected_ranges():
    result = reproduce.pair_simulations(True, 0, 1, None)
    expected = [[0.58, 0.47, 0.69], [0.05, 0.00, 0.15], [0.38, 0.25, 0.51], [0.39, 0.27, 0.51]]
    assert np.allclose(result.summary[["estimate", "low", "high"]], expected, atol=0.025)
    trend = result.by_correlation.set_index(["pair", "values", "correlation"])["estimate"].sort_index()
    assert trend.notna().all()
    assert np.allclose(trend["X1, X2", "raw"][[-0.9, 0.9]], [0.70, 0.05], atol=0.08)
    assert np.allclose(trend["X3, X4", "residual"][[-0.9, 0.9]], [0.22, 1.0], atol=0.08)


@pytest.mark.parametrize("seed", range(2))
def test_on_the_kidney_stand_in_only_adjustment_finds_the_independent_pair(seed):
    X, y = pm.datasets.simulate_kidney_cohort(seed)
    for adjust, kind in (("none", "confounded"), ("residual", "independent"), ("weight", "independent")):
        top = pm.KTSPClassifier(1, covariates=pm.datasets.KIDNEY_COVARIATES, adjust=adjust).fit(X, y).pairs_.iloc[0]
        assert (top["higher"], top["lower"]) == (f"{kind}_a", f"{kind}_b")


def degenerate(name):
    X, y = pm.datasets.simulate_confounded("gaussian", 60, 6, planted=3)
    tables = {
        "constant and empty features": X.assign(f2=1.0, f3=np.nan),
        "two features": X[["f0", "f1", *COVARIATES]],
        "identical columns": X.assign(f2=X["f0"], f3=X["f0"]),
        "a covariate with one level": X.assign(sex="F"),
        "all constant": X.assign(**dict.fromkeys(X.columns[:6], 1.0)),
        "all missing": X.assign(**dict.fromkeys(X.columns[:6], np.nan)),
        "one feature": X[["f0", *COVARIATES]],
        "four samples": X.iloc[np.r_[np.flatnonzero(y)[:2], np.flatnonzero(y == 0)[:2]]],
    }
    return tables[name], pd.Series(y)[tables[name].index]


@pytest.mark.parametrize(
    "name", ["constant and empty features", "two features", "identical columns", "a covariate with one level"]
)
def test_degenerate_data_that_has_an_answer_gets_it(name, tmp_path):
    result = pm.discover(*degenerate(name), covariates=COVARIATES, **BRIEF)
    assert result.pairs.iloc[0][["higher", "lower"]].tolist() == ["f0", "f1"]
    assert result.estimate("ktsp", "residual", "adjusted_auroc").estimate > 0.8


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("all constant", "usable values"),
        ("all missing", "usable values"),
        ("one feature", "two features"),
        ("four samples", "too few"),
    ],
)
def test_degenerate_data_that_has_none_gets_a_clear_error(name, message):
    with pytest.raises(pm.InputError, match=message):
        pm.discover(*degenerate(name), covariates=COVARIATES, **BRIEF)
