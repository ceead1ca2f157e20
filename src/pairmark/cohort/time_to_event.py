"""Survival: a time, and whether it ended in the event."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pairmark.arrays import Floats, Ints, Rows
from pairmark.cohort.cox import Cox
from pairmark.cohort.outcome import Concordant, Outcome, Wording
from pairmark.measures.concordance import adjusted_concordance, concordance, influences, resampled_concordance
from pairmark.memo import Memo


@dataclass(frozen=True)
class Survival(Concordant):
    time: Floats
    """Targets x samples."""

    kind = "survival"
    metric = "c_index"
    default_adjustment = "weight"
    wording = Wording(
        weights="martingale residuals from a Cox model",
        k_criterion="the Cox score statistic",
        rarest="events",
        linear_model="ridge Cox regression",
    )

    @property
    def needed(self) -> dict[int, str]:
        return {1: "an event"}

    @property
    def has_order(self) -> bool:
        """Whether anyone is known to have lasted longer than someone who had the event."""
        first = self.time[0][self.codes == 1].min(initial=np.inf)
        return bool(((self.time[0] > first) | ((self.time[0] == first) & (self.codes == 0))).any())

    @property
    def numbers(self) -> Floats:
        return self.time

    @property
    def columns(self) -> list[Floats | Ints]:
        return [self.codes, self.time[0]]

    def take(self, rows: Rows) -> Self:
        return replace(self, status=self.status[:, rows], time=self.time[:, rows], blocks=self._take_blocks(rows))

    def _select(self, targets: slice | list[int]) -> Survival:
        return replace(self, status=self.status[targets], time=self.time[targets])

    def permuted(self, donors: Ints) -> Survival:
        return replace(self, status=self.status[0][donors], time=self.time[0][donors])

    def likelihood(self) -> Cox:
        return self._likelihood

    @cached_property
    def _likelihood(self) -> Cox:
        return Cox(self.time[0], self.codes == 1, self.blocks)

    def target(self, index: int) -> Outcome:
        """The same object each time, so that its samples are sorted once."""
        return self._targets.get(index, lambda: self.select(slice(index, index + 1)))

    @cached_property
    def _targets(self) -> Memo:
        return Memo()

    def plain_weights(self) -> Ints:
        """Log-rank scores."""
        return self.risk_model(self.time[:0]).weights

    def separation(self, totals: Floats, weights: Ints, basis: Floats, risks: Floats) -> Floats:
        return self.likelihood().score_test(totals, basis, risks)

    @property
    def responses(self) -> Floats:
        """Events, less the events expected in the same follow-up (by Nelson and Aalen's hazard)."""
        residuals = np.zeros(self.status.shape)
        for residual, time, status in zip(residuals, self.time, self.status):
            moments, events = np.unique(time[status == 1], return_counts=True)
            passed = np.searchsorted(moments, time, "right")
            at_risk = np.cumsum(np.bincount(passed, status >= 0, len(moments) + 1)[::-1])[::-1][1:]
            residual[:] = (status - np.r_[0, np.cumsum(events / at_risk)][passed]) * (status >= 0)
        return residuals

    @cached_property
    def _latest_first(self) -> Ints:
        """Each target's samples, with the censored before the events at one time."""
        return np.array([np.lexsort((status, -time)) for time, status in zip(self.time, self.status)], dtype=np.int32)

    def unexplained(self, basis: Floats) -> tuple[Floats, Floats]:
        """Martingale residuals."""
        residuals = np.array([target.risk_model(basis).residuals for target in self.separate()])
        return residuals, np.zeros((self.targets, len(basis)))

    def _rank(self, scores: Floats) -> Floats:
        return concordance(scores, self.time, self.status, self._latest_first)

    def _rank_at_equal_risk(self, scores: Floats, risks: Floats) -> Floats:
        measured = np.empty(scores.shape[:-1])
        for place in np.ndindex(measured.shape):
            target = place[-1]
            measured[place] = adjusted_concordance(scores[place], self.time[target], self.status[target], risks[target])
        return measured

    def _perfect_scores(self) -> Floats:
        """The earlier the higher, and an event above someone censored at its time."""
        return self.status - 2.0 * np.unique(self.time, return_inverse=True)[1].reshape(self.time.shape)

    def influences(self, scores: Floats, risks: Floats | None = None) -> Floats:
        ones, log_hazards = np.ones(scores.shape[1]), None if risks is None else risks[0]
        return influences(scores[0], self.status[0], ones, self.time[0], self.blocks, log_hazards)[None]

    def _resampled(self, scores: Floats, counts: Ints, thresholds: Floats | None) -> dict[str, Floats]:
        return {self.metric: resampled_concordance(scores, self.time, self.status, self._latest_first, counts)}


@dataclass(frozen=True)
class FollowUps(Survival):
    """A sweep's many times to event. Least squares on their plain martingale residuals spares each a Cox model."""

    def unexplained(self, basis: Floats) -> tuple[Floats, Floats]:
        return Concordant.unexplained(self, basis)
