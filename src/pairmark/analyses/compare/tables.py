"""Gathering the folds of a comparison into tables."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from pairmark.analyses.compare.folds import FoldScores, Key, Plan
from pairmark.evaluation.curves import curve_table, ranking_curves
from pairmark.evaluation.intervals import Estimate, from_folds
from pairmark.evaluation.measures import defined_mean
from pairmark.results.comparison import model_name

_COMPARED = ("auroc", "adjusted_auroc", "balanced_accuracy", "c_index", "adjusted_c_index")
_REPEATS_DRAWN = 10
_KEY = ["model", "adjustment"]


@dataclass(frozen=True)
class CrossValidation:
    """Every fold of every repeat, in order."""

    plan: Plan
    folds: list[FoldScores]

    @property
    def keys(self) -> list[Key]:
        return list(self.folds[0].overall)

    def _by_repeat(self, values: list[float]) -> np.ndarray:
        return np.reshape(values, (len(self.plan.partitions), -1))

    @cached_property
    def grids(self) -> dict[Key, dict[str, np.ndarray]]:
        """Each measure as repeats x folds."""
        return {
            key: {name: self._by_repeat([fold.overall[key][name] for fold in self.folds]) for name in measures}
            for key, measures in self.folds[0].overall.items()
        }

    def held_out_scores(self, key: Key) -> np.ndarray:
        """Repeats x samples (x classes, if more than two): each sample's score when it was held out."""
        shape = (len(self.plan.partitions), len(self.plan.cohort), *self.folds[0].scores[key].shape[1:])
        scores = np.empty(shape)
        for fold in self.folds:
            scores[fold.repeat, fold.rows] = fold.scores[key]
        return scores

    def difference(self, key: Key, other: Key, metric: str) -> Estimate:
        return from_folds(self.grids[key][metric] - self.grids[other][metric], None)

    def summary(self, keys: list[Key]) -> pd.DataFrame:
        rarest = self.plan.cohort.outcome.rarest
        rows = [(*key, name, *from_folds(grid, rarest)) for key in keys for name, grid in self.grids[key].items()]
        return pd.DataFrame(rows, columns=[*_KEY, "metric", *Estimate._fields])

    def fold_table(self, keys: list[Key]) -> pd.DataFrame:
        return pd.DataFrame(
            {"repeat": fold.repeat + 1, "fold": fold.fold + 1, **dict(zip(_KEY, key)), **fold.overall[key]}
            for fold in self.folds
            for key in keys
        )

    def differences(self, keys: list[Key]) -> pd.DataFrame:
        rows = [
            (*key, *other, name, *self.difference(key, other, name))
            for other, key in combinations(keys, 2)
            for name in _COMPARED
            if name in self.grids[key]
        ]
        return pd.DataFrame(rows, columns=[*_KEY, "minus_model", "minus_adjustment", "metric", *Estimate._fields])

    def per_class(self, keys: list[Key]) -> pd.DataFrame:
        outcome = self.plan.cohort.outcome
        rows = [
            (*key, label, name, *from_folds(self._by_repeat([f.by_class[key][name][code] for f in self.folds]), size))
            for key in (keys if outcome.is_multiclass else [])
            for code, (label, size) in enumerate(zip(outcome.classes, outcome.counts))
            for name in self.folds[0].by_class[key]
        ]
        return pd.DataFrame(rows, columns=[*_KEY, "class", "metric", *Estimate._fields])

    def confusion(self, keys: list[Key]) -> pd.DataFrame:
        outcome = self.plan.cohort.outcome
        rows = [
            (*key, outcome.classes[true], outcome.classes[called], count / len(self.plan.partitions))
            for key in ([] if outcome.is_survival else keys)
            for (true, called), count in np.ndenumerate(np.sum([fold.confusion[key] for fold in self.folds], axis=0))
        ]
        return pd.DataFrame(rows, columns=[*_KEY, "true", "called", "samples"])

    def frequencies(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The share of folds whose k-TSP rule has each pair, and each feature."""
        pairs: Counter[tuple[str, ...]] = Counter()
        features: Counter[tuple[str, ...]] = Counter()
        for fold in self.folds:
            for adjustment, model in fold.rules.items():
                places = dict.fromkeys(pair for rule in model.rules for pair in zip(rule.higher, rule.lower))
                pairs.update((adjustment, model.features[higher], model.features[lower]) for higher, lower in places)
                features.update((adjustment, name) for name in model.features)

        def table(counts: Counter[tuple[str, ...]], columns: list[str]) -> pd.DataFrame:
            rows = [(*key, count / len(self.folds)) for key, count in counts.most_common()]
            shares = pd.DataFrame(rows, columns=["adjustment", *columns, "selected_in_folds"])
            return shares.sort_values("adjustment", kind="stable", ignore_index=True)

        return table(pairs, ["higher", "lower"]), table(features, ["feature"])

    def curves(self, keys: list[Key]) -> pd.DataFrame:
        """ROC and precision-recall curves, averaged over the folds. Only two classes have them."""
        outcome = self.plan.cohort.outcome
        if outcome.is_survival or outcome.is_multiclass:
            return pd.DataFrame()
        drawn = [(outcome.codes[fold.rows] == 1, fold) for fold in self.folds if fold.repeat < _REPEATS_DRAWN]
        return curve_table(
            {
                model_name(*key): defined_mean(np.array([ranking_curves(y, fold.scores[key]) for y, fold in drawn]))
                for key in keys
            }
        )


def overlap_table(top_features: pd.DataFrame) -> pd.DataFrame:
    """How many top features every two models share."""
    sets = {key: set(table["feature"]) for key, table in top_features.groupby(_KEY, sort=False)}
    rows = [(*one, *other, len(sets[one] & sets[other])) for one, other in combinations(sets, 2)]
    return pd.DataFrame(rows, columns=[*_KEY, "other_model", "other_adjustment", "shared_features"])
