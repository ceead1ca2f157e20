"""Figures of the pairs themselves."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairmark.arrays import Floats
from pairmark.cohort.labels import label_text
from pairmark.plot.canvas import (
    BLUE,
    COLOURS,
    DIVERGING,
    FULL_WIDTH,
    GREY,
    SMALL,
    VERMILION,
    guide,
    legend,
    literal,
    name_rows,
    panels,
    require,
    shortened,
    title,
    wrapped,
)
from pairmark.plot.docstrings import BY_SITE, DISCOVERED, figure_of
from pairmark.plot.subjects import (
    ComparedModels,
    HasAudit,
    HasCorrelations,
    HasDirections,
    HasViews,
    HasVotes,
    PairView,
)

MOST_POINTS = 1500
"""Above this many samples, figures show densities rather than individuals."""

_MOST_PAIRS_SHOWN = 60
_KEYS = {
    "ratios": "Orange: above its middle. Blue: below. White: gap.",
    "linear": "Orange: raises the score. Blue: lowers it. White: gap.",
}


@figure_of("`discover`", DISCOVERED)
def pair_scatter(result: HasViews, ax: Axes | None = None, view: str | None = None) -> Figure:
    """The top pair with its 45-degree boundary, raw beside adjusted. On one Axes, `view` picks which."""
    views = [result.views[view]] if view in result.views else list(result.views.values())
    width = FULL_WIDTH if len(views) > 1 else 4.4
    figure, axes = panels(ax, width, 3.7 * -(-len(views) // 2), len(views), columns=2)
    for axis, shown in zip(axes, views[-len(axes) :]):
        _draw_pair(axis, shown)
    return figure


def _draw_pair(ax: Axes, view: PairView) -> None:
    known = np.isfinite(view.values).all(axis=1)
    higher, lower = view.values[known].T
    for code, colour, marker in ((0, BLUE, "o"), (1, VERMILION, "^")):
        members, label = view.groups[known] == code, literal(shortened(view.group_names[code], 28))
        if len(higher) <= MOST_POINTS:
            ax.plot(lower[members], higher[members], marker, ms=3, mew=0, alpha=0.65, color=colour, label=label)
        elif members.any():
            _draw_density(ax, lower[members], higher[members], colour)
            ax.plot([], [], color=colour, label=label)
    if known.any():
        ends = np.percentile(
            view.values[known] - [view.offset, 0], [0, 100] if len(higher) <= MOST_POINTS else [0.05, 99.95]
        )
        limits = ends + np.array([-0.05, 0.05]) * (np.ptp(ends) or 1)
        ax.plot(limits, limits + view.offset, color="black", lw=0.8)
        ax.set(xlim=limits, ylim=limits + view.offset)
    ax.set(xlabel=wrapped(view.lower), ylabel=wrapped(view.higher))
    title(ax, view.label[0].upper() + view.label[1:])
    legend(ax, markerscale=1.6, handletextpad=0.2)


def _draw_density(ax: Axes, x: Floats, y: Floats, colour: str) -> None:
    """Contours around 90%, 50% and 20% of the samples."""
    from scipy.ndimage import gaussian_filter

    counts, x_edges, y_edges = np.histogram2d(x, y, bins=50)
    density = gaussian_filter(np.pad(counts, 5), 2)
    ordered = np.sort(density, axis=None)
    levels = np.unique(ordered[np.searchsorted(np.cumsum(ordered), np.array([0.1, 0.5, 0.8]) * ordered.sum())])
    centres = [edges[0] + (np.arange(60) - 4.5) * (edges[1] - edges[0]) for edges in (x_edges, y_edges)]
    ax.contour(*centres, density.T, levels=levels, colors=colour, linewidths=1)


def _pair_names(pairs: pd.DataFrame, kind: str) -> list[str]:
    """A long pair takes two lines."""
    if kind == "linear":
        return [shortened(name, 48) for name in pairs["feature"]]
    sign = "/" if kind == "ratios" else ">"
    names = [(shortened(a, 48), f"{sign} {shortened(b, 48)}") for a, b in zip(pairs["higher"], pairs["lower"])]
    return [(" " if len(a + b) < 50 else "\n").join((a, b)) for a, b in names]


def _rows_height(names: list[str]) -> float:
    return (0.3 if any("\n" in name for name in names) else 0.18) * len(names)


@figure_of("`discover` or `predict`", DISCOVERED)
def vote_heatmap(result: HasVotes, ax: Axes | None = None) -> Figure:
    """Each pair's vote on each sample, with samples ordered by class and vote total."""
    votes = require(result.votes.votes, "votes")[:, :_MOST_PAIRS_SHOWN]
    classes = np.zeros(len(votes), int) if result.votes.classes is None else result.votes.classes
    rows = _pair_names(result.votes.model.pair_table().head(_MOST_PAIRS_SHOWN), result.votes.model.kind)
    is_crowded = len(np.unique(classes)) > 2
    figure, (ax,) = panels(ax, FULL_WIDTH, 1.0 + 1.2 * is_crowded + _rows_height(rows))
    shown = votes[np.lexsort((*votes.T[::-1], votes.sum(axis=1), classes))].astype(float)
    if len(shown) > MOST_POINTS:
        shown = np.array([run.mean(axis=0) for run in np.array_split(shown, 150)])
    extent = (0, len(votes), votes.shape[1] - 0.5, -0.5)
    ax.imshow(shown.T, cmap=DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none", extent=extent)
    name_rows(ax, rows, 100)
    codes, sizes = np.unique(classes, return_counts=True)
    ax.vlines(np.cumsum(sizes)[:-1], *extent[2:], color="black", lw=1.2)
    names = (
        ["all"] if result.votes.classes is None else [label_text(result.votes.model.classes[code]) for code in codes]
    )
    gap = " " if is_crowded else "\n"
    labels = [f"{wrapped(name, 24)}{gap}({size:,})" for name, size in zip(names, sizes)]
    ax.set_xticks(np.cumsum(sizes) - sizes / 2, labels)
    ax.tick_params(length=0)
    ax.tick_params(axis="x", labelrotation=90 * is_crowded)
    key = _KEYS.get(result.votes.model.kind, "Orange: holds. Blue: reversed. White: tie or gap.")
    total = result.votes.votes.shape[1]
    title(ax, key + (f"\nThe first {votes.shape[1]} of {total} pairs." if total > votes.shape[1] else ""))
    return figure


@figure_of("`compare` or `discover`", DISCOVERED)
def pair_stability(result: ComparedModels, ax: Axes | None = None, adjustment: str | None = None) -> Figure:
    """The pairs chosen most often across the folds."""
    adjustment = adjustment or result.adjust
    table = require(result.pair_frequency[result.pair_frequency["adjustment"] == adjustment].head(12), "pairs")
    final = result.kept_pairs(adjustment)
    kept = set((table if final is None else final)[["higher", "lower"]].itertuples(index=False))
    colours = [VERMILION if pair in kept else "#BBBBBB" for pair in zip(table["higher"], table["lower"])]
    names = _pair_names(table, result.rule_kind)
    figure, (ax,) = panels(ax, FULL_WIDTH, 0.8 + _rows_height(names))
    ax.barh(range(len(table)), 100 * table["selected_in_folds"], color=colours, height=0.7)
    name_rows(ax, names, 100)
    ax.set(xlim=(0, 100), xlabel="Folds that chose the pair (%)" + ("" if final is None else "; orange: in the rule"))
    return figure


@figure_of("`discover`, with sites or pooled cohorts", BY_SITE)
def pair_directions(result: HasDirections, ax: Axes | None = None) -> Figure:
    """Each pair's score at each site or in each cohort."""
    table = require(result.pair_directions, "sites")
    table = table[table["pair"] <= _MOST_PAIRS_SHOWN]
    pairs, sites = table.drop_duplicates("pair"), table.groupby("site", sort=False)
    names = _pair_names(pairs, result.rule_kind)
    figure, (ax,) = panels(ax, FULL_WIDTH, 1.2 + _rows_height(names))
    for (site, rows), colour, marker in zip(sites, cycle(COLOURS), cycle("o^sDv")):
        ax.plot(
            rows["score"], rows["pair"] - 1, marker, color=colour, ms=4, alpha=0.8, label=literal(shortened(site, 20))
        )
    name_rows(ax, names, 100)
    guide(ax, x=0)
    ax.set(xlim=(-1.03, 1.03), xlabel="Score (below 0: the other way)")
    if len(sites) <= 12:
        legend(ax, "lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


@figure_of("`discover`, with covariates", DISCOVERED)
def covariate_heatmap(result: HasAudit, ax: Axes | None = None, adjustment: str | None = None) -> Figure:
    """Each chosen feature's correlation with each covariate, and its R-squared on all of them."""
    audit = require(result.audit[result.audit["adjustment"] == (adjustment or result.adjust)], "covariate audit")
    table = audit.set_index(["feature", "covariate"])["correlation"].unstack(sort=False).head(_MOST_PAIRS_SHOWN)
    table = table.loc[:, table.abs().max().fillna(0).rank(ascending=False, method="first") <= 20]
    longest = min(max(map(len, table.index)), 48)
    explained = audit.groupby("feature")["r_squared"].first()[table.index]
    figure, (ax,) = panels(ax, min(FULL_WIDTH, 2.6 + 0.065 * longest + 0.25 * table.shape[1]), 1.7 + 0.17 * len(table))
    image = ax.imshow(table, cmap=DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    name_rows(ax, [f"{shortened(name, 48)}  (R² {value:.2f})" for name, value in explained.items()], 60)
    ax.set_xticks(range(table.shape[1]), [literal(shortened(name, 24)) for name in table.columns])
    ax.tick_params(axis="x", length=0, labelrotation=90)
    ax.spines[:].set_visible(False)
    if table.size < len(audit.drop_duplicates(["feature", "covariate"])):
        title(ax, "A part; audit.csv has all")
    bar = figure.colorbar(image, ax=ax, ticks=[-1, 0, 1], aspect=30)
    bar.set_label("Correlation", size=SMALL)
    bar.ax.tick_params(labelsize=SMALL)
    return figure


@figure_of("the command `pairmark reproduce pair-simulations`, which draws it", None)
def score_against_correlation(result: HasCorrelations, ax: Axes | None = None, pair: str | None = None) -> Figure:
    """The pair paper's second simulation: each pair's score as its features' correlation varies."""
    table = result.by_correlation
    names = [pair] if pair else list(table["pair"].unique())
    figure, axes = panels(ax, FULL_WIDTH, 3.0, len(names))
    for axis, name in zip(axes, names):
        for (values, rows), colour, dash in zip(
            table[table["pair"] == name].groupby("values"), (GREY, BLUE), ("-", "--")
        ):
            axis.fill_between(rows["correlation"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0)
            axis.plot(rows["correlation"], rows["estimate"], dash, color=colour, label=values)
        axis.set(ylim=(0, 1.02), xlabel="Correlation within the pair", ylabel="Score")
        title(axis, f"{name} (simulated)")
        legend(axis, "upper left")
    return figure
