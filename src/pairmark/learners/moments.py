"""The sums of products that linear models need, net of the covariates, shared by panels and targets."""

from dataclasses import dataclass

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.blocks import centre_within
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Panels
from pairmark.learners.scaling import gather
from pairmark.parallel import spans

_MOST_GRAM_FEATURES = 8000
_BLOCK = 512


@dataclass(frozen=True)
class Unexplained:
    """Each target less its fit on the covariates among the people at risk, and 0 for the others."""

    residuals: Floats
    squares: Floats
    coefficients: Floats
    at_risk: Ints


@dataclass(frozen=True)
class Moments:
    """With `shared`, products are formed once for all features; otherwise panel by panel."""

    fold: Fold
    covariates: tuple[str, ...]
    shared: bool

    @property
    def features(self) -> Floats:
        """The training rows, centred within any sites or sets so that differences between those teach nothing."""
        features, blocks = self.fold.standardised.train, self.fold.outcome.blocks
        return features if blocks is None else self.fold.memo.get("within", lambda: centre_within(features, blocks))

    @property
    def unexplained(self) -> Unexplained:
        return self.fold.outcome_memo.get(("unexplained", self.covariates), self._unexplained)

    def _unexplained(self) -> Unexplained:
        basis, outcome = self.fold.basis(self.covariates).train, self.fold.outcome
        residuals = np.empty(outcome.status.shape, self.fold.cohort.features.precision)
        coefficients, squares = np.zeros((outcome.targets, len(basis))), np.empty(outcome.targets)
        for span in spans(outcome.targets, 2**20 // basis.shape[1]):
            left, coefficients[span] = outcome.select(span).unexplained(basis)
            residuals[span], squares[span] = left, np.einsum("os,os->o", left, left)
        return Unexplained(residuals, np.maximum(squares, 1e-12), coefficients, (outcome.status >= 0).sum(axis=1))

    @property
    def slopes(self) -> Floats:
        """Features x basis columns: each feature's regression on the covariates."""
        features, basis = self.features, self.fold.basis(self.covariates).train
        return np.asarray(
            self.fold.memo.get(
                ("slopes", self.covariates), lambda: features @ (basis.T / basis.shape[1]).astype(features.dtype)
            )
        )

    @property
    def all_products(self) -> Floats:
        """Features x targets: each feature's product with each unexplained target."""

        def multiply() -> Floats:
            features, residuals = self.features, self.unexplained.residuals
            blocks = self.fold.workers.map(lambda span: features[span] @ residuals.T, spans(len(features), _BLOCK))
            return np.concatenate(blocks)

        return self.fold.outcome_memo.get(("products", self.covariates), multiply)

    def products(self, panels: Panels) -> Floats:
        """Panels x features x targets."""
        if self.shared:
            return self.all_products[panels.columns, panels.targets]
        return gather(self.features, panels.columns) @ self.unexplained.residuals[panels.targets].T

    def strongest(self, pool: Ints, size: int, per_set: int) -> Ints:
        """For each set of `per_set` targets, the features of the pool most correlated beyond the covariates."""
        features = self.features
        totals = self.fold.memo.get("variances", lambda: np.einsum("fs,fs->f", features, features) / features.shape[1])
        spare = np.maximum(totals - (self.slopes**2).sum(axis=1), 1e-6)[pool, None]
        strength = self.all_products[pool] ** 2 / spare / self.unexplained.squares
        combined = strength.reshape(len(pool), -1, per_set).sum(axis=2)
        return pool[np.argpartition(-combined.T, size - 1, axis=1)[:, :size]]

    def spectrum(self, panels: Panels) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors (panels x features x axes) of each panel's Gram matrix."""
        features, slopes = self.features, self.slopes[panels.columns]
        samples = features.shape[1]
        if panels.size > samples:
            # The samples' Gram matrix is the smaller one, and has the same non-zero eigenvalues.
            basis = self.fold.basis(self.covariates).train.astype(features.dtype)
            chosen: Floats = gather(features, panels.columns) - slopes @ basis
            values, axes = np.linalg.eigh(chosen.swapaxes(1, 2) @ chosen)
            real = values > values[:, -1:] * np.sqrt(np.finfo(values.dtype).eps) / 100
            inverse_roots = real / np.sqrt(np.where(real, values, 1))
            return (values * real).astype(float), chosen @ (axes * inverse_roots[:, None, :])
        if self.shared and len(features) <= min(samples, _MOST_GRAM_FEATURES):
            grams = self.fold.memo.get("gram", self._gram)[panels.columns[:, :, None], panels.columns[:, None, :]]
        else:
            chosen = gather(features, panels.columns)
            grams = chosen @ chosen.swapaxes(1, 2)
        grams -= samples * (slopes @ slopes.swapaxes(1, 2))
        found = np.linalg.eigh(grams)
        return np.maximum(found.eigenvalues, 0).astype(float), found.eigenvectors

    def _gram(self) -> Floats:
        features = self.features
        gram = np.empty((len(features), len(features)), features.dtype)

        def fill(block: tuple[slice, slice]) -> None:
            rows, columns = block
            gram[rows, columns] = features[rows] @ features[columns].T
            gram[columns, rows] = gram[rows, columns].T

        edges = spans(len(features), _BLOCK)
        self.fold.workers.map(fill, [(rows, columns) for n, rows in enumerate(edges) for columns in edges[: n + 1]])
        return gram
