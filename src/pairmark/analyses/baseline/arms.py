"""Running every arm of a baseline on the same splits."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from pairmark.cohort.outcome import Outcome
from pairmark.cohort.splits import Partition
from pairmark.evaluation.curves import ranking_curves
from pairmark.evaluation.engine import FoldRun, Tally
from pairmark.evaluation.permutation import Shuffler
from pairmark.learners.fold import Features, Fold
from pairmark.learners.moments import Moments
from pairmark.learners.protocol import Learner, Panels, Targets
from pairmark.measures.resampling import Resamples
from pairmark.parallel import Workers, spans
from pairmark.randomness import generator

_PERMUTATIONS_PER_TASK = 25


class ArmKey(NamedTuple):
    arm: str
    panel: str = ""


@dataclass(frozen=True)
class Arm:
    """Panels to fit, and how closely to measure them.

    "named" gets every measure and bootstrap, "random" every measure on the first block of bootstraps,
    "brief" the main measure alone, and "permuted" the main measure under each shuffled outcome.
    With `select_from`, the panel gives only a size: its features are chosen in each training fold.
    """

    panels: Panels
    kind: Literal["named", "random", "brief", "permuted"]
    select_from: np.ndarray | None = None


@dataclass
class Measured:
    """One arm's results, with one entry per fold."""

    held_out: list[Tally] = field(default_factory=list)
    training: list[Tally] = field(default_factory=list)
    points: list[np.ndarray] = field(default_factory=list)
    curves: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True)
class Design:
    """What all the arms share."""

    features: Features
    outcome: Outcome
    partition: Partition
    learner: Learner
    bootstraps: int
    permutations: int
    seed: int


def run_arms(design: Design, arms: dict[ArmKey, Arm], workers: Workers) -> dict[ArmKey, Measured]:
    """One fold at a time, so that only one prepared copy of the features is held."""
    targets, shuffled = Targets.of([design.outcome]), _shuffled_targets(design, workers)
    resamples = Resamples(design.partition.parts, design.features.subjects, design.bootstraps, design.seed)
    shared = sum(len(arm.panels) * arm.panels.size**2 for arm in arms.values()) >= design.features.values.shape[1] ** 2
    results: dict[ArmKey, Measured] = {key: Measured() for key in arms}
    for index in range(design.partition.tested):
        run = FoldRun(
            Fold(design.features, *design.partition.rows(index), workers), targets, design.learner, resamples, shared
        )
        tasks = [(key, task) for key, arm in arms.items() for task in _tasks(run, arm, shuffled)]
        step = "Testing panels" + ("" if design.partition.is_holdout else f", fold {index + 1}")
        answers = defaultdict(list)
        for (key, _), answer in zip(tasks, workers.map(lambda task: task[1](), tasks, step)):
            answers[key].append(answer)
        for key, parts in answers.items():
            _collect(results[key], arms[key], parts)
        del run, tasks
    return results


def _shuffled_targets(design: Design, workers: Workers) -> list[Targets]:
    """Outcomes shuffled within each part, which keeps the folds exactly as stratified as the real ones."""
    shuffler = Shuffler(design.outcome, design.features.subjects)
    blocks = shuffler.blocks_of(design.partition.parts)

    def shuffle(span: slice) -> Targets:
        randoms = (generator(design.seed, "permutation", number) for number in range(span.start, span.stop))
        return Targets.of([design.outcome.take(shuffler.donors(blocks, random)) for random in randoms])

    return workers.map(shuffle, spans(design.permutations, _PERMUTATIONS_PER_TASK if design.learner.is_batched else 1))


def _tasks(run: FoldRun, arm: Arm, shuffled: list[Targets]) -> list[Callable[[], Any]]:
    classes = len(run.train)
    if arm.kind == "permuted":
        return [partial(_permuted_points, run, arm, targets) for targets in shuffled]
    if arm.kind == "named":
        return [partial(_in_detail, run, arm)]
    if arm.kind == "random":
        return [partial(_random_in_detail, run, batch) for batch in run.batches(arm.panels, classes)]
    return [partial(_mean_points, run, batch) for batch in run.batches(arm.panels, classes)]


def _selected(run: FoldRun, arm: Arm, classes: int) -> Panels:
    """For each set of `classes` targets, the strongest features on the training rows."""
    assert arm.select_from is not None
    moments = Moments(run.fold, run.train, shared=True)
    return replace(
        arm.panels, columns=moments.strongest(arm.panels.covariates, arm.select_from, arm.panels.size, classes)
    )


def _in_detail(run: FoldRun, arm: Arm) -> tuple[Tally, Tally, np.ndarray | None]:
    held_out, training, scores = run.in_detail(
        arm.panels if arm.select_from is None else _selected(run, arm, len(run.train))
    )
    two_classes = len(run.test) == 1 and run.test.time is None
    return held_out, training, ranking_curves(run.test.status[0] == 1, scores[0, 0]) if two_classes else None


def _random_in_detail(run: FoldRun, panels: Panels) -> tuple[Tally, Tally, None]:
    return *run.in_detail(panels, blocks=1)[:2], None


def _mean_points(run: FoldRun, panels: Panels) -> np.ndarray:
    return run.points(panels).mean(axis=1)


def _permuted_points(real: FoldRun, arm: Arm, targets: Targets) -> np.ndarray:
    run, classes = FoldRun(real.fold, targets, real.learner), len(real.train)
    if arm.select_from is None:
        return run.points(arm.panels).reshape(-1, classes).mean(axis=1)
    chosen = _selected(run, arm, classes)
    return np.array(
        [run.points(chosen.take(slice(n, n + 1)), own).mean() for n, own in enumerate(spans(len(targets), classes))]
    )


def _collect(measured: Measured, arm: Arm, parts: list[Any]) -> None:
    if arm.kind in ("brief", "permuted"):
        measured.points.append(np.concatenate(parts))
        return
    held_out, training, curves = zip(*parts)
    measured.held_out.append(Tally.join(list(held_out)))
    measured.training.append(Tally.join(list(training)))
    measured.points.append(measured.held_out[-1].points[:, :, 0].mean(axis=1))
    measured.curves += [curve for curve in curves if curve is not None]
