"""ROC, precision-recall, calibration and decision curves, on fixed grids so that folds can be averaged."""

import numpy as np
import pandas as pd

from pairmark.evaluation.intervals import from_variance

GRID = np.linspace(0, 1, 101)


def ranking_curves(is_case: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Sensitivity at each false-positive rate of GRID, and precision at each recall of GRID."""
    if is_case.all() or not is_case.any():
        return np.full((2, len(GRID)), np.nan)
    levels = np.unique(-scores, return_inverse=True)[1]
    hits, alarms = (np.cumsum(np.bincount(levels, side)) for side in (is_case, ~is_case))
    recall = hits / hits[-1]
    sensitivity = np.interp(GRID, np.r_[0, alarms / alarms[-1]], np.r_[0, recall])
    reached = np.searchsorted(recall, np.maximum(GRID - 1e-12, 1e-12))
    return np.array([sensitivity, (hits / (hits + alarms))[reached]])


def curve_table(curves: dict[str, np.ndarray]) -> pd.DataFrame:
    """Named outputs of `ranking_curves` as one table."""
    tables = [
        pd.DataFrame({"model": name, "x": GRID, "sensitivity": curve[0], "precision": curve[1]})
        for name, curve in curves.items()
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def calibration_table(is_case: np.ndarray, risks: np.ndarray) -> pd.DataFrame:
    """Observed against predicted risk in equal-sized groups, from repeats x samples of held-out risks."""
    groups = int(np.clip(len(is_case) // 25, 3, 10))
    flat, cases = risks.ravel(), np.tile(is_case, len(risks))
    member = np.searchsorted(np.quantile(flat, np.arange(1, groups) / groups), flat)
    rows = []
    for group in np.unique(member):
        people, share = (member == group).sum() / len(risks), float(cases[member == group].mean())
        observed = from_variance(share, share * (1 - share) / people, np.inf, max(int(people), 1))
        rows.append((flat[member == group].mean(), *observed))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])


def net_benefit(is_case: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """At each threshold of GRID[1:-1], true positives less odds-weighted false positives, per person."""
    thresholds = GRID[1:-1]
    hits, alarms = (
        (side.sum() * len(risks) - np.searchsorted(np.sort(risks[:, side], axis=None), thresholds)) / risks.size
        for side in (is_case, ~is_case)
    )
    return hits - alarms * thresholds / (1 - thresholds)
