"""An outcome that is a measurement, such as kidney function. It is fitted by its ranks, which resist outliers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pairmark.arrays import Floats, Ints, Rows
from pairmark.cohort.blocks import centre_within
from pairmark.cohort.likelihood import Gaussian
from pairmark.cohort.outcome import Outcome, Wording
from pairmark.measures.correlation import centred_ranks, correlations, resampled_correlations


@dataclass(frozen=True)
class Continuous(Outcome):
    """`status` says which half each sample is in, for splitting and for describing."""

    values: Floats
    """Targets x samples, with NaN where unknown."""

    kind = "continuous"
    metric = "spearman"
    worst = -1.0
    default_adjustment = "weight"
    wording = Wording(
        weights="the residuals of a least-squares model of the ranks",
        k_criterion="the correlation with the outcome",
        rarest="samples in the smaller half",
        linear_model="",
    )

    @classmethod
    def of(cls, values: Floats) -> Continuous:
        ranks = centred_ranks(values)
        return cls(np.where(np.isnan(values), -1, ranks > 0).astype(np.int8), ("lower half", "upper half"), values)

    @property
    def needed(self) -> dict[int, str]:
        return {0: "a value in the lower half", 1: "a value in the upper half"}

    @property
    def interval_size(self) -> None:
        return None

    @property
    def numbers(self) -> Floats:
        return self.values

    @property
    def columns(self) -> list[Floats | Ints]:
        return [self.codes, self.values[0]]

    @cached_property
    def _ranks(self) -> Floats:
        return centred_ranks(np.where(self.status < 0, np.nan, self.values), self.blocks)

    @property
    def responses(self) -> Floats:
        return self._ranks

    def take(self, rows: Rows) -> Self:
        return replace(self, status=self.status[:, rows], values=self.values[:, rows], blocks=self._take_blocks(rows))

    def _select(self, targets: slice | list[int]) -> Continuous:
        return replace(self, status=self.status[targets], values=self.values[targets])

    def permuted(self, donors: Ints) -> Continuous:
        return replace(self, status=self.status[0][donors], values=self.values[0][donors])

    def likelihood(self) -> Gaussian:
        return Gaussian(self._ranks[0], self.blocks)

    def plain_weights(self) -> Ints:
        return self.risk_model(self.values[:0]).weights

    def separation(self, totals: Floats, weights: Ints, basis: Floats, risks: Floats) -> Floats:
        centred = centre_within(totals, self.blocks)
        return np.nan_to_num(correlations(centred - centred @ basis.T @ basis / len(weights), weights * 1.0))

    def _ranked(self, scores: Floats) -> Floats:
        return centred_ranks(np.where(self.status < 0, np.nan, scores), self.blocks)

    def _sides(self, scores: Floats, risks: Floats | None) -> tuple[Floats, Floats]:
        """The ranks of the scores and of the outcome, less their fits on what the covariates predict."""
        if risks is None:
            return self._ranked(scores), self._ranks
        known = centre_within(risks, self.blocks)
        known = known / np.maximum(np.linalg.norm(known, axis=-1, keepdims=True), 1e-9)
        one, other = (each - (each * known).sum(axis=-1, keepdims=True) * known for each in self._sides(scores, None))
        return one, other

    def rank(self, scores: Floats) -> Floats:
        return correlations(*self._sides(scores, None))

    def rank_at_equal_risk(self, scores: Floats, risks: Floats) -> Floats:
        return correlations(*self._sides(scores, risks))

    def resampled(self, scores: Floats, counts: Ints, thresholds: Floats | None = None) -> dict[str, Floats]:
        return {self.metric: resampled_correlations(*self._sides(scores, None), (self.status >= 0) * 1.0, counts)}

    def influences(self, scores: Floats, risks: Floats | None = None) -> Floats:
        sides = self._sides(scores, risks)
        one, other = (each / np.maximum(np.linalg.norm(each, axis=-1, keepdims=True), 1e-9) for each in sides)
        moved = one * other - correlations(*sides)[:, None] * (one**2 + other**2) / 2
        # As in Fisher's variance of a correlation, three samples are spent.
        return np.asarray(moved * np.sqrt(len(self.codes) / max(len(self.codes) - 3, 1)))
