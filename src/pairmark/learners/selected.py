"""Choosing a panel's features inside each training fold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.binary import Binary
from pairmark.cohort.outcome import Outcome
from pairmark.errors import InputError
from pairmark.learners.fold import Fold
from pairmark.learners.moments import Moments
from pairmark.learners.protocol import Panels, Scorer, Scores, Wrapper
from pairmark.parallel import spans
from pairmark.specs.option import require_choice

_SIZE_PARAMETERS = ("k", "max_features", "n_features_to_select")
_MOST_EXTRA_STEPS = 60
_DEPTHS_TRIED = 8


def describe_selector(selector: object, outcome: Outcome) -> str:
    """The way of choosing in words, if it is one that can run."""
    if isinstance(selector, str):
        ways = {"correlation": "their correlation with the outcome", "lasso": "LASSO"}
        return ways[require_choice("selector", selector, ways)]
    if not (hasattr(selector, "get_support") and hasattr(selector, "get_params")):
        raise InputError(f"The selector must be 'correlation', 'lasso' or a scikit-learn selector, not {selector!r}.")
    if not isinstance(outcome, Binary):
        raise InputError("A scikit-learn selector needs an outcome of classes. Use 'correlation' or 'lasso'.")
    return type(selector).__name__


@dataclass(frozen=True, eq=False)
class Selected(Wrapper):
    """A learner that takes only the size of a panel, and fills it from the pool."""

    selector: object
    pool: Ints
    targets: int
    """How many targets share a panel. Any more are those of permuted outcomes, which each choose their own."""

    def score(self, scorer: Scorer, fold: Fold, panels: Panels, training: bool) -> Scores:
        moments, each = Moments(fold, panels.covariates, shared=True), spans(fold.outcome.targets, self.targets)
        if self.selector == "correlation":
            chosen = list(moments.strongest(self.pool, panels.size, self.targets))
        elif self.selector == "lasso":
            features = moments.features[self.pool] - moments.slopes[self.pool] @ fold.basis(panels.covariates).train
            chosen = [self.pool[_by_lasso(features, moments.unexplained.residuals[t], panels.size)] for t in each]
        else:
            chosen = [self.pool[self._by_selector(fold, fold.outcome.status[t], panels.size)] for t in each]
        filled = [replace(panels, columns=np.tile(columns, (len(panels), 1))) for columns in chosen]
        if len(chosen) == 1:
            return scorer(fold, filled[0], training)
        scored = [scorer(fold, replace(own, targets=targets), False).test for own, targets in zip(filled, each)]
        return Scores(np.concatenate(scored, axis=1))

    def _by_selector(self, fold: Fold, status: Ints, size: int) -> Ints:
        from sklearn.base import clone

        selector: Any = clone(self.selector)
        settings = selector.get_params()
        selector.set_params(**{name: size for name in _SIZE_PARAMETERS if name in settings})
        selector.set_params(
            **{n: fold.seed % 2**32 for n in settings if n.endswith("random_state") and settings[n] is None}
        )
        rows = fold.sampling.in_order(np.arange(len(fold.train)))
        labels = status[0] if len(status) == 1 else status.argmax(axis=0)
        return np.flatnonzero(selector.fit(fold.standardised.train[self.pool].T[rows], labels[rows]).get_support())


def _by_lasso(features: Floats, targets: Floats, size: int) -> Ints:
    """Of the panels of largest coefficients along the path, the one that fits best.

    Features that count only together enter late, so the first to enter are not always LASSO's choice.
    """
    from sklearn.linear_model import lars_path

    steps = min(size + _MOST_EXTRA_STEPS, features.shape[1] // 2)
    depths = np.linspace(min(size, steps), steps, _DEPTHS_TRIED).astype(int)
    # Correlation fills a panel for which too few have entered.
    sizes = np.abs(features @ targets.T).sum(axis=1, keepdims=True) * 1e-12
    for target in targets:
        path = lars_path(features.T, target, method="lasso", max_iter=steps)[2]
        sizes = sizes + np.abs(path[:, np.minimum(depths, path.shape[1] - 1)])

    def unexplained(panel: Ints) -> float:
        design = features[panel].T
        return float(((targets.T - design @ np.linalg.lstsq(design, targets.T, rcond=None)[0]) ** 2).sum())

    return np.asarray(min(np.argsort(-sizes.T, kind="stable")[:, :size], key=unexplained))
