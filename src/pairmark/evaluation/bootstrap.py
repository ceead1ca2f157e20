"""Measuring scores in every bootstrap resample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Outcome
from pairmark.measures.named import THRESHOLD_MEASURES, defined_variance
from pairmark.measures.resampling import Resamples
from pairmark.parallel import Workers


@dataclass(frozen=True)
class Bootstrapped:
    """Some panels' results on one side of one fold. The first measure is the main one."""

    measures: tuple[str, ...]
    points: Floats
    """Panels x targets x measures."""
    variances: Floats
    """Panels x targets: the main measure's bootstrap variance."""
    sums: Floats
    """Targets x measures x (the observed data, then each resample): sums over the panels."""
    counts: Ints
    """How many panels each sum holds, as a measure can be undefined."""

    @classmethod
    def of(cls, measures: tuple[str, ...], values: Floats) -> Bootstrapped:
        """From panels x targets x measures x lanes."""
        defined = ~np.isnan(values)
        variances = defined_variance(values[:, :, 0, 1:], axis=-1)
        sums = np.where(defined, values, 0).sum(axis=0)
        return cls(measures, values[..., 0].copy(), variances, sums, defined.sum(axis=0, dtype=np.int32))

    @classmethod
    def join(cls, batches: Sequence[Bootstrapped]) -> Bootstrapped:
        return cls(
            batches[0].measures,
            np.concatenate([batch.points for batch in batches]),
            np.concatenate([batch.variances for batch in batches]),
            np.sum([batch.sums for batch in batches], axis=0),
            np.sum([batch.counts for batch in batches], axis=0),
        )

    @property
    def lanes(self) -> Floats:
        """The mean over the panels."""
        return self.sums / np.where(self.counts, self.counts, np.nan)


class Lanes(NamedTuple):
    measures: tuple[str, ...]
    values: Floats
    """Panels x targets x measures x (the observed data, then each resample)."""


def bootstrap(
    sides: Sequence[tuple[Outcome, Floats]],
    resamples: Resamples,
    counts: Callable[[int], Sequence[Ints]],
    thresholds: Floats | None = None,
) -> list[Lanes]:
    """For each side's outcome and scores, given each block's `counts` of each side's samples."""
    names = (sides[0][0].metric, *(() if thresholds is None else ("average_precision", *THRESHOLD_MEASURES)))
    blocks: list[list[Floats]] = [[] for _ in sides]
    for block in range(resamples.blocks):
        for measured, (outcome, scores), side_counts in zip(blocks, sides, counts(block)):
            found = outcome.resampled(scores, side_counts, thresholds)
            measured.append(np.stack([found[name][..., resamples.new_lanes(block)] for name in names], axis=2))
    return [Lanes(names, np.concatenate(measured, axis=-1)) for measured in blocks]


def bootstrap_lanes(
    outcome: Outcome, scores: Floats, resamples: Resamples, thresholds: Floats | None, workers: Workers
) -> dict[str, Floats]:
    """Every measure of one model's targets x samples, as (the observed value, then each resample) x targets."""

    def measure(block: int) -> dict[str, Floats]:
        found = outcome.resampled(scores[None], resamples.counts(block), thresholds)
        return {name: values[0, :, resamples.new_lanes(block)].T for name, values in found.items()}

    blocks = workers.map(measure, range(resamples.blocks))
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
