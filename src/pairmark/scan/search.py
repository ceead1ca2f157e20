"""The exact scan of all pairs, for any whole-number sample weights."""

from dataclasses import dataclass
from itertools import cycle
from queue import SimpleQueue

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.parallel import Workers, spans
from pairmark.scan.layout import Layout
from pairmark.scan.listed import best_of_listed, oriented_votes
from pairmark.scan.meetings import scan_meetings
from pairmark.scan.ranks import Ranks
from pairmark.scan.shortlist import (
    SIZE,
    Shortlist,
    choose_disjoint,
    new_shortlist,
)
from pairmark.scan.tile import TILE

# Python regains control between tasks, so this is also how long Ctrl-C can take: a few hundredths of a second.
_COMPARISONS_PER_TASK = 2**31
_COMPARISONS_PER_THREAD = 2**26
# Up to this size, scoring every pair exactly costs less than laying out tiles.
_MOST_IN_A_SMALL_PANEL = 64
_PAIRS_IN_A_ROUND = 50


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

    The weights are one row for all the panels, or one for each. A column of -1 is a gap at the end of a panel.
    Equal scores are ordered by the rank score, then by place.
    """
    weights = np.atleast_2d(weights)
    chosen = np.zeros((len(panels), max(1, min(k, panels.shape[1] // 2)), 2), np.int64)
    if candidates is None and panels.shape[1] > _MOST_IN_A_SMALL_PANEL:
        for columns, row, pairs in zip(panels, cycle(weights), chosen):
            _best_by_tiles(ranks, row, columns[columns >= 0], workers, pairs)
    else:
        listed = np.column_stack(np.triu_indices(panels.shape[1], 1)) if candidates is None else np.sort(candidates)
        best_of_listed(ranks, weights, panels, listed, chosen)
    first, second = (np.take_along_axis(np.maximum(panels, 0), chosen[..., side], axis=1) for side in (0, 1))
    votes, totals = oriented_votes(ranks, weights, first, second)
    return Pairs(first, second, votes, totals / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), 1))


def _best_by_tiles(ranks: Ranks, weights: Ints, columns: Ints, workers: Workers, chosen: Ints) -> None:
    """A shortlist's cost grows far faster than k, so many pairs are chosen in rounds, each among the features left."""
    rows = np.flatnonzero(weights)
    # The heaviest samples first, so that a meeting can be given up early.
    rows = rows[np.lexsort((-np.abs(weights[rows]), ~ranks.strict[rows]))]
    left = np.arange(len(columns))
    for span in spans(min(len(chosen), len(columns) // 2), _PAIRS_IN_A_ROUND):
        found = np.zeros_like(chosen[span])
        choose_disjoint(_shortlisted(ranks, weights, rows, columns[left], len(found), workers), len(left), found)
        chosen[span], left = left[found], np.delete(left, found.ravel())


def _shortlisted(ranks: Ranks, weights: Ints, rows: Ints, columns: Ints, k: int, workers: Workers) -> Ints:
    layout = Layout.of(ranks, weights, rows, columns)
    meetings = len(layout.tiles) * (len(layout.tiles) + 1) // 2
    comparisons = meetings * TILE * TILE * max(len(rows), 64)
    threads = max(1, min(workers.count, comparisons // _COMPARISONS_PER_THREAD))
    tasks = threads * -(-comparisons // (threads * _COMPARISONS_PER_TASK))
    shortlists = [new_shortlist(k, len(columns)) for _ in range(threads)]
    idle: SimpleQueue[Shortlist] = SimpleQueue()
    for shortlist in shortlists:
        idle.put(shortlist)

    def scan_span(span: slice) -> None:
        shortlist = idle.get()
        try:
            scan_meetings(layout, span.start, span.stop, *shortlist)
        finally:
            idle.put(shortlist)

    workers.map(scan_span, spans(meetings, -(-meetings // tasks)), "Scanning pairs" if tasks > 8 else "")
    return np.concatenate([shortlist.entries[: shortlist.state[SIZE]] for shortlist in shortlists])
