"""The few pairs that could still be among the greedy best k, whatever the scan finds next.

Entries are rows of (score, rank score, first feature, second feature), with features
numbered in order of name. Two facts keep the list short, and the answer exact:

- A chosen pair is among the best 2k - 1 partners of both its features.
- Once 2k - 1 disjoint pairs are known, nothing worse than the last of them is chosen, because each
  chosen pair can block only two of them.

The second makes a long list for a large k. A list may then stop at fewer disjoint pairs. Every choice down to its
worst entry is still exact, and the caller scans again for any that are lacking.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pairmark.arrays import Ints
from pairmark.jit import kernel

# The state: the first four places copy the worst entry that can still matter.
SCORE, RANK_SCORE, FIRST, SECOND, SIZE, PRUNE_AT, PARTNERS, DISJOINT = range(8)
_HEADROOM = 32
MOST_DISJOINT = 60


class Shortlist(NamedTuple):
    entries: Ints
    state: Ints
    floors: Ints
    """For each feature, the score below which a pair of it is of no interest."""


def new_shortlists(count: int, k: int, features: int) -> Shortlist:
    """With a first axis of `count` in each array."""
    partners, disjoint = 2 * k - 1, min(2 * k - 1, MOST_DISJOINT)
    most_kept = min(2 * disjoint, features) * partners
    entries = np.empty((count, 2 * most_kept + _HEADROOM, 4), np.int64)
    state = np.tile(np.array([-1, 0, 0, 0, 0, _HEADROOM, partners, disjoint], np.int64), (count, 1))
    return Shortlist(entries, state, np.zeros((count, features), np.int64))


@kernel
def offer(entries: Ints, state: Ints, floors: Ints, score: int, rank_score: int, first: int, second: int) -> None:
    """Add a pair if it can matter, and prune when the list has doubled."""
    if (score, rank_score, -first, -second) <= (state[SCORE], state[RANK_SCORE], -state[FIRST], -state[SECOND]):
        return
    place = state[SIZE]
    entries[place, 0], entries[place, 1], entries[place, 2], entries[place, 3] = score, rank_score, first, second
    state[SIZE] += 1
    if state[SIZE] >= state[PRUNE_AT]:
        _prune(entries, state, floors)


@kernel
def _prune(entries: Ints, state: Ints, floors: Ints) -> None:
    best_first = [(-entries[n, 0], -entries[n, 1], entries[n, 2], entries[n, 3]) for n in range(state[SIZE])]
    best_first.sort()
    partners, matched = np.zeros(len(floors), np.int32), np.zeros(len(floors), np.bool_)
    kept, disjoint, quota = 0, 0, state[PARTNERS]
    for score, rank_score, one, other in best_first:
        if partners[one] >= quota or partners[other] >= quota:
            continue
        entries[kept, 0], entries[kept, 1], entries[kept, 2], entries[kept, 3] = -score, -rank_score, one, other
        kept += 1
        for feature in (one, other):
            partners[feature] += 1
            if partners[feature] == quota:
                floors[feature] = max(floors[feature], -score)
        if not matched[one] and not matched[other]:
            matched[one] = matched[other] = True
            disjoint += 1
            if disjoint == state[DISJOINT]:
                state[SCORE], state[RANK_SCORE], state[FIRST], state[SECOND] = -score, -rank_score, one, other
                break
    state[SIZE], state[PRUNE_AT] = kept, 2 * kept + _HEADROOM


def choose_from(by_thread: Sequence[Shortlist], place: int, chosen: Ints) -> int:
    """Choose as many pairs as the threads' lists at one place settle, and return their number."""
    states = [shortlists.state[place].tolist() for shortlists in by_thread]
    entries = np.concatenate([each.entries[place, : state[SIZE]] for each, state in zip(by_thread, states)])
    worst = max((state[SCORE], state[RANK_SCORE], -state[FIRST], -state[SECOND] - 1) for state in states)
    return choose_disjoint(entries, by_thread[0].floors.shape[1], worst, chosen)


@kernel
def choose_disjoint(entries: Ints, features: int, worst: tuple[int, int, int, int], chosen: Ints) -> int:
    """Fill rows of `chosen` with the greedy choice of (first, second), among merits above `worst`."""
    used = np.zeros(features, np.bool_)
    for pair in range(len(chosen)):
        best = worst
        for index in range(len(entries)):
            if entries[index, 0] < best[0] or used[entries[index, 2]] or used[entries[index, 3]]:
                continue
            merit = (entries[index, 0], entries[index, 1], -entries[index, 2], -entries[index, 3])
            best = merit if merit > best else best
        if best == worst:
            return pair
        chosen[pair, 0], chosen[pair, 1] = -best[2], -best[3]
        used[-best[2]] = used[-best[3]] = True
    return len(chosen)
