"""The default learner: ridge regression of each outcome, with the covariates unpenalised.

One eigendecomposition of a panel's Gram matrix solves every outcome at every penalty. The penalties
are then averaged by how well each explains the training rows (their restricted likelihood), which,
unlike picking the best, cannot jump when the data changes slightly.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pairmark.arrays import Floats
from pairmark.learners.fold import Fold
from pairmark.learners.moments import Moments
from pairmark.learners.protocol import FoldByFold, Panels, Scores
from pairmark.learners.scaling import gather

_PENALTIES = 24


@lru_cache(maxsize=256)
def penalty_grid(size: int, samples: int) -> Floats:
    """From a panel that explains nearly everything to one that explains nothing."""
    return np.geomspace(size / 100, 1000 * max(samples, size), _PENALTIES)


@dataclass(frozen=True)
class RidgePath:
    """A batch of panels, solved for some outcomes at every penalty of the grid."""

    penalties: Floats
    eigenvalues: Floats
    axes: Floats
    projections: Floats
    """Panels x targets x axes."""
    support: Floats
    """Panels x targets x penalties, summing to 1."""

    @property
    def inverses(self) -> Floats:
        return 1 / (self.eigenvalues[:, None, :] + self.penalties[:, None])

    def coefficients(self) -> Floats:
        """Panels x targets x features."""
        shrinkage = self.support.astype(self.axes.dtype) @ self.inverses.astype(self.axes.dtype)
        return (self.projections * shrinkage) @ self.axes.swapaxes(1, 2)

    def degrees_of_freedom(self) -> Floats:
        return (self.support @ (self.inverses @ self.eigenvalues[:, :, None]))[:, :, 0]


def ridge_path(moments: Moments, panels: Panels) -> RidgePath:
    unexplained, samples, targets = moments.unexplained, len(moments.fold.train), panels.targets
    eigenvalues, axes = moments.spectrum(panels)
    # An outcome with fewer people at risk borrows the Gram matrix of all, scaled down to its share of them.
    shares = (unexplained.at_risk[targets] / samples)[:, None]
    projections = moments.products(panels).swapaxes(1, 2) @ axes / shares.astype(axes.dtype)
    penalties = penalty_grid(panels.size, samples)
    ratios = eigenvalues[:, :, None] / penalties
    explained = projections**2 @ (1 / (penalties * (1 + ratios))).astype(axes.dtype)
    left = np.maximum(1 - explained * shares / unexplained.squares[targets, None], 1e-9)
    blocks = moments.fold.outcome.blocks
    intercepts = 1 if blocks is None else len(np.unique(blocks))
    degrees = unexplained.at_risk[targets, None] - unexplained.coefficients.shape[1] - intercepts
    deviance = degrees * np.log(left) + np.log1p(ratios).sum(axis=1)[:, None, :]
    # The floor keeps single precision clear of subnormal numbers, which are very slow.
    support = np.exp(np.maximum((deviance.min(axis=2, keepdims=True) - deviance) / 2, -40))
    return RidgePath(penalties, eigenvalues, axes, projections, support / support.sum(axis=2, keepdims=True))


def without_own_outcome(scores: Floats, errors: Floats, degrees: Floats) -> Floats:
    """Leave-one-out scores, taking every sample to have the average leverage."""
    leverage = np.minimum(degrees / scores.shape[-1], 0.999)[..., None]
    return np.asarray(scores - (leverage / (1 - leverage)).astype(scores.dtype) * errors)


def keep_ties(*sides: Floats) -> None:
    """Round away, in place, the last bits, in which BLAS can differ between identical samples."""
    if sides[0].dtype == np.float64:
        largest = np.abs(sides[0]).max(axis=-1, keepdims=True, initial=0)
        coarse = np.ldexp(1.5, np.frexp(largest)[1] + 16)
        for side in sides:
            side += coarse
            side -= coarse


def _combine(on_features: Floats, features: Floats, on_basis: Floats, basis: Floats) -> Floats:
    on_basis, basis = on_basis.astype(features.dtype), basis.astype(features.dtype)
    if not len(basis):
        return on_features @ features
    if on_features.shape[1] < on_features.shape[2]:
        return on_features @ features + on_basis @ basis
    # With more outcomes than features, copying the features costs less than a second pass over the scores.
    stacked = np.concatenate([features, np.broadcast_to(basis, (len(features), *basis.shape))], axis=1)
    return np.asarray(np.concatenate([on_features, on_basis], axis=2) @ stacked)


@dataclass(frozen=True)
class Ridge(FoldByFold):
    shares_products: bool = False
    features_only: bool = False
    """Whether the covariates, though fitted, are left out of the score, as they are in an adjusted rule."""

    name = "linear"

    def score(self, fold: Fold, panels: Panels, training: bool) -> Scores:
        moments, basis = Moments(fold, panels.covariates, self.shares_products), fold.basis(panels.covariates)
        on_basis = np.tile(moments.unexplained.coefficients[panels.targets], (len(panels), 1, 1))
        degrees = np.full(on_basis.shape[:2], float(len(basis.train)))
        bases = [basis.test, basis.train] if training else [basis.test]
        on_features = None
        if panels.size:
            path = ridge_path(moments, panels)
            on_features = path.coefficients()
            on_basis -= on_features @ moments.slopes[panels.columns]
            on_basis *= not self.features_only
            degrees += path.degrees_of_freedom()
            sides = zip((fold.standardised.test, fold.standardised.train), bases)
            scored = [_combine(on_features, gather(side, panels.columns), on_basis, known) for side, known in sides]
        else:
            scored = [on_basis @ known for known in bases]
        keep_ties(*scored)
        if not training:
            return Scores(scored[0])
        test, train = scored
        responses = fold.outcome.select(panels.targets).responses.astype(train.dtype)
        errors = responses - responses.mean(axis=1, keepdims=True) - train
        return Scores(test, train, without_own_outcome(train, errors, degrees), slopes=on_features)
