"""The parts of their docstrings that the figures share."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

_PARAMETERS = {
    "ax": "The Axes to draw on. A figure of several panels then draws one. By default, a new figure is made.",
    "size": "The size of the random panels, among those that were swept.",
    "view": "One of `result.views`.",
    "adjustment": 'Whose rule to show, such as "none". By default, the main one\'s.',
    "pair": "One of the pairs that were simulated.",
    "panel": "The name of a tested panel. By default, the first.",
    "metric": 'One measure, such as "auroc" or "sensitivity".',
}
_STUDY = "X, y = pm.datasets.simulate_confounded(samples=120, features=20, planted=2)"
_ADJUSTED = 'covariates=["age", "sex"]'


class Example(NamedTuple):
    """Lines of Python that make a `result`."""

    data: str
    analysis: str


DISCOVERED = Example(_STUDY, f"pm.discover(X, y, {_ADJUSTED})")
BY_SITE = Example(_STUDY, 'pm.discover(X, y, covariates=["age"], sites="sex")')
SURVIVAL = Example(_STUDY, 'pm.discover(X.filter(like="f"), pm.survival(X["age"], y))')
CONTINUOUS = Example(_STUDY, 'pm.discover(X.filter(like="f"), pm.continuous(X["age"]))')
TESTED = Example(
    _STUDY, f'pm.baseline(X, y, panel={{"a": ["f0", "f1"], "b": ["f2", "f3"]}}, origin="independent", {_ADJUSTED})'
)
SWEPT = Example(
    "bank = pm.datasets.simulate_biobank(people=2000, proteins=60, outcomes=8)",
    "pm.sweep(bank.X, bank.outcomes, covariates=bank.demographics, sizes=[5], draws=10)",
)


def figure_of[Function: Callable[..., object]](
    analyses: str, example: Example | None
) -> Callable[[Function], Function]:
    """Complete the docstring of a figure that draws the results of these `analyses`."""

    def document(function: Function) -> Function:
        meanings = {"result": f"From {analyses}.", **_PARAMETERS}
        lines = [inspect.getdoc(function) or "", "", "Parameters", "----------"]
        for name in inspect.signature(function).parameters:
            lines += [name, f"    {meanings[name]}"]
        lines += ["", "Returns", "-------", "Figure", "    A matplotlib figure, which `savefig` writes to a file."]
        if example:
            code = ["import pairmark as pm", example.data, f"result = {example.analysis}"]
            code.append(f"figure = pm.plot.{function.__name__}(result)")
            lines += ["", "Examples", "--------", *(f">>> {line}" for line in code)]
        function.__doc__ = "\n".join(lines)
        return function

    return document
