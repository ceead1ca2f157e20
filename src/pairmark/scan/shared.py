"""Scanning under many weight vectors at once, as a permutation test needs.

A pair's votes do not depend on the weights. Those of four samples make one of 81 patterns, and a table holds what
each pattern scores under every weight vector, side by side. A pair's scores are then a sum of a few rows. The table
is rounded, with a known bound on the error, and every pair that could matter within it is scored again exactly.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pairmark.arrays import Floats, Ints
from pairmark.jit import array_data, kernel
from pairmark.memory import aligned_empty
from pairmark.scan.bounds import arrange
from pairmark.scan.listed import rank_sum, weighted_votes
from pairmark.scan.ranks import Ranks
from pairmark.scan.shortlist import SCORE, offer

TOGETHER = 64
"""Weight vectors in one pass."""
MOST_SAMPLES = 2000
"""With more, the table outgrows the caches, and its rounding the scores."""
_GROUP, _PATTERNS = 4, 81
_RUN = 320
_LARGEST_SCORE = 2**15 - 1 - MOST_SAMPLES // _GROUP


class Shared(NamedTuple):
    by_sample: Ints
    by_feature: Ints
    missing: int
    places: Ints
    """Where each feature of those is among the columns."""
    weights: Ints
    float_weights: Floats
    table: Ints
    """Groups of samples x patterns x weight vectors: scores times `scales`."""
    scales: Floats
    rank_sums: Ints
    """Weight vectors x features. Few are needed, so each is 0 until it is."""

    @classmethod
    def of(cls, ranks: Ranks, weights: Ints, columns: Ints) -> Shared:
        rows = np.flatnonzero(weights.any(axis=0))
        places, groups = arrange(ranks, rows, columns)[0], -(-len(rows) // _GROUP)
        # The last group is filled up with samples that have no weight.
        padded = np.zeros((len(weights), groups * _GROUP), np.int64)
        padded[:, : len(rows)] = weights[:, rows]
        by_sample = ranks.centred[np.resize(rows, groups * _GROUP)].take(columns[places], axis=1)
        scales = _LARGEST_SCORE / np.maximum(np.abs(padded).sum(axis=1), 1)
        votes = np.array(list(product((-1.0, 0.0, 1.0), repeat=_GROUP)))
        table = aligned_empty((groups, _PATTERNS, TOGETHER), np.dtype(np.int16))
        table[..., len(weights) :] = 0
        table[..., : len(weights)] = np.rint(votes @ (padded.T * scales).reshape(groups, _GROUP, len(weights)))
        rank_sums = np.zeros((len(weights), len(columns)), np.int64)
        by_feature = np.ascontiguousarray(by_sample.T)
        return cls(by_sample, by_feature, ranks.missing, places, padded, padded.astype(float), table, scales, rank_sums)


def _reaching(typing: Any, table: Any, patterns: Any, limits: Any, groups: Any, pair: Any) -> Any:
    """A bit for each weight vector under which the size of a pair's rounded score reaches its limit."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Sequence[ir.Value]) -> ir.Value:
        table, patterns, limits = array_data(context, builder, signature, arguments[:3])
        (groups, pair), scores = arguments[3:], ir.VectorType(ir.IntType(16), TOGETHER)
        table, limits = (builder.bitcast(each, scores.as_pointer()) for each in (table, limits))
        total, zero = cgutils.alloca_once(builder, scores), ir.Constant(scores, None)  # type: ignore[no-untyped-call]
        builder.store(zero, total)
        with cgutils.for_range(builder, groups) as loop:
            pattern = builder.load(builder.gep(patterns, [builder.add(builder.mul(loop.index, pair.type(_RUN)), pair)]))
            row = builder.add(builder.mul(loop.index, pair.type(_PATTERNS)), builder.zext(pattern, pair.type))
            builder.store(builder.add(builder.load(total), builder.load(builder.gep(table, [row]), align=2)), total)
        score = builder.load(total)
        size = builder.select(builder.icmp_signed("<", score, zero), builder.neg(score), score)
        return builder.bitcast(builder.icmp_signed(">=", size, builder.load(limits, align=2)), ir.IntType(TOGETHER))

    return types.uint64(table, patterns, limits, types.intp, types.intp), generate


