"""A sweep's units of work, and the one way to run them, on a thread or on a cluster's worker."""

import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pairmark.cohort.splits import Partition
from pairmark.evaluation.engine import FoldRun, Tally
from pairmark.evaluation.random_panels import random_panel
from pairmark.learners.fold import Features, Fold
from pairmark.learners.protocol import NO_COVARIATES, Learner, Panels, Targets
from pairmark.measures.resampling import Resamples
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


class Probe(NamedTuple):
    """Given panels (panels x columns) for the outcome at one place in a group, in one fold."""

    group: int
    fold: int
    place: int
    columns: np.ndarray


@dataclass
class Job:
    """Everything that a sweep's pieces need. A worker gets it once, and keeps its latest fold ready."""

    features: Features
    status: np.ndarray
    partition: Partition
    groups: list[list[int]]
    pool: np.ndarray
    learner: Learner
    bootstraps: int
    seed: int
    workers: Workers = field(default_factory=Workers)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._ready: dict[tuple[int, int], FoldRun] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "workers" and not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, workers=Workers())
        self.__post_init__()

    def _fold_run(self, group: int, fold: int) -> FoldRun:
        with self._lock:
            if (group, fold) not in self._ready:
                self._ready.clear()
                status = self.status[self.groups[group]]
                included = status.max(axis=0) >= 0
                train, test = (rows[included[rows]] for rows in self.partition.rows(fold))
                resamples = Resamples(self.partition.parts, self.features.subjects, self.bootstraps, self.seed)
                prepared = Fold(self.features, train, test, self.workers)
                self._ready[group, fold] = FoldRun(prepared, Targets(status), self.learner, resamples, shared=True)
            return self._ready[group, fold]

    def _columns(self, piece: Piece) -> np.ndarray:
        if piece.size == ALL_FEATURES:
            return np.arange(self.features.values.shape[1])[None]
        draws = range(piece.first_draw, piece.last_draw)
        return np.array([random_panel(self.pool, piece.size, self.seed, draw) for draw in draws])

    def run(self, work: Piece | Probe) -> Any:
        """A piece's tally, or the AUROC of each of a probe's panels."""
        covariates = next(iter(self.features.covariates), NO_COVARIATES)
        with single_threaded_blas:
            run = self._fold_run(work.group, work.fold)
            if isinstance(work, Probe):
                batches = run.batches(Panels(work.columns, covariates), 1)
                return np.concatenate([run.points(batch, slice(work.place, work.place + 1))[:, 0] for batch in batches])
            outcomes = slice(work.first_outcome, work.last_outcome)
            batches = run.batches(Panels(self._columns(work), covariates), outcomes.stop - outcomes.start)
            return Tally.join([run.held_out(batch, outcomes) for batch in batches])

    def seconds_per_draw(self, size: int, outcomes: int) -> float:
        """A rough cost on one core, from the data's shape alone, so that every machine cuts the same pieces."""
        samples, features = self.features.values.shape
        size = features if size == ALL_FEATURES else size
        tested = np.count_nonzero(self.partition.parts == 0)
        measuring = outcomes * (tested * 6e-9 + 1e-5) * max(1, -(-self.bootstraps // 127))
        if self.learner.name == "linear":
            return measuring + 2e-10 * min(size, samples) ** 3 + 3e-11 * outcomes * size * (tested + 2 * size) + 2e-4
        per_value = {"logistic": 2e-8 + 2e-10 * size, "boosting": 1e-7, "ktsp": 2e-8, "flaml": 2e-5}
        return measuring + outcomes * (per_value.get(self.learner.name, 3e-6) * samples * (size + 10) + 2e-3)

    def seconds_per_fold(self, group: int) -> float:
        samples, features = self.features.values.shape
        products = min(features, samples) / 2 + len(self.groups[group]) if self.learner.is_batched else 0
        return samples * features * (1e-8 + 2.5e-11 * products)

    def seconds(self, piece: Piece) -> float:
        outcomes = piece.last_outcome - piece.first_outcome
        return (piece.last_draw - piece.first_draw) * self.seconds_per_draw(piece.size, outcomes)

    def pieces(self, sizes: list[int], draws: int) -> list[Piece]:
        """All the work, fold by fold, with the longest pieces of each first."""
        arms = [ALL_FEATURES, *sorted(sizes, reverse=True), *([COVARIATES_ONLY] if self.features.covariates else [])]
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
