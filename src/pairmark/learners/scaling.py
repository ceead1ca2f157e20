"""Filling in and scaling the features, by what a fold's training rows teach."""

from dataclasses import dataclass

import numpy as np

from pairmark.adjust.profile import profile_features
from pairmark.adjust.residuals import log_offset_for
from pairmark.arrays import Floats, Ints
from pairmark.cohort.cohort import Cohort, Features
from pairmark.jit import summing_kernel
from pairmark.parallel import Workers, spans
from pairmark.specs.parts import Transform

_ROWS_TO_JUDGE_SKEW = 2000


@dataclass(frozen=True)
class Scaling:
    transform: Transform = "auto"
    metagene: Ints | None = None
    """Columns whose median is regressed out of every feature."""
    components: int = 0
    """Leading principal components to regress out of every feature."""

    @property
    def removes_something(self) -> bool:
        return self.metagene is not None or self.components > 0


@dataclass(frozen=True)
class TrainTest:
    """The same columns x samples for the training rows and for the held-out rows."""

    train: Floats
    test: Floats

    def take(self, columns: Ints) -> TrainTest:
        return TrainTest(gather(self.train, columns), gather(self.test, columns))


@dataclass(frozen=True)
class Standardised(TrainTest):
    """Features of mean 0 and variance 1. A gap is 0, and a non-detect is the lowest training value."""

    spreads: Floats
    """What each feature was divided by."""
    means: Floats
    lowest: Floats
    log_offset: float | None


def gather(features: Floats, columns: Ints) -> Floats:
    """`features[columns]`, except that the panel of every feature is not copied."""
    if columns.size == len(features) and np.array_equal(columns.ravel(), np.arange(len(features))):
        return features.reshape(*columns.shape, features.shape[1])
    return features[columns]


def memory_needed(features: Features, threads: int) -> float:
    """Bytes for the values, a standardised copy, and the largest eigenproblem on up to two threads."""
    values = features.values
    copies = 1 if values.shape[1] <= len(values) else 1 + 3 * min(threads, 2)
    eigenproblems = 40 * min(threads, 2) * min(values.shape) ** 2
    return float(values.nbytes + copies * values.size * np.dtype(features.precision).itemsize + eigenproblems)


def standardise(cohort: Cohort, train: Ints, test: Ints, scaling: Scaling, workers: Workers) -> Standardised:
    features, values, log_offset = cohort.features, cohort.features.values, None
    if scaling.transform != "none":
        rows = cohort.sampling.in_order(train)[:: -(-len(train) // _ROWS_TO_JUDGE_SKEW)]
        profile = profile_features(np.ascontiguousarray(values[rows], dtype=np.float64))
        log_offset = log_offset_for(profile, scaling.transform)
    scaled_train, scaled_test = (np.empty((len(features), len(rows)), features.precision) for rows in (train, test))
    scaled = Standardised(
        scaled_train, scaled_test, np.empty(len(features)), np.empty(len(features)), np.empty(len(features)), log_offset
    )

    def fill(span: slice) -> None:
        block = np.array(values[:, span].T, dtype=np.float64, order="C")
        if log_offset is not None:
            with np.errstate(divide="ignore"):
                np.log(np.maximum(block + log_offset, 0), out=block)
        _scale(
            block,
            train,
            test,
            scaled.train[span],
            scaled.test[span],
            scaled.spreads[span],
            scaled.means[span],
            scaled.lowest[span],
        )

    workers.map(fill, spans(len(features), max(16, 2**19 // len(values))))
    if scaling.removes_something:
        _regress_out(_nuisance(scaled, scaling), scaled)
    return scaled


def _nuisance(sides: TrainTest, scaling: Scaling) -> TrainTest:
    """The metagene and the leading components, as rows, on both sides."""
    parts = []
    if scaling.metagene is not None:
        medians = [np.median(side[scaling.metagene], axis=0)[None] for side in (sides.train, sides.test)]
        parts.append([median - medians[0].mean() for median in medians])
    if scaling.components:
        from scipy.sparse.linalg import svds

        loadings = svds(sides.train, scaling.components, v0=np.cos(np.arange(min(sides.train.shape))))[0].T
        parts.append([loadings @ sides.train, loadings @ sides.test])
    return TrainTest(*(np.concatenate(side) for side in zip(*parts)))


def _regress_out(nuisance: TrainTest, sides: TrainTest) -> None:
    inverse = np.linalg.pinv(nuisance.train, 1e-6)
    for span in spans(len(sides.train), 256):
        slopes = sides.train[span] @ inverse
        sides.train[span] -= slopes @ nuisance.train
        sides.test[span] -= slopes @ nuisance.test


@summing_kernel
def _scale(
    block: Floats,
    train: Ints,
    test: Ints,
    scaled_train: Floats,
    scaled_test: Floats,
    spreads: Floats,
    means: Floats,
    lowests: Floats,
) -> None:
    shifted = np.empty(len(train))
    for feature in range(len(block)):
        values, lowest = block[feature], np.inf
        for index in range(len(train)):
            shifted[index] = value = values[np.uint64(train[index])]
            lowest = value if (value > -np.inf) & (value < lowest) else lowest
        lowest = lowest if lowest < np.inf else np.nan
        total, seen = 0.0, 0.0
        for index in range(len(shifted)):
            # Measured from the lowest value, so that a constant feature has a spread of exactly 0.
            shifted[index] = value = 0.0 if shifted[index] == -np.inf else shifted[index] - lowest
            total += value if value == value else 0.0
            seen += 1.0 if value == value else 0.0
        mean, squares = total / max(seen, 1.0), 0.0
        for index in range(len(shifted)):
            shifted[index] = value = shifted[index] - mean if shifted[index] == shifted[index] else 0.0
            squares += value * value
        spreads[feature] = np.sqrt(squares / len(shifted))
        means[feature], lowests[feature] = lowest + mean, lowest
        factor = 1 / spreads[feature] if squares > 0 else 0.0
        for index in range(len(shifted)):
            scaled_train[feature, index] = shifted[index] * factor
        for index in range(len(test)):
            value = values[np.uint64(test[index])]
            value = 0.0 if value == -np.inf else value - lowest
            scaled_test[feature, index] = (value - mean) * factor if value == value else 0.0
