"""Harrell's C: how often, of two people, the one with the higher score has the event first.

As in R's survival package, an event is compared with everyone known to outlast it, including those
censored at the same time but not other events at that time. Tied scores count half.
"""

import numpy as np

from pairmark.arrays import Bools, Floats, Ints
from pairmark.jit import kernel, summing_kernel
from pairmark.measures.resampling import LANES, add_lanes


def resampled_concordance(scores: Floats, time: Floats, status: Ints, counts: Ints) -> Floats:
    """Rows of scores x LANES. Samples with a status of -1 are left out."""
    known = np.flatnonzero(status >= 0)
    order = known[np.lexsort((status[known], -time[known]))]
    ordered = np.ascontiguousarray(scores[:, order], dtype=np.float64)
    result = np.empty((len(scores), LANES))
    by_score = np.argsort(ordered, axis=1)
    _count(ordered, by_score, time[order], status[order] == 1, np.ascontiguousarray(counts[order]), result)
    return result


def concordances(scores: Floats, time: Floats, status: Ints) -> Floats:
    """C for each row of scores."""
    return resampled_concordance(scores, time, status, np.ones((len(time), LANES), np.uint8))[:, 0]


def adjusted_concordance(scores: Floats, time: Floats, status: Ints, log_hazards: Floats) -> float:
    """C at equal covariates: each comparison counts by how unlikely the covariates made its order."""
    wins, totals = _compared(scores, status, np.ones(len(time)), time, None, log_hazards)
    return float(wins.sum() / totals.sum()) if totals.any() else np.nan


def influences(
    scores: Floats, status: Ints, weights: Floats, time: Floats, blocks: Ints | None, log_hazards: Floats | None
) -> Floats:
    """How much each sample moves C, which with equal times is AUROC. Their squares sum to DeLong's variance."""
    wins, totals = _compared(scores, status, weights, time, blocks, log_hazards)
    if not totals.any():
        return np.full(len(scores), np.nan)
    sizes = np.where(status == 1, (status == 1).sum(), (status == 0).sum())
    # Each comparison is counted for both its samples, and each side's variance has one degree of freedom fewer.
    moved = (wins - totals * wins.sum() / totals.sum()) / (totals.sum() / 2)
    return np.asarray(moved * np.sqrt(sizes / np.maximum(sizes - 1, 1)))


def _compared(
    scores: Floats, status: Ints, weights: Floats, time: Floats, blocks: Ints | None, log_hazards: Floats | None
) -> Floats:
    """For each sample, the weight of its comparisons that came out right, and of all of them."""
    hazards = np.ones(len(time)) if log_hazards is None else np.exp(np.maximum(log_hazards - log_hazards.max(), -300))
    scores, weights, time = (np.ascontiguousarray(values, dtype=np.float64) for values in (scores, weights, time))
    blocks = np.zeros(len(time), np.int64) if blocks is None else blocks.astype(np.int64)
    return _compare_all(scores, status == 1, weights, time, blocks, hazards)


@kernel
def _count(
    scores: Floats,
    by_score: Ints,
    time: Floats,
    is_event: Bools,
    counts: Ints,
    result: Floats,
) -> None:
    """Samples come latest first. Those who outlast the current one are kept in a Fenwick tree by score."""
    samples = len(time)
    tree, partial = np.empty((samples + 1, LANES), np.uint32), np.empty((2, LANES), np.uint32)
    first, after, sums = np.empty(samples, np.int64), np.empty(samples, np.int64), np.empty(2 * LANES)
    for row in range(len(scores)):
        ranked, order = scores[row], by_score[row]
        start = 0
        for place in range(1, samples + 1):
            if place == samples or ranked[order[place]] != ranked[order[start]]:
                for tied in range(start, place):
                    first[order[tied]], after[order[tied]] = start, place
                start = place
        tree[:], partial[:], sums[:] = 0, 0, 0
        waiting = 0
        for sample in range(samples):
            if not is_event[sample]:
                continue
            while not is_event[waiting] or time[waiting] > time[sample]:
                add_lanes(partial, 1, counts, waiting)
                node = after[waiting]
                while node <= samples:
                    add_lanes(tree, node, counts, waiting)
                    node += node & -node
                waiting += 1
            # Those below plus those at or below is twice the wins, with ties counting half.
            for node in (first[sample], after[sample]):
                while node:
                    add_lanes(partial, 0, tree, node)
                    node &= node - 1
            for lane in range(LANES):
                sums[lane] += np.float64(counts[sample, lane]) * partial[0, lane]
                sums[LANES + lane] += np.float64(counts[sample, lane]) * partial[1, lane]
                partial[0, lane] = 0
        for lane in range(LANES):
            result[row, lane] = sums[lane] / (2 * sums[LANES + lane])


@summing_kernel
def _compare_all(
    scores: Floats, is_event: Bools, weights: Floats, time: Floats, blocks: Ints, hazards: Floats
) -> Floats:
    sums = np.zeros((2, len(time)))
    wins, totals = sums[0], sums[1]
    for one in range(len(time)):
        if is_event[one]:
            won, total = 0.0, 0.0
            for other in range(len(time)):
                outlasts = (time[other] > time[one]) | ((time[other] == time[one]) & (not is_event[other]))
                weight = weights[one] * weights[other] * hazards[other] / (hazards[one] + hazards[other])
                weight = weight if outlasts & (blocks[other] == blocks[one]) else 0.0
                win = weight * (0.5 * (scores[one] > scores[other]) + 0.5 * (scores[one] >= scores[other]))
                wins[other] += win
                totals[other] += weight
                won, total = won + win, total + weight
            wins[one] += won
            totals[one] += total
    return sums
