import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import SplineTransformer

import pairmark as pm
from pairmark.cohort.labels import as_outcome
from pairmark.cohort.likelihood import LIGHT_PENALTY
from validation import studies


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(201, 5))).add_prefix("f")
    X["age"], X["site"] = random.uniform(40, 80, 201), random.choice(list("ABC"), 201)
    X["f0"] += (X["age"] - 60) ** 2 / 100
    return X


def residuals(X, y=None, **settings):
    return pm.Residualizer(["age", "site"], **settings).set_output(transform="pandas").fit_transform(X, y)


def least_squares(design, values, rows=True):
    fitted = values.notna() & rows
    return values - LinearRegression().fit(design[fitted], values[fitted]).predict(design)


def test_plain_residuals_equal_least_squares_on_each_features_own_rows(table):
    table.loc[::3, "f1"] = np.nan
    design = pd.get_dummies(table[["age", "site"]]).to_numpy(float)
    found = residuals(table, guards=False)
    for name in ("f0", "f1"):
        assert np.allclose(found[name], least_squares(design, table[name]), atol=1e-8, equal_nan=True)


def test_splines_equal_scikit_learns_also_beyond_the_training_range(table):
    (age,) = pm.Residualizer(["age"]).fit(table.drop(columns="site")).residuals_.terms.covariates
    knots = age.mean + age.scale * np.array(age.knots)
    assert knots == pytest.approx(np.percentile(table["age"], [0, 50, 100]), abs=age.scale / 2)
    splines = SplineTransformer(degree=2, knots=knots[:, None], extrapolation="linear")
    splines.fit(table[["age"]])
    model = LinearRegression().fit(splines.transform(table[["age"]]), table["f0"])
    new = table[:3].assign(age=[20.0, 61.0, 99.0])
    found = pm.Residualizer(["age"]).fit(table.drop(columns="site")).transform(new)[:, 0]
    assert np.allclose(found, new["f0"] - model.predict(splines.transform(new[["age"]])), atol=1e-8)


def test_collinear_constant_and_declared_categorical_covariates_change_nothing(table):
    expected = residuals(table).to_numpy()
    table = table.assign(
        months=12 * table["age"], one="same", zero=0.0, site=table["site"].map({"A": 7, "B": 1, "C": 3})
    )
    model = pm.Residualizer(["age", "months", "one", "zero", "site"], categorical=["site"])
    assert np.allclose(model.fit_transform(table), expected, atol=1e-8)


def test_shared_values_and_non_detects_are_missing_and_sparse_features_are_left_out(table):
    table.loc[:24, "f1"], table.loc[:14, "f2"], table.loc[:2, "f3"], table.loc[4:, "f4"] = 0.5, 0.5, -np.inf, np.nan
    assert residuals(table).isna().sum().tolist() == [0, 25, 0, 3, 201]
    model = pm.KTSPClassifier(covariates=["age", "site"]).fit(table, np.arange(201) % 2)
    assert [entry.names for entry in model.left_out_] == [("f4",)]


def test_skewed_data_is_logged_with_about_half_the_smallest_value_for_zeros(table):
    intensities = np.exp(2 * table.iloc[:, :5])
    intensities.iloc[0, 0] = 0
    logged = np.log(intensities + 2 ** np.round(np.log2(intensities[intensities > 0].min().min() / 2)))
    found, expected = (residuals(values.join(table[["age", "site"]])) for values in (intensities, logged))
    assert np.allclose(found, expected, atol=1e-8)
    assert residuals(intensities.join(table[["age", "site"]]), transform="none").abs().max().max() > 100


def test_scaled_residuals_and_a_fit_on_controls(table):
    y = np.arange(201) % 2
    assert np.allclose(residuals(table, scale=True).std(), 1)
    design = pd.get_dummies(table[["age", "site"]]).to_numpy(float)
    found = residuals(table, y, guards=False, controls_only=True)["f0"]
    assert np.allclose(found, least_squares(design, table["f0"], y == 0), atol=1e-8)


def test_a_covariate_with_a_level_per_person_is_refused(table):
    with pytest.raises(pm.InputError, match="looks like an identifier"):
        residuals(table.assign(site=table.index.astype(str)))


def test_overlap_weights_equal_scikit_learns_logistic_model():
    random = np.random.default_rng(1)
    basis = random.normal(size=(300, 3))
    y = (basis[:, 0] + random.logistic(size=300) > 1).astype(int)
    risks = LogisticRegression(C=1 / LIGHT_PENALTY, tol=1e-10).fit(basis, y).predict_proba(basis)[:, 1]
    weights = as_outcome(y).risk_model(basis.T).weights
    assert np.allclose(2 * weights / np.abs(weights).sum(), (y - risks) / (1 - risks[y == 1]).sum(), atol=1e-7)


@pytest.mark.parametrize("adjust", ["residual", "weight"])
@pytest.mark.parametrize("kind", pm.datasets.DATA_KINDS)
def test_adjusted_rules_are_at_chance_without_signal_and_find_a_planted_pair(kind, adjust):
    assert studies.held_out_auroc(kind, 100, adjust=adjust) == pytest.approx(0.5, abs=0.04)
    assert studies.planted_found(kind, 10, adjust) >= 0.6


@pytest.mark.parametrize("kind", ["floor", "filled", "counts", "floor then normalised", "unlogged", "curved"])
def test_plain_residuals_do_leak_on_these_data(kind):
    assert studies.held_out_auroc(kind, 5, guards=False) > 0.62
