"""Choosing a panel's features inside each training fold."""

from dataclasses import dataclass, replace

import numpy as np

from pairmark.arrays import Ints
from pairmark.learners.fold import Fold
from pairmark.learners.moments import Moments
from pairmark.learners.protocol import Panels, Scorer, Scores, Wrapper
from pairmark.parallel import spans


@dataclass(frozen=True, eq=False)
class Selected(Wrapper):
    """A learner that takes only the size of a panel, and fills it with the pool's strongest features."""

    pool: Ints
    targets: int
    """How many targets share a panel. Any more are those of permuted outcomes, which each choose their own."""

    def score(self, scorer: Scorer, fold: Fold, panels: Panels, training: bool) -> Scores:
        chosen = Moments(fold, panels.covariates, shared=True).strongest(self.pool, panels.size, self.targets)
        if len(chosen) == 1:
            return scorer(fold, replace(panels, columns=chosen), training)
        each = [
            scorer(fold, replace(panels, columns=columns[None], targets=targets), False).test
            for columns, targets in zip(chosen, spans(fold.outcome.targets, self.targets))
        ]
        return Scores(np.concatenate(each, axis=1))
