"""The default learner: ridge regression of each outcome, with the covariates unpenalised.

One eigendecomposition of a panel's Gram matrix solves every outcome at every penalty. The penalties
are then averaged by how well each explains the training rows (their restricted likelihood), which,
unlike picking the best, cannot jump when the data changes slightly.
"""

from dataclasses import dataclass

import numpy as np

from pairmark.learners.fold import Fold
from pairmark.learners.moments import Moments, gather
from pairmark.learners.protocol import Panels, Scores, Targets

_PENALTIES = 24


def penalty_grid(size: int, samples: int) -> np.ndarray:
    """From a panel that explains nearly everything to one that explains nothing."""
    return np.geomspace(size / 100, 1000 * max(samples, size), _PENALTIES)


@dataclass(frozen=True)
class RidgePath:
    """A batch of panels, solved for some outcomes at every penalty of the grid."""

    penalties: np.ndarray
    eigenvalues: np.ndarray
    axes: np.ndarray
    projections: np.ndarray
    """Panels x outcomes x axes."""
    support: np.ndarray
    """Panels x outcomes x penalties, summing to 1."""

    @property
    def inverses(self) -> np.ndarray:
        return 1 / (self.eigenvalues[:, None, :] + self.penalties[:, None])

    def coefficients(self) -> np.ndarray:
        """Panels x outcomes x features."""
        shrinkage = self.support.astype(self.axes.dtype) @ self.inverses.astype(self.axes.dtype)
        return (self.projections * shrinkage) @ self.axes.swapaxes(1, 2)

    def degrees_of_freedom(self) -> np.ndarray:
        return (self.support @ (self.inverses @ self.eigenvalues[:, :, None]))[:, :, 0]


def ridge_path(moments: Moments, panels: Panels, outcomes: slice) -> RidgePath:
    unexplained, samples = moments.unexplained(panels.covariates), len(moments.fold.train)
    eigenvalues, axes = moments.spectrum(panels)
    # An outcome with fewer people at risk borrows the Gram matrix of all, scaled down to its share of them.
    shares = (unexplained.at_risk[outcomes] / samples)[:, None]
    projections = moments.products(panels, outcomes).swapaxes(1, 2) @ axes / shares.astype(axes.dtype)
    penalties = penalty_grid(panels.size, samples)
    ratios = eigenvalues[:, :, None] / penalties
    explained = projections**2 @ (1 / (penalties * (1 + ratios))).astype(axes.dtype)
    left = np.maximum(1 - explained * shares / unexplained.squares[outcomes, None], 1e-9)
    degrees = unexplained.at_risk[outcomes, None] - unexplained.coefficients.shape[1] - 1
    deviance = degrees * np.log(left) + np.log1p(ratios).sum(axis=1)[:, None, :]
    # The floor keeps single precision clear of subnormal numbers, which are very slow.
    support = np.exp(np.maximum((deviance.min(axis=2, keepdims=True) - deviance) / 2, -40))
    return RidgePath(penalties, eigenvalues, axes, projections, support / support.sum(axis=2, keepdims=True))


def without_own_outcome(scores: np.ndarray, errors: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Leave-one-out scores, taking every sample to have the average leverage."""
    leverage = np.minimum(degrees / scores.shape[-1], 0.999)[..., None]
    return scores - (leverage / (1 - leverage)).astype(scores.dtype) * errors


def keep_ties(*sides: np.ndarray) -> None:
    """Round away, in place, the last bits, in which BLAS can differ between identical samples."""
    if sides[0].dtype == np.float64:
        largest = np.abs(sides[0]).max(axis=-1, keepdims=True)
        coarse = np.ldexp(1.5, np.frexp(largest)[1] + 16)
        for side in sides:
            side += coarse
            side -= coarse


class RidgeModel:
    def __init__(self, moments: Moments) -> None:
        self._moments = moments

    def scores(self, panels: Panels, outcomes: slice, training: bool) -> Scores:
        moments, fold = self._moments, self._moments.fold
        basis = fold.basis(panels.covariates)
        on_basis = np.tile(moments.unexplained(panels.covariates).coefficients[outcomes], (len(panels), 1, 1))
        degrees = np.full(on_basis.shape[:2], float(len(basis.train)))
        sides = ("test", "train") if training else ("test",)
        if panels.size:
            path = ridge_path(moments, panels, outcomes)
            on_features = path.coefficients()
            on_basis -= on_features @ moments.slopes(panels.covariates)[panels.columns]
            degrees += path.degrees_of_freedom()
            scored = [
                _combine(on_features, gather(getattr(fold.standardised, side), panels), on_basis, getattr(basis, side))
                for side in sides
            ]
        else:
            scored = [on_basis @ getattr(basis, side) for side in sides]
        keep_ties(*scored)
        if not training:
            return Scores(scored[0])
        cases = (moments.targets.status[outcomes] == 1).astype(scored[1].dtype)
        errors = cases - cases.mean(axis=1, keepdims=True) - scored[1]
        return Scores(scored[0], scored[1], without_own_outcome(scored[1], errors, degrees))


def _combine(on_features: np.ndarray, features: np.ndarray, on_basis: np.ndarray, basis: np.ndarray) -> np.ndarray:
    on_basis, basis = on_basis.astype(features.dtype), basis.astype(features.dtype)
    if not len(basis):
        return on_features @ features
    if on_features.shape[1] < on_features.shape[2]:
        return on_features @ features + on_basis @ basis
    # With more outcomes than features, copying the features costs less than a second pass over the scores.
    stacked = np.concatenate([features, np.broadcast_to(basis, (len(features), *basis.shape))], axis=1)
    return np.concatenate([on_features, on_basis], axis=2) @ stacked


@dataclass(frozen=True)
class Ridge:
    name = "linear"
    is_batched = True

    def start(self, fold: Fold, targets: Targets, shared: bool) -> RidgeModel:
        return RidgeModel(Moments(fold, targets, shared))
