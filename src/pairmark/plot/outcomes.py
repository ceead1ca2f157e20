"""Figures of a sweep."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairmark.plot.canvas import BLUE, FULL_WIDTH, GREY, SMALL, VERMILION, guide, legend, panels, require, title
from pairmark.plot.docstrings import SWEPT, figure_of
from pairmark.plot.subjects import Swept
from pairmark.wording import MEASURE_NAMES, SIGNIFICANCE, chance_of


def _of_size(result: Swept, size: int) -> pd.DataFrame:
    return require(result.summary[result.summary["size"] == size], f"panels of {size}")


@figure_of("`sweep`", SWEPT)
def auroc_across_outcomes(result: Swept, ax: Axes | None = None, size: int | None = None) -> Figure:
    """Each outcome's AUROC with all features, and the mean and SD of random panels, by its number of cases."""
    size = size or result.summary["size"].min()
    table = _of_size(result, size)
    figure, (ax,) = panels(ax, FULL_WIDTH, 3.4)
    for column, colour, marker, label in (
        (f"{result.metric}_all", VERMILION, "^", "all"),
        (result.metric, BLUE, "o", f"{size:,} random"),
    ):
        middle, spread = table[column], table[f"{column}_sd"]
        ax.vlines(table["cases"], middle - spread, middle + spread, color=colour, lw=0.5, alpha=0.3)
        ax.plot(
            table["cases"],
            middle,
            marker,
            color=colour,
            ms=2.8,
            mew=0,
            alpha=0.8,
            label=f"{label} features{result.beside}",
        )
    guide(ax, y=chance_of(result.metric))
    ax.set(
        xscale="log",
        xlabel="People" if result.metric == "spearman" else "Cases",
        ylabel=f"Held-out {MEASURE_NAMES[result.metric]}",
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    legend(ax, "lower right", markerscale=2)
    return figure


@figure_of("`sweep`", SWEPT)
def random_against_all(result: Swept, ax: Axes | None = None, size: int | None = None) -> Figure:
    """Random panels' mean AUROC against that of all features, with the count of outcomes in each region."""
    sizes = [size] if size else sorted(set(result.summary["size"]))
    columns = min(len(sizes), 3)
    figure, axes = panels(ax, max(2.4 * columns, 3.4), (2.5 if columns > 1 else 3.4) * -(-len(sizes) // 3), len(sizes))
    metric, chance = result.metric, chance_of(result.metric)
    lowest = min(chance - 0.15, result.summary[[metric, f"{metric}_all"]].min().min() - 0.02)
    for axis, each in zip(axes, sizes):
        table = _of_size(result, each)
        x, y, clear = (
            column.to_numpy() for column in (table[metric], table[f"{metric}_all"], table["q_value"] <= SIGNIFICANCE)
        )
        axis.plot(x[~clear], y[~clear], "o", color=GREY, ms=2.2, mew=0, alpha=0.55)
        axis.plot(x[clear], y[clear], "^", color=VERMILION, ms=2.8, mew=0, alpha=0.8)
        axis.plot([lowest, 1], [lowest, 1], color="black", lw=0.7)
        guide(axis, x=chance)
        guide(axis, y=chance)
        useful, edge = (x >= chance) & (y >= chance), lowest + 0.015
        regions = [
            ((x < chance) & (y >= chance), edge, 0.95, "left"),
            (useful & (y >= x), chance + 0.015, 0.95, "left"),
            (useful & (y < x), 0.99, chance + 0.015, "right"),
            ((x >= chance) & (y < chance), 0.99, edge, "right"),
            ((x < chance) & (y < chance), edge, chance - 0.05, "left"),
        ]
        for members, across, up, side in regions:
            axis.text(across, up, f"{np.sum(members):,}", ha=side, size=SMALL, weight="bold", color=BLUE)
        axis.set(xlim=(lowest, 1), ylim=(lowest, 1), xlabel="Random panels", ylabel="All features")
        title(axis, f"{each:,} random{result.beside or ' features'}")
    return figure
