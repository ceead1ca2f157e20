"""What the figures share: their frame, their colours, and names that stay text."""

import textwrap
from collections.abc import Iterable, Sequence, Sized
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from pairmark.arrays import Floats
from pairmark.errors import InputError

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B6B6B")
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY = COLOURS
DASHES = ("-", "--", "-.", ":")
DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "#F7F7F7", VERMILION])
FULL_WIDTH, HALF_WIDTH = 7.2, 3.6
SMALL = 8

Place = Literal["best", "upper left", "upper right", "lower left", "lower right"]


def colour_of(name: str, otherwise: str) -> str:
    """The rule or panel under test has one colour in every figure, and so do the covariates."""
    own = {"the rule": VERMILION, "the rule + covariates": PURPLE, "covariates only": BLUE, "covariates": BLUE}
    own |= {"panel": VERMILION, "selected": VERMILION, "panel+covariates": PURPLE, "selected+covariates": PURPLE}
    return own.get(name.lower(), otherwise)


def panels(ax: Axes | None, width: float, height: float, count: int = 1, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """The caller's Axes alone, or a new figure with `count` of them."""
    if ax is not None:
        figure = ax.get_figure(root=True)
        assert isinstance(figure, Figure)
        return figure, [ax]
    figure = Figure(figsize=(width, height), layout=TightLayoutEngine(pad=0.6))
    columns = min(columns, count)
    axes = [figure.add_subplot(-(-count // columns), columns, place + 1) for place in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=SMALL)
        panel.locator_params(nbins=5)
        for text in (panel.xaxis.label, panel.yaxis.label):
            text.set_fontsize(SMALL + 1)
    return figure, axes


def literal(name: object) -> str:
    """A name that matplotlib will neither parse as mathematics nor drop from a legend."""
    text = "".join(character if character.isprintable() or character == "\n" else " " for character in str(name))
    return ("\N{HAIR SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")


def wrapped(name: object, width: int = 42) -> str:
    return literal("\n".join(textwrap.wrap(shortened(name, 4 * width), width)))


def shortened(name: object, most: int = 36) -> str:
    """Cut in the middle, since related names differ at either end. The report's tables give names in full."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def name_rows(ax: Axes, names: Iterable[object], most: int = 36) -> None:
    """Label rows 0, 1, ... from the top down."""
    labels = [literal(shortened(name, most)) for name in names]
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def title(ax: Axes, text: str) -> None:
    # A fixed height spares matplotlib a search for one, which is a large part of drawing.
    ax.set_title(text, fontsize=SMALL + 1, loc="left", y=1.0)


def legend(ax: Axes, place: Place = "best", **options: Any) -> None:
    ax.legend(loc=place, fontsize=SMALL - 0.5, frameon=False, **options)


def guide(ax: Axes, **position: float) -> None:
    """A faint line at `x=` or `y=`."""
    draw_line = ax.axvline if "x" in position else ax.axhline
    draw_line(*position.values(), color=GREY, lw=0.7, ls=":", zorder=0)


def intervals(ax: Axes, table: pd.DataFrame, colours: Sequence[str] | str = BLUE, offset: float = 0.0) -> None:
    """One row per estimate, with its interval."""
    rows = np.arange(len(table)) + offset
    ax.hlines(rows, table["low"], table["high"], colors=colours, lw=1.4)
    ax.scatter(table["estimate"], rows, c=colours, s=18, zorder=3)


def boxes(ax: Axes, samples: Sequence[Floats], colours: Sequence[str], rows: Sequence[float] | None = None) -> None:
    """Horizontal box plots: the median, the quartiles, and whiskers over the central 95%."""
    places = np.arange(len(samples)) if rows is None else np.asarray(rows)
    known = [values[~np.isnan(values)] for values in samples]
    percents = [2.5, 25, 50, 75, 97.5]
    marks = np.array([np.percentile(values, percents) if len(values) else [np.nan] * 5 for values in known]).T
    ax.hlines(places, marks[0], marks[4], colors=colours, lw=0.9)
    ax.hlines(places, marks[1], marks[3], colors=colours, lw=7, alpha=0.75)
    ax.vlines(marks[2], places - 0.28, places + 0.28, colors="black", lw=1.1)


def require[Data](table: Data | None, figure: str) -> Data:
    """The data behind a figure, or an error if the result has none."""
    if table is None or (isinstance(table, Sized) and not len(table)):
        raise InputError(f"This result has no {figure} to draw.")
    return table
