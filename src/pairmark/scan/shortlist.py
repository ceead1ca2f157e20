"""The few pairs that could still be among the greedy best k, whatever the scan finds next.

Entries are rows of (score, rank score, first feature, second feature), best first, with features
numbered in order of name. Two facts keep the list short, and the answer exact:

- A chosen pair is among the best 2k - 1 partners of both its features.
- Once 2k - 1 disjoint pairs are known, nothing worse than the last of them is chosen, because each
  chosen pair can block only two of them.
"""

from typing import NamedTuple

import numpy as np

from pairmark.arrays import Ints
from pairmark.jit import kernel

# The state: the first four places copy the worst entry that can still matter.
SCORE, RANK_SCORE, FIRST, SECOND, SIZE, PRUNE_AT, QUOTA = range(7)
_HEADROOM = 32


class Shortlist(NamedTuple):
    entries: Ints
    state: Ints
    floors: Ints
    """For each feature, the score below which a pair of it is of no interest."""


def new_shortlist(k: int, features: int) -> Shortlist:
    quota = 2 * k - 1
    most_kept = min(2 * quota, features) * quota
    entries = np.empty((most_kept + most_kept // 4 + _HEADROOM, 4), np.int64)
    return Shortlist(entries, np.array([-1, 0, 0, 0, 0, _HEADROOM, quota], np.int64), np.zeros(features, np.int64))


@kernel
def offer(entries: Ints, state: Ints, floors: Ints, score: int, rank_score: int, first: int, second: int) -> None:
    """Insert a pair in order, and prune when the list has grown."""
    place = state[SIZE]
    while place and (score, rank_score, -first, -second) > (
        entries[place - 1, 0],
        entries[place - 1, 1],
        -entries[place - 1, 2],
        -entries[place - 1, 3],
    ):
        for field in range(4):
            entries[place, field] = entries[place - 1, field]
        place -= 1
    entries[place, 0], entries[place, 1], entries[place, 2], entries[place, 3] = score, rank_score, first, second
    state[SIZE] += 1
    if state[SIZE] < state[PRUNE_AT]:
        return
    partners, matched = np.zeros(len(floors), np.int64), np.zeros(len(floors), np.int64)
    kept, disjoint, quota = 0, 0, state[QUOTA]
    for index in range(state[SIZE]):
        one, other = entries[index, 2], entries[index, 3]
        if partners[one] >= quota or partners[other] >= quota:
            continue
        for field in range(4):
            entries[kept, field] = entries[index, field]
        kept += 1
        for feature in (one, other):
            partners[feature] += 1
            if partners[feature] == quota:
                floors[feature] = max(floors[feature], entries[index, 0])
        if not matched[one] and not matched[other]:
            matched[one] = matched[other] = 1
            disjoint += 1
            if disjoint == quota:
                for field in range(4):
                    state[field] = entries[index, field]
                break
    state[SIZE], state[PRUNE_AT] = kept, kept + kept // 4 + _HEADROOM


@kernel
def choose_disjoint(entries: Ints, features: int, chosen: Ints) -> None:
    """Fill rows of `chosen` with the greedy choice of (first, second), using no feature twice."""
    used = np.zeros(features, np.bool_)
    for pair in range(len(chosen)):
        best = (-1, 0, 0, 0)
        for index in range(len(entries)):
            if entries[index, 0] < best[0] or used[entries[index, 2]] or used[entries[index, 3]]:
                continue
            merit = (entries[index, 0], entries[index, 1], -entries[index, 2], -entries[index, 3])
            best = merit if merit > best else best
        if best[0] < 0:
            return
        chosen[pair, 0], chosen[pair, 1] = -best[2], -best[3]
        used[-best[2]] = used[-best[3]] = True
