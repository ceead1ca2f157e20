"""Running a method that fits one panel to one outcome at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.sampling import Sampling
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import FoldByFold, Panels, Scores
from pairmark.learners.scaling import TrainTest
from pairmark.parallel import Workers


@dataclass(frozen=True)
class Predictors:
    """One panel's training rows as samples x columns, of which the first `covariates` are covariates."""

    values: Floats
    covariates: int
    sampling: Sampling
    seed: int
    workers: Workers


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[Floats], Floats]
    """From samples x columns to scores, which for several classes are targets x samples."""
    out_of_bag: Callable[[], Floats] | None = None
    importances: Floats | None = None


Fit = Callable[[Ints, Outcome], Fitted]
"""Fits some rows of the predictors to their outcome."""


class Method(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def takes_raw_values(self) -> bool:
        """Whether it wants features as measured, gaps included, rather than filled in and standardised."""

    @property
    def takes_several_classes(self) -> bool:
        """Otherwise it is fitted to each class against the rest."""

    def prepare(self, predictors: Predictors) -> Fit:
        """Do the work on a panel that does not depend on the outcome."""


@dataclass(frozen=True)
class OneByOne(FoldByFold):
    method: Method

    is_batched = False

    @property
    def name(self) -> str:
        return self.method.name

    def score(self, fold: Fold, panels: Panels, training: bool) -> Scores:
        # These methods draw rows and columns at random, so they get both in order of name.
        columns, order = panels.columns[0], fold.sampling.in_order(np.arange(len(fold.train)))
        if panels.size == len(fold.cohort.features):
            columns = fold.cohort.features.in_order
        outcome, restored = fold.outcome.select(panels.targets).take(order), np.argsort(order)
        values = self._values(fold, columns, panels.covariates, order)
        covariates = values.train.shape[1] - len(columns)
        # Only a fit to all the features can have the threads to itself.
        workers = fold.workers if len(columns) == len(fold.cohort.features) else fold.workers.serial()
        fit = self.method.prepare(Predictors(values.train, covariates, fold.sampling.take(order), fold.seed, workers))
        test, train, out_of_bag, importances = [], [], [], []
        for part in (
            outcome.separate() if self.method.takes_several_classes else map(outcome.target, range(outcome.targets))
        ):
            fold.workers.check_stop()
            rows = np.flatnonzero(part.codes >= 0)
            fitted = fit(rows, part.take(rows)) if part.rarest else _no_model(part.targets)
            test.append(fitted.predict(values.test) if len(fold.test) else np.empty((part.targets, 0)))
            if fitted.importances is not None:
                importances.append(fitted.importances[covariates:])
            if training:
                train.append(fitted.predict(values.train))
            # A sample that is out of the bag may still have its subject's or set's others in it.
            if training and fitted.out_of_bag is not None and not fold.cohort.sampling.has_related:
                out_of_bag.append(fitted.out_of_bag())
        return Scores(
            np.vstack(test)[None],
            np.vstack(train)[None, :, restored] if train else None,
            np.vstack(out_of_bag)[None, :, restored] if out_of_bag else None,
            importances=np.max(importances, axis=0)[np.argsort(columns)] if importances else None,
        )

    def _values(self, fold: Fold, columns: Ints, covariates: tuple[str, ...], order: Ints) -> TrainTest:
        """Samples x (covariates, then features)."""
        basis, precision = fold.basis(covariates), fold.cohort.features.precision
        features = fold.measured(columns) if self.method.takes_raw_values else fold.standardised.take(columns)
        train = np.concatenate([basis.train, features.train], dtype=precision)
        if (np.diff(order) < 0).any():
            train = train.take(order, axis=1)
        return TrainTest(train.T, np.concatenate([basis.test, features.test], dtype=precision).T)


def _no_model(targets: int) -> Fitted:
    """For training rows that lack a class."""
    return Fitted(lambda values: np.zeros((targets, len(values))))
