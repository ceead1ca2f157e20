"""What each threshold of a score does, and choosing one."""

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.likelihood import LIGHT_PENALTY, Logistic, maximise
from pairmark.evaluation.intervals import Estimate
from pairmark.measures.named import from_confusion
from pairmark.rules.decision import SLACK, Decision, Target, log_odds

_MOST_ROWS = 2000


def operating_points(is_case: Bools, scores: Floats, levels: Floats | None = None) -> Floats:
    """Rows of (threshold, sensitivity, specificity) from repeats x samples, one between each two `levels`."""
    levels = np.unique(scores if levels is None else levels)
    cuts = (levels[1:] + levels[:-1]) / 2
    cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, min(len(cuts), _MOST_ROWS)).round().astype(int))]
    cases, controls = (np.sort(scores[:, side], axis=None) for side in (is_case, ~is_case))
    missed, cleared = (np.searchsorted(side, cuts, "right") / len(side) for side in (cases, controls))
    return np.column_stack([cuts, 1 - missed, cleared])


def threshold_table(points: Floats, prevalence: float) -> pd.DataFrame:
    hits, alarms = points[:, 1] * prevalence, (1 - points[:, 2]) * (1 - prevalence)
    measured = from_confusion(hits, alarms, np.array(prevalence), np.array(1 - prevalence))
    table = pd.DataFrame(points, columns=["threshold", "sensitivity", "specificity"])
    return table.assign(ppv=measured["ppv"], npv=measured["npv"])


def at_shares(points: Floats, shares: Floats) -> Ints:
    """The rows that best give each of these sensitivities and specificities."""
    rows = {Target(measure, share).best_of(points) for measure in ("sensitivity", "specificity") for share in shares}
    return np.array(sorted(row for row in rows if row is not None), dtype=np.intp)


def thresholds_for(target: Target, scores: Floats, is_case: Bools) -> Floats:
    """For each row of scores, the cut that just reaches the target. It lies between two scores."""
    sign = 1 if target.measure == "sensitivity" else -1
    counted = np.sort(sign * scores[..., is_case if sign > 0 else ~is_case], axis=-1)
    if not counted.shape[-1]:
        return np.zeros(scores.shape[:-1])
    last = counted[..., [int((1 - target.value + SLACK) * counted.shape[-1])]]
    next_one = np.max(sign * scores, axis=-1, keepdims=True, where=sign * scores < last, initial=-np.inf)
    return np.asarray(sign * np.where(np.isfinite(next_one), (last + next_one) / 2, -np.inf))[..., 0]


def decide(is_case: Bools, scores: Floats, points: Floats, threshold: float, is_matched: bool) -> Decision:
    """From repeats x samples of scores that did not see their own outcome."""
    centre, spread, share = scores.mean(), scores.std() or 1.0, float(is_case.mean())
    likelihood = Logistic(np.tile(is_case, len(scores)))
    intercept, slope = maximise(likelihood, (scores.reshape(1, 1, -1) - centre) / spread, LIGHT_PENALTY)[0]
    intercept, slope = (intercept - float(log_odds(share)), slope / spread) if slope > 0 else (0.0, 0.0)
    kept = points[at_shares(points, np.r_[1:100, 97.5, 99.5] / 100)]
    return Decision(threshold, None, kept, float(intercept - slope * centre), slope, None if is_matched else share)


def at_prevalence(table: pd.DataFrame, keys: list[str], prevalence: float | None) -> pd.DataFrame:
    """A table of measures, with PPV and NPV as they would be in a population with this share of cases."""
    if prevalence is None or table.empty:
        return table
    table = table.copy()
    for _, rows in table.groupby(keys, sort=False, dropna=False):
        by_metric = {metric: index for index, metric in rows["metric"].items()}
        if {"sensitivity", "specificity", "ppv", "npv"} <= by_metric.keys():
            both = table.loc[[by_metric["sensitivity"], by_metric["specificity"]], list(Estimate._fields)].to_numpy()
            for name, sides, share in (("ppv", both, prevalence), ("npv", both[::-1], 1 - prevalence)):
                for field, value in zip(Estimate._fields, _predictive_value(sides[0], sides[1], share)):
                    table.at[by_metric[name], field] = value
    return table


def _predictive_value(found: Floats, cleared: Floats, share: float) -> Floats:
    """The two intervals' arms are added in squares, on the scale of the log likelihood ratio."""
    parts = np.array([np.log(np.maximum(found, 1e-12)), -np.log(np.maximum(1 - cleared, 1e-12))])
    arms = np.sqrt(((parts - parts[:, :1]) ** 2).sum(axis=0)) * [0, -1, 1]
    if cleared[0] == 1:
        # No false call was seen, so the lower end comes from the specificity's alone.
        arms[1] = parts[:, 1].sum() - parts[:, 0].sum()
    return np.asarray(1 / (1 + np.exp(-(parts[:, 0].sum() + arms + log_odds(share)))))
