"""Logistic and Cox learners: ridge-penalised on a panel, or unpenalised on a fixed signature's score."""

from dataclasses import dataclass, replace

import numpy as np

from pairmark.arrays import Floats
from pairmark.cohort.binary import Binary
from pairmark.cohort.likelihood import LIGHT_PENALTY, maximise
from pairmark.cohort.outcome import Contrast
from pairmark.learners.fold import Fold
from pairmark.learners.moments import Moments
from pairmark.learners.protocol import FoldByFold, Panels, Scores
from pairmark.learners.ridge import keep_ties, ridge_path, without_own_outcome
from pairmark.learners.scaling import TrainTest
from pairmark.parallel import spans
from pairmark.specs.analyses import Formula

_VALUES_IN_CACHE = 2**18


def fit_beside_covariates(
    fold: Fold,
    covariates: tuple[str, ...],
    contrast: Contrast,
    added: Floats,
    penalties: Floats | float,
    tolerance: float,
) -> Floats:
    """Panels x (intercept, covariates, added columns), from panels x columns x samples and a penalty per panel."""
    outcome, basis = fold.outcome.versus(contrast), fold.basis(covariates).train
    rows, likelihood = outcome.known()
    start = np.pad(fold.risk_model(contrast, covariates).coefficients, ((0, 0), (0, added.shape[1])))
    ridge = np.full((len(added), len(basis) + added.shape[1]), LIGHT_PENALTY)
    ridge[:, len(basis) :] = np.reshape(penalties, (-1, 1))
    fits = [
        maximise(likelihood, _beside(basis, added[span])[:, :, rows], ridge[span], start, tolerance)
        for span in spans(len(added), _VALUES_IN_CACHE // max(ridge.shape[1] * basis.shape[1], 1))
    ]
    return np.concatenate(fits)


def never_backwards(fold: Fold, covariates: tuple[str, ...], contrast: Contrast, coefficients: Floats) -> Floats:
    """Where the one added score got a negative coefficient, the covariates' own model instead."""
    alone = np.pad(fold.risk_model(contrast, covariates).coefficients, ((0, 0), (0, 1)))
    return np.where(coefficients[:, -1:] < 0, alone, coefficients)


def _beside(basis: Floats, added: Floats) -> Floats:
    if not len(basis):
        return added.astype(float, copy=False)
    return np.concatenate([np.broadcast_to(basis, (len(added), *basis.shape)), added], axis=1)


def _regress(
    fold: Fold,
    panels: Panels,
    training: bool,
    added: TrainTest,
    penalties: Floats | float,
    degrees: Floats | float,
    directed: bool = False,
) -> Scores:
    """`penalties`, and the `degrees` of freedom that they leave the added columns, are panels x targets."""
    basis, contrasts = fold.basis(panels.covariates), fold.outcome.contrasts()[panels.targets]
    by_target = np.broadcast_to(penalties, (len(panels), len(contrasts))).T
    fits = [
        fit_beside_covariates(fold, panels.covariates, c, added.train, p, 1e-3) for c, p in zip(contrasts, by_target)
    ]
    if directed:
        fits = [never_backwards(fold, panels.covariates, contrast, fit) for contrast, fit in zip(contrasts, fits)]
    coefficients = np.stack(fits, axis=1)
    test = coefficients[:, :, :1] + coefficients[:, :, 1:] @ _beside(basis.test, added.test)
    if not training:
        keep_ties(test)
        return Scores(test)
    train = coefficients[:, :, :1] + coefficients[:, :, 1:] @ _beside(basis.train, added.train)
    keep_ties(test, train)
    slopes = coefficients[:, :, 1 + len(basis.train) :]
    if not isinstance(fold.outcome, Binary):
        return Scores(test, train, slopes=slopes)
    errors = np.empty_like(train)
    for n, outcome in enumerate(map(fold.outcome.versus, contrasts)):
        errors[:, n] = outcome.likelihood().evaluate(train[:, n])[1] / outcome.codes.var()
    return Scores(
        test, train, without_own_outcome(train, errors, np.asarray(degrees) + len(basis.train)), slopes=slopes
    )


def _through(scores: Scores, loadings: Floats) -> Scores:
    """With slopes on the features, where they were on columns made from those by `loadings`."""
    return scores if scores.slopes is None else replace(scores, slopes=scores.slopes @ loadings)


def _covariates_alone(fold: Fold, panels: Panels, training: bool) -> Scores:
    nothing = TrainTest(*(np.empty((len(panels), 0, len(rows))) for rows in (fold.train, fold.test)))
    return _regress(fold, panels, training, nothing, 0.0, 0.0)


@dataclass(frozen=True)
class PenalisedRegression(FoldByFold):
    """Ridge logistic or Cox regression, with the penalty that the least-squares approximation supports."""

    name: str = "logistic"
    shares_products: bool = False

    def score(self, fold: Fold, panels: Panels, training: bool) -> Scores:
        if not panels.size:
            return _covariates_alone(fold, panels, training)
        moments = Moments(fold, panels.covariates, self.shares_products)
        path, added = ridge_path(moments, panels), fold.standardised.take(panels.columns)
        if panels.size > len(fold.train):
            added = TrainTest(path.axes.swapaxes(1, 2) @ added.train, path.axes.swapaxes(1, 2) @ added.test)
        # A sample's weight in the likelihood is its outcome's variance, where in least squares it is 1.
        variances = moments.unexplained.squares[panels.targets] / len(fold.train)
        penalties = np.maximum(np.exp(path.support @ np.log(path.penalties)) * variances, LIGHT_PENALTY)
        scores = _regress(fold, panels, training, added, penalties, path.degrees_of_freedom())
        return _through(scores, path.axes.swapaxes(1, 2)) if panels.size > len(fold.train) else scores


@dataclass(frozen=True)
class Signature(FoldByFold):
    """A panel scored by a fixed formula. Stated signs and weights are kept, and only pc1 learns its direction."""

    name: Formula
    several_classes: bool = False

    def score(self, fold: Fold, panels: Panels, training: bool) -> Scores:
        if not panels.size:
            return _covariates_alone(fold, panels, training)
        features = fold.standardised.take(panels.columns)
        loadings = self._loadings(fold, panels, features.train)[:, None, :]
        train, test = loadings @ features.train, loadings @ features.test
        spread = np.maximum(train.std(axis=2, keepdims=True), 1e-300)
        added, directed = TrainTest(train / spread, test / spread), self.is_directed
        if panels.covariates or not directed:
            return _through(_regress(fold, panels, training, added, LIGHT_PENALTY, 1.0, directed), loadings / spread)
        # Permuted outcomes all get the same scores.
        added = TrainTest(*(np.repeat(side, fold.outcome.targets, axis=1) for side in (added.train, added.test)))
        keep_ties(added.test, added.train)
        return (
            Scores(added.test, added.train, added.train, slopes=loadings / spread) if training else Scores(added.test)
        )

    @property
    def is_directed(self) -> bool:
        """Among several classes, a direction would not say towards which."""
        return self.name != "pc1" and not self.several_classes

    def _loadings(self, fold: Fold, panels: Panels, train: Floats) -> Floats:
        if self.name == "pc1":
            if panels.size <= train.shape[2]:
                return np.linalg.eigh(train @ train.swapaxes(1, 2))[1][:, :, -1]
            return np.asarray(train @ np.linalg.eigh(train.swapaxes(1, 2) @ train)[1][:, :, -1:])[:, :, 0]
        weights = np.ones(panels.size) if panels.weights is None else panels.weights
        if self.name == "mean":
            return np.tile(np.sign(weights), (len(panels), 1))
        return weights * fold.standardised.spreads[panels.columns]
