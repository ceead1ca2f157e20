"""What a report is made of. Each result fills these in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Concatenate

from pairmark.report.tables import PrintedTable
from pairmark.wording import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    draw: Callable[[], Figure]


def drawing[Subject, **Options](
    caption: str,
    figure: Callable[Concatenate[Subject, Options], Figure],
    result: Subject,
    tag: str = "",
    /,
    *arguments: Options.args,
    **options: Options.kwargs,
) -> Drawing:
    """A figure whose file is named after its function, and the `tag` that tells it from others of its kind."""
    name = f"{figure.__name__} {tag}".strip().replace(" ", "_")
    return Drawing(name, caption, partial(figure, result, *arguments, **options))


@dataclass(frozen=True)
class Section:
    title: str
    reading: str
    """How to read it."""
    drawings: Sequence[Drawing] = ()
    tables: Sequence[PrintedTable] = ()


@dataclass(frozen=True)
class Headline:
    """What the report is about, at its top: a rule's pairs in words, or a panel's members."""

    summary: str = ""
    pairs: list[str] = field(default_factory=list)
    requirement: str = ""
    members: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    simulated: bool
    headline: Headline
    findings: list[Finding]
    meaning: str
    cautions: list[str]
    cohort: list[PrintedTable]
    left_out: PrintedTable
    notes: Sequence[str]
    sections: list[Section]
    methods: str
    command: str | None
