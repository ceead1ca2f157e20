"""Covariate-adjusted top-scoring pairs and random feature baselines.

Names are imported on first use, so that `pairmark --help` starts without NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pairmark._version import __version__
from pairmark.errors import InputError

if TYPE_CHECKING:
    from pairmark import datasets, plot
    from pairmark.analyses.baseline import baseline
    from pairmark.analyses.compare import compare
    from pairmark.analyses.discover import discover
    from pairmark.analyses.predict import predict
    from pairmark.analyses.sweep import load_sweep, sweep
    from pairmark.cohort.dated import outcomes_from_dates
    from pairmark.cohort.outcome import survival
    from pairmark.estimators.classifier import KTSPClassifier, load_model
    from pairmark.estimators.residualizer import Residualizer
    from pairmark.evaluation.bootstrap import bootstrap_metrics
    from pairmark.io import Study, read_panels, read_study
    from pairmark.learners.boosting import Boosting
    from pairmark.learners.methods import Flaml, Forest

_HOMES = {
    "Boosting": "learners.boosting",
    "Flaml": "learners.methods",
    "Forest": "learners.methods",
    "KTSPClassifier": "estimators.classifier",
    "Residualizer": "estimators.residualizer",
    "Study": "io",
    "baseline": "analyses.baseline",
    "bootstrap_metrics": "evaluation.bootstrap",
    "compare": "analyses.compare",
    "discover": "analyses.discover",
    "load_model": "estimators.classifier",
    "load_sweep": "analyses.sweep",
    "outcomes_from_dates": "cohort.dated",
    "predict": "analyses.predict",
    "read_panels": "io",
    "read_study": "io",
    "survival": "cohort.outcome",
    "sweep": "analyses.sweep",
}

__all__ = [
    "Boosting",
    "Flaml",
    "Forest",
    "InputError",
    "KTSPClassifier",
    "Residualizer",
    "Study",
    "__version__",
    "baseline",
    "bootstrap_metrics",
    "compare",
    "datasets",
    "discover",
    "load_model",
    "load_sweep",
    "outcomes_from_dates",
    "plot",
    "predict",
    "read_panels",
    "read_study",
    "survival",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name in ("datasets", "plot"):
        return importlib.import_module(f"pairmark.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"pairmark.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'pairmark' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
