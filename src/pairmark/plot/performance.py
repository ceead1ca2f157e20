"""Figures of held-out performance."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairmark.cohort.first_look import MOST_SAMPLES
from pairmark.cohort.labels import label_text
from pairmark.measures.named import PAIR_PAPER_MEASURES
from pairmark.plot.canvas import (
    BLUE,
    DASHES,
    FULL_WIDTH,
    GREEN,
    GREY,
    HALF_WIDTH,
    ORANGE,
    SKY,
    SMALL,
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
    title,
    wrapped,
)
from pairmark.plot.docstrings import BY_SITE, CONTINUOUS, DISCOVERED, SURVIVAL, figure_of
from pairmark.plot.subjects import (
    ComparedModels,
    HasCalls,
    HasCurves,
    HasGroups,
    HasHeldOut,
    HasRiskGroups,
    HasRisks,
    HasTradeOff,
)
from pairmark.wording import MEASURE_NAMES, MODEL_NAMES, THE_RULE, chance_of

_OTHER_COLOURS = (GREY, GREEN, ORANGE, SKY)
_MOST_STEPS = 300


@figure_of("`compare` or `discover`", DISCOVERED)
def model_intervals(result: ComparedModels, ax: Axes | None = None, metric: str | None = None) -> Figure:
    """Each model's held-out AUROC or C with its interval, plain and at equal covariates."""
    models = [model for model in result.models if not model.at_prevalence]
    summary = result.summary.set_index(["model", "adjustment"]).sort_index().loc[[model.cells for model in models]]
    metrics = require(
        [name for name in ([metric] if metric else result.metrics) if name in set(summary["metric"])], "such measure"
    )
    figure, axes = panels(ax, FULL_WIDTH, 0.8 + 0.22 * len(models), len(metrics))
    for place, (axis, name) in enumerate(zip(axes, metrics)):
        table = summary[summary["metric"] == name].reindex([model.cells for model in models])
        intervals(axis, table, [colour_of(result.name_of(model), GREY) for model in models])
        _name_models(axis, [*map(result.name_of, models)], labelled=not place)
        guide(axis, x=chance_of(name))
        axis.set(
            xlabel=wrapped(MEASURE_NAMES[name], 26),
            xlim=(min(chance_of(name) - 0.05, table["low"].min() - 0.02), 1.005),
        )
    return figure


@figure_of("`discover`", DISCOVERED)
def performance_by_size(result: HasTradeOff, ax: Axes | None = None) -> Figure:
    """Held-out performance against the number of features to measure, for each kind of rule and for ridge."""
    table = require(result.by_size, "rules of several sizes")
    figure, (ax,) = panels(ax, 5.4, 3.4)
    styles = {"ktsp": (SKY, "o"), "points": (GREEN, "s"), "ratios": (ORANGE, "^"), "ridge": (GREY, "D")}
    for place, (name, rows) in enumerate(table.groupby("model", sort=False)):
        (colour, marker), label = styles[str(name)], MODEL_NAMES[str(name)]
        if not place:
            colour, label = VERMILION, f"{THE_RULE} ({label})"
        ax.plot(rows["features"], rows["estimate"], marker=marker, color=colour, ms=4, label=label)
        if name == "ridge":
            guide(ax, y=rows["estimate"].iloc[0])
    ax.set(
        xscale="log", xlabel="Features to measure", ylabel=wrapped(f"Held-out {MEASURE_NAMES[table['metric'].iloc[0]]}")
    )
    ticks = [tick for tick in (2, 5, 10, 20, 50, 100, 300, 1000, 10**4, 10**5) if tick <= 1.5 * table["features"].max()]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.minorticks_off()
    legend(ax)
    return figure


@figure_of("`discover`, `predict` or `baseline`, with sites or groups", BY_SITE)
def forest(result: HasGroups, ax: Axes | None = None, metric: str | None = None) -> Figure:
    """Held-out AUROC or C, sensitivity and specificity in each site and group."""
    table = require(result.by_group, "sites or groups")
    wanted = [metric] if metric else [table["metric"].iloc[0], "sensitivity", "specificity"]
    metrics = require([name for name in wanted if name in set(table["metric"])], "such measure")
    groups = table.drop_duplicates(["column", "level"])
    names = [
        f"{shortened(row['column'], 16)}: {shortened(row['level'], 20)} (n = {row['samples']:,})"
        for row in groups.to_dict("records")
    ]
    figure, axes = panels(ax, FULL_WIDTH, 0.8 + 0.24 * len(groups), len(metrics))
    for place, (axis, name) in enumerate(zip(axes, metrics)):
        rows = groups[["column", "level"]].merge(table[table["metric"] == name], how="left")
        intervals(axis, rows, VERMILION)
        for row in np.flatnonzero(rows["estimate"].isna()).tolist():
            axis.text(0.5, row, "too few", ha="center", va="center", size=SMALL - 1, color=GREY)
        name_rows(axis, names if not place else [" "] * len(names), 60)
        axis.set(xlabel=MEASURE_NAMES[name], xlim=(min(0, rows["low"].min() - 0.02), 1.02))
        if name == wanted[0]:
            guide(axis, x=chance_of(name))
    return figure


