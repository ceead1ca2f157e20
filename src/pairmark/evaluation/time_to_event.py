"""Kaplan-Meier curves, the log-rank test and hazard ratios."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pairmark.cohort.likelihood import likelihood_of, linear_scores, maximise
from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.intervals import Estimate, from_variance


def _risk_table(outcome: Outcome, members: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each time, how many members are still at risk, and how many have the event."""
    assert outcome.time is not None
    followed, events = np.sort(outcome.time[members]), np.sort(outcome.time[members & (outcome.codes == 1)])
    at_risk = len(followed) - np.searchsorted(followed, times)
    return at_risk.astype(float), np.searchsorted(events, times, "right") - np.searchsorted(events, times)


def kaplan_meier(outcome: Outcome, members: np.ndarray) -> pd.DataFrame:
    """The share without the event from each time on, with Greenwood's interval on the log scale."""
    assert outcome.time is not None
    times = np.unique(outcome.time[members])
    at_risk, events = _risk_table(outcome, members, times)
    survival = np.cumprod(1 - events / at_risk)
    half = 1.959964 * np.sqrt(np.cumsum(events / (at_risk * np.maximum(at_risk - events, 1))))
    low, high = survival * np.exp(-half), np.minimum(survival * np.exp(half), 1)
    return pd.DataFrame(
        {
            "time": times,
            "at_risk": at_risk.astype(int),
            "events": events,
            "survival": survival,
            "low": low,
            "high": high,
        }
    )


def log_rank(outcome: Outcome, members: np.ndarray) -> tuple[float, float]:
    """The chi-squared statistic and p-value for `members` against everyone else."""
    assert outcome.time is not None
    times = np.unique(outcome.time[outcome.codes == 1])
    at_risk, events = _risk_table(outcome, np.ones(len(members), bool), times)
    own_at_risk, own_events = _risk_table(outcome, members, times)
    share = own_at_risk / at_risk
    variance = (events * share * (1 - share) * (at_risk - events) / np.maximum(at_risk - 1, 1)).sum()
    statistic = float((own_events - events * share).sum() ** 2 / variance) if variance else np.nan
    return statistic, float(chdtrc(1, statistic))


def cox_coefficients(outcome: Outcome, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unpenalised coefficients for samples x columns, and their variances."""
    likelihood, design = likelihood_of(outcome), (columns - columns.mean(axis=0)).T[None]
    coefficients = maximise(likelihood, design, 0.0, tolerance=1e-14)
    scores = linear_scores(coefficients, design)
    information = likelihood.information(design, scores, likelihood.evaluate(scores)[1])[0]
    return coefficients[0, 1:], np.diag(np.linalg.inv(information + 1e-12 * np.eye(len(information))))


def hazard_ratio(outcome: Outcome, exposure: np.ndarray, basis: np.ndarray, inflation: float = 1.0) -> Estimate:
    """Per unit of `exposure`, given the covariates' basis. NaN where the data cannot bound it."""
    coefficients, variances = cox_coefficients(outcome, np.column_stack([exposure, basis]))
    if not 0 < variances[0] < 1e4:
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(*np.exp(from_variance(coefficients[0], inflation * variances[0], np.inf, None)).tolist())
