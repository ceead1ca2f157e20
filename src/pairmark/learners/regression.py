"""Logistic and Cox learners: ridge-penalised on a panel, or unpenalised on a fixed signature's score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pairmark.adjust.weights import LIGHT_PENALTY, fit_risk_model
from pairmark.cohort.likelihood import likelihood_of, maximise
from pairmark.learners.fold import Fold, Memo, Sides
from pairmark.learners.moments import Moments, gather
from pairmark.learners.protocol import Panels, Scores, Targets
from pairmark.learners.ridge import keep_ties, ridge_path, without_own_outcome

SIGNATURES = ("weights", "mean", "pc1")


@dataclass(frozen=True)
class Predictors:
    """What a batch of panels adds to the covariates, with a penalty and its worth for each outcome."""

    columns: Sides
    penalties: np.ndarray
    degrees: np.ndarray


class RegressionModel:
    """Fits the covariates together with whatever `reduce` makes of each panel."""

    def __init__(self, fold: Fold, targets: Targets, reduce: Callable[[Panels, slice], Predictors]) -> None:
        self._fold, self._targets, self._reduce, self._memo = fold, targets, reduce, Memo()

    def scores(self, panels: Panels, outcomes: slice, training: bool) -> Scores:
        indices = range(len(self._targets))[outcomes]
        basis = self._fold.basis(panels.covariates)
        if panels.size:
            added = self._reduce(panels, outcomes)
        else:
            nothing = Sides(*(np.empty((len(panels), 0, side.shape[1])) for side in (basis.train, basis.test)))
            added = Predictors(nothing, *np.zeros((2, len(panels), len(indices))))
        train, test = (
            np.concatenate([np.broadcast_to(known, (len(panels), *known.shape)), columns], axis=1)
            for known, columns in ((basis.train, added.columns.train), (basis.test, added.columns.test))
        )
        coefficients = np.stack(
            [self._fit(train, panels.covariates, index, added.penalties[:, n]) for n, index in enumerate(indices)],
            axis=1,
        )
        scored = [coefficients[:, :, :1] + coefficients[:, :, 1:] @ side for side in (test, train)[: 1 + training]]
        keep_ties(*scored)
        if not training or self._targets.time is not None:
            return Scores(*scored)
        errors = np.empty_like(scored[1])
        for n, index in enumerate(indices):
            outcome = self._targets.outcome(index)
            errors[:, n] = likelihood_of(outcome).evaluate(scored[1][:, n])[1] / outcome.codes.var()
        return Scores(scored[0], scored[1], without_own_outcome(scored[1], errors, added.degrees + len(basis.train)))

    def _fit(self, designs: np.ndarray, covariates: str, index: int, penalties: np.ndarray) -> np.ndarray:
        outcome, basis = self._targets.outcome(index), self._fold.basis(covariates).train
        alone = self._memo.get((covariates, index), lambda: fit_risk_model(basis.T, outcome).coefficients)
        start = np.zeros((1, designs.shape[1] + 1))
        start[:, : alone.shape[1]] = alone
        ridge = np.where(np.arange(designs.shape[1]) < len(basis), LIGHT_PENALTY, penalties[:, None])
        rows = slice(None) if outcome.codes.min() >= 0 else outcome.codes >= 0
        return maximise(likelihood_of(outcome.take(rows)), designs[:, :, rows], ridge, start, tolerance=1e-3)


@dataclass(frozen=True)
class PenalisedRegression:
    """Ridge logistic or Cox regression, with the penalty that the least-squares approximation supports."""

    name: str = "logistic"
    is_batched = True

    def start(self, fold: Fold, targets: Targets, shared: bool) -> RegressionModel:
        moments = Moments(fold, targets, shared)

        def reduce(panels: Panels, outcomes: slice) -> Predictors:
            path, unexplained = ridge_path(moments, panels, outcomes), moments.unexplained(panels.covariates)
            sides = [gather(side, panels) for side in (fold.standardised.train, fold.standardised.test)]
            if panels.size > len(fold.train):
                sides = [path.axes.swapaxes(1, 2) @ side for side in sides]
            # A sample's weight in the likelihood is its outcome's variance, where in least squares it is 1.
            variances = unexplained.squares[outcomes] / len(fold.train)
            penalties = np.exp(path.support @ np.log(path.penalties)) * variances
            return Predictors(Sides(*sides), np.maximum(penalties, LIGHT_PENALTY), path.degrees_of_freedom())

        return RegressionModel(fold, targets, reduce)


@dataclass(frozen=True)
class Signature:
    """A panel scored by a fixed formula. Only the score's sign and slope are learned, for random sets too."""

    name: str
    is_batched = True

    def start(self, fold: Fold, targets: Targets, shared: bool) -> RegressionModel:
        def reduce(panels: Panels, outcomes: slice) -> Predictors:
            train, test = (gather(side, panels) for side in (fold.standardised.train, fold.standardised.test))
            loadings = self._loadings(fold, panels, train)[:, None, :]
            train, test = loadings @ train, loadings @ test
            spread = np.maximum(train.std(axis=2, keepdims=True), 1e-300)
            ones = np.ones((len(panels), len(range(len(targets))[outcomes])))
            return Predictors(Sides(train / spread, test / spread), LIGHT_PENALTY * ones, ones)

        return RegressionModel(fold, targets, reduce)

    def _loadings(self, fold: Fold, panels: Panels, train: np.ndarray) -> np.ndarray:
        if self.name == "pc1":
            if panels.size <= train.shape[2]:
                return np.linalg.eigh(train @ train.swapaxes(1, 2))[1][:, :, -1]
            return (train @ np.linalg.eigh(train.swapaxes(1, 2) @ train)[1][:, :, -1:])[:, :, 0]
        weights = np.ones(panels.size) if panels.weights is None else panels.weights
        if self.name == "mean":
            return np.tile(np.sign(weights), (len(panels), 1))
        return weights * fold.spreads[panels.columns]
