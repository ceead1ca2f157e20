"""95% intervals for held-out measures."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from pairmark.arrays import Floats
from pairmark.measures.named import defined_mean, defined_variance

CROSS_VALIDATION_INFLATION = 2.0
"""Each sample both tests one fold's model and trains the others'. When there is little signal, that
doubles the variance of the folds' mean; with more signal it adds less, and the interval is on the wide side."""


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float

    @classmethod
    def undefined(cls) -> Estimate:
        return cls(np.nan, np.nan, np.nan)

    def within(self, least: float, most: float) -> Estimate:
        return Estimate(*np.clip(self, least, most).tolist())

    def __format__(self, spec: str) -> str:
        if np.isnan(self.estimate):
            return "undefined"
        if np.isnan(self.low):
            return f"{self.estimate:{spec}}"
        return f"{self.estimate:{spec}} (95% CI {self.low:{spec}} to {self.high:{spec}})"


def central(values: Floats) -> tuple[float, float]:
    """The range of the central 95% of what is not NaN."""
    known = values[~np.isnan(values)]
    low, high = np.percentile(known, [2.5, 97.5]).tolist() if len(known) > 1 else (np.nan, np.nan)
    return low, high


def t_quantile(degrees: Floats | float) -> Floats:
    return stdtrit(np.maximum(degrees, 1), 0.975)


def two_sided_p(statistic: Floats, degrees: Floats) -> Floats:
    return np.asarray(2 * stdtr(np.maximum(degrees, 1), -np.abs(statistic)))


def from_variance(estimate: float, variance: float, degrees: float, rarest: int | None) -> Estimate:
    """A t interval for a difference, or given the rarest class's size, a Wilson interval for a share.

    The Wilson interval uses the sample size that the variance implies, tempered by `rarest` so that a
    perfect score on a few samples does not get an interval of no width.
    """
    quantile = float(t_quantile(degrees))
    if rarest is None:
        half = quantile * float(np.sqrt(variance))
        return Estimate(estimate, estimate - half, estimate + half)
    spread = max(estimate * (1 - estimate), 0.0)
    pull = quantile**2 * (variance + 1 / rarest**2) / (spread + 1 / rarest)
    centre, half = estimate + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
    low, high = np.clip([(centre - half) / (1 + pull), (centre + half) / (1 + pull)], 0, 1).tolist()
    return Estimate(estimate, min(low, estimate), max(high, estimate))


def from_held_out(
    estimate: float, variance: float, repeats: float, rarest: int | None, lasting: float = 0.0
) -> Estimate:
    """For cross-validated AUROC or C, from the sampling variance of one repeat's mean.

    Learning adds as much again where there is little signal. Repeating averages away all but the `lasting` share.
    """
    return from_variance(estimate, variance * (1 + lasting + (1 - lasting) / repeats), np.inf, rarest).within(-1, 1)


def from_folds(values: Floats, rarest: int | None) -> Estimate:
    """From repeats x folds. Repeating removes the variance that comes from the split, and no more."""
    defined = (~np.isnan(values)).sum(axis=1)
    estimate = float(defined_mean(values.ravel()))
    if defined.max() < 2:
        return Estimate(estimate, np.nan, np.nan)
    naive = float(defined_mean(defined_variance(values, axis=1) / np.maximum(defined, 1)))
    from_split = float(np.nan_to_num(defined_variance(defined_mean(values, axis=1))))
    variance = max(CROSS_VALIDATION_INFLATION * naive - from_split * (1 - 1 / len(values)), naive)
    return from_variance(estimate, variance, np.maximum(defined - 1, 0).sum(), rarest)


def resampling_variance(variance: Floats, cross_validated: bool) -> Floats:
    """The variance of an estimate, given that of its bootstrap values."""
    return variance * (CROSS_VALIDATION_INFLATION if cross_validated else 1)


def from_resamples(lanes: Floats, cross_validated: bool, rarest: int | None, folds: Floats | None = None) -> Estimate:
    """From the observed value followed by its bootstrap values: percentiles, unless cross-validated.

    A measure that hangs on a learned threshold varies from model to model, which resampling cannot see.
    Given its value in each of the `folds`, their spread beyond sampling error is added.
    """
    estimate, replicates = float(lanes[0]), lanes[1:][~np.isnan(lanes[1:])]
    if len(replicates) < 2 or np.isnan(estimate):
        return Estimate(estimate, np.nan, np.nan)
    if cross_validated:
        sampling = np.asarray(replicates.var(ddof=1))
        variance = float(resampling_variance(sampling, True))
        if folds is not None:
            variance += CROSS_VALIDATION_INFLATION * float(np.fmax(defined_variance(folds) - len(folds) * sampling, 0))
        # Some measures, average precision above all, run high in small folds. The resamples show by how much.
        unbiased = 2 * estimate - float(replicates.mean())
        centres = (estimate, unbiased if rarest is None else min(max(unbiased, 0), 1))
        intervals = [from_variance(centre, variance, len(replicates), rarest) for centre in centres]
        return Estimate(estimate, min(each.low for each in intervals), max(each.high for each in intervals))
    low, high = central(replicates)
    if low == high and estimate in (0, 1) and rarest:
        return from_variance(estimate, 0.0, np.inf, rarest)
    return Estimate(estimate, low, high)
