"""The sums of products that linear models need, net of the covariates, shared by panels and outcomes."""

from dataclasses import dataclass

import numpy as np

from pairmark.adjust.weights import fit_risk_model
from pairmark.learners.fold import Fold, Memo
from pairmark.learners.protocol import Panels, Targets
from pairmark.parallel import spans

MOST_GRAM_FEATURES = 8000
_BLOCK = 512


@dataclass(frozen=True)
class Unexplained:
    """Each outcome less its fit on the covariates among the people at risk, and 0 for the others."""

    residuals: np.ndarray
    squares: np.ndarray
    coefficients: np.ndarray
    at_risk: np.ndarray


class Moments:
    """With `shared`, products are formed once for all features; otherwise panel by panel."""

    def __init__(self, fold: Fold, targets: Targets, shared: bool) -> None:
        self.fold, self.targets, self._shared = fold, targets, shared
        self._memo = Memo()

    def unexplained(self, covariates: str) -> Unexplained:
        return self._memo.get(("unexplained", covariates), lambda: self._unexplained(covariates))

    def _unexplained(self, covariates: str) -> Unexplained:
        basis, status = self.fold.basis(covariates).train, self.targets.status
        columns = np.vstack([np.ones(basis.shape[1]), basis])
        whole = columns @ columns.T
        residuals = np.empty(status.shape, self.fold.features.precision)
        coefficients, squares = np.zeros((len(status), len(columns))), np.empty(len(status))
        for span in spans(len(status), 2**20 // status.shape[1]):
            if self.targets.time is None:
                cases = (status[span] == 1).astype(float)
                grams = np.tile(whole, (len(cases), 1, 1))
                for index in np.flatnonzero(status[span].min(axis=1) < 0):
                    absent = columns[:, status[span][index] < 0]
                    grams[index] -= absent @ absent.T
                inverses = np.linalg.pinv(grams, 1e-10, hermitian=True)
                coefficients[span] = (inverses @ (cases @ columns.T)[:, :, None])[:, :, 0]
                left = (cases - coefficients[span] @ columns) * (status[span] >= 0)
            else:
                outcomes = map(self.targets.outcome, range(span.start, span.stop))
                left = np.array([fit_risk_model(basis.T, outcome).residuals for outcome in outcomes])
            residuals[span], squares[span] = left, np.einsum("os,os->o", left, left)
        return Unexplained(residuals, np.maximum(squares, 1e-12), coefficients[:, 1:], (status >= 0).sum(axis=1))

    def slopes(self, covariates: str) -> np.ndarray:
        """Features x basis columns: each feature's regression on the covariates."""

        def compute() -> np.ndarray:
            features, basis = self.fold.standardised.train, self.fold.basis(covariates).train
            return features @ (basis.T / basis.shape[1]).astype(features.dtype)

        return self.fold.memo.get(("slopes", covariates), compute)

    def all_products(self, covariates: str) -> np.ndarray:
        """Features x outcomes: each feature's product with each unexplained outcome."""

        def compute() -> np.ndarray:
            features, residuals = self.fold.standardised.train, self.unexplained(covariates).residuals
            blocks = self.fold.workers.map(lambda span: features[span] @ residuals.T, spans(len(features), _BLOCK))
            return np.concatenate(blocks)

        return self._memo.get(("products", covariates), compute)

    def products(self, panels: Panels, outcomes: slice) -> np.ndarray:
        """Panels x features x outcomes."""
        if self._shared:
            return self.all_products(panels.covariates)[panels.columns, outcomes]
        residuals = self.unexplained(panels.covariates).residuals[outcomes]
        return gather(self.fold.standardised.train, panels) @ residuals.T

    def strongest(self, covariates: str, pool: np.ndarray, size: int, per_set: int) -> np.ndarray:
        """For each set of `per_set` outcomes, the features of the pool most correlated beyond the covariates."""
        features, slopes = self.fold.standardised.train, self.slopes(covariates)
        totals = self.fold.memo.get("variances", lambda: np.einsum("fs,fs->f", features, features) / features.shape[1])
        spare = np.maximum(totals - (slopes**2).sum(axis=1), 1e-6)[pool, None]
        strength = self.all_products(covariates)[pool] ** 2 / spare / self.unexplained(covariates).squares
        combined = strength.reshape(len(pool), -1, per_set).sum(axis=2)
        return pool[np.argpartition(-combined.T, size - 1, axis=1)[:, :size]]

    def spectrum(self, panels: Panels) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors (panels x features x axes) of each panel's Gram matrix."""
        features, slopes = self.fold.standardised.train, self.slopes(panels.covariates)[panels.columns]
        samples = features.shape[1]
        if panels.size > samples:
            # The samples' Gram matrix is the smaller one, and has the same non-zero eigenvalues.
            basis = self.fold.basis(panels.covariates).train.astype(features.dtype)
            chosen = gather(features, panels) - slopes @ basis
            values, axes = np.linalg.eigh(chosen.swapaxes(1, 2) @ chosen)
            real = values > values[:, -1:] * np.sqrt(np.finfo(values.dtype).eps) / 100
            inverse_roots = real / np.sqrt(np.where(real, values, 1))
            return (values * real).astype(float), chosen @ (axes * inverse_roots[:, None, :])
        if self._shared and len(features) <= min(samples, MOST_GRAM_FEATURES):
            grams = self.fold.memo.get("gram", self._gram)[panels.columns[:, :, None], panels.columns[:, None, :]]
        else:
            chosen = gather(features, panels)
            grams = chosen @ chosen.swapaxes(1, 2)
        grams -= samples * (slopes @ slopes.swapaxes(1, 2))
        values, axes = np.linalg.eigh(grams)
        return np.maximum(values, 0).astype(float), axes

    def _gram(self) -> np.ndarray:
        features = self.fold.standardised.train
        gram = np.empty((len(features), len(features)), features.dtype)

        def fill(block: tuple[slice, slice]) -> None:
            rows, columns = block
            gram[rows, columns] = features[rows] @ features[columns].T
            gram[columns, rows] = gram[rows, columns].T

        edges = spans(len(features), _BLOCK)
        self.fold.workers.map(fill, [(rows, columns) for n, rows in enumerate(edges) for columns in edges[: n + 1]])
        return gram


def gather(features: np.ndarray, panels: Panels) -> np.ndarray:
    """Panels x features x samples. The panel of every feature is not copied."""
    if len(panels) == 1 and np.array_equal(panels.columns[0], np.arange(len(features))):
        return features[None]
    return features[panels.columns]
