"""Running a learner that fits one panel to one outcome at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pairmark.cohort.outcome import Outcome
from pairmark.cohort.splits import stratified
from pairmark.learners.fold import Fold, Sides
from pairmark.learners.protocol import Panels, Scores, Targets
from pairmark.randomness import generator

_THRESHOLD_FOLDS = 3

Predict = Callable[[np.ndarray], np.ndarray]
"""Scores from samples x columns."""


@dataclass(frozen=True)
class Fitted:
    predict: Predict
    unbiased: np.ndarray | None = None
    """Scores of the fitted rows that did not use their own outcome, where these come free."""


@dataclass(frozen=True)
class Table:
    """One panel's training rows as samples x columns, of which the first `covariates` are covariates."""

    values: np.ndarray
    covariates: int
    subjects: np.ndarray | None

    def subjects_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.subjects is None else self.subjects[rows]


Fit = Callable[[np.ndarray, Outcome], Fitted]
"""Fits some rows of a table to their outcome."""


class Method(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def takes_raw_values(self) -> bool:
        """Whether it wants features as measured, gaps included, rather than filled in and standardised."""

    def prepare(self, table: Table, seed: int) -> Fit:
        """Do the work on a panel that does not depend on the outcome."""


@dataclass(frozen=True)
class OneByOne:
    method: Method
    seed: int
    is_batched = False

    @property
    def name(self) -> str:
        return self.method.name

    def start(self, fold: Fold, targets: Targets, shared: bool) -> "OneByOneModel":
        return OneByOneModel(self.method, self.seed, fold, targets)


@dataclass(frozen=True)
class OneByOneModel:
    method: Method
    seed: int
    fold: Fold
    targets: Targets

    def scores(self, panels: Panels, outcomes: slice, training: bool) -> Scores:
        fold, indices = self.fold, range(len(self.targets))[outcomes]
        sides = (fold.test, fold.train, fold.train) if training else (fold.test,)
        scored = [np.zeros((len(panels), len(indices), len(rows))) for rows in sides]
        subjects = None if fold.features.subjects is None else fold.features.subjects[fold.train]
        for place, columns in enumerate(panels.columns):
            values = self._values(columns, panels.covariates)
            if not values.train.shape[1]:
                continue
            table = Table(values.train, values.train.shape[1] - len(columns), subjects)
            fit = self.method.prepare(table, self.seed)
            for n, index in enumerate(indices):
                fold.workers.check_stop()
                outcome = self.targets.outcome(index)
                rows = np.flatnonzero(outcome.codes >= 0)
                fitted = fit(rows, outcome.take(rows))
                scored[0][place, n] = fitted.predict(values.test)
                if training:
                    scored[1][place, n] = fitted.predict(values.train)
                if training and not outcome.is_survival:
                    free = fitted.unbiased if subjects is None else None
                    scored[2][place, n, rows] = self._out_of_fold(fit, table, rows, outcome) if free is None else free
        return Scores(*scored)

    def _values(self, columns: np.ndarray, covariates: str) -> Sides:
        """Samples x (covariates, then features)."""
        basis = self.fold.basis(covariates)
        if self.method.takes_raw_values:
            features = self.fold.raw(columns)
        else:
            features = Sides(self.fold.standardised.train[columns], self.fold.standardised.test[columns])
        precision = self.fold.features.precision
        pairs = ((basis.train, features.train), (basis.test, features.test))
        return Sides(*(np.concatenate(pair, dtype=precision).T for pair in pairs))

    def _out_of_fold(self, fit: Fit, table: Table, rows: np.ndarray, outcome: Outcome) -> np.ndarray:
        """These learners fit their own rows too well for a threshold to be chosen on them."""
        known = outcome.take(rows)
        random = generator(self.seed, "threshold folds")
        partition = stratified(known, table.subjects_of(rows), _THRESHOLD_FOLDS, random)
        scores = np.empty(len(rows))
        for fold in range(_THRESHOLD_FOLDS):
            train, held = partition.rows(fold)
            if known.take(train).counts.min() == 0:
                train = np.arange(len(rows))
            if len(held):
                scores[held] = fit(rows[train], known.take(train)).predict(table.values[rows[held]])
        return scores
