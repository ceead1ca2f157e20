"""Each command: run its workflow, and show what came of it. Workflows are imported only once one runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from pairmark.cli.terminal import Terminal
from pairmark.errors import import_extra
from pairmark.specs import requests
from pairmark.specs.option import Spec
from pairmark.wording import MEASURE_NAMES

if TYPE_CHECKING:
    from pairmark.results.discovery import Discovery

_MOST_PAIRS_PRINTED = 12
_MOST_CALLS_PRINTED = 10


def demo(request: requests.DemoRequest, terminal: Terminal) -> None:
    from pairmark.workflows import examples

    found, tested = examples.demo(request)
    terminal.say("1. Which rules find cognitive impairment beyond age, sex and APOE, without tau or amyloid?\n", "bold")
    terminal.show(found, request.out, lambda: _show_rule(terminal, found))
    terminal.say("\n2. Are tau, p-tau and amyloid better than any three proteins?\n", "bold")
    terminal.show(tested, request.out / "baseline")


def app(request: requests.AppRequest, terminal: Terminal) -> None:
    import_extra("shiny", "app", "The app")
    from pairmark.app.server import serve

    serve(
        request, lambda address: terminal.say(f"Open {address}\nKeep this address to yourself. Ctrl-C stops the app.")
    )


def inspect(request: requests.InspectRequest, terminal: Terminal) -> None:
    from pairmark.workflows.inspection import describe

    if request.out is None:
        terminal.table(describe(request))
        return
    from pairmark.workflows.first_look import first_look

    terminal.show(first_look(request), request.out)


def discover(request: requests.DiscoverRequest, terminal: Terminal) -> None:
    from pairmark.workflows import studies

    result = studies.discover(request)
    terminal.show(result, request.out, lambda: _show_rule(terminal, result))


def predict(request: requests.PredictRequest, terminal: Terminal) -> None:
    from pairmark.workflows import studies

    result = studies.predict(request)
    calls = result.predictions.filter(["sample_id", "prediction", "margin", "risk", "pairs_voting"]).round(2)
    rows = [list(calls.columns), *calls.itertuples(index=False)] if len(calls) <= _MOST_CALLS_PRINTED else []
    terminal.show(result, request.out, lambda: terminal.table(rows))


def export(request: requests.ExportRequest, terminal: Terminal) -> None:
    from pairmark.workflows import exporting

    exporting.export(request)
    terminal.say(f"Wrote {request.out}. It is for research, and checks itself on a few made-up samples.")


def baseline(request: requests.BaselineRequest, terminal: Terminal) -> None:
    from pairmark.workflows import studies

    terminal.show(studies.baseline(request), request.out)


def sweep(request: requests.SweepRequest, terminal: Terminal) -> None:
    from pairmark.analyses.sweep.folder import FolderStore
    from pairmark.results.sweep import SweepForecast
    from pairmark.workflows import studies

    result = studies.sweep(request)
    if isinstance(result, SweepForecast):
        terminal.table([list(result.outcomes.columns), *result.outcomes.itertuples(index=False)])
        terminal.say(result, "bold")
    elif result is None:
        missing = FolderStore(request.out).unfinished() or "run assemble"
        terminal.say(f"Shard {request.shard} is done. The sweep is not: {missing}.")
    else:
        terminal.show(result, request.out)


def assemble(request: requests.AssembleRequest, terminal: Terminal) -> None:
    from pairmark.workflows import studies

    terminal.show(studies.assemble(request), request.folder)


def reproduce(request: requests.ReproduceRequest, terminal: Terminal) -> None:
    from pairmark.results.discovery import Discovery
    from pairmark.workflows import examples

    result = examples.reproduce(request)
    terminal.show(result, request.out, lambda: _show_rule(terminal, result) if isinstance(result, Discovery) else None)


def _show_rule(terminal: Terminal, result: Discovery) -> None:
    """The rule in words, and the adjustments side by side."""
    headline = result.headline()
    terminal.say(f"The rule (--rule {result.rule.kind} --adjust {result.adjust}). {headline.summary}", "bold")
    for number, sentence in enumerate(headline.pairs[:_MOST_PAIRS_PRINTED], start=1):
        terminal.say(f"  {number}. {sentence}")
    if len(headline.pairs) > _MOST_PAIRS_PRINTED:
        terminal.say(f"  ... and {len(headline.pairs) - _MOST_PAIRS_PRINTED} more, in pairs.csv.")
    terminal.say(f"  {headline.requirement}")
    rows = [
        [
            "",
            *(MEASURE_NAMES[metric] for metric in result.metrics),
            "Top pair" if len(result.rule.rules) == 1 else "First class's top pair",
        ]
    ]
    for model in result.models:
        if model.name != "tsp" and not model.name.endswith("+covariates") and not model.at_prevalence:
            top, sign = "", " / " if model.kind == "ratios" else " > "
            if model.is_rule and model.kind == result.rule.kind:
                top = sign.join(result.kept_pairs(model.adjustment).iloc[0][["higher", "lower"]])
            scores = (f"{result.estimate(*model.cells, metric).estimate:.2f}" for metric in result.metrics)
            rows.append([model.label, *(score.replace("nan", "") for score in scores), top])
    terminal.say("Held out, side by side:", "bold")
    terminal.table(rows)


class Command(NamedTuple):
    show: Callable[[Any, Terminal], None]
    request: type[Spec]
    arguments: tuple[str, ...] = ("features",)
    """The options that are typed first, without a flag."""


COMMANDS = (
    Command(demo, requests.DemoRequest, ()),
    Command(app, requests.AppRequest, ()),
    Command(inspect, requests.InspectRequest),
    Command(discover, requests.DiscoverRequest),
    Command(predict, requests.PredictRequest, ("model", "features")),
    Command(export, requests.ExportRequest, ("model",)),
    Command(baseline, requests.BaselineRequest),
    Command(sweep, requests.SweepRequest),
    Command(assemble, requests.AssembleRequest, ("folder",)),
    Command(reproduce, requests.ReproduceRequest, ("study",)),
)
