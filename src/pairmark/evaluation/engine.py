"""The engine under `baseline` and `sweep`: fit batches of panels in one fold, and measure them."""

from dataclasses import dataclass

import numpy as np

from pairmark.evaluation.measures import BASELINE_MEASURES, defined_variance, resampled_measures
from pairmark.learners.fold import Fold, Memo
from pairmark.learners.protocol import Learner, Panels, Scores, Targets
from pairmark.measures.concordance import concordances
from pairmark.measures.ranking import aurocs, youden_thresholds
from pairmark.measures.resampling import Resamples
from pairmark.parallel import spans

_VALUES_PER_BATCH = 2**22
_MOST_PANELS_PER_BATCH = 100
_BLOCKS_KEPT = 8


@dataclass(frozen=True)
class Tally:
    """Some panels' results on one side of one fold. The first measure is the main one."""

    measures: tuple[str, ...]
    points: np.ndarray
    """Panels x outcomes x measures."""
    variances: np.ndarray
    """Panels x outcomes: the main measure's bootstrap variance."""
    sums: np.ndarray
    """Outcomes x measures x (the observed data, then each resample): sums over the panels."""
    counts: np.ndarray
    """How many panels each sum holds, as a measure can be undefined."""

    @classmethod
    def join(cls, tallies: list["Tally"]) -> "Tally":
        """Several batches of panels as one."""
        return cls(
            tallies[0].measures,
            np.concatenate([tally.points for tally in tallies]),
            np.concatenate([tally.variances for tally in tallies]),
            np.sum([tally.sums for tally in tallies], axis=0),
            np.sum([tally.counts for tally in tallies], axis=0),
        )

    @property
    def lanes(self) -> np.ndarray:
        """The mean over the panels."""
        return self.sums / np.where(self.counts, self.counts, np.nan)


class FoldRun:
    """One fold, with its learner and resamples. Safe to use from several threads."""

    def __init__(
        self, fold: Fold, targets: Targets, learner: Learner, resamples: Resamples | None = None, shared: bool = False
    ) -> None:
        self.fold, self.learner, self._resamples = fold, learner, resamples
        self.train, self.test = targets.take(fold.train), targets.take(fold.test)
        self.model = learner.start(fold, self.train, shared)
        self._memo = Memo()

    def _counts(self, block: int) -> tuple[np.ndarray, np.ndarray]:
        """A block of resamples on the held-out and training rows. Later blocks are not kept, to bound memory."""

        def draw() -> tuple[np.ndarray, np.ndarray]:
            assert self._resamples is not None
            counts = self._resamples.counts(block)
            return counts[self.fold.test], counts[self.fold.train]

        return self._memo.get(block, draw) if block < _BLOCKS_KEPT else draw()

    def batches(self, panels: Panels, outcomes: int) -> list[Panels]:
        """Panels in batches of bounded memory and time, whatever the number of threads."""
        per_panel = (len(self.fold.train) + len(self.fold.test)) * (panels.size + outcomes) + 768 * outcomes
        most = _MOST_PANELS_PER_BATCH if self.learner.is_batched else 1
        return [panels.take(span) for span in spans(len(panels), min(most, _VALUES_PER_BATCH // per_panel))]

    def points(self, panels: Panels, outcomes: slice = slice(None)) -> np.ndarray:
        """Panels x outcomes: the main measure on the held-out rows, without resampling."""
        scores, test = self.model.scores(panels, outcomes, training=False).test, self.test.select(outcomes)
        if test.time is None:
            return aurocs(scores, test.status)
        return np.array([concordances(*each) for each in zip(scores.swapaxes(0, 1), test.time, test.status)]).T

    def held_out(self, panels: Panels, outcomes: slice = slice(None)) -> Tally:
        """The main measure on the held-out rows, under every resample."""
        return self._tallies(self.model.scores(panels, outcomes, training=False), outcomes, None)[0]

    def in_detail(self, panels: Panels, blocks: int | None = None) -> tuple[Tally, Tally, np.ndarray]:
        """Every measure on the held-out and on the training rows, and the held-out scores."""
        scores = self.model.scores(panels, slice(None), training=True)
        held_out, training = self._tallies(scores, slice(None), blocks)
        return held_out, training, scores.test

    def _tallies(self, scores: Scores, outcomes: slice, blocks: int | None) -> list[Tally]:
        assert self._resamples is not None
        sides = [(scores.test, self.test.select(outcomes))]
        thresholds = None
        if scores.train is not None:
            sides.append((scores.train, self.train.select(outcomes)))
            if scores.unbiased is not None and self.train.time is None:
                thresholds = youden_thresholds(scores.unbiased, self.train.status[outcomes])
        measured: list[list[np.ndarray]] = [[] for _ in sides]
        for block in range(blocks or self._resamples.blocks):
            lanes = self._resamples.new_lanes(block)
            counts = self._counts(block)
            for collected, (values, targets), resampled in zip(measured, sides, counts):
                found = resampled_measures(values, targets.status, targets.time, resampled, thresholds)
                names = tuple(name for name in (*BASELINE_MEASURES, "c_index") if name in found)
                collected.append(np.stack([found[name][..., lanes] for name in names], axis=2))
        return [_tally(names, np.concatenate(collected, axis=-1)) for collected in measured]


def _tally(names: tuple[str, ...], values: np.ndarray) -> Tally:
    defined = ~np.isnan(values)
    variances = defined_variance(values[:, :, 0, 1:], axis=-1)
    sums = np.where(defined, values, 0).sum(axis=0)
    return Tally(names, values[..., 0].copy(), variances, sums, defined.sum(axis=0, dtype=np.int32))
