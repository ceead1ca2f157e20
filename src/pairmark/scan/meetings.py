"""Scoring every pair between two tiles, and offering the best to a shortlist."""

import numpy as np

from pairmark.arrays import Ints
from pairmark.jit import kernel
from pairmark.scan.bounds import score_bound
from pairmark.scan.layout import Layout
from pairmark.scan.shortlist import RANK_SCORE, SCORE, offer
from pairmark.scan.tile import COUPLES_PER_BLOCK, STRIP, TILE, add_strict_votes, add_votes, fill_differences

_CREEP = 0.02
_LATER_LOOKS = 12


@kernel
def _exact_score(tiles: Ints, weights: Ints, first: int, second: int) -> int:
    left, right = tiles[first // TILE], tiles[second // TILE]
    left_lane, right_lane = np.uint64(2 * (first % TILE)), np.uint64(2 * (second % TILE))
    # Compared as unsigned, a missing rank is the highest, so its two comparisons cancel.
    total = 0
    for couple in range(len(left)):
        for side in range(2):
            one, other = left[couple, left_lane + np.uint64(side)], right[couple, right_lane + np.uint64(side)]
            vote = np.int64(one > other) - np.int64(np.uint32(one) < np.uint32(other))
            total += weights[2 * couple + side] * vote
    return abs(total)


@kernel
def _add(
    ones: Ints, others: Ints, weights: Ints, later: Ints, sums: Ints, row: int, start: int, stop: int, is_strict: bool
) -> int:
    """`later` has the total weight from each couple on."""
    if is_strict:
        return add_strict_votes(ones, others, weights, sums, row, start, stop, later[start] - later[stop])
    return add_votes(ones, others, weights, sums, row, start, stop, 0)


@kernel
def scan_meetings(
    layout: Layout, first_meeting: int, last_meeting: int, entries: Ints, state: Ints, floors: Ints
) -> None:
    """Scan a run of meetings of two tiles, numbered along the rows of the lower triangle.

    After `pause` couples a strip is given up if the rest could not lift any of its pairs into the shortlist. The
    pause creeps earlier while that works, and later when it does not.
    """
    tiles, rounded, step, slack = layout.tiles, layout.rounded, layout.step, layout.slack
    couples, gap_sums, sums = tiles.shape[1], layout.gap_sums, np.empty(TILE * TILE, np.int32)
    later, remaining = np.zeros(couples + 1, np.int64), np.zeros(couples + 1, np.int64)
    for couple in range(couples - 1, -1, -1):
        later[couple] = later[couple + 1] + rounded[2 * couple] + rounded[2 * couple + 1]
        remaining[couple] = remaining[couple + 1] + abs(rounded[2 * couple]) + abs(rounded[2 * couple + 1])
    left, right, pause, stride = first_meeting - 1, 0, float(couples), couples // _LATER_LOOKS + 1
    for _ in range(first_meeting, last_meeting):
        left += 1
        while left > right:
            left, right = left - right - 1, right + 1
        if min(layout.reach[left], layout.reach[right]) * step + slack < state[SCORE]:
            continue
        if len(layout.ranges) and score_bound(layout.ranges, rounded, left, right) * step + slack < state[SCORE]:
            continue
        # This takes back the votes that missing values will cast.
        fill_differences(sums, gap_sums, left * TILE, right * TILE)
        strict = couples if layout.untied[left] or layout.untied[right] else layout.strict_couples
        ones, others = tiles[left], tiles[right]
        # No strip is given up this early, so they take each block together, while it is in the nearest cache.
        together = 0
        while together + COUPLES_PER_BLOCK < pause:
            stop = together + COUPLES_PER_BLOCK
            stop = min(stop, strict) if together < strict else stop
            for row in range(0, TILE, STRIP):
                _add(ones, others, rounded, later, sums, row, together, stop, together < strict)
            together = stop
        for row in range(0, TILE, STRIP):
            done, first_look, is_hopeful = together, int(pause), True
            while is_hopeful and done < couples:
                stop = min(first_look if done < first_look else done + stride, done + COUPLES_PER_BLOCK, couples)
                stop = min(stop, strict) if done < strict else stop
                largest = _add(ones, others, rounded, later, sums, row, done, stop, done < strict)
                done, is_hopeful = stop, (largest + remaining[stop]) * step + slack >= state[SCORE]
            if is_hopeful or done > first_look:
                pause = min(pause + 8 * _CREEP, couples)
            else:
                pause = max(pause - _CREEP, 1.0)
            if is_hopeful:
                _offer_best(layout, left * TILE + row, right, sums, entries, state, floors)


@kernel
def _offer_best(layout: Layout, strip: int, right: int, sums: Ints, entries: Ints, state: Ints, floors: Ints) -> None:
    places, rank_sums, features = layout.places, layout.rank_sums, len(layout.places)
    for one in range(strip, min(strip + STRIP, features)):
        row_sums = sums[(one % TILE) * TILE :]
        for other in range(max(right * TILE, one + 1), min((right + 1) * TILE, features)):
            score = abs(row_sums[np.uint64(other - right * TILE)]) * layout.step + layout.slack
            if score < state[SCORE] or score < floors[places[one]] or score < floors[places[other]]:
                continue
            if layout.slack:
                score = _exact_score(layout.tiles, layout.exact, one, other)
            first, second = min(places[one], places[other]), max(places[one], places[other])
            rank_score = abs(rank_sums[one] - rank_sums[other])
            # With few samples most pairs tie with the worst entry, and a call costs more than this look.
            if (score, rank_score) >= (state[SCORE], state[RANK_SCORE]):
                offer(entries, state, floors, score, rank_score, first, second)
