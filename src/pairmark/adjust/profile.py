"""What the residual guards need to know about each feature: its shape and its shared values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pairmark.arrays import Floats, Ints
from pairmark.jit import kernel
from pairmark.parallel import spans

SHARED_SHARE = 0.1
_BUCKETS = 256
_BLOCK = 64


@dataclass(frozen=True)
class Profile:
    """Per-feature summaries over the finite values. `shared` is features x values, padded with NaN."""

    skewness: Floats
    smallest: float
    smallest_positive: float
    shared: Floats

    @property
    def looks_unlogged(self) -> bool:
        defined = self.skewness[np.isfinite(self.skewness)]
        return bool(self.smallest >= 0 and len(defined) and np.median(defined) > 1)


def profile_features(values: Floats) -> Profile:
    """Profile a C-ordered float64 matrix of samples x features."""
    counts, second, third, smallest, smallest_positive = _moments(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        skewness = np.sqrt(counts) * third / second**1.5
    # Two equal values are chance, however few the samples.
    most_allowed = np.maximum(SHARED_SHARE * counts, 2).astype(np.int64)
    suspects = np.flatnonzero(_fullest_buckets(values, values.view(np.uint64)) > most_allowed)
    shared = np.full((values.shape[1], int(1 / SHARED_SHARE)), np.nan)
    for span in spans(len(suspects), 2**22 // len(values)):
        _note_shared(np.sort(values.T[suspects[span]], axis=1), suspects[span], most_allowed, shared)
    shared = shared[:, ~np.isnan(shared).all(axis=0)]
    return Profile(skewness, float(smallest.min()), float(smallest_positive.min()), shared)


@kernel
def _moments(values: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    samples, features = values.shape
    sums = np.zeros((6, features))
    counts, means, second, third, smallest, positive = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    for feature in range(features):
        smallest[feature] = positive[feature] = np.inf
    for sample in range(samples):
        row = values[sample]
        for feature in range(features):
            seen = row[feature] > -np.inf
            counts[feature] += 1.0 if seen else 0.0
            means[feature] += row[feature] if seen else 0.0
        for feature in range(features):
            value = row[feature]
            smallest[feature] = value if (value > -np.inf) & (value < smallest[feature]) else smallest[feature]
            positive[feature] = value if (value > 0) & (value < positive[feature]) else positive[feature]
    for feature in range(features):
        means[feature] /= counts[feature]
    for sample in range(samples):
        row = values[sample]
        for feature in range(features):
            gap = row[feature] - means[feature] if row[feature] > -np.inf else 0.0
            second[feature] += gap * gap
            third[feature] += gap * gap * gap
    return counts, second, third, smallest, positive


@kernel
def _fullest_buckets(values: Floats, bits: NDArray[np.uint64]) -> Ints:
    """A bound on how often each feature repeats a value, by hashing, which spares most features a sort."""
    samples, features = values.shape
    fullest = np.zeros(features, np.int64)
    for start in range(0, features, _BLOCK):
        width = min(_BLOCK, features - start)
        tallies = np.zeros((_BLOCK, _BUCKETS), np.int32)
        for sample in range(samples):
            row, row_bits = values[sample, start:], bits[sample, start:]
            for offset in range(width):
                # The shift drops the sign, so that 0.0 and -0.0 meet.
                mixed = (row_bits[offset] << np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
                tallies[offset, mixed >> np.uint64(56)] += row[offset] > -np.inf
        for offset in range(width):
            most = 0
            for bucket in range(_BUCKETS):
                most = max(most, tallies[offset, bucket])
            fullest[start + offset] = most
    return fullest


@kernel
def _note_shared(ordered: Floats, features: Ints, most_allowed: Ints, shared: Floats) -> None:
    for index in range(len(features)):
        feature, values = features[index], ordered[index]
        found, run = 0, 1
        for position in range(1, len(values)):
            run = run + 1 if values[position] == values[position - 1] else 1
            if run == most_allowed[feature] + 1 and values[position] > -np.inf:
                shared[feature, found] = values[position]
                found += 1
