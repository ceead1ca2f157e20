"""Whole jobs, beside pairmark 0.1.0, which had fewer rules and checks."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pairmark as pm
from benchmarks.harness import cohort_folder, command, command_fairly, first_release, row
from benchmarks.reading import write_table

_FITS = """
import statistics, sys, timeit
import pairmark as pm

study = pm.read_study(*sys.argv[1:])
fit = lambda: pm.KTSPClassifier().fit(study.features, study.samples["ICU_1"])
print(fit().pairs_["score"][0], statistics.median(timeit.repeat(fit, number=1, repeat=15)))
"""


def _fit(files: list[Path], **environment: str) -> list[float]:
    """The top score, and the median seconds."""
    line = [sys.executable, "-c", _FITS, *files]
    return [float(word) for word in subprocess.check_output(line, env=os.environ | environment).split()]


def against_first_release() -> None:
    with tempfile.TemporaryDirectory() as name, first_release() as earlier:
        folder = Path(name)

        def discover(job: str, target: float, *arguments: object, warm_up: bool = False) -> None:
            line = ["discover", *arguments, "--force", "--out"]
            if warm_up:
                command(*line, folder / "now")
                command(*line, folder / "earlier", **earlier)
            ours, memory = command_fairly(*line, folder / "now")
            theirs, _ = command_fairly(*line, folder / "earlier", **earlier)
            row(f"`pairmark discover` with report, {job}, against 0.1.0", ours, theirs, target, memory)

        X, y = pm.datasets.simulate_confounded("missing", 60, 80, planted=1.0, random_state=60)
        small = write_table(X.assign(y=y), folder / "small.csv")
        discover("60 x 80", 1.7, small, "--outcome", "y", "--covariates", "age", "sex", warm_up=True)
        X, y = pm.datasets.simulate_kidney_cohort()
        kidney = write_table(X.join(y), folder / "kidney.csv")
        discover("977 x 698", 1.5, kidney, "--outcome", "advanced", "--covariates", *pm.datasets.KIDNEY_COVARIATES)

        files = [cohort_folder("overmyer_covid_rnaseq") / each for each in ("features.csv.gz", "samples.csv")]
        (score, ours), (earlier_score, theirs) = _fit(files), _fit(files, **earlier)
        row("Fit, 100 x 19,472 genes, against 0.1.0", ours, theirs, 2, agrees=abs(score - earlier_score) < 1e-9)
        design = ["--outcome", "ICU_1", "--covariates", "Age_less_than_90", "Gender", "Charlson_score"]
        discover("100 x 19,472 genes", 3, files[0], "--samples", files[1], *design)
