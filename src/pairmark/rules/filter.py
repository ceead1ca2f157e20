"""Which features a filter lets into the scan."""

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.parallel import Workers
from pairmark.scan.ranks import rank_samples


def wilcoxon_filter(values: Floats, weights: Ints, columns: Ints, count: int) -> Ints:
    """The `count` of `columns` whose values most differ by rank sum: half raised and half lowered."""
    if count >= len(columns):
        return columns
    used = weights != 0
    ranks = rank_samples(values[np.ix_(used, columns)].T, Workers())
    centred = np.where(ranks.centred == ranks.missing, 0, ranks.centred).astype(float)
    statistic = centred @ weights[used] / np.sqrt(np.maximum(np.einsum("fs,fs->f", centred, centred), 1))
    extremeness = np.minimum(*(np.argsort(np.argsort(side * statistic, kind="stable")) for side in (1, -1)))
    return columns[np.sort(np.lexsort((-np.abs(statistic), extremeness))[:count])]
