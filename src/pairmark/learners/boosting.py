"""Gradient boosting with LightGBM, binning each panel once for all its outcomes."""

from dataclasses import dataclass

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.sampling import Sampling
from pairmark.errors import import_extra
from pairmark.learners.one_by_one import Fit, Fitted, Predictors
from pairmark.randomness import generator

_EARLY_STOPPING_FROM = 10_000
_PATIENCE = 10
_FEWEST_CONTROLS, _FEWEST_COLUMNS = 1000, 20
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Boosting:
    """Class-balanced histogram boosting. `Boosting.as_published()` has the baseline paper's settings.

    A rare outcome is fitted on every case and `controls_per_case` controls for each, but at least 1,000. Each tree
    sees a random `feature_share` of the columns, but at least 20. `early_stopping` watches a tenth of the rows that
    are fitted, and by default is on from 10,000 of them. `smallest_leaf` shrinks to a tenth of the rows for small
    cohorts.

    Parameters
    ----------
    rounds, learning_rate
        The most trees, and how far each moves the score.
    leaves, smallest_leaf
        The most leaves in a tree, and the fewest samples in one.
    balanced
        Whether cases and controls weigh the same in all.
    early_stopping
        Whether to stop adding trees once ten in a row have not helped.
    controls_per_case, feature_share
        As above.
    bins
        The most intervals that a feature is cut into.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=60, features=6, planted=2)
    >>> result = pm.baseline(
    ...     X.filter(like="f"), y, panel=["f0", "f1"], origin="independent", learner=pm.Boosting(rounds=20),
    ...     holdout=0.3, draws=2, size_curve=False,
    ... )
    """

    rounds: int = 100
    learning_rate: float = 0.1
    leaves: int = 8
    smallest_leaf: int = 20
    balanced: bool = True
    early_stopping: bool | None = None
    controls_per_case: int = 10
    """0 keeps them all."""
    feature_share: float = 0.2
    bins: int = 31
    name = "boosting"
    takes_raw_values = True
    takes_several_classes = False

    @classmethod
    def as_published(cls) -> Boosting:
        return cls(leaves=31, early_stopping=True, controls_per_case=0, feature_share=1.0, bins=255)

    def parameters(self, samples: int, columns: int, seed: int) -> dict[str, object]:
        """The settings, in LightGBM's words."""
        return {
            "objective": "binary",
            "metric": "binary_logloss",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": max(1, min(self.smallest_leaf, samples // 10)),
            "max_bin": self.bins,
            "feature_fraction": min(max(self.feature_share, _FEWEST_COLUMNS / max(columns, 1)), 1.0),
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "seed": seed % 2**31,
            "verbosity": -1,
        }

    def split(self, outcome: Outcome, sampling: Sampling, seed: int) -> list[Ints]:
        """The rows to fit and, if stopping early, the rows to watch."""
        rows = np.arange(len(outcome.codes))
        if len(rows) >= _EARLY_STOPPING_FROM if self.early_stopping is None else self.early_stopping:
            sides = sampling.stratify(
                outcome.strata, generator(seed, "early stopping"), holdout=_VALIDATION_SHARE
            ).rows(0)
            if all(outcome.take(side).counts.min() for side in sides):
                return list(sides)
        return [rows]

    def sample_weights(self, outcome: Outcome) -> Floats:
        return (len(outcome.codes) / (2 * outcome.counts) if self.balanced else np.ones(2))[outcome.codes]

    def _thinned(self, outcome: Outcome, seed: int) -> Ints:
        """Given all the controls, a rare outcome's few cases weigh so much that the first tree memorises them."""
        cases, controls = (np.flatnonzero(outcome.codes == code) for code in (1, 0))
        if self.controls_per_case > 0:
            count = max(self.controls_per_case * len(cases), _FEWEST_CONTROLS)
            controls = generator(seed, "controls").permutation(controls)[:count]
        return np.sort(np.concatenate([cases, controls]))

    def prepare(self, predictors: Predictors) -> Fit:
        seed = predictors.seed
        lightgbm = import_extra("lightgbm", "boosting", "The boosting learner")
        parameters = self.parameters(len(predictors.values), predictors.values.shape[1], seed)
        binned = lightgbm.Dataset(predictors.values, params=parameters).construct()

        def fit(rows: Ints, outcome: Outcome) -> Fitted:
            kept = self._thinned(outcome, seed)
            rows, outcome = rows[kept], outcome.take(kept)
            weights = self.sample_weights(outcome)
            sets = [
                binned.subset(rows[side].tolist()).construct().set_label(outcome.codes[side]).set_weight(weights[side])
                for side in self.split(outcome, predictors.sampling.take(rows), seed)
            ]
            stop = [lightgbm.early_stopping(_PATIENCE, verbose=False)] if sets[1:] else []
            booster = lightgbm.train(
                parameters, sets[0], self.rounds, sets[1:], callbacks=stop, keep_training_booster=True
            )
            return Fitted(lambda values: booster.predict(values, raw_score=True, num_threads=1))

        return fit
