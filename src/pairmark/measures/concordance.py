"""Harrell's C: how often, of two people, the one with the higher score has the event first.

As in R's survival package, an event is compared with everyone known to outlast it, including those
censored at the same time but not other events at that time. Tied scores count half.
"""

import numpy as np
from numpy.typing import NDArray

from pairmark.arrays import Bools, Floats, Ints
from pairmark.jit import kernel, summing_kernel
from pairmark.measures.ranking import GAP, KINDS, as_batch, assign_slots, lane_sums, scratch
from pairmark.measures.resampling import LANES, add_lanes

_MOST_EVENTS_ONE_BY_ONE = 500


def resampled_concordance(scores: Floats, time: Floats, status: Ints, orders: Ints, counts: Ints) -> Floats:
    """Panels x targets x LANES, given each target's samples latest first, the censored first in a tie.

    A status of -1 is left out.
    """
    rows, statuses = as_batch(scores, status)
    result, places = np.empty((len(rows), LANES)), 2 * int((statuses == 1).sum(axis=1).max()) + 4
    fine, coarse = (lane_sums(size, counts) for size in (places, int(np.sqrt(2 * places)) + 4))
    _count(rows, statuses, np.ascontiguousarray(time), orders, counts, fine, coarse, *scratch(rows), result)
    return result.reshape(*scores.shape[:-1], LANES)


def concordance(scores: Floats, time: Floats, status: Ints, orders: Ints) -> Floats:
    """Panels x targets: the same of the samples as they are."""
    if (status == 1).sum(axis=1).max() > _MOST_EVENTS_ONE_BY_ONE:
        return resampled_concordance(scores, time, status, orders, np.ones((time.shape[1], LANES), np.uint8))[..., 0]
    return _count_one_by_one(*as_batch(scores, status), np.ascontiguousarray(time), orders).reshape(scores.shape[:-1])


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
    statuses: Ints,
    times: Floats,
    orders: Ints,
    counts: Ints,
    fine: Ints,
    coarse: Ints,
    edges: Floats,
    slots: NDArray[np.uint32],
    table: NDArray[np.uint32],
    result: Floats,
) -> None:
    """Those who outlast the current event are counted by their place among the events' scores, and by runs of places.

    Adding someone then takes two steps, and events, which are few, do the summing.
    """
    # Those below the current event's score, and everyone who outlasts it.
    partial, sums = np.empty((2, LANES), fine.dtype), np.empty(2 * LANES, np.uint64)
    for row in range(len(scores)):
        status, time, order = statuses[row % len(statuses)], times[row % len(times)], orders[row % len(orders)]
        places = 2 * assign_slots(scores[row], status, np.nan, edges, slots, table) + 1
        shift = 0
        while 2 << 2 * shift < places:
            shift += 1
        fine[:places], coarse[:], partial[:], sums[:] = 0, 0, 0, 0
        waiting = 0
        for event in order:
            if status[event] != 1:
                continue
            while status[order[waiting]] != 1 or time[order[waiting]] > time[event]:
                sample = order[waiting]
                if status[sample] >= 0:
                    place = 2 * (slots[sample] // KINDS) + (slots[sample] % KINDS != GAP)
                    add_lanes(fine, place, counts, sample)
                    add_lanes(coarse, place >> shift, counts, sample)
                    add_lanes(partial, 1, counts, sample)
                waiting += 1
            own = 2 * (slots[event] // KINDS) + 1
            for lane in range(LANES):
                partial[0, lane] = 0
            for run in range(own >> shift):
                add_lanes(partial, 0, coarse, run)
            for place in range(own >> shift << shift, own):
                add_lanes(partial, 0, fine, place)
            for lane in range(LANES):
                drawn = np.uint64(counts[event, lane])
                sums[lane] += drawn * np.uint32(2 * partial[0, lane] + fine[own, lane])
                sums[LANES + lane] += drawn * partial[1, lane]
        for lane in range(LANES):
            result[row, lane] = sums[lane] / sums[LANES + lane] / 2


@kernel
def _count_one_by_one(scores: Floats, statuses: Ints, times: Floats, orders: Ints) -> Floats:
    result, outlasting = np.empty(len(scores)), np.empty(scores.shape[1], scores.dtype)
    for row in range(len(scores)):
        status, time, order = statuses[row % len(statuses)], times[row % len(times)], orders[row % len(orders)]
        waiting, count, halves, comparisons = 0, 0, 0, 0
        for event in order:
            if status[event] != 1:
                continue
            while status[order[waiting]] != 1 or time[order[waiting]] > time[event]:
                outlasting[count] = scores[row, order[waiting]]
                count, waiting = count + (status[order[waiting]] >= 0), waiting + 1
            own = scores[row, event]
            for other in range(count):
                halves += int(own > outlasting[other]) + int(own >= outlasting[other])
            comparisons += count
        result[row] = halves / (2 * comparisons)
    return result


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
