"""Recognising sequencing counts, and taking each sample's depth out of them."""

import numpy as np

from pairmark.arrays import Floats

_FEWEST_FEATURES = 50
_SMALL_COUNT = 10
_ROWS_AT_FIRST_SIGHT = 5


def are_counts(values: Floats) -> bool:
    """Many whole numbers from near 0 to well above. Genotypes, scores and whole-number intensities are not counts."""
    if (
        values.shape[1] < _FEWEST_FEATURES
        or (values[:_ROWS_AT_FIRST_SIGHT] > np.floor(values[:_ROWS_AT_FIRST_SIGHT])).any()
    ):
        return False
    known = values[np.isfinite(values)]
    if not len(known) or known.min() < 0 or known.max() <= _SMALL_COUNT or (known % 1).any():
        return False
    return bool(known[known > 0].min() <= _SMALL_COUNT)


def depths(values: Floats) -> Floats:
    """Each sample's total in millions, as a column."""
    totals = np.sum(values, axis=1, keepdims=True, where=values > 0, dtype=float)
    return np.where(totals > 0, totals, 1) / 1e6
