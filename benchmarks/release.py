"""Whole jobs, beside pairmark 0.1.0, which had fewer rules and checks."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import pairmark as pm
from benchmarks.harness import cohort_folder, command, first_release, in_turn, row
from benchmarks.reading import write_table

_FITS = """
import statistics, sys, timeit
import numpy as np
import pairmark as pm

X, y = np.load(sys.argv[1]).values()
fit = lambda: pm.KTSPClassifier().fit(X, y)
score = fit().pairs_["score"][0]
print(statistics.median(timeit.repeat(fit, number=1, repeat=int(sys.argv[2]))), score)
"""


def _fit(path: Path, runs: int, **environment: str) -> list[float]:
    """The median seconds, and the top score."""
    line = [sys.executable, "-c", _FITS, path, str(runs)]
    return [float(word) for word in subprocess.check_output(line, env=os.environ | environment).split()]


def against_first_release() -> None:
    with tempfile.TemporaryDirectory() as name, first_release() as earlier:
        folder = Path(name)

        def discover(job: str, target: float, *arguments: object, warm_up: bool = False) -> None:
            line = ["discover", *arguments, "--force", "--out"]
            if warm_up:
                command(*line, folder / "now")
                command(*line, folder / "earlier", **earlier)
            now, before = (
                partial(command, *line, folder / "now"),
                partial(command, *line, folder / "earlier", **earlier),
            )
            (ours, memory), (theirs, _) = in_turn(now, before)
            row(f"`pairmark discover` with report, {job}, against 0.1.0", ours, theirs, target, memory)

        def fit(job: str, target: float, X: np.ndarray, y: np.ndarray, runs: int) -> None:
            np.savez(path := folder / "fit.npz", X, y)
            ours, theirs = in_turn(partial(_fit, path, runs), partial(_fit, path, runs, **earlier))
            row(f"Fit, {job}, against 0.1.0", ours[0], theirs[0], target, agrees=np.isclose(ours[1], theirs[1]))

        X, y = pm.datasets.simulate_confounded("missing", 60, 80, planted=1.0, random_state=60)
        small = write_table(X.assign(y=y), folder / "small.csv")
        discover("60 x 80", 1.7, small, "--outcome", "y", "--covariates", "age", "sex", warm_up=True)
        X, y = pm.datasets.simulate_kidney_cohort()
        kidney = write_table(X.join(y), folder / "kidney.csv")
        discover("977 x 698", 1.5, kidney, "--outcome", "advanced", "--covariates", *pm.datasets.KIDNEY_COVARIATES)

        files = [cohort_folder("overmyer_covid_rnaseq") / each for each in ("features.csv.gz", "samples.csv")]
        study, random = pm.read_study(*files), np.random.default_rng(0)
        fit("100 x 19,472 genes", 2, study.features.to_numpy(), study.samples["ICU_1"].to_numpy(int), 9)
        for samples, features, runs in ((977, 698, 41), (200, 4000, 15), (500, 20_000, 1)):
            fit(
                f"{samples} x {features:,}",
                1,
                random.normal(size=(samples, features)),
                random.random(samples) < 0.3,
                runs,
            )
        design = ["--outcome", "ICU_1", "--covariates", "Age_less_than_90", "Gender", "Charlson_score"]
        discover("100 x 19,472 genes", 3, files[0], "--samples", files[1], *design)
