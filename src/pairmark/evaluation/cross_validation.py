"""The one cross-validation: fit each arm's panels in each fold, and measure them on the held-out rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.binary import Binary
from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.bootstrap import Bootstrapped, bootstrap
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Learner, Panels, Scorer, Scores, out_of_fold
from pairmark.measures.named import defined_mean
from pairmark.measures.resampling import Resamples
from pairmark.parallel import Workers, spans

Key = TypeVar("Key", bound=Hashable)

_VALUES_PER_BATCH = 2**22
_MOST_PANELS_PER_BATCH = 100
_BLOCKS_KEPT = 8
_BYTES_KEPT = 2**26
"""Folds that are this small in all keep what they worked out, for the next cross-validation on them."""


@dataclass(frozen=True)
class Arm:
    """What to fit, and how closely to measure it."""

    learner: Learner
    panels: Panels
    outcome: Outcome | None = None
    """In place of the cohort's, as for a permutation."""
    at_equal_covariates: bool = False
    resamples: Resamples | None = None
    training: bool = False
    """Also resample the training rows, and measure calls at a threshold chosen on them."""
    keeps_scores: bool = False


@dataclass(frozen=True)
class Measured:
    """One arm in one fold."""

    ranking: dict[str, Floats]
    """The main measure, and if asked for the same at equal covariates, as panels x targets."""
    held_out: Bootstrapped | None = None
    training: Bootstrapped | None = None
    scores: Scores | None = None

    @classmethod
    def join(cls, batches: Sequence["Measured"]) -> "Measured":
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

    def by_fold(self, metric: str) -> Floats:
        """Folds x panels x targets."""
        return np.array([fold.ranking[metric] for fold in self.folds])

    def mean(self, metric: str) -> Floats:
        """For each panel, over the targets and the folds."""
        return defined_mean(defined_mean(self.by_fold(metric), axis=2))

    def mean_by_outcome(self, outcome: Outcome) -> Floats:
        """For one panel fitted to permutations of an outcome: each permutation's mean."""
        by_outcome = self.by_fold(outcome.metric).reshape(len(self.folds), -1, outcome.targets)
        return defined_mean(defined_mean(by_outcome, axis=2))

    @cached_property
    def held_out(self) -> list[Bootstrapped]:
        return [fold.held_out for fold in self.folds if fold.held_out]

    @cached_property
    def training(self) -> list[Bootstrapped]:
        return [fold.training for fold in self.folds if fold.training]

    @cached_property
    def scores(self) -> list[Scores]:
        return [fold.scores for fold in self.folds if fold.scores]


def cross_validate(
    arms: Mapping[Key, Arm], folds: Sequence[Fold], workers: Workers, step: str = ""
) -> dict[Key, Validated]:
    """Every arm on the same folds. Give the longest arms first, so that the threads finish together."""
    if not arms:
        return {}
    features = folds[0].cohort.features
    learners = {id(arm.learner): arm.learner for arm in arms.values()}
    scorers = {key: learner.start(folds) for key, learner in learners.items()}
    tasks = [(key, batch) for key, arm in arms.items() for batch in _batches(arm, folds[0])]
    forgets = len(folds) > 1 and len(folds) * features.values.nbytes > _BYTES_KEPT

    def run_fold(fold: Fold, threads: Workers, step: str = "") -> dict[Key, Measured]:
        measured = threads.map(lambda task: _measure(task[1], scorers[id(task[1].learner)], fold), tasks, step)
        by_arm: dict[Key, list[Measured]] = {key: [] for key in arms}
        for (key, _), batch in zip(tasks, measured):
            by_arm[key].append(batch)
        if forgets:
            fold.forget()
        return {key: Measured.join(batches) for key, batches in by_arm.items()}

    if len(folds) == 1:
        by_fold = [run_fold(folds[0], workers, step)]
    elif features.is_large or (len(tasks) > len(arms) and len(folds) < 4 * workers.count):
        # One fold at a time holds one copy of the features, and keeps the threads busy when folds are few.
        by_fold = replace(workers, count=1).map(lambda fold: run_fold(fold, workers), folds, step)
    else:
        alone = workers.serial()
        by_fold = workers.map(lambda fold: run_fold(replace(fold, workers=alone), alone), folds, step)
    return {key: Validated([measured[key] for measured in by_fold]) for key in arms}


def _batches(arm: Arm, fold: Fold) -> list[Arm]:
    """The arm in batches of bounded memory and time, whatever the number of threads."""
    targets = (arm.outcome or fold.cohort.outcome).select(arm.panels.targets).targets
    per_panel = (len(fold.train) + len(fold.test)) * (arm.panels.size + targets) + 768 * targets
    most = min(_MOST_PANELS_PER_BATCH, _VALUES_PER_BATCH // per_panel) if arm.learner.is_batched else 1
    return [replace(arm, panels=arm.panels.take(span)) for span in spans(len(arm.panels), most)]


def _measure(arm: Arm, scorer: Scorer, fold: Fold) -> Measured:
    if arm.outcome is not None:
        fold = fold.relabelled(arm.outcome)
    panels, scores = arm.panels, scorer(fold, arm.panels, arm.training)
    outcome, kept = fold.held_out.select(panels.targets), scores if arm.keeps_scores else None
    held_out = training = None
    if arm.resamples is not None:
        held_out, training = _bootstrapped(arm.resamples, scorer, fold, panels, scores)
    ranking = {outcome.metric: held_out.points[:, :, 0] if held_out else outcome.rank(scores.test)}
    if arm.at_equal_covariates:
        risks = fold.outcome_memo.get("held-out risks", lambda: fold.held_out_risks(fold.cohort.covariates.names))
        ranking[outcome.adjusted_metric] = outcome.rank_at_equal_risk(scores.test, risks[panels.targets])
    return Measured(ranking, held_out, training, kept and replace(kept, train=None, out_of_fold=None))


def _bootstrapped(
    resamples: Resamples, scorer: Scorer, fold: Fold, panels: Panels, scores: Scores
) -> tuple[Bootstrapped, Bootstrapped | None]:
    def counts(block: int) -> tuple[Ints, Ints]:
        def draw() -> tuple[Ints, Ints]:
            everyone = resamples.counts(block)
            return everyone[fold.test], everyone[fold.train]

        # Later blocks are not kept, to bound memory.
        return fold.memo.get(("counts", resamples.count, block), draw) if block < _BLOCKS_KEPT else draw()

    held_out = fold.held_out.select(panels.targets)
    if scores.train is None:
        return bootstrap([(held_out, scores.test)], resamples, counts)[0], None
    outcome, thresholds = fold.outcome.select(panels.targets), None
    if isinstance(outcome, Binary):
        # A learner fits its own rows too well for a threshold to be chosen on their scores.
        unseen = out_of_fold(scorer, fold, panels) if scores.out_of_fold is None else scores.out_of_fold
        thresholds = outcome.thresholds(unseen)
    on_test, on_train = bootstrap([(held_out, scores.test), (outcome, scores.train)], resamples, counts, thresholds)
    return on_test, on_train
