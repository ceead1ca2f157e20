"""Figures of panels against random features."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairmark.errors import InputError
from pairmark.plot.canvas import (
    BLUE,
    DASHES,
    FULL_WIDTH,
    GREEN,
    GREY,
    HALF_WIDTH,
    PURPLE,
    VERMILION,
    boxes,
    colour_of,
    guide,
    intervals,
    legend,
    literal,
    name_rows,
    panels,
    require,
    shortened,
)
from pairmark.plot.docstrings import TESTED, figure_of
from pairmark.plot.subjects import HasRandomSets, TestedPanels
from pairmark.wording import MEASURE_NAMES, SIGNIFICANCE, chance_of, p_text

_MOST_PANELS_SHOWN = 60


def _first_panel(result: TestedPanels, panel: str | None) -> pd.Series:
    return (
        result.tests if panel is None else require(result.tests[result.tests["panel"] == panel], "such panel")
    ).iloc[0]


@figure_of("`baseline`", TESTED)
def arms(result: TestedPanels, ax: Axes | None = None, panel: str | None = None) -> Figure:
    """Every arm's AUROC or C: boxes over the random panels, intervals for the rest, and published references."""
    name, summary = _first_panel(result, panel)["panel"], result.summary
    table = summary[(summary["metric"] == result.metric) & summary["panel"].isin(["", name])]
    is_random = table["arm"].isin(result.draws["arm"].unique()).to_numpy()
    colours = [colour_of(arm, GREY) for arm in table["arm"]]
    figure, (ax,) = panels(ax, FULL_WIDTH, 0.9 + 0.27 * len(table) + 0.25 * bool(result.references))
    intervals(ax, table[["estimate", "low", "high"]].mask(np.outer(is_random, [True] * 3)), colours)
    draws = result.draws[result.draws["panel"] == name]
    samples = [draws[draws["arm"] == arm][result.metric].to_numpy() for arm in table["arm"][is_random]]
    boxes(ax, samples, [GREY] * len(samples), np.flatnonzero(is_random).tolist())
    for (label, value), colour, dash in zip(result.references.items(), cycle((GREEN, PURPLE)), cycle(DASHES[1:])):
        ax.axvline(value, color=colour, ls=dash, lw=1.1, label=literal(f"{shortened(label)}: {value:g}"))
    if result.references:
        legend(ax, "lower left", bbox_to_anchor=(0, 1), ncols=2)
    name_rows(ax, table["arm"].str.replace("+", " + "))
    guide(ax, x=chance_of(result.metric))
    ax.set_xlabel(f"Held-out {MEASURE_NAMES[result.metric]}")
    return figure


@figure_of("`discover` or `baseline`", TESTED)
def random_distribution(result: HasRandomSets, ax: Axes | None = None, panel: str | None = None) -> Figure:
    """How random panels scored, with the tested panel or rule marked."""
    among = result.among_random(panel)
    if among is None:
        raise InputError("This result has no random sets to draw.")
    test = among.test
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.0)
    counts, edges = np.histogram(test.null[~np.isnan(test.null)].round(9), bins=25)
    ax.stairs(counts, edges, fill=True, color="#BBBBBB", label=f"{len(test.null):,} random")
    ax.vlines(
        test.observed, 0, counts.max(), color=VERMILION, lw=1.8, label=f"{among.subject} ({p_text(test.p_value)})"
    )
    if among.known is not None and len(among.known):
        ax.plot(among.known, np.zeros(len(among.known)), "|", color=BLUE, ms=14, label="known signatures")
    ax.set(xlabel=among.measure, ylabel="Random sets", ylim=(0, 1.35 * max(int(counts.max()), 1)))
    legend(ax, "upper left")
    return figure


@figure_of("`baseline`", TESTED)
def size_curve(result: TestedPanels, ax: Axes | None = None, panel: str | None = None) -> Figure:
    """Random panels of each size (mean and central 95%), beside the tested panel."""
    curve, test = require(result.size_curve, "size curve"), _first_panel(result, panel)
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.0)
    ax.fill_between(curve["size"], curve["spread_low"], curve["spread_high"], color=GREY, alpha=0.18, lw=0)
    ax.plot(curve["size"], curve["estimate"], "o-", color=GREY, ms=3, label="random")
    ax.axhline(test["estimate"], color=VERMILION, lw=0.8, ls="--")
    ax.plot(test["size"], test["estimate"], "D", color=VERMILION, label=result.tested)
    ax.set(xscale="log", xlabel="Features", ylabel=result.measure)
    ax.minorticks_off()
    ticks = curve["size"][:: 1 + (len(curve) > 7)]
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    legend(ax, "lower right")
    return figure


@figure_of("`baseline`, with several panels", TESTED)
def panel_advantages(result: TestedPanels, ax: Axes | None = None) -> Figure:
    """Each panel's lead over random panels of its size, the largest first."""
    tests = result.tests.nlargest(_MOST_PANELS_SHOWN, "advantage")
    table = tests[["advantage", "advantage_low", "advantage_high"]].set_axis(["estimate", "low", "high"], axis=1)
    figure, (ax,) = panels(ax, FULL_WIDTH, 0.8 + 0.17 * len(table))
    intervals(ax, table, [VERMILION if q <= SIGNIFICANCE else GREY for q in tests["q_value"]])
    name_rows(ax, tests["panel"], 44)
    guide(ax, x=0)
    ax.set_xlabel(f"{MEASURE_NAMES[result.metric]} above random panels (orange: q ≤ {SIGNIFICANCE})")
    return figure
