"""Ruling out whole meetings of two tiles: where one nearly always reads higher, or is too often missing."""

import numpy as np

from pairmark.arrays import Ints
from pairmark.jit import kernel
from pairmark.scan.ranks import Ranks
from pairmark.scan.tile import TILE

_FEWEST_FEATURES = 2048
_SAMPLES_JUDGED = 16
_LEAST_STEADY = 0.5


def arrange(ranks: Ranks, rows: Ints, columns: Ints) -> tuple[Ints, bool]:
    """The places of the columns in an order that puts like features in one tile, and whether that is by level.

    Features that do not keep their level from sample to sample go by their ties and gaps, the fewest first.
    """
    if len(columns) < _FEWEST_FEATURES or not len(rows):
        return np.arange(len(columns)), False
    some = ranks.centred[rows[:: -(-len(rows) // _SAMPLES_JUDGED)]].take(columns, axis=1).astype(np.float32)
    levels = some.mean(axis=0)
    gaps = (some == ranks.missing).sum(axis=0)
    if (gaps == 0).any() and levels[gaps == 0].var() > _LEAST_STEADY * some[:, gaps == 0].var():
        return np.lexsort((levels, gaps)), True
    return np.argsort(gaps + ~ranks.untied[columns], kind="stable"), False


@kernel
def rank_ranges(tiles: Ints, largest: int) -> Ints:
    """Tiles x (lowest, highest) x samples. A missing value could be either."""
    ranges = np.empty((len(tiles), 2, 2 * tiles.shape[1]), np.int32)
    for tile in range(len(tiles)):
        for sample in range(ranges.shape[2]):
            lanes, lowest, highest = tiles[tile, sample // 2], largest, 0
            for offset in range(TILE):
                rank = lanes[2 * offset + sample % 2]
                lowest, highest = min(lowest, rank), max(highest, rank)
            ranges[tile, 0, sample], ranges[tile, 1, sample] = lowest, largest if lowest < 0 else highest
    return ranges


@kernel
def score_bound(ranges: Ints, weights: Ints, left: int, right: int) -> int:
    """No pair between the two tiles scores more. `left` is the lower in level, so its usual vote is -1."""
    highest, lowest = ranges[left, 1], ranges[right, 0]
    settled, unsettled = np.int32(0), np.int32(0)
    for sample in range(len(weights)):
        weight, is_settled = np.int32(weights[sample]), highest[sample] < lowest[sample]
        settled = np.int32(settled + (weight if is_settled else np.int32(0)))
        unsettled = np.int32(unsettled + (np.int32(0) if is_settled else np.int32(abs(weight))))
    return int(abs(settled) + unsettled)
