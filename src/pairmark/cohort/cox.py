"""Cox's partial likelihood, with tied times by Efron's method.

Kernels take the samples block by block, latest first, and the censored before the events at one time. A risk set is
then a run of samples from its block's start, and its sums are running sums.
"""

from typing import NamedTuple

import numpy as np

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.likelihood import Likelihood
from pairmark.jit import kernel


class RiskSets(NamedTuple):
    order: Ints
    block_edges: Ints
    """Places in that order, as are those below."""
    events: Ints
    """What follows has one entry for each."""
    last_at_risk: Ints
    last_survivor: Ints
    """Before the events at this one's time, or if there is nobody, a spare place past the end."""
    gone: Floats
    """The share of the events at its time that Efron's method takes to have come before it."""


class Cox(Likelihood):
    """Residuals are martingale residuals. With `blocks`, each has a baseline hazard of its own."""

    has_intercept = False

    def __init__(self, time: Floats, is_event: Bools, blocks: Ints | None = None) -> None:
        self._is_event = is_event
        order = np.lexsort((is_event, -time) if blocks is None else (is_event, -time, blocks))
        starts = [0] if blocks is None else np.unique(blocks[order], return_index=True)[1]
        edges = np.append(starts, len(time))
        self._sets = RiskSets(order.astype(np.uint64), edges, *_find_ties(time[order] * 1.0, is_event[order], edges))

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        rows = np.require(np.atleast_2d(scores), float, ["C", "W"])
        values, expected = _expected_events(self._sets, rows)
        return values.reshape(scores.shape[:-1]), (self._is_event - expected).reshape(scores.shape)

    def curvatures(self, residuals: Floats) -> Floats:
        return np.maximum(self._is_event - residuals, 0)

    def information(self, designs: Floats, scores: Floats, residuals: Floats) -> Floats:
        means = self._means(designs, scores)
        return np.asarray(super().information(designs, scores, residuals) - means @ means.swapaxes(1, 2))

    def _means(self, designs: Floats, scores: Floats) -> Floats:
        """Models x columns x events: the means over those at risk, weighted by their risks."""
        return _means_at_risk(self._sets, *(np.require(each, float, ["C", "W"]) for each in (designs, scores)))

    def score_test(self, columns: Floats, known: Floats, scores: Floats) -> Floats:
        """The z of adding each of `columns` (columns x samples) to a model of `known` that gives `scores`."""
        residuals = self.evaluate(scores)[1]
        expected = self.curvatures(residuals)
        means, known_means = (self._means(side[None], scores[None])[0] for side in (columns, known))
        cross = (known * expected) @ columns.T - known_means @ means.T
        information = (known * expected) @ known.T - known_means @ known_means.T
        explained = cross * np.linalg.solve(information + 1e-9 * np.eye(len(known)), cross)
        variance = columns**2 @ expected - (means**2).sum(axis=1) - explained.sum(axis=0)
        return np.where(variance > 1e-8, columns @ residuals / np.sqrt(np.maximum(variance, 1e-8)), 0.0)


@kernel
def _find_ties(time: Floats, is_event: Bools, block_edges: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    total, count = is_event.sum(), 0
    events, last_at_risk, last_survivor = (
        np.empty(total, np.uint64),
        np.empty(total, np.uint64),
        np.empty(total, np.uint64),
    )
    gone = np.empty(total)
    for block in range(len(block_edges) - 1):
        first, end = block_edges[block], block_edges[block + 1]
        while first < end:
            stop = first + 1
            if is_event[first]:
                while stop < end and time[stop] == time[first]:
                    stop += 1
                for place in range(first, stop):
                    events[count], last_at_risk[count], gone[count] = place, stop - 1, (place - first) / (stop - first)
                    last_survivor[count] = first - 1 if first > block_edges[block] else len(time)
                    count += 1
            first = stop
    return events, last_at_risk, last_survivor, gone


@kernel
def _fill_risks(sets: RiskSets, scores: Floats, risks: Floats, running: Floats, totals: Floats) -> None:
    """Each sample's risk, relative to the highest in its block, and the total at risk at each event."""
    for block in range(len(sets.block_edges) - 1):
        places = range(np.uint64(sets.block_edges[block]), np.uint64(sets.block_edges[block + 1]))
        highest, total = -np.inf, 0.0
        for place in places:
            risks[place] = score = scores[sets.order[place]]
            highest = score if score > highest else highest
        for place in places:
            risks[place] = np.exp(max(risks[place] - highest, -300.0))
        for place in places:
            running[place] = total = total + risks[place]
    for event in range(len(totals)):
        totals[event] = _at_risk(sets, running, event)


@kernel
def _at_risk(sets: RiskSets, running: Floats, event: int) -> float:
    gone = sets.gone[event]
    return float((1 - gone) * running[sets.last_at_risk[event]] + gone * running[sets.last_survivor[event]])


@kernel
def _expected_events(sets: RiskSets, scores: Floats) -> tuple[Floats, Floats]:
    """Each model's log-likelihood, and each sample's risk times its cumulative hazard."""
    values, expected, samples = np.zeros(len(scores)), np.empty(scores.shape), scores.shape[1]
    risks, running, totals = np.empty(samples), np.zeros(samples + 1), np.empty(len(sets.events))
    steps = np.empty(samples + 1)
    for model in range(len(scores)):
        _fill_risks(sets, scores[model], risks, running, totals)
        steps[:] = 0
        for event in range(len(totals)):
            values[model] += np.log(risks[sets.events[event]] / totals[event])
            steps[sets.last_at_risk[event]] += (1 - sets.gone[event]) / totals[event]
            steps[sets.last_survivor[event]] += sets.gone[event] / totals[event]
        for block in range(len(sets.block_edges) - 1):
            hazard = 0.0
            for place in range(sets.block_edges[block + 1] - 1, sets.block_edges[block] - 1, -1):
                hazard += steps[place]
                expected[model, sets.order[place]] = risks[place] * hazard
    return values, expected


@kernel
def _means_at_risk(sets: RiskSets, designs: Floats, scores: Floats) -> Floats:
    models, columns, samples = designs.shape
    means, order = np.empty((models, columns, len(sets.events))), sets.order
    risks, running, totals = np.empty(samples), np.zeros(samples + 1), np.empty(len(sets.events))
    for model in range(models):
        _fill_risks(sets, scores[model], risks, running, totals)
        for column in range(columns):
            values = designs[model, column]
            for block in range(len(sets.block_edges) - 1):
                total = 0.0
                for place in range(np.uint64(sets.block_edges[block]), np.uint64(sets.block_edges[block + 1])):
                    running[place] = total = total + values[order[place]] * risks[place]
            for event in range(len(totals)):
                means[model, column, event] = _at_risk(sets, running, event) / totals[event]
    return means
