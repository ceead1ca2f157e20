"""The Python front: each analysis as a function whose keyword options are the fields of its spec."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, replace
from typing import Any, Literal, Protocol, overload

import pandas as pd
from numpy.typing import ArrayLike

from pairmark.analyses import compare as comparing
from pairmark.analyses import discover as discovering
from pairmark.analyses import predict as predicting
from pairmark.analyses.baseline import analysis as testing
from pairmark.analyses.sweep import analysis as sweeping
from pairmark.errors import InputError
from pairmark.results.base import Result
from pairmark.results.baseline import Baseline
from pairmark.results.comparison import Comparison
from pairmark.results.discovery import Discovery
from pairmark.results.prediction import Prediction
from pairmark.results.sweep import Sweep, SweepForecast
from pairmark.rules.model import PairModel
from pairmark.rules.model_file import read_model
from pairmark.specs.analyses import BaselineSpec, CompareSpec, DiscoverSpec, PredictSpec, ScoresSpec, SweepSpec
from pairmark.specs.option import Spec, fields_of, parameters_text

_NO_EFFECT = ("n_jobs", "progress", "cancel", "scheduler", "out", "report", "shard")
_DATA = {
    "X": "One row per sample, with the features and any covariates.",
    "y": "Each sample's outcome: classes, `survival(time, event)` or `continuous(values)`.",
    "model": "A fitted classifier, or the path of a model file.",
    "outcomes": "One row per sample and one column per outcome.",
    "scores": "One per sample. Higher means more like a case.",
    "threshold": "The lowest score that is called a case.",
}


class FittedClassifier(Protocol):
    model_: PairModel


def _options_of[Function: Callable[..., object]](spec: type[Spec]) -> Callable[[Function], Function]:
    """Show the spec's options in the function's signature and docstring, where help() and editors look."""

    def document(function: Function) -> Function:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        options = [
            inspect.Parameter(
                field.name, keyword, default=signature.empty if field.default is MISSING else field.default
            )
            for field in fields_of(spec)
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*signature.parameters.values()][:-1] + options)
        parameters = parameters_text(spec)
        data = "".join(f"{name}\n    {_DATA[name]}\n" for name in list(signature.parameters)[:-1])
        parameters = parameters.replace("----------\n", f"----------\n{data}")
        function.__doc__ = (inspect.getdoc(function) or "").replace("Returns\n", f"{parameters}\n\nReturns\n")
        return function

    return document


def _with_call[Analysis: Result](result: Analysis, call: str, spec: Spec, options: Mapping[str, object]) -> Analysis:
    """Note the call that repeats the result. Data stands as a variable, so that no sample's id or value is recorded."""
    per_sample, spelled = {field.name for field in fields_of(type(spec)) if field.option.per_sample}, []
    for name, value in options.items():
        is_data = getattr(value, "shape", ()) != () or (name in per_sample and not isinstance(value, str | None))
        if name not in _NO_EFFECT:
            spelled.append(f", {name}={name if is_data else repr(value)}")
    return replace(result, command=f"pm.{call}{''.join(spelled)})")


@_options_of(CompareSpec)
def compare(X: ArrayLike, y: ArrayLike, **options: Any) -> Comparison:
    """Cross-validate each model under each adjustment, refitting everything in every fold.

    `X` has a row per sample, with the features and the covariates. `y` is their classes, `survival(time, event)` or
    `continuous(values)`. An option that names a column, such as `groups`, also takes one value per sample.

    Returns
    -------
    Comparison
        `summary` has each model's held-out measures with intervals, and `differences` the paired differences.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> result = pm.compare(X, y, covariates=["age", "sex"], repeats=2)
    >>> result.estimate("ktsp", "residual", "adjusted_auroc").low > 0.5
    True
    """
    spec = CompareSpec.of(options, "compare")
    return _with_call(comparing.compare(X, y, spec), "compare(X, y", spec, options)


@_options_of(DiscoverSpec)
def discover(X: ArrayLike, y: ArrayLike, **options: Any) -> Discovery:
    """Find the best pair rule, cross-validate it beside the other adjustments, and audit it.

    `X` and `y` are as in `compare`.

    Returns
    -------
    Discovery
        `model` is the fitted rule, `verdicts` the three answers, and `save(folder)` writes the report.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> result = pm.discover(X, y, covariates=["age", "sex"], k=1, repeats=2)
    >>> result.model.pairs_[["higher", "lower"]].values.tolist()
    [['f0', 'f1']]
    >>> result.verdicts["signal"]
    True
    """
    spec = DiscoverSpec.of(options, "discover")
    return _with_call(discovering.discover(X, y, spec), "discover(X, y", spec, options)