reaching: Any = intrinsic(_reaching)


@kernel
def _fill_patterns(by_sample: Ints, missing: int, one: int, start: int, stop: int, patterns: Ints) -> None:
    """For the pairs of `one` with the features `start` to `stop`."""
    gap = by_sample.dtype.type(missing)
    for group in range(len(patterns)):
        first = _GROUP * group
        own = by_sample[first, one], by_sample[first + 1, one], by_sample[first + 2, one], by_sample[first + 3, one]
        for pair in range(np.uint64(stop - start)):
            pattern = 0
            for member in range(_GROUP):
                rank, other = own[member], by_sample[first + member, np.uint64(start) + pair]
                pattern = 3 * pattern + 1 + ((rank > other) & (other != gap)) - ((rank < other) & (rank != gap))
            patterns[group, pair] = pattern


@kernel
def scan_shared(
    shared: Shared, first_feature: int, last_feature: int, entries: Ints, states: Ints, floors: Ints
) -> None:
    """Scan the pairs of a run of features with all before them, into a shortlist for each weight vector."""
    table, groups = shared.table, len(shared.table)
    patterns, limits = np.zeros((groups, _RUN), np.uint8), np.full(TOGETHER, 2**15 - 1, np.int16)
    for one in range(first_feature, last_feature):
        is_hopeful = False
        for lane, weights in enumerate(shared.weights):
            limits[lane] = _limit(shared, states, lane)
            is_hopeful = is_hopeful or _reach(shared.by_feature[one], shared.missing, weights) >= states[lane, SCORE]
        for start in range(0, one if is_hopeful else 0, _RUN):
            pairs = min(_RUN, one - start)
            _fill_patterns(shared.by_sample, shared.missing, one, start, start + pairs, patterns)
            for pair in range(pairs):
                lanes, lane = reaching(table, patterns, limits, groups, pair), 0
                while lanes:
                    if lanes & np.uint64(1):
                        _offer_exactly(shared, one, start + pair, lane, entries[lane], states[lane], floors[lane])
                        limits[lane] = _limit(shared, states, lane)
                    lanes, lane = lanes >> np.uint64(1), lane + 1


@kernel
def _limit(shared: Shared, states: Ints, lane: int) -> int:
    """Each row of the table is off by at most a half."""
    return int(states[lane, SCORE] * shared.scales[lane] - len(shared.table) / 2) - 1


@kernel
def _offer_exactly(shared: Shared, one: int, other: int, lane: int, entries: Ints, state: Ints, floors: Ints) -> None:
    ones, others = shared.by_feature[one], shared.by_feature[other]
    first, second = min(shared.places[one], shared.places[other]), max(shared.places[one], shared.places[other])
    score = abs(weighted_votes(ones, others, shared.missing, shared.float_weights[lane], 0.0))
    if score >= max(state[SCORE], floors[first], floors[second]):
        rank_score = abs(_rank_sum(shared, lane, one) - _rank_sum(shared, lane, other))
        offer(entries, state, floors, score, rank_score, first, second)


@kernel
def _rank_sum(shared: Shared, lane: int, feature: int) -> int:
    if shared.rank_sums[lane, feature] == 0:
        shared.rank_sums[lane, feature] = rank_sum(shared.by_feature[feature], shared.missing, shared.weights[lane])
    return int(shared.rank_sums[lane, feature])


@kernel
def _reach(ranks: Ints, missing: int, weights: Ints) -> int:
    """The most that a feature's pairs could score, given its gaps."""
    total = 0
    for sample in range(len(weights)):
        total += 0 if ranks[sample] == missing else abs(weights[sample])
    return total
