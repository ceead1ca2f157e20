"""Testing each outcome's own panel, drawing more random panels only while the p-value is still small.

This is Besag and Clifford's (1991) sequential p-value: it stops at the tenth random panel that does as
well, and is exact wherever it stops.
"""

from typing import Any

import numpy as np

from pairmark.analyses.baseline.panels import NamedPanel
from pairmark.analyses.sweep.pieces import Job, Probe
from pairmark.analyses.sweep.runners import Runner
from pairmark.evaluation.intervals import at_least_as_good, exceedance_p
from pairmark.evaluation.random_panels import distinct_panels

_ENOUGH_AS_GOOD = 10
_ROUNDS = (40, 200)


def judge_named_panels(job: Job, panels: dict[int, NamedPanel], most_draws: int, run: Runner) -> list[dict[str, Any]]:
    """One row per panel, from panels keyed by their outcome's row in the job."""
    places = {outcome: (group, place) for group, own in enumerate(job.groups) for place, outcome in enumerate(own)}
    # The named panel goes first, followed by its random ones.
    scores = {outcome: np.empty(0) for outcome in panels}
    undecided = sorted(panels, key=places.__getitem__)
    for limit in sorted({min(size, most_draws) for size in (*_ROUNDS, most_draws)}):
        batches = {
            outcome: _candidates(job, panels[outcome], limit, most_draws)[len(scores[outcome]) :]
            for outcome in undecided
        }
        work = sorted(
            (
                (outcome, Probe(places[outcome][0], fold, places[outcome][1], batch))
                for outcome, batch in batches.items()
                for fold in range(job.partition.tested if len(batch) else 0)
            ),
            key=lambda item: item[1][:3],
        )
        answers: dict[int, np.ndarray] = {}
        run([probe for _, probe in work], answers.__setitem__, f"Testing named panels, to {limit} draws")
        for outcome in dict(work):
            by_fold = [answers[place] for place, (own, _) in enumerate(work) if own == outcome]
            scores[outcome] = np.concatenate([scores[outcome], np.mean(by_fold, axis=0)])
        undecided = [outcome for outcome in undecided if len(_as_good(scores[outcome])) < _ENOUGH_AS_GOOD]
    return [_row(panel, scores[outcome]) for outcome, panel in panels.items()]


def _candidates(job: Job, panel: NamedPanel, limit: int, most_draws: int) -> np.ndarray:
    pool = np.setdiff1d(job.pool, panel.columns)
    return np.vstack([panel.columns, distinct_panels(pool, len(panel.columns), most_draws, job.seed, first=limit)])


def _as_good(scores: np.ndarray) -> np.ndarray:
    """The numbers, from 1, of the draws that do at least as well as the named panel."""
    return np.flatnonzero(at_least_as_good(scores[0], scores[1:])) + 1


def _row(panel: NamedPanel, scores: np.ndarray) -> dict[str, Any]:
    as_good = _as_good(scores)
    stopped = len(as_good) >= _ENOUGH_AS_GOOD
    draws = int(as_good[_ENOUGH_AS_GOOD - 1]) if stopped else len(scores) - 1
    return {
        "outcome": panel.name,
        "size": len(panel.columns),
        "auroc": float(scores[0]),
        "auroc_random": float(scores[1:].mean()),
        "draws": draws,
        "p_value": _ENOUGH_AS_GOOD / draws if stopped else exceedance_p(scores[0], scores[1:]),
    }
