"""What cross-validation asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.learners.fold import Fold
from pairmark.rules.model import PairModel


@dataclass(frozen=True)
class Panels:
    """Panels of one size, each to be fitted with the same covariates to the same targets."""

    columns: Ints
    """Panels x features."""
    covariates: tuple[str, ...] = ()
    weights: Floats | None = None
    """A fixed signature's weight for each place in a panel."""
    targets: slice = field(default_factory=lambda: slice(None))

    @classmethod
    def of_first(cls, features: int, covariates: tuple[str, ...] = ()) -> Panels:
        """One panel: all of a cohort's `features`, or with 0, the covariates alone."""
        return cls(np.arange(features)[None], covariates)

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def size(self) -> int:
        return int(self.columns.shape[1])

    def take(self, span: slice) -> Panels:
        return replace(self, columns=self.columns[span])


@dataclass(frozen=True)
class Scores:
    """Panels x targets x samples. Higher means more like a case."""

    test: Floats
    train: Floats | None = None
    out_of_fold: Floats | None = None
    """The training rows as scored without their own outcome, where the learner has that at no cost."""
    model: PairModel | None = None
    """The panels' rules, if the learner has any."""
    compared: Floats | None = None
    """The held-out rows as those rules compare them."""
    slopes: Floats | None = None
    """Panels x targets x features: a linear score's slopes on the standardised features, if training is scored."""
    importances: Floats | None = None
    """How much each feature of a lone panel counted."""


Scorer = Callable[[Fold, Panels, bool], Scores]
"""Fits each panel on a fold's training rows and scores its held-out rows, and if True its training rows too."""


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_batched(self) -> bool:
        """Whether it gains from being given many panels or targets at once."""

    def start(self, folds: Sequence[Fold]) -> Scorer:
        """Do the work that the folds can share. The scorer is then called from several threads."""


class FoldByFold(ABC):
    """For a learner whose folds have nothing to share."""

    is_batched = True

    def start(self, folds: Sequence[Fold]) -> Scorer:
        return self.score

    @abstractmethod
    def score(self, fold: Fold, panels: Panels, training: bool) -> Scores: ...


@dataclass(frozen=True, eq=False)
class Wrapper(ABC):
    """For a learner that is built around another."""

    learner: Learner

    @property
    def name(self) -> str:
        return self.learner.name

    @property
    def is_batched(self) -> bool:
        return self.learner.is_batched

    def start(self, folds: Sequence[Fold]) -> Scorer:
        return partial(self.score, self.learner.start(folds))

    @abstractmethod
    def score(self, scorer: Scorer, fold: Fold, panels: Panels, training: bool) -> Scores:
        """Given the other learner's scorer."""


def out_of_fold(scorer: Scorer, fold: Fold, panels: Panels) -> Floats:
    """The training rows' scores from a cross-validation among themselves."""
    targets = fold.outcome.select(panels.targets).targets
    scores = np.zeros((len(panels), targets, len(fold.train)))
    for inner in fold.inner:
        scores[..., np.searchsorted(fold.train, inner.test)] = scorer(inner, panels, False).test
    return scores
