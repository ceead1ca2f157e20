"""Scoring listed pairs one by one: the user's candidates, or every pair of many small panels."""

from typing import Any

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.jit import kernel, summing_kernel
from pairmark.scan.ranks import Ranks
from pairmark.scan.shortlist import choose_disjoint


def best_of_listed(ranks: Ranks, weights: Ints, panels: Ints, listed: Ints, chosen: Ints) -> None:
    """Fill `chosen` (panels x pairs x 2) with each panel's best among `listed`, which are rows of two places."""
    by_feature, places = _by_feature(ranks, panels)
    places, listed, sizes = np.where(panels < 0, -1, places), np.ascontiguousarray(listed), np.abs(weights)
    if sizes.max(initial=0) < 2**15 and sizes.sum(axis=1).max() < 2**31:
        # Narrow numbers take four times as many samples at a time.
        _choose(by_feature, ranks.missing, weights, weights.astype(np.int16), np.int32(0), places, listed, chosen)
    else:
        _choose(by_feature, ranks.missing, weights, weights.astype(np.float64), 0.0, places, listed, chosen)


def oriented_votes(ranks: Ranks, weights: Ints, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Turn pairs of columns, in place, to go with the weights. Returns their votes, and weighted totals."""
    by_feature, places = _by_feature(ranks, np.array([first.ravel(), second.ravel()]))
    votes, totals = np.empty((first.size, weights.shape[1]), np.int8), np.empty(first.size, np.int64)
    _vote(by_feature, ranks.missing, weights, places, votes, totals)
    flipped = (totals < 0).reshape(first.shape)
    first[flipped], second[flipped] = second[flipped], first[flipped]
    return votes.reshape(*first.shape, -1), (np.abs(totals) // 2).reshape(first.shape)


def _by_feature(ranks: Ranks, columns: Ints) -> tuple[Ints, Ints]:
    """The ranks in use as features x samples, and the row of each column."""
    used, places = np.unique(columns, return_inverse=True)
    return np.ascontiguousarray(ranks.centred.take(used, axis=1).T), places.reshape(columns.shape)


@summing_kernel
def weighted_votes(first: Ints, second: Ints, missing: int, weights: Floats | Ints, zero: Any) -> int:
    """Added up in the type of `zero`. Whole numbers under 2**53 add up exactly as floats, in any order."""
    total, gap = zero, first.dtype.type(missing)
    for sample in range(len(weights)):
        one, other = first[sample], second[sample]
        vote = np.int16(np.int16((one > other) & (other != gap)) - np.int16((one < other) & (one != gap)))
        total = type(zero)(total + type(zero)(vote) * type(zero)(weights[sample]))
    return int(total)


@kernel
def rank_sum(ranks: Ints, missing: int, weights: Ints) -> int:
    total = 0
    for sample in range(len(weights)):
        total += 0 if ranks[sample] == missing else weights[sample] * ranks[sample]
    return total


@kernel
def _choose(
    ranks: Ints, missing: int, weights: Ints, fast: Floats | Ints, zero: Any, panels: Ints, listed: Ints, chosen: Ints
) -> None:
    rank_sums = np.empty(len(ranks), np.int64)
    for feature in range(len(ranks) if len(weights) == 1 else 0):
        rank_sums[feature] = rank_sum(ranks[feature], missing, weights[0])
    entries = np.empty((len(listed), 4), np.int64)
    for panel in range(len(panels)):
        count, row = 0, panel % len(weights)
        if len(weights) > 1:
            for feature in panels[panel]:
                rank_sums[feature] = rank_sum(ranks[feature], missing, weights[row])
        for pair in range(len(listed)):
            first, second = panels[panel, listed[pair, 0]], panels[panel, listed[pair, 1]]
            if first >= 0 and second >= 0:
                entries[count, 0] = abs(weighted_votes(ranks[first], ranks[second], missing, fast[row], zero))
                entries[count, 1] = abs(rank_sums[first] - rank_sums[second])
                entries[count, 2], entries[count, 3] = listed[pair, 0], listed[pair, 1]
                count += 1
        choose_disjoint(entries[:count], panels.shape[1], (-1, 0, 0, 0), chosen[panel])


@kernel
def _vote(ranks: Ints, missing: int, weights: Ints, pairs: Ints, votes: Ints, totals: Ints) -> None:
    """`totals` gets twice each weighted total, or where that is 0, -1 for a pair that the rank sums turn round."""
    as_floats = weights.astype(np.float64)
    for pair in range(len(votes)):
        first, second, row = ranks[pairs[0, pair]], ranks[pairs[1, pair]], pair * len(weights) // len(votes)
        totals[pair] = 2 * weighted_votes(first, second, missing, as_floats[row], 0.0)
        if totals[pair] == 0 and rank_sum(first, missing, weights[row]) < rank_sum(second, missing, weights[row]):
            totals[pair] = -1
        if totals[pair] < 0:
            first, second = second, first
        signs = votes[pair]
        for sample in range(len(signs)):
            one, other = first[sample], second[sample]
            signs[sample] = np.int8((one > other) & (other != missing)) - np.int8((one < other) & (one != missing))
