"""The one cross-validation: fit each arm's panels in each fold, and measure them on the held-out rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.binary import Binary
from pairmark.evaluation.arms import Arm, Batch, batches_of
from pairmark.evaluation.bootstrap import Bootstrapped, Lanes, bootstrap
from pairmark.evaluation.thresholds import thresholds_for
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Panels, Scorer, Scores, out_of_fold
from pairmark.measures.named import defined_mean, weighted_mean
from pairmark.measures.resampling import Resamples
from pairmark.parallel import Workers

_FEWEST_VALUES_FOR_THREADS = 2**15
_BLOCKS_KEPT = 8
_BYTES_KEPT = 2**26
"""Folds that are this small in all keep what they worked out, for the next cross-validation on them."""


@dataclass(frozen=True)
class Measured:
    """One arm in one fold."""

    ranking: dict[str, Floats]
    """The main measure, and if asked for the same at equal covariates, as panels x targets."""
    held_out: Bootstrapped | None = None
    training: Bootstrapped | None = None
    scores: Scores | None = None
    influences: dict[str, Floats] = field(default_factory=dict)
    threshold: float = 0.0
    """A lone panel's held-out scores above it are called cases."""
    unseen: Floats | None = None
    """The training rows' scores, none of which saw its own outcome."""
    risks: Floats | None = None
    """What the covariates alone predict of the held-out rows, where the arm is measured at equal covariates."""

    @classmethod
    def join(cls, batches: Sequence[Measured]) -> Measured:
        if len(batches) == 1:
            return batches[0]
        return cls(
            {name: np.concatenate([batch.ranking[name] for batch in batches]) for name in batches[0].ranking},
            Bootstrapped.join([batch.held_out for batch in batches if batch.held_out]) if batches[0].held_out else None,
            Bootstrapped.join([batch.training for batch in batches if batch.training]) if batches[0].training else None,
        )


