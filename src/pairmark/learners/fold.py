"""One fold, and what its training rows teach before any learner sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pairmark.adjust.coding import Coded
from pairmark.adjust.flexibility import flexible_terms
from pairmark.adjust.terms import Terms
from pairmark.adjust.whitening import whiten, whitening_of
from pairmark.arrays import Floats, Ints
from pairmark.cohort.blocks import centre_within
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.likelihood import RiskModel
from pairmark.cohort.outcome import Contrast, Outcome
from pairmark.cohort.sampling import Partition, Sampling
from pairmark.learners.scaling import Scaling, Standardised, TrainTest, standardise
from pairmark.memo import Memo
from pairmark.parallel import Workers
from pairmark.randomness import generator

_INNER_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Fold:
    """Everything is worked out on first use, and kept until `forget`."""

    cohort: Cohort
    partition: Partition
    index: int
    workers: Workers
    seed: int = 0
    repeat: int = 0
    scaling: Scaling = field(default_factory=Scaling)
    memo: Memo = field(default_factory=Memo)
    """For what a permutation of the outcome leaves as it is."""
    outcome_memo: Memo = field(default_factory=Memo)
    real_outcome: Outcome | None = None
    """The outcome before any relabelling, which alone shapes the covariate model."""
    terms: Terms | None = None
    """The covariate model, if several folds share one."""

    @classmethod
    def whole(cls, cohort: Cohort, workers: Workers, seed: int = 0, scaling: Scaling | None = None) -> Fold:
        """A fold that trains on everyone."""
        return cls(cohort, Partition(np.ones(len(cohort), np.int8), 1), 0, workers, seed, 0, scaling or Scaling())

    def relabelled(self, outcome: Outcome) -> Fold:
        """The same rows under another outcome of the whole cohort."""
        real = self.real_outcome or self.cohort.outcome
        return replace(self, cohort=replace(self.cohort, outcome=outcome), outcome_memo=Memo(), real_outcome=real)

    def forget(self) -> None:
        self.memo.clear()
        self.outcome_memo.clear()

    @property
    def train(self) -> Ints:
        return self.memo.get("rows", lambda: self.partition.rows(self.index))[0]

    @property
    def test(self) -> Ints:
        return self.memo.get("rows", lambda: self.partition.rows(self.index))[1]

    @property
    def outcome(self) -> Outcome:
        """Of the training rows."""
        return self.outcome_memo.get("outcome", lambda: self.cohort.outcome.take(self.train))

    @property
    def held_out(self) -> Outcome:
        return self.outcome_memo.get("held out", lambda: self.cohort.outcome.take(self.test))

    @property
    def sampling(self) -> Sampling:
        """Of the training rows."""
        return self.cohort.sampling.take(self.train)

    def coded(self, covariates: tuple[str, ...]) -> Coded:
        def code() -> Coded:
            outcome = self.real_outcome or self.cohort.outcome
            terms = self.terms or flexible_terms(self.cohort, covariates, self.train, outcome)
            return Coded.fit(terms, self.cohort.covariates.select(covariates), self.train)

        return self.memo.get(("coded", covariates), code)

    def basis(self, covariates: tuple[str, ...]) -> TrainTest:
        """Uncorrelated covariate columns of variance 1, and of mean 0 within each site or matched set."""

        def whitened() -> TrainTest:
            (coding, matrix), blocks = self.coded(covariates), self.cohort.sampling.blocks
            if blocks is None:
                sides = [coding.basis(matrix[rows]) for rows in (self.train, self.test)]
            else:
                centred = [centre_within(matrix[rows].T, blocks[rows]).T for rows in (self.train, self.test)]
                whitening = whitening_of(centred[0])
                sides = [whiten(side, np.zeros(side.shape[1]), whitening) for side in centred]
            return TrainTest(*(np.ascontiguousarray(side.T) for side in sides))

        return self.memo.get(("basis", covariates), whitened)

    def risk_model(self, contrast: Contrast, covariates: tuple[str, ...]) -> RiskModel:
        def fit() -> RiskModel:
            levels = self.coded(covariates).coding.levels if self.cohort.sampling.blocks is None else None
            return self.outcome.versus(contrast).risk_model(self.basis(covariates).train, levels)

        return self.outcome_memo.get(("risk", contrast, covariates), fit)

    def held_out_risks(self, covariates: tuple[str, ...]) -> Floats:
        """Targets x held-out samples: what the covariates alone predict."""
        basis = self.basis(covariates).test
        return np.array([self.risk_model(contrast, covariates).scores(basis) for contrast in self.outcome.contrasts()])

    @property
    def standardised(self) -> Standardised:
        return self.memo.get(
            "standardised", lambda: standardise(self.cohort, self.train, self.test, self.scaling, self.workers)
        )

    def measured(self, columns: Ints) -> TrainTest:
        """Some features as measured, gaps included, unless something is to be regressed out of them."""
        if self.scaling.removes_something:
            return self.standardised.take(columns)
        chosen = self.cohort.features.values.T[columns]
        return TrainTest(chosen[:, self.train], chosen[:, self.test])

    @property
    def inner(self) -> Sequence[Fold]:
        """A cross-validation within the training rows, less any fold that could teach nothing."""
        return self.outcome_memo.get("inner", self._split_again)

    def _split_again(self) -> list[Fold]:
        random = generator(self.seed, "inner folds", self.repeat, self.index)
        parts = np.full(len(self.cohort), -1, np.int8)
        parts[self.train] = self.sampling.inner_parts(self.outcome, random, _INNER_FOLDS)
        folds = []
        for index in range(_INNER_FOLDS):
            kept = parts[self.train] != index
            if not kept.all() and self.outcome.take(kept).rarest and kept.sum() > self._coefficients + 2:
                partition = Partition(parts, _INNER_FOLDS)
                folds.append(replace(self, partition=partition, index=index, memo=Memo(), outcome_memo=Memo()))
        return folds

    @property
    def _coefficients(self) -> int:
        return self.coded(self.cohort.covariates.names).coding.rank


def folds_of(
    cohort: Cohort, partitions: Sequence[Partition], workers: Workers, seed: int, scaling: Scaling | None = None
) -> list[Fold]:
    """Every fold of every repeat, in order."""
    return [
        Fold(cohort, partition, index, workers, seed, repeat, scaling or Scaling())
        for repeat, partition in enumerate(partitions)
        for index in range(partition.tested)
    ]
