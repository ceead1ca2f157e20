import numpy as np
import pandas as pd
import pytest

import pairmark as pm
from pairmark.analyses import reproduce
from pairmark.specs.requests import ReproduceRequest
from validation import studies

COVARIATES = ["age", "sex"]
BRIEF = {"repeats": 2, "draws": 19, "permutations": 19}


def floored_discoveries(planted, **settings):
    cohorts = (pm.datasets.simulate_confounded("floor", 500, 200, planted, random_state=seed) for seed in range(20))
    design = BRIEF | {"covariates": COVARIATES, "repeats": 1, "other_rules": False, "n_jobs": 1}
    return [pm.discover(X, y, **design, **settings) for X, y in cohorts]


def pass_rates(results):
    """How often each check says yes: any signal, better than random features, and a gain over the covariates."""
    return np.mean([[finding.verdict == "Yes" for finding in result.findings()[1:4]] for result in results], axis=0)


def test_a_planted_pair_usually_passes_every_check():
    results = floored_discoveries(1.6, k=1)
    any_signal, beats_random, adds_to_covariates = pass_rates(results)
    assert any_signal >= 0.85
    assert beats_random >= 0.85
    assert adds_to_covariates >= 0.45
    top = pd.DataFrame([result.pairs.iloc[0] for result in results])
    assert ((top["higher"] == "f0") & (top["lower"] == "f1")).mean() >= 0.8
    assert top["selected_in_folds"].mean() > 0.8
    assert list(results[0].pairs["adjustment"].unique()) == ["weight", "none", "center", "residual"]
    calibration = pd.concat([result.risks.table for result in results])
    assert (calibration["predicted"] - calibration["observed"]).abs().mean() < 0.045


def test_confounded_noise_seldom_passes_any_check():
    results = floored_discoveries(0)
    assert pass_rates(results).max() <= 0.25
    plain, adjusted = (
        np.mean([result.estimate("ktsp", "none", metric).estimate for result in results])
        for metric in ("auroc", "adjusted_auroc")
    )
    assert plain > 0.75
    assert adjusted == pytest.approx(0.5, abs=0.025)
    by_age = pd.concat([result.vote_association for result in results]).query("covariate == 'age'")
    correlations = by_age.set_index("adjustment")["correlation"]
    assert correlations["none"].mean() > 0.8
    assert correlations["residual"].abs().mean() < 0.08


def test_the_audit_equals_pandas():
    X, y = pm.datasets.simulate_confounded("missing", 200, 10, planted=1.3)
    audit = pm.discover(X.drop(columns="age"), y, covariates=["sex"], **BRIEF).audit
    expected = X[audit["feature"]].apply(lambda column: column.corr(X["sex"] == "M")).to_numpy()
    assert np.allclose(audit["correlation"], expected)
    assert np.allclose(audit["r_squared"], expected**2)


def test_the_leak_control_catches_plain_residuals_on_floored_data():
    cohorts = [pm.datasets.simulate_confounded("floor", random_state=seed) for seed in range(20)]
    design = {
        "covariates": COVARIATES,
        "folds": 2,
        "repeats": 1,
        "draws": 0,
        "permutations": 0,
        "other_rules": False,
        "n_jobs": 1,
    }

    def controls(guards):
        results = [pm.discover(X, y, guards=guards, **design) for X, y in cohorts]
        cautioned = ["leak control failed" in " ".join(result.cautions()) for result in results]
        return pd.DataFrame([result.leak_control for result in results]).assign(cautioned=cautioned)

    plain, guarded = controls(False), controls(True)
    assert plain["estimate"].mean() > 0.65
    assert plain["cautioned"].mean() >= 0.9
    assert guarded["estimate"].mean() == pytest.approx(0.5, abs=0.01)
    assert ((guarded["low"] < 0.5) & (guarded["high"] > 0.5)).mean() >= 0.7
    assert guarded["cautioned"].mean() <= 0.05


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
    result = reproduce.pair_simulations(ReproduceRequest(study="pair-simulations", quick=True, out=None))
    expected = [[0.58, 0.47, 0.69], [0.05, 0.00, 0.15], [0.38, 0.25, 0.51], [0.39, 0.27, 0.51]]
    assert np.allclose(result.summary[["estimate", "low", "high"]], expected, atol=0.025)
    trend = result.by_correlation.set_index(["pair", "values", "correlation"])["estimate"].sort_index()
    assert trend.notna().all()
    assert np.allclose(trend["X1, X2", "raw"][[-0.9, 0.9]], [0.70, 0.05], atol=0.08)
    assert np.allclose(trend["X3, X4", "residual"][[-0.9, 0.9]], [0.22, 1.0], atol=0.08)


@pytest.mark.parametrize(
    ("adjust", "kind"), [("none", "confounded"), ("residual", "independent"), ("weight", "independent")]
)
def test_on_the_kidney_stand_in_only_adjustment_finds_the_independent_pair(adjust, kind):
    model = pm.KTSPClassifier(1, covariates=pm.datasets.KIDNEY_COVARIATES, adjust=adjust, n_jobs=1)
    top = pd.concat([model.fit(*pm.datasets.simulate_kidney_cohort(seed)).pairs_ for seed in range(40)])
    assert ((top["higher"] == f"{kind}_a") & (top["lower"] == f"{kind}_b")).mean() >= 0.8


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
        ("all missing", "no value for any feature"),
        ("one feature", "two features"),
        ("four samples", "too few"),
    ],
)
def test_degenerate_data_that_has_none_gets_a_clear_error(name, message):
    with pytest.raises(pm.InputError, match=message):
        pm.discover(*degenerate(name), covariates=COVARIATES, **BRIEF)


def test_on_wide_data_permuting_stops_early_only_when_there_is_clearly_no_signal():
    def signal(seed, shift):
        X, y = np.random.default_rng(seed).normal(size=(40, 2000)), np.arange(40) % 2
        X[:, :20] += shift * np.outer(y - 0.5, [1, -1] * 10)
        return pm.discover(X, y, repeats=1, folds=2, draws=0, other_rules=False).signal

    assert (signal(0, 3).draws, signal(0, 3).p_value) == (199, 0.005)
    stopped = [test for test in (signal(seed, 0) for seed in range(8)) if test.draws == 63]
    assert len(stopped) >= 3
    assert min(test.p_value for test in stopped) > 0.25
