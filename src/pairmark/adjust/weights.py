"""Sample weights for the scan, and the covariates-only model behind the adjusted ones.

Weights are whole numbers, so that sums of them are exact and equal scores compare equal. A pair's
score is the absolute weighted sum of its votes over the sum of the absolute weights.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pairmark.cohort.likelihood import likelihood_of, linear_scores, maximise
from pairmark.cohort.outcome import Outcome

LIGHT_PENALTY = 0.01
"""On uncorrelated unit-variance columns. It only keeps fits finite: at 0.25, the imbalance that it leaves
between the classes was enough for the scan to find, and null AUROC rose to 0.54."""

_WEIGHT_TOTAL = 2.0**38


@dataclass(frozen=True)
class RiskModel:
    """A logistic or Cox model of the outcome on a basis of the covariates."""

    coefficients: np.ndarray
    residuals: np.ndarray

    def scores(self, basis: np.ndarray) -> np.ndarray:
        """Log odds, or log relative hazards."""
        return linear_scores(self.coefficients, basis.T[None])[0]

    @cached_property
    def weights(self) -> np.ndarray:
        """Overlap weights, or martingale residuals: what the covariates leave unexplained."""
        total = np.abs(self.residuals).sum()
        return np.rint(self.residuals * (_WEIGHT_TOTAL / total if total else 0)).astype(np.int64)


def fit_risk_model(basis: np.ndarray, outcome: Outcome) -> RiskModel:
    """Fit on the samples whose outcome is known. The others get a residual of 0."""
    known = outcome.codes >= 0
    likelihood = likelihood_of(outcome.take(known))
    design = np.ascontiguousarray(basis[known].T[None])
    coefficients = maximise(likelihood, design, LIGHT_PENALTY)
    residuals = np.zeros(len(known))
    residuals[known] = likelihood.evaluate(linear_scores(coefficients, design))[1][0]
    return RiskModel(coefficients, residuals)


def unadjusted_weights(outcome: Outcome) -> np.ndarray:
    """1/cases for a case and -1/controls for a control, scaled; for survival, log-rank scores."""
    if outcome.is_survival:
        return fit_risk_model(np.empty((len(outcome.codes), 0)), outcome).weights
    controls, cases = outcome.counts
    common = max(np.gcd(controls, cases), 1)
    return np.array([-cases // common, controls // common, 0], dtype=np.int64)[outcome.codes]


def effective_sample_size(weights: np.ndarray) -> float:
    """The size of the balanced, unweighted study that would be as precise (Kish's formula)."""
    sizes = np.abs(weights).astype(float)
    return float(sizes.sum() ** 2 / (sizes**2).sum()) if sizes.any() else 0.0


def separates(scores: np.ndarray, outcome: Outcome) -> bool:
    """Whether every case scores above every control, which leaves nobody to compare at equal covariates."""
    if outcome.is_survival:
        return False
    return bool(scores[outcome.codes == 1].min() > scores[outcome.codes == 0].max() + 1e-9)
