"""The arms of a cross-validation, and the batches in which they are fitted."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from pairmark.cohort.outcome import Outcome
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Learner, Panels
from pairmark.measures.resampling import Resamples
from pairmark.parallel import spans
from pairmark.rules.decision import Target

_VALUES_PER_BATCH = 2**22
_MOST_PANELS_PER_BATCH = 100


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
    influence_repeats: int = 0
    """In this many repeats, also find how much each held-out sample moves a lone panel's ranking."""
    target: Target | None = None
    """What the threshold is chosen for. Without one, it is Youden's where `training` is set, and otherwise 0."""
    keeps_unseen: bool = False


@dataclass(frozen=True)
class Batch:
    """Panels that are fitted together, and which of them belong to which arm."""

    arm: Arm
    owners: list[tuple[int, slice]]


def batches_of(arms: Mapping[int, Arm], fold: Fold) -> list[Batch]:
    """Batches of bounded memory and time, whatever the number of threads. Small arms that are alike share one."""
    groups: list[list[tuple[int, Arm]]] = []
    open_groups: dict[Hashable, list[tuple[int, Arm]]] = {}
    for key, arm in arms.items():
        most, kind = _most_panels(arm, fold), _kind(arm, fold)
        for span in spans(len(arm.panels), most):
            piece, group = replace(arm, panels=arm.panels.take(span)), open_groups.get(kind, [])
            if not group or len(piece.panels) + sum(len(held.panels) for _, held in group) > most:
                group = open_groups[kind] = []
                groups.append(group)
            group.append((key, piece))
    return [_joined(group) for group in groups]


def _most_panels(arm: Arm, fold: Fold) -> int:
    targets = (arm.outcome or fold.cohort.outcome).select(arm.panels.targets).targets
    per_panel = (len(fold.train) + len(fold.test)) * (arm.panels.size + targets) + 768 * targets
    return min(_MOST_PANELS_PER_BATCH, _VALUES_PER_BATCH // per_panel) if arm.learner.is_batched else 1


def _kind(arm: Arm, fold: Fold) -> Hashable:
    """Equal for arms that differ only in their panels' features. What is kept only of a lone panel keeps it alone."""
    panels, resamples = arm.panels, arm.resamples
    if arm.influence_repeats or not 0 < panels.size < len(fold.cohort.features):
        return id(arm)
    return (
        (id(arm.learner), id(arm.outcome), arm.target),
        (arm.at_equal_covariates, arm.training, arm.keeps_scores, arm.keeps_unseen),
        (
            panels.size,
            panels.covariates,
            repr(panels.targets),
            None if panels.weights is None else tuple(panels.weights),
        ),
        resamples and (id(resamples.parts), id(resamples.units), resamples.count, resamples.seed),
    )


def _joined(group: list[tuple[int, Arm]]) -> Batch:
    first, columns = group[0][1], [arm.panels.columns for _, arm in group]
    edges = pairwise(accumulate(map(len, columns), initial=0))
    return Batch(
        replace(first, panels=replace(first.panels, columns=np.concatenate(columns))),
        [(key, slice(*edge)) for (key, _), edge in zip(group, edges)],
    )
