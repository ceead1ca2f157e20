"""The part of a result that says what was analysed, and how."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from pairmark.cohort.cohort import Cohort
from pairmark.cohort.description import cohort_digests, cohort_table
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.results.base import Result

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
_PER_SAMPLE = ("X", "y", "outcomes", "groups", "sites", "subgroups", "test")
_NO_EFFECT = ("n_jobs", "progress", "scheduler", "out", "report", "shard")


def analysis(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Run a public analysis with BLAS on one thread, and note in its result the call that repeats it."""
    data = [p.name for p in inspect.signature(function).parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]

    @functools.wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        with single_threaded_blas:
            result = function(*args, **kwargs)
        if isinstance(result, Result):
            settings = [f"{name}={_spelled(name, value)}" for name, value in kwargs.items() if name not in _NO_EFFECT]
            result.command = f"pm.{function.__name__}({', '.join([*data[: len(args)], *settings])})"
            if result.destination is not None:
                result.save(result.destination, force=True)
        return result

    return run


def _spelled(name: str, value: Any) -> str:
    """A setting as code. Data stands as a variable of its name, so that no sample's id or value is recorded."""
    is_data = hasattr(value, "shape") and value.shape != ()
    return name if is_data or (name in _PER_SAMPLE and not isinstance(value, str | None)) else repr(value)


def cohort_record(cohort: Cohort, settings: dict[str, Any], seed: int, workers: Workers) -> dict[str, Any]:
    """The fields that every `Result` has."""
    outcome = cohort.outcome
    described = {
        "samples": len(cohort),
        "features": len(cohort.features),
        "covariates": list(cohort.covariates.names),
        "classes": [str(label) for label in outcome.classes],
        "rarest": outcome.rarest,
        "survival": outcome.is_survival,
        "by_subject": cohort.subjects is not None,
        "seed": int(seed),
    }
    return {
        "settings": described | settings,
        "left_out": list(cohort.left_out),
        "notes": list(cohort.notes),
        "inputs": cohort_digests(cohort, workers),
        "cohort": cohort_table(cohort),
    }
