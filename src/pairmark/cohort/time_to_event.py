"""Survival: a time, and whether it ended in the event."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pairmark.arrays import Floats, Ints, Rows
from pairmark.cohort.likelihood import Cox
from pairmark.cohort.outcome import Outcome, Wording
from pairmark.measures.concordance import adjusted_concordance, influences, resampled_concordance
from pairmark.measures.resampling import LANES


@dataclass(frozen=True)
class Survival(Outcome):
    time: Floats
    """Targets x samples."""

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
    def columns(self) -> list[Floats | Ints]:
        return [self.codes, self.time[0]]

    def take(self, rows: Rows) -> Self:
        return replace(self, status=self.status[:, rows], time=self.time[:, rows], blocks=self._take_blocks(rows))

    def select(self, targets: slice) -> "Survival":
        return replace(self, status=self.status[targets], time=self.time[targets])

    def permuted(self, donors: Ints) -> "Survival":
        return replace(self, status=self.status[0][donors], time=self.time[0][donors])

    def likelihood(self) -> Cox:
        return Cox(self.time[0], self.codes == 1, self.blocks)

    def plain_weights(self) -> Ints:
        """Log-rank scores."""
        return self.risk_model(self.time[:0]).weights

    def separation(self, totals: Floats, weights: Ints, basis: Floats, risks: Floats) -> Floats:
        return self.likelihood().score_test(totals, basis, risks)

    def unexplained(self, basis: Floats) -> tuple[Floats, Floats]:
        """Martingale residuals."""
        residuals = np.array([target.risk_model(basis).residuals for target in self.separate()])
        return residuals, np.zeros((self.targets, len(basis)))

    def _rank(self, scores: Floats) -> Floats:
        everyone = np.ones((scores.shape[-1], LANES), np.uint8)
        by_panel = self._resampled(scores.reshape(-1, *scores.shape[-2:]), everyone, None)[self.metric]
        return by_panel[..., 0].reshape(scores.shape[:-1])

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
        by_target = [
            resampled_concordance(scores[:, n], self.time[n], self.status[n], counts) for n in range(self.targets)
        ]
        return {self.metric: np.stack(by_target, axis=1)}
