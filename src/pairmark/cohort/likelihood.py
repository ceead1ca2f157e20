"""Penalised logistic, Cox and linear regression by Newton's method, for a whole batch of designs at once.

A batch of designs is an array of models x columns x samples.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.blocks import Blocks, centre_within

LIGHT_PENALTY = 0.01
"""On uncorrelated unit-variance columns. It only keeps fits finite: at 0.25, the imbalance that it leaves
between the classes was enough for the scan to find, and null AUROC rose to 0.54."""

_WEIGHT_TOTAL = 2.0**38
_LARGE = 10_000


class Likelihood(Protocol):
    """A model of an outcome, given each sample's linear score."""

    has_intercept: bool

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each model's log-likelihood, and each sample's observed minus expected outcome."""

    def curvatures(self, residuals: Floats) -> Floats:
        """Each sample's weight in the information."""

    def information(self, designs: Floats, scores: Floats, residuals: Floats) -> Floats:
        """The negative Hessian in the designs' coefficients."""
        weighted = designs * np.sqrt(self.curvatures(residuals))[:, None, :]
        return np.asarray(weighted @ weighted.swapaxes(1, 2))

    def baseline(self, scores: Floats) -> Floats:
        """Where no intercept is fitted, what to add to each model's scores so that they mean the same everywhere."""
        return np.zeros(len(scores))


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(log_odds, -700))))


class Logistic(Likelihood):
    """Cases against controls."""

    has_intercept = True

    def __init__(self, is_case: Bools) -> None:
        self._signs = np.where(is_case, 1.0, -1.0)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        # Written in terms of the sample's own class, so that swapping the labels only flips signs.
        odds_against = np.exp(np.minimum(-self._signs * scores, 700))
        return -np.log1p(odds_against).sum(axis=-1), self._signs * (odds_against / (1 + odds_against))

    def curvatures(self, residuals: Floats) -> Floats:
        miss = np.abs(residuals)
        return np.asarray(miss * (1 - miss))


class BlockedLogistic(Logistic):
    """Cases against controls of the same block. Each block's intercept is profiled out, so its residuals sum to 0."""

    has_intercept = False

    def __init__(self, is_case: Bools, blocks: Ints) -> None:
        super().__init__(is_case)
        self._is_case, self._blocks = is_case, Blocks(blocks)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        return super().evaluate(scores + self._intercepts(scores, self._blocks)[..., self._blocks.codes])

    def information(self, designs: Floats, scores: Floats, residuals: Floats) -> Floats:
        weights = self.curvatures(residuals)[:, None, :]
        means = self._blocks.sums(designs * weights) / np.maximum(self._blocks.sums(weights), 1e-300)
        return super().information(designs - means[..., self._blocks.codes], scores, residuals)

    def baseline(self, scores: Floats) -> Floats:
        """The one intercept that suits everyone, for a block that training never saw."""
        return self._intercepts(scores, Blocks(np.zeros_like(self._blocks.codes)))[:, 0]

    def _intercepts(self, scores: Floats, blocks: Blocks) -> Floats:
        cases = blocks.sums(self._is_case.astype(float))
        is_mixed = (cases > 0) & (cases < blocks.sizes)
        odds = np.log(np.where(is_mixed, cases, 1) / np.where(is_mixed, blocks.sizes - cases, 1))
        intercepts = odds - blocks.sums(scores) / blocks.sizes
        for _ in range(50):
            risks = logistic(scores + intercepts[..., blocks.codes])
            excess = (cases - blocks.sums(risks)) * is_mixed
            if np.abs(excess).max() < 1e-10:
                break
            intercepts += np.clip(excess / (blocks.sums(risks * (1 - risks)) + 1e-12), -2, 2)
        # A block of one class is fitted exactly, and so says nothing.
        return np.where(is_mixed, intercepts, np.where(cases > 0, 1e4, -1e4))


class Gaussian(Likelihood):
    """Least squares. With `blocks`, each has an intercept of its own."""

    def __init__(self, values: Floats, blocks: Ints | None) -> None:
        self._values, self._blocks, self.has_intercept = values, blocks, blocks is None

    def _within(self, values: Floats) -> Floats:
        return values if self._blocks is None else centre_within(values, self._blocks)

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        residuals = self._within(self._values - scores)
        return -(residuals**2).sum(axis=-1) / 2, residuals

    def curvatures(self, residuals: Floats) -> Floats:
        return np.ones_like(residuals)

    def information(self, designs: Floats, scores: Floats, residuals: Floats) -> Floats:
        return np.asarray(self._within(designs) @ designs.swapaxes(1, 2))


def maximise(
    likelihood: Likelihood,
    designs: Floats,
    penalties: Floats | float,
    start: Floats | float = 0.0,
    tolerance: float = 1e-7,
) -> Floats:
    """Coefficients that maximise the log-likelihood less half the penalty-weighted squares.

    The result is models x (1 + columns): the intercept comes first, and is 0 for a Cox model.
    """
    models, columns, samples = designs.shape
    first = 0 if likelihood.has_intercept else 1
    result = np.zeros((models, columns + 1)) + start
    ridge = np.zeros_like(result)
    ridge[:, 1:] = penalties
    if likelihood.has_intercept:
        designs = np.concatenate([np.ones((models, 1, samples)), designs], axis=1)
    elif not columns:
        result[:, 0] = likelihood.baseline(np.zeros((models, samples)))
        return result
    coefficients, ridge = result[:, first:], ridge[:, first:]
    curvature = (ridge + 1e-10)[:, :, None] * np.eye(ridge.shape[1])
    best: Floats = np.full(models, -np.inf)
    step: Floats = np.zeros_like(coefficients)
    information = None
    for _ in range(100):
        scores = (coefficients[:, None, :] @ designs)[:, 0]
        value, residuals = likelihood.evaluate(scores)
        value -= (ridge * coefficients**2).sum(axis=1) / 2
        if (overshot := value < best - 1e-9 * np.abs(value)).any():
            step[overshot] /= 2
            coefficients[overshot] -= step[overshot]
            continue
        best = value
        gradient = (designs @ residuals[:, :, None])[:, :, 0] - ridge * coefficients
        # The last step of a large problem is too small to be worth its own information.
        if information is not None and designs.size > _LARGE:
            step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
            if (step * gradient).sum(axis=1).max() < tolerance:
                coefficients += step
                break
        information = likelihood.information(designs, scores, residuals) + curvature
        step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        coefficients += step
        if (step * gradient).sum(axis=1).max() < tolerance:
            break
    if not likelihood.has_intercept:
        result[:, 0] = likelihood.baseline((coefficients[:, None, :] @ designs)[:, 0])
    return result


def linear_scores(coefficients: Floats, designs: Floats) -> Floats:
    """Each model's score for each sample, with equal samples given exactly equal scores."""
    return np.asarray(coefficients[:, :1] + np.einsum("mc,mcs->ms", coefficients[:, 1:], designs))


@dataclass(frozen=True)
class RiskModel:
    """A model of one target on a basis of the covariates."""

    coefficients: Floats
    residuals: Floats

    def scores(self, basis: Floats) -> Floats:
        """Log odds, or log relative hazards, from columns x samples."""
        return linear_scores(self.coefficients, basis[None]).ravel()

    @cached_property
    def weights(self) -> Ints:
        """Overlap weights, or martingale residuals, as whole numbers so that the scan's sums are exact."""
        total = np.abs(self.residuals).sum()
        return np.rint(self.residuals * (_WEIGHT_TOTAL / total if total else 0)).astype(np.int64)
