"""A sweep's units of work, and the one way to run them, on a thread or on a cluster's worker."""

import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pairmark.adjust.flexibility import flexible_terms
from pairmark.adjust.terms import Terms
from pairmark.arrays import Ints
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.sampling import Partition
from pairmark.evaluation.arms import Arm
from pairmark.evaluation.bootstrap import Bootstrapped
from pairmark.evaluation.cross_validation import cross_validate
from pairmark.evaluation.random_panels import random_panel
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Learner, Panels
from pairmark.learners.scaling import Scaling
from pairmark.parallel import Workers, single_threaded_blas, spans

ALL_FEATURES, COVARIATES_ONLY = -1, 0
_SECONDS_PER_PIECE = 1.0
_OUTCOMES_PER_SLOW_PIECE = 16


class Piece(NamedTuple):
    """Some draws of one size, for some of a group's outcomes, in one fold. Both ranges are half-open."""

    group: int
    fold: int
    size: int
    first_draw: int
    last_draw: int
    first_outcome: int
    last_outcome: int

    @property
    def name(self) -> str:
        size = {ALL_FEATURES: "all", COVARIATES_ONLY: "covariates"}.get(self.size, f"size{self.size}")
        return f"group{self.group}-fold{self.fold}-{size}-draw{self.first_draw}-outcome{self.first_outcome}"


class GivenPanels(NamedTuple):
    """Given panels (panels x columns) for the outcome at one place in a group, in one fold."""

    group: int
    fold: int
    place: int
    columns: Ints


Work = Piece | GivenPanels


@dataclass
class Job:
    """Everything that a sweep's pieces need. A worker gets it once, and keeps its latest fold ready."""

    cohort: Cohort
    scaling: Scaling
    partition: Partition
    groups: list[list[int]]
    pool: Ints
    learner: Learner
    bootstraps: int
    seed: int
    workers: Workers = field(default_factory=Workers)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._ready: dict[tuple[int, int], Fold] = {}
        self._terms: dict[int, Terms] = {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "workers" and not name.startswith("_")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, workers=Workers())
        self.__post_init__()

    def _fold(self, group: int, index: int) -> Fold:
        """A group's outcomes, among everyone who is at risk of any of them."""
        with self._lock:
            if (group, index) not in self._ready:
                self._ready.clear()
                members, outcome = self.groups[group], self.cohort.outcome
                outcome = outcome if members == list(range(outcome.targets)) else outcome.select(members)
                parts = np.where(outcome.status.max(axis=0) >= 0, self.partition.parts, -1)
                cohort, partition = replace(self.cohort, outcome=outcome), replace(self.partition, parts=parts)
                self._ready[group, index] = Fold(
                    cohort, partition, index, self.workers, self.seed, scaling=self.scaling, terms=self._terms_of(index)
                )
            return self._ready[group, index]

    def _terms_of(self, index: int) -> Terms:
        """One covariate model for all outcomes. It follows the features alone, so no outcome depends on the others."""
        if index not in self._terms:
            rows = self.partition.rows(index)[0]
            rows = rows[self.cohort.covariates.complete[rows]]
            self._terms[index] = flexible_terms(self.cohort, self.cohort.covariates.names, rows, None)
        return self._terms[index]

    def _columns(self, piece: Piece) -> Ints:
        if piece.size == ALL_FEATURES:
            return np.arange(self.cohort.features.values.shape[1])[None]
        draws = range(piece.first_draw, piece.last_draw)
        return np.array([random_panel(self.pool, piece.size, self.seed, draw) for draw in draws])

    @single_threaded_blas
    def run(self, work: Work) -> Bootstrapped:
        if isinstance(work, Piece):
            columns, targets, bootstraps = (
                self._columns(work),
                slice(work.first_outcome, work.last_outcome),
                self.bootstraps,
            )
        else:
            columns, targets, bootstraps = work.columns, slice(work.place, work.place + 1), 0
        resamples = self.cohort.sampling.resamples(self.partition.parts, bootstraps, self.seed)
        arm = Arm(self.learner, Panels(columns, self.cohort.covariates.names, targets=targets), resamples=resamples)
        return cross_validate({"": arm}, [self._fold(work.group, work.fold)], self.workers.serial())[""].held_out[0]

    def seconds_per_draw(self, size: int, outcomes: int) -> float:
        """A rough cost on one core, from the data's shape alone, so that every machine cuts the same pieces."""
        samples, features = len(self.cohort), len(self.cohort.features)
        size = features if size == ALL_FEATURES else size
        tested = int(np.count_nonzero(self.partition.parts == 0))
        measuring = outcomes * (tested * 6e-9 + 1e-5) * max(1, -(-self.bootstraps // 127))
        if self.learner.name == "linear":
            return measuring + 2e-10 * min(size, samples) ** 3 + 3e-11 * outcomes * size * (tested + 2 * size) + 2e-4
        per_value = {
            "logistic": 2e-8 + 2e-10 * size,
            "boosting": 1e-7,
            "ktsp": 2e-8,
            "points": 2e-7,
            "ratios": 1e-7,
            "flaml": 2e-5,
        }
        return measuring + outcomes * (per_value.get(self.learner.name, 3e-6) * samples * (size + 10) + 2e-3)

    def seconds_per_fold(self, group: int) -> float:
        samples, features = len(self.cohort), len(self.cohort.features)
        products = (
            min(features, samples) / 2 + len(self.groups[group]) if self.learner.name in ("linear", "logistic") else 0
        )
        return samples * features * (1e-8 + 2.5e-11 * products)

    def seconds(self, piece: Piece) -> float:
        outcomes = piece.last_outcome - piece.first_outcome
        return (piece.last_draw - piece.first_draw) * self.seconds_per_draw(piece.size, outcomes)

    def pieces(self, sizes: list[int], draws: int) -> list[Piece]:
        """All the work, fold by fold, with the longest pieces of each first."""
        arms = [ALL_FEATURES, *sorted(sizes, reverse=True), *([COVARIATES_ONLY] if self.cohort.covariates else [])]
        pieces = []
        for group, members in enumerate(self.groups):
            together = len(members) if self.learner.name == "linear" else _OUTCOMES_PER_SLOW_PIECE
            for fold in range(self.partition.tested):
                for size in arms:
                    each = int(_SECONDS_PER_PIECE / self.seconds_per_draw(size, min(together, len(members))))
                    pieces += [
                        Piece(group, fold, size, drawn.start, drawn.stop, outcomes.start, outcomes.stop)
                        for drawn in spans(draws if size > 0 else 1, each)
                        for outcomes in spans(len(members), together)
                    ]
        return pieces
