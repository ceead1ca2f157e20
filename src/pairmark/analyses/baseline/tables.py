"""Gathering a baseline's arms into tables and tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pairmark.analyses.baseline.arms import Arm, ArmKey, Design, Measured
from pairmark.analyses.baseline.panels import NamedPanel
from pairmark.analyses.baseline.plan import MAIN_COVARIATES, ArmPlan
from pairmark.evaluation.curves import curve_table
from pairmark.evaluation.engine import Tally
from pairmark.evaluation.intervals import Estimate, exceedance_p, from_resamples, q_values, resampling_variance
from pairmark.evaluation.measures import defined_mean, defined_variance

_ORDER = ("covariates", "panel", "selected", "random", "all")
_THRESHOLDED = ("precision", "recall", "f1")


def _lanes(tallies: list[Tally]) -> np.ndarray:
    """Measures x resamples, as a mean over panels, folds and classes."""
    return defined_mean(np.array([tally.lanes for tally in tallies])).mean(axis=0)


def _per_panel(tallies: list[Tally]) -> np.ndarray:
    """Panels x measures, as a mean over folds and classes."""
    return defined_mean(np.array([tally.points for tally in tallies])).mean(axis=1)


def _central(values: np.ndarray) -> list[float]:
    known = values[~np.isnan(values)]
    return np.percentile(known, [2.5, 97.5]).tolist() if len(known) > 1 else [np.nan, np.nan]


@dataclass(frozen=True)
class BaselineTables:
    design: Design
    plan: ArmPlan
    arms: dict[ArmKey, Arm]
    measured: dict[ArmKey, Measured]
    features: list[str]

    @property
    def _cross_validated(self) -> bool:
        return not self.design.partition.is_holdout

    def _points(self, key: ArmKey) -> np.ndarray:
        return defined_mean(np.array(self.measured[key].points))

    def _reported(self) -> list[ArmKey]:
        keys = [key for key in self.arms if key.arm.startswith(_ORDER)]
        return sorted(keys, key=lambda key: [key.arm.startswith(name) for name in _ORDER].index(True))

    def summary(self, side: str) -> pd.DataFrame:
        """`low` and `high` are sampling error; the spread between random panels is kept apart."""
        rows = []
        cross_validated = self._cross_validated and side == "held_out"
        for key in self._reported():
            tallies = getattr(self.measured[key], side)
            by_fold = np.array([tally.lanes[:, :, 0].mean(axis=0) for tally in tallies]).T
            for name, lanes, panels, folds in zip(tallies[0].measures, _lanes(tallies), _per_panel(tallies).T, by_fold):
                spread = folds if name in _THRESHOLDED else None
                estimate = from_resamples(lanes, cross_validated, self.design.outcome.rarest, spread)
                rows.append((key.arm, name, *estimate, *_central(panels), key.panel))
        return pd.DataFrame(rows, columns=["arm", "metric", *Estimate._fields, "spread_low", "spread_high", "panel"])

    def draws(self) -> pd.DataFrame:
        tables, names = [], np.array(self.features, dtype=object)
        for key, arm in self.arms.items():
            if arm.kind == "random":
                tallies = self.measured[key].held_out
                table = pd.DataFrame(_per_panel(tallies), columns=tallies[0].measures)
                # Folds are resampled independently, so their variances add.
                variances = np.array([tally.variances for tally in tallies])
                table["bootstrap_sd"] = np.sqrt(defined_mean(variances) / len(tallies)).mean(axis=1)
                table["features"] = [" | ".join(members) for members in names[arm.panels.columns]]
                labels = pd.DataFrame({"panel": key.panel, "arm": key.arm, "draw": np.arange(len(table)) + 1})
                tables.append(labels.join(table))
        return pd.concat(tables, ignore_index=True)

    def size_curve(self) -> pd.DataFrame:
        """The main measure of random panels of each size: their mean and central 95%."""
        points = {int(key.panel): self._points(key) for key in self.arms if key.arm == "size"}
        rows = [(size, len(own), float(defined_mean(own)), *_central(own)) for size, own in points.items()]
        return pd.DataFrame(rows, columns=["size", "draws", "estimate", "spread_low", "spread_high"])

    def known(self) -> pd.DataFrame:
        rarest = self.design.outcome.rarest
        rows = [
            (key.panel, arm.panels.size, *from_resamples(self._main_lanes(key), self._cross_validated, rarest))
            for key, arm in self.arms.items()
            if key.arm == "known"
        ]
        return pd.DataFrame(rows, columns=["signature", "size", *Estimate._fields])

    def curves(self, panel: str) -> pd.DataFrame:
        keys = [key for key in self._reported() if key.panel in ("", panel) and self.measured[key].curves]
        return curve_table({key.arm: defined_mean(np.array(self.measured[key].curves)) for key in keys})

    def tests(self, panels: list[NamedPanel]) -> pd.DataFrame:
        curve = self.size_curve()
        table = pd.DataFrame([self._test(panel, curve) for panel in panels])
        table["q_value"] = q_values(table["selection_p_value" if self.plan.reselect else "p_value"])
        return table.assign(signal_q=q_values(table["signal_p"]), gain_q=q_values(table["gain_p"]))

    def _main_lanes(self, key: ArmKey) -> np.ndarray:
        return _lanes(self.measured[key].held_out)[0]

    def _test(self, panel: NamedPanel, curve: pd.DataFrame) -> dict[str, Any]:
        plan = self.plan
        alone, own = (ArmKey(plan.tested + suffix, panel.name) for suffix in ("", plan.main_suffix))
        plain, random = (ArmKey("random" + suffix, panel.name) for suffix in ("", plan.main_suffix))
        observed, lanes = float(self._points(own)[0]), self._main_lanes(own)
        p_value = exceedance_p(observed, self._points(random))
        random_lanes = self._main_lanes(random)
        advantage = from_resamples(lanes[: len(random_lanes)] - random_lanes, self._cross_validated, None)
        gain = np.full(len(lanes), np.nan)
        if plan.main_suffix:
            gain = lanes - self._main_lanes(ArmKey(MAIN_COVARIATES))
        gain_sd = np.sqrt(resampling_variance(defined_variance(gain[1:]), self._cross_validated))
        null = self._points(ArmKey("permuted", panel.name)) if plan.permutations else np.empty(0)
        return {
            "panel": panel.name,
            "size": len(panel.columns),
            "pool": len(plan.pool_for(panel)),
            "draws": len(self.arms[random].panels),
            "estimate": observed,
            "p_value": np.nan if plan.reselect else p_value,
            "selection_p_value": p_value if plan.reselect else np.nan,
            "plain_p_value": exceedance_p(self._points(alone)[0], self._points(plain)),
            "signal_p": exceedance_p(self._points(alone)[0], null),
            **dict(zip(("advantage", "advantage_low", "advantage_high"), advantage)),
            **dict(zip(("gain", "gain_low", "gain_high"), from_resamples(gain, self._cross_validated, None))),
            "gain_p": float(ndtr(-gain[0] / gain_sd)) if gain_sd > 0 else np.nan,
            "equivalent_size": _equivalent_size(curve, observed),
        }


def _equivalent_size(curve: pd.DataFrame, observed: float) -> float:
    """Where the random panels' mean first reaches `observed`, between sizes on a log scale."""
    reached = np.flatnonzero(curve["estimate"] >= observed)
    if not len(reached):
        return np.nan
    around = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
    return float(np.exp(np.interp(observed, around["estimate"], np.log(around["size"]))).round())
