"""Pair rules as a learner: adjust, weight, scan, and hand the pairs to the kind of rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Contrast
from pairmark.learners.adjusted import Regressions, adjusted_features, raw_ranks, uses_residuals
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Panels, Scorer, Scores
from pairmark.learners.training_features import FoldFeatures
from pairmark.memo import Memo
from pairmark.parallel import Workers
from pairmark.rules.filter import wilcoxon_filter
from pairmark.rules.model import PairModel
from pairmark.rules.rule import PairRule, Training
from pairmark.rules.vote import Vote
from pairmark.scan.search import Pairs, best_pairs
from pairmark.specs.parts import Adjustment, RuleSpec
from pairmark.wording import Model


@dataclass(frozen=True)
class FittedRules:
    """A model, and where its features are in the cohort."""

    model: PairModel
    columns: Ints
    regressions: Regressions | None

    def compared(self, fold: Fold, rows: Ints) -> Floats:
        """The numbers that the pairs compare, for the fold's training rows or for its held-out rows."""
        if self.regressions is not None:
            return self.regressions.apply(fold.cohort, rows, self.columns)
        measured = fold.measured(self.columns)
        return (measured.train if rows is fold.train else measured.test).T

    def scores(self, fold: Fold, training: bool) -> Scores:
        train = self.model.scores(self.compared(fold, fold.train)) if training else None
        held_out = self.compared(fold, fold.test)
        return Scores(self.model.scores(held_out), train, model=self.model, compared=held_out)


@dataclass(frozen=True, eq=False)
class PairRules:
    spec: RuleSpec
    adjust: Adjustment = "none"
    candidates: Ints | None = None
    """Rows of two columns of the cohort."""
    kind: type[PairRule] = Vote

    is_batched = True

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def model(self) -> Model:
        return Model.of(self.kind.name, self.adjust)

    @property
    def uses_covariates(self) -> bool:
        return self.adjust in ("residual", "weight")

    @property
    def is_weighted(self) -> bool:
        return self.adjust == "weight" or (self.adjust == "residual" and self.spec.guards)

    def start(self, folds: Sequence[Fold]) -> Scorer:
        if not uses_residuals(self.adjust) and not folds[0].scaling.removes_something:
            raw_ranks(folds[0].cohort.features, folds[0].workers)
        return lambda fold, panels, training: self.fit_once(fold, panels).scores(fold, training)

    def fit_once(self, fold: Fold, panels: Panels) -> FittedRules:
        """The vote, its top pair and its stack on the covariates all ask for the same rule."""
        if panels.targets != slice(None):
            return self.fit(fold.relabelled(fold.cohort.outcome.select(panels.targets)), panels.columns)
        if panels.size < len(fold.cohort.features):
            return self.fit(fold, panels.columns)
        return fold.outcome_memo.get(self, lambda: self.fit(fold, panels.columns))

    def fit(self, fold: Fold, panels: Ints) -> FittedRules:
        """A rule for each contrast in each of panels x columns."""
        features, outcome = fold.cohort.features, fold.outcome
        rules = [
            self.kind.learn(self.training(fold, contrast, panels), self.spec)
            for contrast in outcome.contrasts(self.spec.multiclass)
        ]
        columns = pd.unique(np.concatenate([np.stack([r.higher, r.lower], axis=-1).ravel() for r in rules]))
        places = np.empty(len(features), dtype=np.intp)
        places[columns] = np.arange(len(columns))
        regressions = adjusted_features(fold, self.spec, self.adjust).regressions
        placed = tuple(replace(rule, higher=places[rule.higher], lower=places[rule.lower]) for rule in rules)
        residuals = regressions.residuals.select(columns) if regressions else None
        model = PairModel.of(features.names, columns, outcome, placed, residuals)
        return FittedRules(model, columns, regressions)

    def top_scores(self, folds: Sequence[Fold], contrast: Contrast, count: int) -> Floats:
        """Folds x pairs, for one fold under many outcomes. One scan serves all, if their features are alike."""
        everything, workers = np.arange(len(folds[0].cohort.features))[None], folds[0].workers
        if self.spec.controls_only or self.spec.filter_features is not None:

            def alone(fold: Fold) -> Floats:
                fold = replace(fold, workers=workers.serial(), outcome_memo=Memo())
                return self.kind.top_scores([self.training(fold, contrast, everything)], count)

            return np.concatenate(workers.map(alone, folds))
        return self.kind.top_scores(workers.map(lambda fold: self.training(fold, contrast, everything), folds), count)

    def training(self, fold: Fold, contrast: Contrast, panels: Ints) -> Training:
        outcome, covariates, features = (
            fold.outcome.versus(contrast),
            fold.cohort.covariates.names,
            fold.cohort.features,
        )
        if self.is_weighted and len(basis := fold.basis(covariates).train):
            model = fold.risk_model(contrast, covariates)
            weights, risks = model.weights, model.scores(basis)
        else:
            weights, basis, risks = outcome.plain_weights(), np.empty((0, len(fold.train))), np.zeros(len(fold.train))
        # Smaller panels come many at a time, and the threads are then already busy with those.
        workers = fold.workers if panels.shape[1] == len(features) else fold.workers.serial()
        # In order of name, which settles the last ties.
        panels = np.take_along_axis(panels, np.argsort(features.name_ranks[panels], axis=1), axis=1)
        scan = partial(self._scan, fold, panels, workers)
        return Training(contrast, outcome, weights, basis, risks, scan, panels, FoldFeatures(fold, self.spec, workers))

    def _scan(self, fold: Fold, panels: Ints, workers: Workers, weights: Ints, k: int) -> Pairs:
        features, adjusted = fold.cohort.features, adjusted_features(fold, self.spec, self.adjust)
        # The unusable features become gaps at the end.
        order = np.argsort(~adjusted.usable[panels], axis=1, kind="stable")
        panels = np.take_along_axis(np.where(adjusted.usable[panels], panels, -1), order, axis=1)
        if adjusted.values is not None and self.spec.filter_features is not None:
            panels = wilcoxon_filter(
                adjusted.values, weights.reshape(-1), panels[panels >= 0], self.spec.filter_features
            )[None]
            panels = np.pad(panels, ((0, 0), (0, 1)), constant_values=-1)
        candidates = None
        if self.candidates is not None:
            places = np.full(len(features) + 1, -1)
            places[panels[0]] = np.arange(panels.shape[1])
            candidates = places[self.candidates][(places[self.candidates] >= 0).all(axis=1)]
        return best_pairs(adjusted.ranks, weights, panels, k, workers, candidates)


@dataclass(frozen=True)
class TopPair:
    """Plain TSP: the best pair of each rule."""

    rules: PairRules

    name = "tsp"
    is_batched = True

    def start(self, folds: Sequence[Fold]) -> Scorer:
        self.rules.start(folds)

        def score(fold: Fold, panels: Panels, training: bool) -> Scores:
            fitted = self.rules.fit_once(fold, panels)
            top = replace(fitted, model=fitted.model.first(1)).scores(fold, training)
            return replace(top, model=fitted.model)

        return score
