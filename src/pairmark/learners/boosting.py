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
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Boosting:
    """Untuned, class-balanced histogram boosting, as in the baseline paper.

    `early_stopping` watches a tenth of the training rows, and by default is on from 10,000 of them. The
    paper always uses it. `smallest_leaf` shrinks to a tenth of the rows for small cohorts.
    """

    rounds: int = 100
    learning_rate: float = 0.1
    leaves: int = 31
    smallest_leaf: int = 20
    balanced: bool = True
    early_stopping: bool | None = None
    name = "boosting"
    takes_raw_values = True
    takes_several_classes = False

    def parameters(self, samples: int, seed: int) -> dict[str, object]:
        """The settings, in LightGBM's words."""
        return {
            "objective": "binary",
            "metric": "binary_logloss",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": max(1, min(self.smallest_leaf, samples // 10)),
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

    def prepare(self, predictors: Predictors) -> Fit:
        seed = predictors.seed
        lightgbm = import_extra("lightgbm", "boosting", "The boosting learner")
        parameters = self.parameters(len(predictors.values), seed)
        binned = lightgbm.Dataset(predictors.values, params=parameters).construct()

        def fit(rows: Ints, outcome: Outcome) -> Fitted:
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
