"""Simulated features with no signal of their own, beside an outcome that the covariates strongly predict."""

import numpy as np
import pandas as pd

from pairmark.arrays import Floats, Ints
from pairmark.cohort.likelihood import logistic
from pairmark.randomness import generator
from pairmark.specs.option import require_choice

DATA_KINDS = (
    "gaussian",
    "floor",
    "ceiling",
    "filled",
    "counts",
    "floor then normalised",
    "floor per plate",
    "unlogged",
    "missing",
    "curved",
)


def simulate_confounded(
    kind: str = "gaussian", samples: int = 700, features: int = 60, planted: float = 0.0, random_state: int = 0
) -> tuple[pd.DataFrame, Ints]:
    """Features f0, f1, ... of one of `DATA_KINDS`, the covariates `age` and `sex`, and the outcome.

    Every feature depends on the covariates. `planted` raises f0 and lowers f1 in cases by that many noise SDs.

    Parameters
    ----------
    kind
        How the features are measured: with a floor, as counts, with gaps and so on.
    samples, features
        The size of the study.
    planted
        With 0, no feature says anything beyond the covariates.
    random_state
        The same number gives the same study.

    Returns
    -------
    X : DataFrame
        The features, then `age` and `sex`.
    y : ndarray
        1 for a case, and 0 for a control.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded("counts", samples=50, features=3)
    >>> list(X)
    ['f0', 'f1', 'f2', 'age', 'sex']
    """
    random = generator(random_state, "confounded")
    age, sex = random.normal(size=samples), random.integers(0, 2, samples)
    driver = (age**2 - 1) if require_choice("kind", kind, DATA_KINDS) == "curved" else age
    outcome = (random.random(samples) < logistic(1.8 * driver + 0.8 * (sex - 0.5))).astype(int)
    effects = random.normal(0, 0.6, (2, features))
    values = np.outer(driver, effects[0]) + np.outer(sex - 0.5, effects[1]) + random.normal(size=(samples, features))
    values[:, :2] += planted * np.outer(outcome - 0.5, [1, -1])
    # The planted features are lightly censored and have higher counts: residuals need values to work with.
    censored = np.where(np.arange(features) < 2, 0.15, random.uniform(0.2, 0.7, features))
    table = pd.DataFrame(_measure(kind, values, censored, random), columns=[f"f{n}" for n in range(features)])
    return table.assign(age=60 + 10 * age, sex=np.where(sex, "M", "F")), outcome


def _measure(kind: str, values: Floats, censored: Floats, random: np.random.Generator) -> Floats:
    samples, features = values.shape
    ordered, places = np.sort(values, axis=0), (censored * samples).astype(int)
    floors, ceilings = ordered[places, np.arange(features)], ordered[-places - 1, np.arange(features)]
    absent = random.random(values.shape) < censored
    match kind:
        case "floor":
            values = np.maximum(values, floors)
        case "ceiling":
            values = np.minimum(values, ceilings)
        case "filled":
            values = np.where(absent, 0.0, values)
        case "counts":
            levels = np.where(np.arange(features) < 2, 3, -0.7 * floors - 0.3)
            values = random.poisson(np.exp(0.7 * values + levels)).astype(float)
        case "floor then normalised":
            floored = np.maximum(values, floors)
            values = floored - floored.mean(axis=1, keepdims=True)
        case "floor per plate":
            plates = random.integers(0, 12, samples)
            values = np.maximum(values, floors + random.normal(0, 0.05, (12, features))[plates])
        case "unlogged":
            values = np.exp(1.2 * values + random.normal(8, 0.3, features))
        case "missing":
            values = np.where(absent | (values < floors - 1), np.nan, values)
    return values
