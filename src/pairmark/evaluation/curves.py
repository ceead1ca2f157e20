"""ROC, precision-recall, calibration and decision curves, on fixed grids so that folds can be averaged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats
from pairmark.cohort.likelihood import logistic
from pairmark.evaluation.intervals import from_variance
from pairmark.rules.decision import log_odds

GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Calibration:
    """How far held-out risks can be believed, and what acting on them is worth."""

    table: pd.DataFrame
    net_benefit: pd.DataFrame
    prevalence: float | None = None

    @classmethod
    def of(cls, is_case: Bools, risks: dict[str, Floats], prevalence: float | None = None) -> Calibration:
        """From each model's repeats x samples. With a `prevalence`, these are risks in such a population."""
        table = pd.concat([calibration_table(is_case, each).assign(model=name) for name, each in risks.items()])
        observed = ["observed", "low", "high"]
        if prevalence is not None:
            table[observed] = logistic(log_odds(table[observed].to_numpy()) + shift_to(prevalence, is_case))
        risks = risks | {"Treat everyone": np.ones((1, len(is_case)))}
        benefits = {name: net_benefit(is_case, each, prevalence) for name, each in risks.items()}
        return cls(table.reset_index(drop=True), pd.DataFrame({"threshold": GRID[1:-1], **benefits}), prevalence)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"calibration": self.table, "net_benefit": self.net_benefit}


def shift_to(prevalence: float | None, is_case: Bools) -> float:
    """What to add to this cohort's log odds for a population with another share of cases."""
    return 0.0 if prevalence is None else float(log_odds(prevalence) - log_odds(float(is_case.mean())))


def ranking_curves(is_case: Bools, scores: Floats) -> Floats:
    """Sensitivity at each false-positive rate of GRID, and precision at each recall of GRID."""
    if is_case.all() or not is_case.any():
        return np.full((2, len(GRID)), np.nan)
    levels = np.unique(-scores, return_inverse=True)[1]
    hits, alarms = (np.cumsum(np.bincount(levels, side)) for side in (is_case, ~is_case))
    recall = hits / hits[-1]
    sensitivity = np.interp(GRID, np.r_[0, alarms / alarms[-1]], np.r_[0, recall])
    reached = np.searchsorted(recall, np.maximum(GRID - 1e-12, 1e-12))
    return np.array([sensitivity, (hits / (hits + alarms))[reached]])


def curve_table(curves: dict[str, tuple[Floats, float]]) -> pd.DataFrame:
    """Named outputs of `ranking_curves`, each with the AUROC that is reported for it, as one table."""
    tables = [
        pd.DataFrame({"model": name, "x": GRID, "sensitivity": curve[0], "precision": curve[1], "auroc": auroc})
        for name, (curve, auroc) in curves.items()
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def calibration_table(is_case: Bools, risks: Floats) -> pd.DataFrame:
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


def net_benefit(is_case: Bools, risks: Floats, prevalence: float | None = None) -> Floats:
    """At each threshold of GRID[1:-1], true positives less odds-weighted false positives, per person."""
    thresholds = GRID[1:-1]
    hits, alarms = (
        (side.sum() * len(risks) - np.searchsorted(np.sort(risks[:, side], axis=None), thresholds)) / risks.size
        for side in (is_case, ~is_case)
    )
    if prevalence is not None:
        hits, alarms = hits * prevalence / is_case.mean(), alarms * (1 - prevalence) / (1 - is_case.mean())
    return np.asarray(hits - alarms * thresholds / (1 - thresholds))