@_options_of(PredictSpec)
def predict(
    model: FittedClassifier | str | os.PathLike[str], X: ArrayLike, y: ArrayLike | None = None, **options: Any
) -> Prediction:
    """Call each sample of `X` with a fitted classifier or a model file, and given `y`, validate it.

    `y` is matched to the model's classes by label. Where this cohort spells them differently, `case` and
    `control` say which labels are which.

    Returns
    -------
    Prediction
        `predictions` has a row for each sample. Given `y`, `summary` has the performance.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> model = pm.KTSPClassifier(covariates=["age", "sex"]).fit(X[:150], y[:150])
    >>> len(pm.predict(model, X[150:]).predictions)
    50
    """
    spec = PredictSpec.of(options, "predict")
    rule = read_model(model) if isinstance(model, str | os.PathLike) else getattr(model, "model_", model)
    if not isinstance(rule, PairModel):
        raise InputError("The model must be one of pairmark's classifiers, fitted, or the path of a model file.")
    call = "predict(model, X" if y is None else "predict(model, X, y"
    return _with_call(predicting.predict(rule, X, y, spec), call, spec, options)


@_options_of(BaselineSpec)
def baseline(X: ArrayLike, y: ArrayLike, **options: Any) -> Baseline:
    """Ask whether a panel has any signal, beats random panels of its size, and adds to the covariates.

    `X` and `y` are as in `compare`. Several panels are tested in one run, with false-discovery control. Options that
    take a file of features also take a list of their names.

    Returns
    -------
    Baseline
        `verdicts` has the three answers, `tests` their p-values, and `summary` each arm's performance.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> result = pm.baseline(X, y, panel=["f0", "f1"], origin="independent", covariates=["age", "sex"])
    >>> result.verdicts["gain"]
    True
    """
    spec = BaselineSpec.of(options, "baseline")
    return _with_call(testing.baseline(X, y, spec), "baseline(X, y", spec, options)


@overload
def sweep(X: ArrayLike, outcomes: ArrayLike, *, dry_run: Literal[True], **options: Any) -> SweepForecast: ...
@overload
def sweep(X: ArrayLike, outcomes: ArrayLike, *, shard: str | tuple[int, int], **options: Any) -> Sweep | None: ...
@overload
def sweep(X: ArrayLike, outcomes: ArrayLike, **options: Any) -> Sweep: ...
@_options_of(SweepSpec)
def sweep(X: ArrayLike, outcomes: ArrayLike, **options: Any) -> Sweep | SweepForecast | None:
    """For each outcome, compare random panels of each size with all the features and the covariates alone.

    `X` is as in `compare`. `outcomes` has one column per outcome: 1, 0, or blank for someone not at risk; see also
    `outcomes_from_dates` and `continuous`. The covariates join every model.
    A shard whose fellows have not finished gives None.

    Returns
    -------
    Sweep
        `summary` has a row for each outcome and size. A dry run gives a forecast instead.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> result = pm.sweep(X, {"ill": y}, covariates=["age", "sex"], sizes=[2, 5], draws=5)
    >>> result.summary["size"].tolist()
    [2, 5]
    """
    spec = SweepSpec.of(options, "sweep")
    result = sweeping.sweep(X, outcomes, spec)
    if isinstance(result, Sweep):
        result = _with_call(result, "sweep(X, outcomes", spec, options)
        if spec.out is not None and spec.report:
            result.save(spec.out, force=spec.force)
    return result


@_options_of(ScoresSpec)
def bootstrap_metrics(y: ArrayLike, scores: ArrayLike, threshold: float | None = None, **options: Any) -> pd.DataFrame:
    """AUROC (or C) of held-out `scores` for `y` with a 95% percentile interval, resampling by `groups` if given.

    With a `threshold`, chosen on other samples, scores at or above it are called cases, and average
    precision and every measure of those calls are added.

    Returns
    -------
    DataFrame
        A row for each measure: metric, estimate, low and high.

    Examples
    --------
    >>> import pairmark as pm
    >>> pm.bootstrap_metrics([0, 0, 1, 1], [1, 3, 2, 4])["estimate"].tolist()
    [0.75]
    """
    return predicting.bootstrap_metrics(y, scores, threshold, ScoresSpec.of(options, "bootstrap_metrics"))
