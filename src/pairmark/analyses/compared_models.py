"""Gathering the folds of a comparison into tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from pairmark.arrays import Floats, Ints
from pairmark.cohort.binary import Binary
from pairmark.cohort.likelihood import logistic
from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.cross_validation import Validated
from pairmark.evaluation.curves import curve_table, ranking_curves
from pairmark.evaluation.intervals import Estimate, from_folds
from pairmark.learners.fold import Fold
from pairmark.measures.named import defined_mean
from pairmark.wording import Model

_REPEATS_DRAWN = 10
_KEY = ["model", "adjustment"]


@dataclass(frozen=True)
class ComparedModels:
    """Each model in every fold of every repeat, in order."""

    folds: Sequence[Fold]
    validated: Mapping[Model, Validated]

    @property
    def outcome(self) -> Outcome:
        return self.folds[0].cohort.outcome

    @property
    def repeats(self) -> int:
        return self.folds[-1].repeat + 1

    @cached_property
    def _held_out(self) -> list[tuple[Ints, Outcome]]:
        rows = (fold.partition.rows(fold.index)[1] for fold in self.folds)
        return [(test, self.outcome.take(test)) for test in rows]

    @cached_property
    def _confusions(self) -> dict[Model, Ints]:
        """Folds x true classes x called classes, for an outcome of classes."""
        confusions: dict[Model, list[Ints]] = {}
        for model, validated in self.validated.items():
            for (_, outcome), scores in zip(self._held_out, validated.scores):
                if isinstance(outcome, Binary):
                    called = _calls(model, outcome, scores.test[0], np.maximum(self.outcome.counts - outcome.counts, 1))
                    confusions.setdefault(model, []).append(outcome.confusion(called))
        return {model: np.array(tables) for model, tables in confusions.items()}

    @cached_property
    def _by_target(self) -> dict[Model, dict[str, Floats]]:
        """Each measure as repeats x folds x targets."""
        measured = {}
        for model, validated in self.validated.items():
            by_fold = {name: validated.by_fold(name) for name in validated.folds[0].ranking}
            if isinstance(self.outcome, Binary):
                by_fold |= self.outcome.measure_calls(self._confusions[model])
            measured[model] = {n: v.reshape(self.repeats, -1, self.outcome.targets) for n, v in by_fold.items()}
        return measured

    @cached_property
    def grids(self) -> dict[Model, dict[str, Floats]]:
        """Each measure as repeats x folds."""
        return {model: self.outcome.overall(measured) for model, measured in self._by_target.items()}

    def held_out_scores(self, model: Model) -> Floats:
        """Repeats x targets x samples: each sample's score when it was held out."""
        held_out = np.empty((self.repeats, *self.outcome.status.shape))
        for fold, (rows, _), scores in zip(self.folds, self._held_out, self.validated[model].scores):
            held_out[fold.repeat][:, rows] = scores.test[0]
        return held_out

    def difference(self, model: Model, other: Model, metric: str) -> Estimate:
        return from_folds(self.grids[model][metric] - self.grids[other][metric], None)

    def summary(self, models: Sequence[Model]) -> pd.DataFrame:
        rarest = self.outcome.rarest
        rows = [(*m.cells, name, *from_folds(grid, rarest)) for m in models for name, grid in self.grids[m].items()]
        return pd.DataFrame(rows, columns=[*_KEY, "metric", *Estimate._fields])

    def fold_table(self, models: Sequence[Model]) -> pd.DataFrame:
        places = {"repeat": [fold.repeat + 1 for fold in self.folds], "fold": [fold.index + 1 for fold in self.folds]}
        tables = [
            pd.DataFrame(
                places | dict(zip(_KEY, model.cells)) | {n: grid.ravel() for n, grid in self.grids[model].items()}
            )
            for model in models
        ]
        return pd.concat(tables).sort_index(kind="stable", ignore_index=True)

    def differences(self, models: Sequence[Model]) -> pd.DataFrame:
        rows = [
            (*model.cells, *other.cells, name, *self.difference(model, other, name))
            for other, model in combinations(models, 2)
            for name in (self.outcome.metric, self.outcome.adjusted_metric, "balanced_accuracy")
            if name in self.grids[model] and name in self.grids[other]
        ]
        return pd.DataFrame(rows, columns=[*_KEY, "minus_model", "minus_adjustment", "metric", *Estimate._fields])

    def per_class(self, models: Sequence[Model]) -> pd.DataFrame:
        rows = [
            (*model.cells, label, name, *from_folds(values[..., code], size))
            for model in (models if self.outcome.targets > 1 else [])
            for code, (label, size) in enumerate(zip(self.outcome.classes, self.outcome.counts))
            for name, values in self._by_target[model].items()
        ]
        return pd.DataFrame(rows, columns=[*_KEY, "class", "metric", *Estimate._fields])

    def confusion(self, models: Sequence[Model]) -> pd.DataFrame:
        rows = [
            (*model.cells, self.outcome.classes[true], self.outcome.classes[called], count / self.repeats)
            for model in (models if self._confusions else [])
            for (true, called), count in np.ndenumerate(self._confusions[model].sum(axis=0))
        ]
        return pd.DataFrame(rows, columns=[*_KEY, "true", "called", "samples"])

    def frequencies(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The share of folds whose k-TSP rule has each pair, and each feature."""
        pairs: Counter[tuple[str, ...]] = Counter()
        features: Counter[tuple[str, ...]] = Counter()
        by_adjustment = {model.adjustment: v.scores for model, v in self.validated.items() if v.scores[0].model}
        for adjustment, by_fold in by_adjustment.items():
            for model in (scores.model.of_first_panel() for scores in by_fold if scores.model):
                places = dict.fromkeys(pair for rule in model.rules for pair in zip(rule.higher, rule.lower))
                named = [(model.features[higher], model.features[lower]) for higher, lower in places]
                pairs.update((adjustment, *pair) for pair in named)
                features.update(dict.fromkeys(((adjustment, name) for pair in named for name in pair), 1))

        def table(counts: Counter[tuple[str, ...]], columns: list[str]) -> pd.DataFrame:
            rows = [(*key, count / len(self.folds)) for key, count in counts.most_common()]
            shares = pd.DataFrame(rows, columns=["adjustment", *columns, "selected_in_folds"])
            return shares.sort_values("adjustment", kind="stable", ignore_index=True)

        return table(pairs, ["higher", "lower"]), table(features, ["feature"])

    def curves(self, models: Sequence[Model]) -> pd.DataFrame:
        """ROC and precision-recall curves, averaged over the folds. Only two classes have them."""
        if type(self.outcome) is not Binary:
            return pd.DataFrame()
        drawn = self._held_out[: _REPEATS_DRAWN * len(self.folds) // self.repeats]
        curves = {
            model.label: [
                ranking_curves(y.codes == 1, s.test[0, 0]) for (_, y), s in zip(drawn, self.validated[model].scores)
            ]
            for model in models
        }
        return curve_table({label: defined_mean(np.array(by_fold)) for label, by_fold in curves.items()})


def _calls(model: Model, outcome: Binary, scores: Floats, training_counts: Ints) -> Ints:
    """Rules give margins, comparators give risks, and the models of the covariates give log odds."""
    if model.is_rule:
        return outcome.call_by_margin(scores)
    if model.is_comparator:
        return outcome.call_by_risk(scores, training_counts if model.at_prevalence else 1)
    return outcome.call_by_risk(logistic(scores), training_counts)