@figure_of("`discover`, `predict` or `baseline`, of a continuous outcome", CONTINUOUS)
def predicted_against_observed(result: HasHeldOut, ax: Axes | None = None) -> Figure:
    """A continuous outcome against its held-out prediction in the first repeat, for up to 1,500 samples."""
    table = result.held_out.query("repeat == 1")
    table = require(table if table["prediction"].dtype.kind == "f" else None, "continuous outcome")
    table = table.sort_values("outcome").iloc[:: -(-len(table) // MOST_SAMPLES)]
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.4)
    ax.plot(table["prediction"], table["outcome"], "o", ms=3, mew=0, alpha=0.6, color=BLUE)
    ax.axline((table["outcome"].median(),) * 2, slope=1, ls=":", color=GREY, lw=0.7)
    ax.set(xlabel="Predicted", ylabel="Observed")
    return figure


def _name_models(ax: Axes, models: Sequence[str], labelled: bool) -> None:
    name_rows(ax, models if labelled else [" "])
    ax.set_ylim(len(models) - 0.5, -0.5)


@figure_of("`compare` or `discover`", DISCOVERED)
def measure_boxes(result: ComparedModels, ax: Axes | None = None, metric: str | None = None) -> Figure:
    """The pair paper's six measures by model: their spread over the repeats, which is not an interval."""
    metrics = require(
        [name for name in ([metric] if metric else PAIR_PAPER_MEASURES) if name in result.folds], "measures"
    )
    unit = "repeat" if result.folds["repeat"].max() > 1 else "fold"
    means = result.folds.groupby(["model", "adjustment", unit], sort=False)[metrics].mean()
    groups = dict(list(means.groupby(level=[0, 1], sort=False)))
    figure, axes = panels(ax, FULL_WIDTH, (0.65 + 0.17 * len(groups)) * -(-len(metrics) // 3), len(metrics))
    for place, (axis, name) in enumerate(zip(axes, metrics)):
        boxes(
            axis,
            [table[name].to_numpy() for table in groups.values()],
            [colour_of(result.name_of(model), GREY) for model in result.models],
        )
        _name_models(axis, [*map(result.name_of, result.models)], labelled=place % 3 == 0)
        axis.locator_params(axis="x", nbins=3)
        title(axis, MEASURE_NAMES[name])
    return figure


def _lines(ax: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for (name, rows), colour, dash in zip(table.groupby("model", sort=False), cycle(_OTHER_COLOURS), cycle(DASHES)):
        label = literal(shortened(name)) + (f": {rows['auroc'].iloc[0]:.2f}" if y == "sensitivity" else "")
        ax.plot(rows[x], rows[y], dash, color=colour_of(str(name), colour), lw=1.3, label=label)


@figure_of("any analysis of two classes but a sweep", DISCOVERED)
def roc(result: HasCurves, ax: Axes | None = None) -> Figure:
    """Held-out ROC curves, averaged over the folds."""
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.3)
    _lines(ax, require(result.curves, "ROC curves"), "x", "sensitivity")
    ax.plot([0, 1], [0, 1], ":", color=GREY, lw=0.7)
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="False-positive rate", ylabel="Sensitivity")
    legend(ax, "lower right", title="AUROC", title_fontsize=SMALL - 0.5, alignment="right")
    return figure


@figure_of("any analysis of two classes but a sweep", DISCOVERED)
def precision_recall(result: HasCurves, ax: Axes | None = None) -> Figure:
    """Held-out precision at each recall, averaged over the folds."""
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.3)
    _lines(ax, require(result.curves, "precision-recall curves"), "x", "precision")
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    legend(ax)
    return figure


@figure_of("`discover`, `predict` or `baseline`, of two classes", DISCOVERED)
def calibration(result: HasRisks, ax: Axes | None = None) -> Figure:
    """Observed against predicted risk, for held-out samples in groups."""
    table = require(result.risks, "calibration").table
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.3)
    for (name, rows), marker in zip(table.groupby("model", sort=False), "os"):
        colour = colour_of(str(name), GREY)
        ax.vlines(rows["predicted"], rows["low"], rows["high"], color=colour, lw=0.8, alpha=0.6)
        ax.plot(rows["predicted"], rows["observed"], marker, color=colour, ms=4, label=name)
    top = min(1.02, 1.1 * table[["predicted", "high"]].to_numpy().max())
    ax.plot([0, top], [0, top], ":", color=GREY, lw=0.7)
    ax.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk", ylabel="Observed share of cases")
    legend(ax, "upper left")
    return figure


