"""What the engine asks of a learner."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pairmark.cohort.outcome import Outcome

if TYPE_CHECKING:
    from pairmark.learners.fold import Fold

NO_COVARIATES = ""


@dataclass(frozen=True)
class Targets:
    """Outcomes x samples: 1 for a case or an event, 0 otherwise, -1 for not at risk. Times, for survival."""

    status: np.ndarray
    time: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.status)

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "Targets":
        """One target per outcome, or with more than two classes, one per class against the rest."""
        first = outcomes[0]
        scored = range(len(first.classes)) if first.is_multiclass else [1]
        status = np.array([outcome.codes == code for outcome in outcomes for code in scored], dtype=np.int8)
        return cls(status, np.array([outcome.time for outcome in outcomes]) if first.is_survival else None)

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.status.take(rows, axis=1), None if self.time is None else self.time.take(rows, axis=1))

    def select(self, outcomes: slice | np.ndarray) -> "Targets":
        return Targets(self.status[outcomes], None if self.time is None else self.time[outcomes])

    def outcome(self, index: int) -> Outcome:
        time = None if self.time is None else self.time[index]
        return Outcome(self.status[index].astype(np.intp), (0, 1), time)


@dataclass(frozen=True)
class Panels:
    """Panels of one size (panels x feature columns), each fitted with the same named set of covariates."""

    columns: np.ndarray
    covariates: str = NO_COVARIATES
    weights: np.ndarray | None = None
    """A fixed signature's weight for each place in a panel."""

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def size(self) -> int:
        return int(self.columns.shape[1])

    def take(self, span: slice) -> "Panels":
        return replace(self, columns=self.columns[span])


@dataclass(frozen=True)
class Scores:
    """Panels x outcomes x samples. Higher means more like a case."""

    test: np.ndarray
    train: np.ndarray | None = None
    unbiased: np.ndarray | None = None
    """The training rows as scored without their own outcome, for choosing a threshold."""


class FoldModel(Protocol):
    def scores(self, panels: Panels, outcomes: slice, training: bool) -> Scores:
        """Fit each panel to each outcome on the training rows, and score the rows asked for."""


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_batched(self) -> bool:
        """Whether it gains from being given many panels at once."""

    def start(self, fold: "Fold", targets: Targets, shared: bool) -> FoldModel:
        """Get ready for one fold. `shared` says that most features will be used, by many panels."""
