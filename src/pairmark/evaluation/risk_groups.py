"""Survival in the groups that a rule calls higher and lower risk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pairmark.arrays import Bools, Floats
from pairmark.cohort.likelihood import linear_scores, maximise
from pairmark.cohort.time_to_event import Survival
from pairmark.evaluation.intervals import Estimate, from_variance
from pairmark.rules.model import RISK_GROUPS


@dataclass(frozen=True)
class RiskGroups:
    curves: pd.DataFrame
    hazard_ratios: pd.DataFrame
    log_rank_p: float
    alone: Estimate
    """The hazard ratio of higher to lower risk."""
    given_covariates: Estimate

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"survival_curves": self.curves, "hazard_ratios": self.hazard_ratios}


def risk_groups(outcome: Survival, margins: Floats, basis: Floats, inflation: float = 1.0) -> RiskGroups:
    """Kaplan-Meier curves, and hazard ratios alone and given the covariates' `basis` (columns x samples)."""
    higher = margins > 0
    groups = {name: members for name, members in zip(RISK_GROUPS, (~higher, higher)) if members.any()}
    curves = pd.concat([kaplan_meier(outcome.take(members)).assign(group=name) for name, members in groups.items()])
    exposures = {"per SD of the margin": margins / (margins.std() or 1), "higher against lower risk": higher * 1.0}
    ratios = {
        (name, bool(len(known))): _hazard_ratio(outcome, np.vstack([exposure, known]), inflation)
        for known in ([basis[:0], basis] if len(basis) else [basis])
        for name, exposure in exposures.items()
    }
    rows = [(*key, *ratio) for key, ratio in ratios.items()]
    return RiskGroups(
        curves.reset_index(drop=True),
        pd.DataFrame(rows, columns=["exposure", "given_covariates", *Estimate._fields]),
        log_rank(outcome, higher)[1],
        ratios["higher against lower risk", False],
        ratios["higher against lower risk", bool(len(basis))],
    )


def kaplan_meier(outcome: Survival) -> pd.DataFrame:
    """The share without the event from each time on, with Greenwood's interval on the log scale, as in R."""
    # scipy.stats is slow to import, and only survival needs it here.
    from scipy.stats import CensoredData, ecdf

    time = outcome.time[0]
    curve = ecdf(CensoredData.right_censored(time, outcome.codes == 0)).sf
    places = np.searchsorted(curve.quantiles, time)
    at_risk, events = np.cumsum(np.bincount(places)[::-1])[::-1], np.bincount(places, outcome.codes).astype(int)
    # SciPy has only the linear and log-log intervals.
    half = 1.959964 * np.sqrt(np.cumsum(events / (at_risk * np.maximum(at_risk - events, 1))))
    table = pd.DataFrame(
        {"time": curve.quantiles, "at_risk": at_risk, "events": events, "survival": curve.probabilities}
    )
    return table.assign(low=table["survival"] * np.exp(-half), high=np.minimum(table["survival"] * np.exp(half), 1))


def log_rank(outcome: Survival, members: Bools) -> tuple[float, float]:
    """The chi-squared statistic and p-value for `members` against everyone else."""
    from scipy.stats import CensoredData, logrank

    if members.all() or not members.any():
        return np.nan, np.nan
    if outcome.blocks is not None:
        # SciPy's has no strata. Cox's score test is the same test, but for its handling of ties.
        z = outcome.likelihood().score_test(members[None] * 1.0, outcome.time[:0], np.zeros(len(members)))[0]
        return float(z**2), float(2 * ndtr(-abs(z)))
    inside, outside = (
        CensoredData.right_censored(outcome.time[0, m], outcome.codes[m] == 0) for m in (members, ~members)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        test = logrank(inside, outside)
    return float(test.statistic**2), float(test.pvalue)


def cox_coefficients(outcome: Survival, columns: Floats) -> tuple[Floats, Floats]:
    """Unpenalised coefficients for columns x samples, and their variances."""
    likelihood, design = outcome.likelihood(), (columns - columns.mean(axis=1, keepdims=True))[None]
    coefficients = maximise(likelihood, design, 0.0, tolerance=1e-14)
    scores = linear_scores(coefficients, design)
    information = likelihood.information(design, scores, likelihood.evaluate(scores)[1])[0]
    return coefficients[0, 1:], np.diag(np.linalg.inv(information + 1e-12 * np.eye(len(information))))


def _hazard_ratio(outcome: Survival, columns: Floats, inflation: float) -> Estimate:
    """Per unit of the first column. NaN where the data cannot bound it."""
    coefficients, variances = cox_coefficients(outcome, columns)
    if not 0 < variances[0] < 1e4:
        return Estimate.undefined()
    return Estimate(*np.exp(from_variance(coefficients[0], inflation * variances[0], np.inf, None)).tolist())
