"""Gathering a baseline's arms into tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pairmark.analyses.baseline.plan import ArmPlan
from pairmark.arrays import Floats
from pairmark.cohort.binary import Binary
from pairmark.cohort.panels import NamedPanel
from pairmark.evaluation.bootstrap import Bootstrapped
from pairmark.evaluation.cross_validation import Arm, Validated
from pairmark.evaluation.curves import curve_table, ranking_curves
from pairmark.evaluation.intervals import Estimate, central, from_resamples, resampling_variance
from pairmark.evaluation.null_tests import NullTest, q_values
from pairmark.learners.fold import Fold
from pairmark.measures.named import THRESHOLD_MEASURES, defined_mean, defined_variance
from pairmark.results.baseline import ArmKey

_REPORTED = ("covariates", "panel", "selected", "random", "all")


def _lanes(folds: list[Bootstrapped]) -> Floats:
    """Measures x resamples, as a mean over panels, folds and classes."""
    return np.asarray(defined_mean(np.array([fold.lanes for fold in folds])).mean(axis=0))


def _per_panel(folds: list[Bootstrapped]) -> Floats:
    """Panels x measures, as a mean over folds and classes."""
    return np.asarray(defined_mean(np.array([fold.points for fold in folds])).mean(axis=1))


@dataclass(frozen=True)
class BaselineTables:
    plan: ArmPlan
    arms: Mapping[ArmKey, Arm]
    validated: Mapping[ArmKey, Validated]
    cross_validated: bool

    def _of_kinds(self, *kinds: str) -> list[ArmKey]:
        return [key for kind in kinds for key in self.arms if key.kind == kind]

    def _main_lanes(self, key: ArmKey) -> Floats:
        return _lanes(self.validated[key].held_out)[:1].ravel()

    def summary(self, held_out: bool) -> pd.DataFrame:
        """`low` and `high` are sampling error; the spread between random panels is kept apart."""
        rows, rarest = [], self.plan.cohort.outcome.rarest
        for key in self._of_kinds(*_REPORTED):
            folds = self.validated[key].held_out if held_out else self.validated[key].training
            by_fold = np.array([fold.lanes[:, :, 0].mean(axis=0) for fold in folds]).T
            for name, lanes, panels, in_folds in zip(folds[0].measures, _lanes(folds), _per_panel(folds).T, by_fold):
                spread = in_folds if name in THRESHOLD_MEASURES else None
                estimate = from_resamples(lanes, self.cross_validated and held_out, rarest, spread)
                rows.append((key.name, name, *estimate, *central(panels), key.panel))
        return pd.DataFrame(rows, columns=["arm", "metric", *Estimate._fields, "spread_low", "spread_high", "panel"])

    def draws(self) -> pd.DataFrame:
        tables, names = [], np.array(self.plan.cohort.features.names, dtype=object)
        for key in self._of_kinds("random"):
            folds = self.validated[key].held_out
            table = pd.DataFrame(_per_panel(folds), columns=folds[0].measures)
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
        rarest = self.plan.cohort.outcome.rarest
        rows = [
            (
                key.panel,
                self.arms[key].panels.size,
                *from_resamples(self._main_lanes(key), self.cross_validated, rarest),
            )
            for key in self._of_kinds("known")
        ]
        return pd.DataFrame(rows, columns=["signature", "size", *Estimate._fields])

    def curves(self, folds: Sequence[Fold]) -> pd.DataFrame:
        if type(self.plan.cohort.outcome) is not Binary:
            return pd.DataFrame()
        curves = {
            key.name: [
                ranking_curves(fold.held_out.codes == 1, s.test[0, 0])
                for fold, s in zip(folds, self.validated[key].scores)
            ]
            for key in self._of_kinds(*_REPORTED)
            if self.arms[key].keeps_scores
        }
        return curve_table({name: defined_mean(np.array(by_fold)) for name, by_fold in curves.items()})

    def tests(
        self, panels: list[NamedPanel], against_random: Mapping[ArmKey, NullTest], signals: Mapping[str, NullTest]
    ) -> pd.DataFrame:
        curve = self.size_curve()
        table = pd.DataFrame([self._test(panel, against_random, signals[panel.name], curve) for panel in panels])
        random = "p_value" if self.plan.tested == "panel" else "selection_p_value"
        for q, p in (("q_value", random), ("signal_q", "signal_p"), ("gain_q", "gain_p")):
            table[q] = q_values(table[p].to_numpy())
        return table

    def _test(
        self, panel: NamedPanel, against_random: Mapping[ArmKey, NullTest], signal: NullTest, curve: pd.DataFrame
    ) -> dict[str, object]:
        plan = self.plan
        random = ArmKey("random", bool(plan.covariates), panel.name)
        test, random_lanes = against_random[random], self._main_lanes(random)
        lanes = self._main_lanes(random._replace(kind=plan.tested))
        advantage = from_resamples(lanes[: len(random_lanes)] - random_lanes, self.cross_validated, None)
        gain = lanes - (self._main_lanes(ArmKey("covariates")) if plan.covariates else np.nan)
        gain_sd = np.sqrt(resampling_variance(defined_variance(gain[1:]), self.cross_validated))
        return {
            "panel": panel.name,
            "size": len(panel.columns),
            "pool": len(plan.random_panels(panel).pool),
            "draws": test.draws,
            "estimate": test.observed,
            "p_value": test.p_value if plan.tested == "panel" else np.nan,
            "selection_p_value": test.p_value if plan.tested == "selected" else np.nan,
            "plain_p_value": against_random[random._replace(with_covariates=False)].p_value,
            "signal_p": signal.p_value,
            **dict(zip(("advantage", "advantage_low", "advantage_high"), advantage)),
            **dict(zip(("gain", "gain_low", "gain_high"), from_resamples(gain, self.cross_validated, None))),
            "gain_p": float(ndtr(-gain[0] / gain_sd)) if gain_sd > 0 else np.nan,
            "equivalent_size": _equivalent_size(curve, test.observed),
        }


def _equivalent_size(curve: pd.DataFrame, observed: float) -> float:
    """Where the random panels' mean first reaches `observed`, between sizes on a log scale."""
    reached = np.flatnonzero(curve["estimate"] >= observed)
    if not len(reached):
        return np.nan
    around = curve.iloc[max(reached[0] - 1, 0) : reached[0] + 1]
    return float(np.exp(np.interp(observed, around["estimate"], np.log(around["size"]))).round())
