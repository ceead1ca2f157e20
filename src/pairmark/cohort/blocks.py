"""Blocks are sites or matched sets: groups within which alone people are compared."""

import numpy as np

from pairmark.arrays import Floats, Ints


class Blocks:
    """Sums over each block along the last axis, and the way back to the samples."""

    def __init__(self, labels: Ints) -> None:
        _, self.codes, self.sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._order, self._starts = np.argsort(self.codes, kind="stable"), np.cumsum(self.sizes) - self.sizes

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values[..., self._order], self._starts, axis=-1)

    def largest(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values[..., self._order], self._starts, axis=-1)

    def centred(self, values: Floats) -> Floats:
        return values - (self.sums(values) / self.sizes).astype(values.dtype)[..., self.codes]


def centre_within(values: Floats, blocks: Ints | None) -> Floats:
    """Columns x samples, less each block's mean, or with no blocks the mean of all."""
    if not values.size:
        return values
    return values - values.mean(axis=-1, keepdims=True) if blocks is None else Blocks(blocks).centred(values)
