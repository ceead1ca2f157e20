"""The pair scan, cross-validation, discover and the LASSO, beside R."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pairmark as pm
from benchmarks.harness import PeakMemory, command_fairly, peer, row, timed, timed_fairly
from pairmark.learners.lasso_path import cross_validated_lasso
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.specs.parts import RunSpec

KIDNEY = pm.datasets.KIDNEY_COVARIATES


def fit() -> None:
    random = np.random.default_rng(0)
    for samples, features, target, runs in ((977, 698, 10, 41), (200, 4000, 25, 15), (500, 20_000, 40, 3)):
        values, y = random.normal(size=(samples, features)), random.random(samples) < 0.3
        X = pd.DataFrame(values, columns=[f"x{n}" for n in range(features)])

        def seconds(
            table: pd.DataFrame, y: np.ndarray = y, runs: int = runs, **settings: object
        ) -> tuple[float, float]:
            pm.KTSPClassifier(**settings).fit(table, y)
            return timed(lambda: pm.KTSPClassifier(**settings).fit(table, y).pairs_["score"][0], runs)

        with PeakMemory() as memory:
            seconds(X, runs=1)
        plain, score = seconds(X)
        slowest = max(
            seconds(X.round(1))[0],
            seconds(X.mask(random.random(X.shape) < 0.1))[0],
            seconds(X.assign(age=random.normal(size=samples) + y), covariates=["age"], adjust="weight")[0],
        )
        shape = f"{samples} x {features:,}"
        row(f"The slowest of ties, gaps and weights, {shape}, against the plain fit", slowest, plain, 0.5)
        theirs, answer = peer("Rgtsp", values, y, max(runs // 3, 3))
        row(f"Fit, {shape}, against Rgtsp", plain, theirs, target, memory.gigabytes, 1, np.isclose(score, answer))


def other_rules() -> None:
    random = np.random.default_rng(0)
    for samples, features, runs in ((977, 698, 21), (200, 4000, 15), (500, 20_000, 3)):
        X, y = random.lognormal(size=(samples, features)), random.random(samples) < 0.3
        seconds = {}
        for kind in (pm.KTSPClassifier, pm.PointsClassifier, pm.RatioClassifier):
            with PeakMemory() as memory:
                kind().fit(X, y)
            seconds[kind] = timed(partial(kind().fit, X, y), runs)[0]
            if kind is not pm.KTSPClassifier:
                job = f"`{kind.__name__}`, {samples} x {features:,}, against the vote"
                row(job, seconds[kind], seconds[pm.KTSPClassifier], 1 / 8, memory.gigabytes, 1)


def cross_validation() -> None:
    X, y = pm.datasets.simulate_kidney_cohort()
    pm.compare(X, y, covariates=KIDNEY, repeats=1)
    ours, _ = timed_fairly(
        lambda: pm.compare(X, y, covariates=KIDNEY, models=["ktsp"], adjust=["residual"], repeats=100)
    )
    X, y = X[:782], y[:782]
    fold, score = peer("switchBox", X.drop(columns=KIDNEY), y, 3, covariates=pd.get_dummies(X[KIDNEY]).to_numpy(float))
    agrees = np.isclose(
        pm.KTSPClassifier(covariates=KIDNEY, guards=False).fit(X, y).pairs_["score"][0], score, atol=1e-4
    )
    row("100 x 5 folds of adjusted k-TSP, 977 x 698, against 500 switchBox folds", ours, 500 * fold, 150, agrees=agrees)


def discover() -> None:
    X, y = pm.datasets.simulate_kidney_cohort()
    with tempfile.TemporaryDirectory() as name:
        table = Path(name) / "kidney.csv"
        X.round(6).join(y).to_csv(table, index_label="sample_id")
        line = [
            "discover",
            table,
            "--outcome",
            "advanced",
            "--covariates",
            *KIDNEY,
            "--out",
            Path(name) / "out",
            "--force",
        ]
        ours, memory = command_fairly(*line)
    theirs, _ = peer("switchBox", X.drop(columns=KIDNEY), y, 3)
    row("`discover` with report, 977 x 698, against five switchBox fits", ours, 5 * theirs, 1, memory)


@single_threaded_blas
def lasso() -> None:
    X, y = pm.datasets.simulate_kidney_cohort()
    values, is_case, parts = X.drop(columns=KIDNEY).to_numpy()[:782], y.to_numpy()[:782], np.arange(782) % 10
    ours, model = timed(lambda: cross_validated_lasso(values.T, is_case, parts, Workers.create(RunSpec())), 3)
    theirs, errors = peer("glmnet", values, is_case, 3, parts=parts)
    steps = min(len(errors), len(model.errors))
    agrees = np.abs(errors[:steps] - model.errors[:steps]).max() < 0.01
    row("Cross-validated L1 logistic path, 782 x 698, against cv.glmnet", ours, theirs, 2, agrees=agrees)


def start_up() -> None:
    ours, memory = command_fairly("--help")
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pairmark", "--help"], capture_output=True, text=True
    ).stderr
    heavy = any(f" {name}\n" in imports for name in ("numpy", "pandas", "sklearn", "numba"))
    print(
        f"| `pairmark --help`, with no numerical import | {ours * 1000:.0f} ms | | | | {memory:.2f} GB | "
        f"{'missed' if heavy else 'met'} |"
    )
