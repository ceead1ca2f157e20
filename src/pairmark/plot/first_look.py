"""Figures of the data itself."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairmark.plot.canvas import (
    COLOURS,
    FULL_WIDTH,
    HALF_WIDTH,
    boxes,
    legend,
    literal,
    name_rows,
    panels,
    require,
    shortened,
    title,
)
from pairmark.plot.docstrings import DISCOVERED, figure_of
from pairmark.plot.subjects import HasFirstLook

_MARKERS = "o^sDv"
_MOST_IN_A_LEGEND, _MOST_GROUPS = 8, 24


@figure_of("`discover` or `baseline`", DISCOVERED)
def principal_components(result: HasFirstLook, ax: Axes | None = None) -> Figure:
    """The samples on the first two principal components, coloured by outcome, site and batch."""
    look = require(result.first_look, "first look")
    count = max(len(look.groupings), 1)
    figure, axes = panels(ax, min(HALF_WIDTH * count, FULL_WIDTH), 3.2 * -(-count // 2), count, columns=2)
    if not look.groupings:
        axes[0].plot(*look.components, "o", ms=3, mew=0, alpha=0.7, color=COLOURS[0])
    for axis, (name, codes, labels) in zip(axes, look.groupings):
        for code, label in enumerate(labels):
            axis.plot(
                *look.components[:, codes == code],
                ls="",
                ms=3,
                mew=0,
                alpha=0.7,
                label=literal(shortened(label, 22)),
                color=COLOURS[code % len(COLOURS)],
                marker=_MARKERS[code % len(_MARKERS)],
            )
        title(axis, literal(f"By {shortened(name)}"))
        if 0 < len(labels) <= _MOST_IN_A_LEGEND:
            legend(axis, markerscale=1.6, handletextpad=0.2)
    for axis in axes:
        axis.set(xlabel=f"PC1 ({look.explained[0]:.0%})", ylabel=f"PC2 ({look.explained[1]:.0%})")
    return figure


@figure_of("`discover` or `baseline`", DISCOVERED)
def sample_quality(result: HasFirstLook, ax: Axes | None = None) -> Figure:
    """Each sample's share of missing values, and its total, by group."""
    look = require(result.first_look, "first look")
    groups = {
        f"{shortened(name, 14)}: {shortened(label, 22)}": codes == code
        for name, codes, labels in look.groupings
        for code, label in enumerate(labels[:_MOST_GROUPS])
    } or {"all": np.ones(len(look.missing), dtype=bool)}
    figure, axes = panels(ax, FULL_WIDTH, 0.8 + 0.22 * len(groups), 2)
    sides = [("Missing or not detected (%)", 100 * look.missing), (look.totals_name, look.totals)]
    for place, (axis, (name, values)) in enumerate(zip(axes, sides)):
        boxes(axis, [values[members] for members in groups.values()], [COLOURS[0]] * len(groups))
        rows = np.concatenate([np.full(members.sum(), row) for row, members in enumerate(groups.values())])
        shown = np.concatenate([values[members] for members in groups.values()])
        # One line of marks, so that an odd sample stands out.
        axis.plot(shown, rows + 0.3, "|", ms=2.5, mew=0.4, color=COLOURS[-1], rasterized=len(shown) > 2000)
        name_rows(axis, [" "] * len(groups) if place else groups, 40)
        axis.set_xlabel(name)
    axes[0].set_xlim(-0.5, max(105 * float(look.missing.max()), 10))
    return figure