@dataclass(frozen=True)
class Validated:
    """One arm in every fold."""

    folds: list[Measured]
    places: Sequence[Fold]

    def by_fold(self, metric: str) -> Floats:
        """Folds x panels x targets."""
        return np.array([fold.ranking[metric] for fold in self.folds])

    @property
    def repeats(self) -> int:
        return len({fold.repeat for fold in self.places})

    def over_folds(self, values: Floats) -> Floats:
        """From every fold's values along the first axis, to each repeat's mean."""
        by_repeat = values.reshape(-1, len(self.places) // self.repeats, *values.shape[1:]).swapaxes(0, 1)
        return weighted_mean(by_repeat, self.places[0].partition.weights[: len(by_repeat)])

    def by_repeat(self, metric: str, targets: int | None = None) -> Floats:
        """Panels x repeats, as a mean over the targets. Each run of `targets` counts as a panel, if given."""
        by_fold = self.by_fold(metric)
        return self.over_folds(defined_mean(by_fold.reshape(len(by_fold), -1, targets or by_fold.shape[2]), axis=2)).T

    def mean(self, metric: str) -> Floats:
        return defined_mean(self.by_repeat(metric), axis=1)

    def held_out_scores(self, centred: bool = False) -> Floats:
        """Repeats x targets x samples: a lone panel's score of each sample when it was held out, or else 0."""
        held_out = np.zeros((self.repeats, *self.places[0].cohort.outcome.status.shape))
        for fold, scores in zip(self.places, self.scores):
            values = scores.test[0] - scores.test[0].mean(axis=1, keepdims=True) if centred else scores.test[0]
            held_out[fold.repeat][:, fold.partition.parts == fold.index] = values
        return held_out

    def followed_by(self, later: Validated | None) -> Validated:
        return self if later is None else Validated(self.folds + later.folds, [*self.places, *later.places])

    @cached_property
    def held_out(self) -> list[Bootstrapped]:
        return [fold.held_out for fold in self.folds if fold.held_out]

    @cached_property
    def training(self) -> list[Bootstrapped]:
        return [fold.training for fold in self.folds if fold.training]

    @cached_property
    def scores(self) -> list[Scores]:
        return [fold.scores for fold in self.folds if fold.scores]


def cross_validate[Key: Hashable](
    arms: Mapping[Key, Arm], folds: Sequence[Fold], workers: Workers, step: str = ""
) -> dict[Key, Validated]:
    """Every arm on the same folds. Give the longest arms first, so that the threads finish together."""
    if not arms or not folds:
        return {}
    features = folds[0].cohort.features
    learners = {id(arm.learner): arm.learner for arm in arms.values()}
    scorers = {key: learner.start(folds) for key, learner in learners.items()}
    # Keys that share one arm share its work.
    distinct = {id(arm): arm for arm in arms.values()}
    batches = batches_of(distinct, folds[0])
    forgets = len(folds) > 1 and len(folds) * features.values.nbytes > _BYTES_KEPT

    def run_fold(fold: Fold, threads: Workers, step: str = "") -> dict[int, Measured]:
        measured = threads.map(lambda batch: _measure(batch, scorers[id(batch.arm.learner)], fold), batches, step)
        by_arm: dict[int, list[Measured]] = {key: [] for key in distinct}
        for key, piece in chain.from_iterable(measured):
            by_arm[key].append(piece)
        if forgets:
            fold.forget()
        return {key: Measured.join(pieces) for key, pieces in by_arm.items()}

    if len(folds) == 1:
        by_fold = [run_fold(folds[0], workers, step)]
    elif features.is_large or (len(batches) > len(distinct) and len(folds) < 4 * workers.count):
        # One fold at a time holds one copy of the features, and keeps the threads busy when folds are few.
        by_fold = replace(workers, count=1).map(lambda fold: run_fold(fold, workers), folds, step)
    else:
        alone = workers.serial()
        is_light = all(batch.arm.learner.is_batched and len(batch.arm.panels) == 1 for batch in batches)
        if is_light and features.values.size < _FEWEST_VALUES_FOR_THREADS:
            # Such folds are nearly all Python, and threads would only lose time taking turns.
            workers = replace(workers, count=1)
        by_fold = workers.map(lambda fold: run_fold(replace(fold, workers=alone), alone), folds, step)
    validated = {key: Validated([measured[key] for measured in by_fold], folds) for key in distinct}
    return {key: validated[id(arm)] for key, arm in arms.items()}


def _measure(batch: Batch, scorer: Scorer, fold: Fold) -> list[tuple[int, Measured]]:
    arm = batch.arm
    if arm.outcome is not None:
        fold = fold.relabelled(arm.outcome)
    panels, scores = arm.panels, scorer(fold, arm.panels, arm.training)
    outcome, taught = fold.held_out.select(panels.targets), fold.outcome.select(panels.targets)
    unseen = thresholds = None
    if arm.target or arm.keeps_unseen or (scores.train is not None and isinstance(taught, Binary)):
        # A learner fits its own rows too well for a threshold to be chosen on their scores.
        unseen = out_of_fold(scorer, fold, panels) if scores.out_of_fold is None else scores.out_of_fold
        if arm.target:
            thresholds = thresholds_for(arm.target, unseen, taught.codes == 1)
        elif scores.train is not None and isinstance(taught, Binary):
            thresholds = taught.thresholds(unseen)
    resampled = _resampled(arm.resamples, fold, panels, scores, thresholds) if arm.resamples else []
    ranking = {outcome.metric: resampled[0].values[:, :, 0, 0].copy() if resampled else outcome.rank(scores.test)}
    risks = None
    if arm.at_equal_covariates:
        risks = fold.outcome_memo.get("held-out risks", lambda: fold.held_out_risks(fold.cohort.covariates.names))
        ranking[outcome.adjusted_metric] = outcome.rank_at_equal_risk(scores.test, risks)
    influences = {}
    if fold.repeat < arm.influence_repeats:
        influences = {name: outcome.influences(scores.test[0], given) for name, given in zip(ranking, (None, risks))}
    kept = replace(scores, train=None, out_of_fold=None, slopes=None) if arm.keeps_scores else None

    def share(span: slice) -> Measured:
        sides = [Bootstrapped.of(side.measures, side.values[span]) for side in resampled]
        return Measured(
            {name: values[span] for name, values in ranking.items()},
            sides[0] if sides else None,
            sides[1] if len(sides) > 1 else None,
            Scores(kept.test[span]) if kept and len(batch.owners) > 1 else kept,
            influences,
            0.0 if thresholds is None else float(thresholds[span].flat[0]),
            unseen[span] if arm.keeps_unseen and unseen is not None else None,
            risks,
        )

    return [(key, share(span)) for key, span in batch.owners]


def _resampled(
    resamples: Resamples, fold: Fold, panels: Panels, scores: Scores, thresholds: Floats | None
) -> list[Lanes]:
    """The held-out rows, and the training rows if they were scored."""

    def counts(block: int) -> tuple[Ints, Ints]:
        def draw() -> tuple[Ints, Ints]:
            everyone = resamples.counts(block)
            return everyone[fold.test], everyone[fold.train]

        # Later blocks are not kept, to bound memory.
        return fold.memo.get(("counts", resamples.count, block), draw) if block < _BLOCKS_KEPT else draw()

    held_out = fold.held_out.select(panels.targets)
    if scores.train is None:
        return bootstrap([(held_out, scores.test)], resamples, counts)
    outcome = fold.outcome.select(panels.targets)
    return bootstrap([(held_out, scores.test), (outcome, scores.train)], resamples, counts, thresholds)
