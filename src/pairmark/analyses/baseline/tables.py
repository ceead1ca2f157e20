"""Gathering a baseline's arms into tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pairmark.analyses.baseline.plan import MOST_COMPARED, ArmPlan
from pairmark.arrays import Floats
from pairmark.cohort.panels import NamedPanel
from pairmark.evaluation.arms import Arm
from pairmark.evaluation.cross_validation import Validated
from pairmark.evaluation.curves import curve_table, ranking_curves
from pairmark.evaluation.gain import GainTest, gain_over
from pairmark.evaluation.intervals import Estimate, central, from_held_out, from_resamples
from pairmark.evaluation.null_tests import NullTest, q_values
from pairmark.measures.named import THRESHOLD_MEASURES, defined_mean, defined_variance
from pairmark.results.baseline import ArmKey

_LASTING_SHARE = 0.4
"""A regression on a fixed panel is much the same in every split, so repeating removes less of its noise."""
_REPORTED = ("covariates", "panel", "selected", "random", "all")


def _lanes(arm: Validated, held_out: bool = True) -> Floats:
    """Measures x (the estimate, then the first repeat's resamples around it), over panels, folds and classes."""
    folds = arm.held_out if held_out else arm.training
    first = arm.over_folds(np.array([fold.lanes for fold in folds[: len(arm.folds) // arm.repeats]]))[0]
    lanes = defined_mean(first)
    if not held_out:
        return lanes
    estimates = defined_mean(_per_panel(arm))
    return np.column_stack([estimates, lanes[:, 1:] - lanes[:, :1] + estimates[:, None]])


def _per_panel(arm: Validated, held_out: bool = True) -> Floats:
    """Panels x measures, over folds and classes. Of random panels, only the main measure has every repeat."""
    folds = arm.held_out if held_out else arm.training
    points = defined_mean(defined_mean(arm.over_folds(np.array([fold.points for fold in folds]))), axis=1)
    if held_out:
        points[:, 0] = arm.mean(folds[0].measures[0])
    return points


@dataclass(frozen=True)
class BaselineTables:
    plan: ArmPlan
    arms: Mapping[ArmKey, Arm]
    validated: Mapping[ArmKey, Validated]
    cross_validated: bool

    def _of_kinds(self, *kinds: str) -> list[ArmKey]:
        return [key for kind in kinds for key in self.arms if key.kind == kind]

    def _main_lanes(self, key: ArmKey) -> Floats:
        return _lanes(self.validated[key])[:1].ravel()

    def _main_estimate(self, key: ArmKey) -> Estimate:
        lanes, rarest = self._main_lanes(key), self.plan.cohort.outcome.interval_size
        if not self.cross_validated:
            return from_resamples(lanes, False, rarest)
        estimate, variance = float(lanes[0]), float(defined_variance(lanes[1:]))
        if self.plan.is_fixed and key.kind != "covariates" and not key.with_covariates:
            # With nothing learned, the split adds no noise of its own.
            return from_held_out(estimate, variance, np.inf, rarest)
        return from_held_out(estimate, variance, self.validated[key].repeats, rarest, _LASTING_SHARE)

    def _difference(self, key: ArmKey, other: ArmKey) -> Estimate:
        lanes, others = self._main_lanes(key), self._main_lanes(other)
        return from_resamples(lanes[: len(others)] - others, self.cross_validated, None).within(-1, 1)

    def summary(self, held_out: bool) -> pd.DataFrame:
        """`low` and `high` are sampling error; the spread between random panels is kept apart."""
        rows, rarest, worst = [], self.plan.cohort.outcome.interval_size, self.plan.cohort.outcome.worst
        for key in self._of_kinds(*_REPORTED):
            arm = self.validated[key]
            first = arm.held_out[: len(arm.folds) // arm.repeats]
            by_fold = np.array([fold.lanes[:, :, 0].mean(axis=0) for fold in first]).T
            for name, lanes, panels, in_folds in zip(
                first[0].measures, _lanes(arm, held_out), _per_panel(arm, held_out).T, by_fold
            ):
                spread = in_folds if name in THRESHOLD_MEASURES else None
                estimate = from_resamples(lanes, self.cross_validated and held_out, rarest, spread)
                if held_out and name == first[0].measures[0]:
                    estimate = self._main_estimate(key)
                rows.append((key.name, name, *estimate.within(worst, 1), *central(panels), key.panel))
        return pd.DataFrame(rows, columns=["arm", "metric", *Estimate._fields, "spread_low", "spread_high", "panel"])

    def differences(self, panels: list[NamedPanel]) -> pd.DataFrame:
        """Each of a few panels less each later one, on the same splits and resamples."""
        keys = [ArmKey(self.plan.tested, bool(self.plan.covariates), panel.name) for panel in panels]
        compared = combinations(keys if len(keys) <= MOST_COMPARED else [], 2)
        rows = [(one.panel, other.panel, *self._difference(one, other)) for one, other in compared]
        return pd.DataFrame(rows, columns=["panel", "minus_panel", *Estimate._fields])

    def draws(self) -> pd.DataFrame:
        tables, names = [], np.array(self.plan.cohort.features.names, dtype=object)
        for key in self._of_kinds("random"):
            folds = self.validated[key].held_out
            table = pd.DataFrame(_per_panel(self.validated[key]), columns=folds[0].measures)
            # Folds are resampled independently, so their variances add.
            variances = np.array([fold.variances for fold in folds])
            table["bootstrap_sd"] = np.sqrt(defined_mean(variances) / len(folds)).mean(axis=1)
            table["features"] = [" | ".join(members) for members in names[self.arms[key].panels.columns]]
            tables.append(pd.DataFrame({"panel": key.panel, "arm": key.name, "draw": table.index + 1}).join(table))
        return pd.concat(tables, ignore_index=True)

    def size_curve(self) -> pd.DataFrame:
        """The main measure of random panels of each size: their mean and central 95%."""
        points = {
            key.detail: self.validated[key].mean(self.plan.cohort.outcome.metric) for key in self._of_kinds("size")
        }
        rows = [(size, len(drawn), float(defined_mean(drawn)), *central(drawn)) for size, drawn in points.items()]
        return pd.DataFrame(rows, columns=["size", "draws", "estimate", "spread_low", "spread_high"])

    def known(self) -> pd.DataFrame:
        rows = [(key.panel, self.arms[key].panels.size, *self._main_estimate(key)) for key in self._of_kinds("known")]
        return pd.DataFrame(rows, columns=["signature", "size", *Estimate._fields])

    def curves(self) -> pd.DataFrame:
        curves = {}
        for key in self._of_kinds(*_REPORTED) if self.plan.cohort.has_curves else []:
            if (arm := self.validated[key]).scores:
                by_fold = [
                    ranking_curves(fold.held_out.codes == 1, s.test[0, 0]) for fold, s in zip(arm.places, arm.scores)
                ]
                curves[key.name] = defined_mean(arm.over_folds(np.array(by_fold))), float(self._main_lanes(key)[0])
        return curve_table(curves)

    def tests(
        self,
        panels: list[NamedPanel],
        signals: Mapping[str, NullTest],
        against_random: Mapping[str, NullTest],
        gains: Mapping[str, GainTest],
    ) -> pd.DataFrame:
        curve = self.size_curve()
        table = pd.DataFrame(
            self._test(p, signals[p.name], against_random[p.name], gains[p.name], curve) for p in panels
        )
        random = "p_value" if self.plan.tested == "panel" else "selection_p_value"
        for q, p in (("q_value", random), ("signal_q", "signal_p"), ("gain_q", "gain_p")):
            table[q] = q_values(table[p].to_numpy())
        return table

    def _test(
        self, panel: NamedPanel, signal: NullTest, random: NullTest, gain_test: GainTest, curve: pd.DataFrame
    ) -> dict[str, object]:
        plan, metric = self.plan, self.plan.cohort.outcome.metric
        tested, alone = ArmKey(plan.tested, bool(plan.covariates), panel.name), ArmKey("covariates")
        gain, plain = Estimate.undefined(), random
        if plan.covariates:
            gain = gain_over(
                self._main_estimate(alone).estimate,
                self._difference(tested, alone),
                self._main_estimate(tested),
                plan.cohort.outcome.chance,
            )
            by_repeat = [
                self.validated[ArmKey(kind, False, panel.name)].by_repeat(metric) for kind in (plan.tested, "random")
            ]
            plain = NullTest(np.concatenate(by_repeat), plan.draws.least)
        return {
            "panel": panel.name,
            "size": len(panel.columns),
            "pool": len(plan.pool_for(panel)),
            "draws": random.draws,
            "estimate": random.observed,
            "p_value": random.p_value if plan.tested == "panel" else np.nan,
            "selection_p_value": random.p_value if plan.tested == "selected" else np.nan,
            "plain_p_value": plain.p_value,
            "signal_p": signal.p_value,
            **dict(
                zip(
                    ("advantage", "advantage_low", "advantage_high"),
                    self._difference(tested, tested._replace(kind="random")),
                )
            ),
            **dict(zip(("gain", "gain_low", "gain_high"), gain)),
            "gain_p": gain_test.p_value,
            "equivalent_size": _equivalent_size(curve, random.observed),
        }


def _equivalent_size(curve: pd.DataFrame, observed: float) -> float:
    """Where the random panels' mean first reaches `observed`, between sizes on a log scale."""
    reached = np.flatnonzero(curve["estimate"] >= observed)
    if not len(reached):
        return np.nan
    around = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
    return float(np.exp(np.interp(observed, around["estimate"], np.log(around["size"]))).round())
