"""One fold's features and covariates, filled in and scaled by what its training rows taught."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairmark.adjust.coding import fit_coding
from pairmark.adjust.profile import profile_features
from pairmark.adjust.residuals import log_offset_for
from pairmark.cohort.covariates import Covariates
from pairmark.jit import summing_kernel
from pairmark.learners.protocol import NO_COVARIATES
from pairmark.parallel import Workers, spans

_SINGLE_PRECISION_FROM = 2 * 10**7
_ROWS_TO_JUDGE_SKEW = 2000


@dataclass(frozen=True)
class Features:
    """A cohort's features, named sets of covariates, and how the features are to be prepared."""

    values: np.ndarray
    covariates: dict[str, Covariates]
    subjects: np.ndarray | None = None
    transform: str = "auto"
    metagene: np.ndarray | None = None
    """Columns whose median is regressed out of every feature."""
    components: int = 0
    """Leading principal components to regress out of every feature."""

    @property
    def precision(self) -> np.dtype:
        """Single precision halves the time and memory of a biobank, and is too fine to move an AUROC there."""
        return np.dtype(np.float32 if self.values.size >= _SINGLE_PRECISION_FROM else np.float64)

    def memory_needed(self, threads: int) -> float:
        """Bytes for the values, a prepared copy, and the largest eigenproblem on up to two threads."""
        copies = 1 if self.values.shape[1] <= len(self.values) else 1 + 3 * min(threads, 2)
        eigenproblems = 40 * min(threads, 2) * min(self.values.shape) ** 2
        return self.values.nbytes + copies * self.values.size * self.precision.itemsize + eigenproblems


class Memo:
    """Values computed once, by whichever thread first needs them."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = compute()
        return self._values[key]


@dataclass(frozen=True)
class Sides:
    """The same columns x samples for the training rows and for the held-out rows."""

    train: np.ndarray
    test: np.ndarray


class Fold:
    """Training and held-out rows. What learners need of them is worked out on first use."""

    def __init__(self, features: Features, train: np.ndarray, test: np.ndarray, workers: Workers) -> None:
        self.features, self.train, self.test, self.workers = features, train, test, workers
        self.memo = Memo()

    def basis(self, covariates: str) -> Sides:
        """Uncorrelated covariate columns of mean 0 and variance 1."""
        return self.memo.get(("basis", covariates), lambda: self._basis(covariates))

    def _basis(self, name: str) -> Sides:
        if name == NO_COVARIATES:
            return Sides(np.empty((0, len(self.train))), np.empty((0, len(self.test))))
        sides = [self.features.covariates[name].take(rows) for rows in (self.train, self.test)]
        design = fit_coding(sides[0])
        return Sides(*(np.ascontiguousarray(design.basis(design.matrix(side)).T) for side in sides))

    @property
    def standardised(self) -> Sides:
        """Features of mean 0 and variance 1. A gap is 0, and a non-detect is the lowest training value."""
        return self.memo.get("standardised", self._standardise)[0]

    @property
    def spreads(self) -> np.ndarray:
        """What each feature was divided by."""
        return self.memo.get("standardised", self._standardise)[1]

    def raw(self, columns: np.ndarray) -> Sides:
        """Some features as measured, gaps included, unless something is to be regressed out of them."""
        if self.features.metagene is not None or self.features.components:
            return Sides(self.standardised.train[columns], self.standardised.test[columns])
        chosen = self.features.values.T[columns]
        return Sides(chosen[:, self.train], chosen[:, self.test])

    def _standardise(self) -> tuple[Sides, np.ndarray]:
        features, values = self.features, self.features.values
        sides = Sides(*(np.empty((values.shape[1], len(rows)), features.precision) for rows in (self.train, self.test)))
        spreads = np.empty(values.shape[1])
        log_offset = self._log_offset()

        def fill(span: slice) -> None:
            block = np.array(values[:, span].T, dtype=np.float64, order="C")
            if log_offset is not None:
                with np.errstate(divide="ignore"):
                    np.log(np.maximum(block + log_offset, 0), out=block)
            _scale(block, self.train, self.test, sides.train[span], sides.test[span], spreads[span])

        self.workers.map(fill, spans(values.shape[1], max(16, 2**19 // len(values))))
        if features.metagene is not None or features.components:
            _regress_out(_nuisance(sides, features), sides)
        return sides, spreads

    def _log_offset(self) -> float | None:
        if self.features.transform == "none":
            return None
        rows = self.train[:: -(-len(self.train) // _ROWS_TO_JUDGE_SKEW)]
        profile = profile_features(np.ascontiguousarray(self.features.values[rows], dtype=np.float64))
        return log_offset_for(profile, self.features.transform)


def _nuisance(sides: Sides, features: Features) -> Sides:
    """The metagene and the leading components, as rows, on both sides."""
    parts = []
    if features.metagene is not None:
        medians = [np.median(side[features.metagene], axis=0)[None] for side in (sides.train, sides.test)]
        parts.append([median - medians[0].mean() for median in medians])
    if features.components:
        from sklearn.utils.extmath import randomized_svd

        loadings = randomized_svd(sides.train, features.components, n_iter=15, random_state=0)[0].T
        parts.append([loadings @ sides.train, loadings @ sides.test])
    return Sides(*(np.concatenate(side) for side in zip(*parts)))


def _regress_out(nuisance: Sides, sides: Sides) -> None:
    inverse = np.linalg.pinv(nuisance.train, 1e-6)
    for span in spans(len(sides.train), 256):
        slopes = sides.train[span] @ inverse
        sides.train[span] -= slopes @ nuisance.train
        sides.test[span] -= slopes @ nuisance.test


@summing_kernel
def _scale(
    block: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    scaled_train: np.ndarray,
    scaled_test: np.ndarray,
    spreads: np.ndarray,
) -> None:
    own = np.empty(len(train))
    for feature in range(len(block)):
        values, lowest = block[feature], np.inf
        for index in range(len(train)):
            own[index] = value = values[np.uint64(train[index])]
            lowest = value if (value > -np.inf) & (value < lowest) else lowest
        lowest = lowest if lowest < np.inf else np.nan
        total, seen = 0.0, 0.0
        for index in range(len(own)):
            # Measured from the lowest value, so that a constant feature has a spread of exactly 0.
            own[index] = value = 0.0 if own[index] == -np.inf else own[index] - lowest
            total += value if value == value else 0.0
            seen += 1.0 if value == value else 0.0
        mean, squares = total / max(seen, 1.0), 0.0
        for index in range(len(own)):
            own[index] = value = own[index] - mean if own[index] == own[index] else 0.0
            squares += value * value
        spreads[feature] = np.sqrt(squares / len(own))
        factor = 1 / spreads[feature] if squares > 0 else 0.0
        for index in range(len(own)):
            scaled_train[feature, index] = own[index] * factor
        for index in range(len(test)):
            value = values[np.uint64(test[index])]
            value = 0.0 if value == -np.inf else value - lowest
            scaled_test[feature, index] = (value - mean) * factor if value == value else 0.0
