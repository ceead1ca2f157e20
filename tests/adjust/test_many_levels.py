"""A covariate of many levels takes its own fast path, which must give the plain one's answers."""

import numpy as np
import pandas as pd
import pytest

import pairmark as pm
from pairmark.cohort.cohort import prepare_cohort
from pairmark.learners.fold import Fold
from pairmark.parallel import Workers
from pairmark.specs.analyses import DiscoverSpec


def plated(seed, samples=400):
    random = np.random.default_rng(seed)
    plates, age = random.integers(60, size=samples), random.normal(50, 9, samples)
    X = pd.DataFrame(random.normal(size=(samples, 6)) + random.normal(size=(60, 6))[plates]).add_prefix("f")
    # The lab is decided by the plate, so its columns are redundant.
    X = X.assign(age=age, plate=[f"P{n}" for n in plates], lab=np.where(plates < 20, "north", "south"))
    return X, (age - 50) / 9 + plates / 30 + random.logistic(size=samples), random


@pytest.mark.parametrize("covariates", [["plate"], ["age", "plate", "lab"]])
@pytest.mark.parametrize("kind", ["two classes", "one class against one", "survival", "continuous"])
def test_the_risk_model_equals_that_of_the_whole_basis(kind, covariates):
    X, liability, random = plated(0)
    y = {
        "two classes": liability > 2,
        "one class against one": np.digitize(liability, [0, 2]),
        "survival": pm.survival(np.ceil(30 * np.exp(-liability / 3)), random.random(len(X)) < 0.6),
        "continuous": pm.continuous(liability),
    }[kind]
    table = X.drop(columns=[name for name in ("age", "plate", "lab") if name not in covariates])
    fold = Fold.whole(prepare_cohort(table, y, DiscoverSpec(covariates=covariates)), Workers())
    names, contrast = fold.cohort.covariates.names, fold.outcome.contrasts("one-vs-one")[0]
    basis = fold.basis(names).train
    assert fold.coded(names).coding.levels is not None
    assert len(basis) == np.linalg.matrix_rank(fold.coded(names).matrix) - 1
    assert basis @ basis.T / len(X) == pytest.approx(np.eye(len(basis)), abs=1e-9)
    fast, plain = fold.risk_model(contrast, names), fold.outcome.versus(contrast).risk_model(basis)
    assert fast.residuals == pytest.approx(plain.residuals, abs=1e-5)
    assert fast.scores(basis) == pytest.approx(plain.scores(basis), abs=1e-3)


@pytest.mark.parametrize("covariates", [["plate"], ["age", "plate", "lab"]])
def test_residuals_with_gaps_equal_those_of_the_plain_path(covariates, monkeypatch):
    X, _, random = plated(1)
    features = X.filter(like="f").mask(random.random((len(X), 6)) < [0, 0.1, 0.1, 0.3, 0.3, 0.3])
    features.loc[X["plate"] == "P3", "f1"] = np.nan
    table, new = features.join(X[covariates]), X[[*features, *covariates]]
    fast = pm.Residualizer(covariates=covariates).fit(table).transform(new)
    monkeypatch.setattr("pairmark.adjust.coding._MANY_LEVELS", 1000)
    plain = pm.Residualizer(covariates=covariates).fit(table).transform(new)
    assert np.asarray(fast) == pytest.approx(np.asarray(plain), abs=1e-3)