@figure_of("`discover`, `predict` or `baseline`, of two classes", DISCOVERED)
def decision_curve(result: HasRisks, ax: Axes | None = None) -> Figure:
    """The net benefit of acting on held-out risks above each threshold."""
    table = require(result.risks, "decision curve").net_benefit.melt("threshold", var_name="model")
    figure, (ax,) = panels(ax, HALF_WIDTH, 3.3)
    _lines(ax, table, "threshold", "value")
    guide(ax, y=0)
    top = max(table["value"].max(), 0.01)
    ax.set(xlim=(0, min(1, 6 * top)), ylim=(-0.15 * top, 1.25 * top), xlabel="Risk threshold", ylabel="Net benefit")
    legend(ax, "upper right")
    return figure


@figure_of("`discover`, `predict` or `baseline`, of survival", SURVIVAL)
def kaplan_meier(result: HasRiskGroups, ax: Axes | None = None) -> Figure:
    """The share without the event over time, in the groups called higher and lower risk."""
    figure, (ax,) = panels(ax, 5.6, 4.0)
    curves = require(result.risk_groups, "survival curves").curves
    ax.set(xlim=(0, 1.02 * curves["time"].max()), ylim=(0, 1.02), xlabel="Time", ylabel="Share without the event")
    ticks = [tick for tick in ax.get_xticks().tolist() if tick <= curves["time"].max()]
    _below(ax, 0, 0, "Number at risk", "black", "left")
    for line, (name, rows) in enumerate(curves.groupby("group", sort=False), start=1):
        colour, dash = (VERMILION, "--") if str(name).startswith("higher") else (BLUE, "-")
        drawn = _thinned(rows)
        time, (share, low, high) = np.r_[0, drawn["time"]], (np.r_[1, drawn[c]] for c in ("survival", "low", "high"))
        label = f"{name} ({rows['at_risk'].iloc[0]:,} people, {rows['events'].sum():,} events)"
        ax.fill_between(time, low, high, step="post", color=colour, alpha=0.13, lw=0)
        ax.step(time, share, dash, where="post", color=colour, label=label)
        censored = _thinned(rows[rows["at_risk"] - rows["events"] > rows["at_risk"].shift(-1, fill_value=0)])
        ax.plot(censored["time"], censored["survival"], "|", color=colour, ms=5, mew=0.7)
        for tick, count in zip(ticks, np.r_[rows["at_risk"], 0][np.searchsorted(rows["time"], ticks)]):
            _below(ax, tick, line, f"{count:,}", colour, "center")
    legend(ax, "lower left")
    return figure


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_STEPS)).round().astype(int)]


def _below(ax: Axes, x: float, line: int, text: str, colour: str, side: str) -> None:
    """Text in a table under the axis."""
    place = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points"}
    ax.annotate(text, (x, 0), (0, -42 - 11 * line), color=colour, ha=side, size=SMALL, **place)  # type: ignore[arg-type]


@figure_of("`compare`, `discover` or `predict`, of classes", DISCOVERED)
def confusion(result: HasCalls, ax: Axes | None = None) -> Figure:
    """How the samples of each class were called by the rule."""
    table = require(result.main_confusion, "confusion matrix")
    names = list(table["true"].unique())
    counts = table["samples"].to_numpy(dtype=float).reshape(len(names), -1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    side = min(2.6 + 0.35 * len(names), FULL_WIDTH)
    figure, (ax,) = panels(ax, side, side - 0.3)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, f"{count:,.0f}", ha="center", va="center", size=SMALL, color=colour)
    names = list(map(label_text, names))
    name_rows(ax, names, 20)
    ax.set_xticks(range(len(names)), [literal(shortened(name, 20)) for name in names], rotation=40, ha="right")
    ax.set(xlabel="Called", ylabel="True class")
    return figure
