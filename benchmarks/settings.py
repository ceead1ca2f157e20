"""Settings that could make a job far slower, each beside the plain job."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import pairmark as pm
from benchmarks.harness import in_turn, row, timed


def _study(samples: int, features: int) -> tuple[pd.DataFrame, np.ndarray, np.random.Generator]:
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(samples, features))).add_prefix("f")
    return X, (random.logistic(size=samples) < X["f0"] - X["f1"] - 1).to_numpy(), random


def _beside(job: str, unusual: Callable[[], object], plain: Callable[[], object], allowed: float) -> None:
    (ours, _), (reference, _) = in_turn(partial(timed, unusual), partial(timed, plain))
    row(job, ours, reference, 1 / allowed)


def many_pairs() -> None:
    X, y, _ = _study(150, 1500)
    fits = (partial(pm.KTSPClassifier(k=k).fit, X, y) for k in (200, 30))
    _beside("Fit with k = 200, 150 x 1,500, against k = 30", *fits, 3)


def many_levels() -> None:
    X, y, random = _study(3000, 100)
    tables = (X.assign(plate=np.char.add("P", random.integers(levels, size=3000).astype(str))) for levels in (300, 30))
    runs = (partial(pm.discover, table, y, covariates=["plate"]) for table in tables)
    _beside("`discover`, 3,000 x 100, a covariate of 300 levels, against 30", *runs, 3)


def many_panels() -> None:
    X, y, random = _study(300, 200)
    panels = {f"p{n}": list(random.choice(X.columns, (10, 5, 20)[n % 3], replace=False)) for n in range(100)}
    runs = (partial(pm.baseline, X, y, panel=panel, origin="independent") for panel in (panels, panels["p0"]))
    _beside("`baseline`, 100 panels, 300 x 200, against one", *runs, 10)


def survival() -> None:
    X, y, random = _study(3000, 200)
    outcomes = pm.survival(random.exponential(size=3000), y), y
    runs = (partial(pm.baseline, X, each, panel=list(X.columns[:10]), origin="independent") for each in outcomes)
    _beside("`baseline`, survival, 3,000 x 200, against two classes", *runs, 2)


def blanks() -> None:
    X, _, random = _study(3000, 1000)
    outcomes = pd.DataFrame(random.random((3000, 100)) < 0.1, dtype=float).add_prefix("y")
    tables = outcomes.mask(random.random(outcomes.shape) < 0.02), outcomes
    runs = (partial(pm.sweep, X, table, sizes=[5, 50, 100], draws=20) for table in tables)
    _beside("`sweep`, 3,000 x 1,000, 2% of 100 outcomes' cells blank, against none", *runs, 2)
