"""Laying ranks and weights out in tiles for the scan's vector loop.

That loop uses weights rounded to 9 bits, with a known bound on the error. Every pair that could matter within that
bound is scored again exactly, so rounding never changes the answer.
"""

from typing import NamedTuple

import numpy as np

from pairmark.arrays import Bools, Ints
from pairmark.jit import kernel
from pairmark.memory import aligned_empty
from pairmark.scan.bounds import arrange, rank_ranges
from pairmark.scan.ranks import Ranks
from pairmark.scan.tile import LANES, LARGEST_WEIGHT, MISSING, TILE


class Layout(NamedTuple):
    tiles: Ints
    places: Ints
    """Where each feature of the tiles is among the columns."""
    ranges: Ints
    """Each tile's lowest and highest ranks, if the features are in order of level."""
    untied: Bools
    """Whether each tile is free of ties and gaps."""
    strict_couples: int
    """How many couples of samples, at the start, are free of them."""
    exact: Ints
    rounded: Ints
    step: int
    slack: int
    """An exact score is within this of `step` times the rounded one."""
    rank_sums: Ints
    gap_sums: Ints
    """For each feature, the rounded weights of the samples that miss it."""
    reach: Ints
    """For each tile, the most that any of its pairs could score in rounded weights, given its gaps."""

    @classmethod
    def of(cls, ranks: Ranks, weights: Ints, rows: Ints, columns: Ints) -> Layout:
        places, is_by_level = arrange(ranks, rows, columns)
        tiles = aligned_empty((-(-len(columns) // TILE), -(-len(rows) // 2), LANES), ranks.centred.dtype)
        exact, rank_sums = np.zeros(2 * tiles.shape[1], np.int64), np.zeros(len(columns), np.int64)
        exact[: len(rows)] = weights[rows]
        step = max(1, -(-int(np.abs(exact).max(initial=0)) // LARGEST_WEIGHT))
        rounded = np.rint(exact / step).astype(tiles.dtype)
        slack = int(np.abs(exact - rounded.astype(np.int64) * step).sum())
        gap_sums, seen = np.zeros((2, len(tiles) * TILE), np.int32)
        _lay_out(ranks.centred, rows, columns[places], exact, rounded, ranks.missing, tiles, rank_sums, gap_sums, seen)
        starts = np.arange(0, len(columns), TILE)
        return cls(
            tiles,
            places,
            rank_ranges(tiles if is_by_level else tiles[:0], np.iinfo(tiles.dtype).max),
            np.logical_and.reduceat(ranks.untied[columns[places]], starts),
            int(ranks.strict[rows].sum()) // 2,
            exact,
            rounded,
            step,
            slack,
            rank_sums,
            gap_sums,
            np.maximum.reduceat(seen, starts),
        )


@kernel
def _lay_out(
    centred: Ints,
    rows: Ints,
    columns: Ints,
    exact: Ints,
    rounded: Ints,
    missing: int,
    tiles: Ints,
    rank_sums: Ints,
    gap_sums: Ints,
    seen: Ints,
) -> None:
    """Copy ranks into tiles, shifted to be non-negative, and add up each feature's sums."""
    features, shift = len(columns), centred.shape[1]
    gathered = np.empty((2, len(tiles) * TILE), centred.dtype)
    for couple in range(tiles.shape[1]):
        for side in range(2):
            # An odd last sample is paired with a copy of itself that has no weight.
            source, ranks = centred[rows[min(2 * couple + side, len(rows) - 1)]], gathered[side]
            weight, short = exact[2 * couple + side], np.int32(rounded[2 * couple + side])
            for feature in range(features):
                ranks[feature] = source[np.uint64(columns[feature])]
            for feature in range(features):
                rank_sums[feature] += 0 if ranks[feature] == missing else weight * ranks[feature]
            for feature in range(features):
                rank = ranks[feature]
                gap_sums[feature] += short if rank == missing else np.int32(0)
                seen[feature] += np.int32(0) if rank == missing else abs(short)
                # Unequal ranks differ by at least 2, so halving them keeps their order.
                ranks[feature] = MISSING if rank == missing else (rank + shift) >> 1
            # The last tile is filled up with copies, which cannot loosen its bounds.
            for feature in range(features, len(ranks)):
                ranks[feature], gap_sums[feature] = ranks[features - 1], gap_sums[features - 1]
        for tile in range(len(tiles)):
            target, even, odd = tiles[tile, couple], gathered[0, tile * TILE :], gathered[1, tile * TILE :]
            for offset in range(TILE):
                target[2 * offset], target[2 * offset + 1] = even[offset], odd[offset]
