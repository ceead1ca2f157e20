"""One function per figure. Each takes a result and an optional Axes, and returns the Figure."""

from pairmark.plot.outcomes import auroc_across_outcomes, random_against_all
from pairmark.plot.pairs import covariate_heatmap, pair_scatter, pair_stability, score_against_correlation, vote_heatmap
from pairmark.plot.panels import arms, panel_advantages, random_distribution, size_curve
from pairmark.plot.performance import (
    calibration,
    confusion,
    decision_curve,
    kaplan_meier,
    measure_boxes,
    model_intervals,
    precision_recall,
    roc,
)

__all__ = [
    "arms",
    "auroc_across_outcomes",
    "calibration",
    "confusion",
    "covariate_heatmap",
    "decision_curve",
    "kaplan_meier",
    "measure_boxes",
    "model_intervals",
    "pair_scatter",
    "pair_stability",
    "panel_advantages",
    "precision_recall",
    "random_against_all",
    "random_distribution",
    "roc",
    "score_against_correlation",
    "size_curve",
    "vote_heatmap",
]
