"""The exact scan of all pairs, for any whole-number sample weights."""

from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.parallel import Workers, spans
from pairmark.scan.layout import Layout
from pairmark.scan.listed import best_of_listed, oriented_votes
from pairmark.scan.meetings import scan_meetings
from pairmark.scan.ranks import Ranks
from pairmark.scan.shared import MOST_SAMPLES, TOGETHER, Shared, scan_shared
from pairmark.scan.shortlist import (
    MOST_DISJOINT,
    Shortlist,
    choose_from,
    new_shortlists,
)
from pairmark.scan.tile import TILE

# Python regains control between tasks, so this is also how long Ctrl-C can take: a few hundredths of a second.
_COMPARISONS_PER_TASK = 2**31
_COMPARISONS_PER_THREAD = 2**26
# Up to this size, scoring every pair exactly costs less than laying out tiles.
_MOST_IN_A_SMALL_PANEL = 128
WIDE = 2000
"""From this many features, a scan takes longer than all that is done around it."""
# A shared pass costs about as much as this many plain ones.
_FEWEST_TO_SHARE = 32


@dataclass(frozen=True)
class Pairs:
    """Panels x pairs, best first, each turned so that `higher` > `lower` goes with positive weights.

    A panel with too few pairs is filled up with pairs of one feature, which never vote.
    """

    higher: Ints
    lower: Ints
    votes: Ints
    """Panels x pairs x samples."""
    scores: Floats


def best_pairs(
    ranks: Ranks, weights: Ints, panels: Ints, k: int, workers: Workers, candidates: Ints | None = None
) -> Pairs:
    """The greedy best k disjoint pairs in each panel (a row of columns), or among `candidates` (rows of places).

    The weights are one row for all the panels, or one for each, or many for a lone panel, which then counts once
    for each. A column of -1 is a gap at the end of a panel.
    Equal scores are ordered by the rank score, then by place.
    """
    weights = np.atleast_2d(weights)
    is_lone = len(panels) == 1
    if is_lone:
        panels = np.broadcast_to(panels, (len(weights), panels.shape[1]))
    chosen = np.zeros((len(panels), max(1, min(k, panels.shape[1] // 2)), 2), np.int64)
    if candidates is None and panels.shape[1] > _MOST_IN_A_SMALL_PANEL:
        can_share = is_lone and weights.shape[1] <= MOST_SAMPLES and 2 * k <= MOST_DISJOINT
        _best_of_large(ranks, weights, panels, TOGETHER if can_share else 1, workers, chosen)
    else:
        listed = np.column_stack(np.triu_indices(panels.shape[1], 1)) if candidates is None else np.sort(candidates)
        best_of_listed(ranks, weights, panels, listed, chosen)
    first, second = (np.maximum(np.take_along_axis(panels, chosen[..., side], axis=1), 0) for side in (0, 1))
    votes, totals = oriented_votes(ranks, weights, first, second)
    return Pairs(first, second, votes, totals / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), 1))


def _best_of_large(ranks: Ranks, weights: Ints, panels: Ints, together: int, workers: Workers, chosen: Ints) -> None:
    """In passes, each of which may serve `together` rows of one and the same panel."""
    passes = spans(len(panels), together)
    # Threads that share a pass each start their shortlists afresh, which matters where passes are short.
    if len(passes) > 1 and panels.shape[1] < WIDE:
        outer, inner = workers, workers.serial()
    else:
        outer, inner = workers.serial(), workers

    def scan(span: slice) -> None:
        columns = panels[span.start, panels[span.start] >= 0]
        if span.stop - span.start >= _FEWEST_TO_SHARE:
            _best_by_sharing(ranks, weights[span], columns, inner, chosen[span])
        else:
            for place in range(span.start, span.stop):
                _best_by_tiles(ranks, weights[place % len(weights)], columns, inner, chosen[place])

    outer.map(scan, passes)


def _best_by_tiles(ranks: Ranks, weights: Ints, columns: Ints, workers: Workers, chosen: Ints) -> None:
    """A shortlist's cost grows far faster than k, so many pairs are chosen in rounds, each among the features left."""
    rows = np.flatnonzero(weights)
    # The heaviest samples first, so that a meeting can be given up early.
    rows = rows[np.lexsort((-np.abs(weights[rows]), ~ranks.strict[rows]))]
    left, waiting = np.arange(len(columns)), chosen[: len(columns) // 2]
    while len(waiting):
        found = np.zeros_like(waiting[:MOST_DISJOINT])
        count = choose_from(_shortlisted(ranks, weights, rows, columns[left], len(found), workers), 0, found)
        waiting[:count] = left[found[:count]]
        left, waiting = np.delete(left, found[:count].ravel()), waiting[count:]


def _shortlisted(ranks: Ranks, weights: Ints, rows: Ints, columns: Ints, k: int, workers: Workers) -> list[Shortlist]:
    layout = Layout.of(ranks, weights, rows, columns)
    meetings = len(layout.tiles) * (len(layout.tiles) + 1) // 2
    comparisons = meetings * TILE * TILE * max(len(rows), 64)

    def scan(start: float, stop: float, shortlists: Shortlist) -> None:
        scan_meetings(layout, round(start * meetings), round(stop * meetings), *(part[0] for part in shortlists))

    return _in_tasks(scan, comparisons, lambda: new_shortlists(1, k, len(columns)), workers)


def _best_by_sharing(ranks: Ranks, weights: Ints, columns: Ints, workers: Workers, chosen: Ints) -> None:
    shared, features = Shared.of(ranks, weights, columns), len(columns)

    def scan(start: float, stop: float, shortlists: Shortlist) -> None:
        # The pairs so far grow as the square of the features so far.
        scan_shared(shared, round(start**0.5 * features), round(stop**0.5 * features), *shortlists)

    comparisons = _FEWEST_TO_SHARE * max(weights.shape[1], 64) * features**2 // 2
    found = _in_tasks(scan, comparisons, lambda: new_shortlists(len(weights), chosen.shape[1], features), workers)
    for place, pairs in enumerate(chosen):
        choose_from(found, place, pairs)


def _in_tasks(
    scan: Callable[[float, float, Shortlist], None], comparisons: int, new: Callable[[], Shortlist], workers: Workers
) -> list[Shortlist]:
    """Each thread's shortlists, to which `scan` adds the work between two shares of the whole."""
    threads = max(1, min(workers.count, comparisons // _COMPARISONS_PER_THREAD))
    tasks = threads * -(-comparisons // (threads * _COMPARISONS_PER_TASK))
    by_thread = [new() for _ in range(threads)]
    idle: SimpleQueue[Shortlist] = SimpleQueue()
    for shortlists in by_thread:
        idle.put(shortlists)

    def run(task: int) -> None:
        shortlists = idle.get()
        try:
            scan(task / tasks, (task + 1) / tasks, shortlists)
        finally:
            idle.put(shortlists)

    workers.map(run, range(tasks), "Scanning pairs" if tasks > 8 else "")
    return by_thread
