"""A fold's features under an adjustment: as measured, centred, or as residuals on the covariates."""

from dataclasses import dataclass, replace

import numpy as np

from pairmark.adjust.coding import Coded, main_terms
from pairmark.adjust.residuals import Residuals, fit_residuals
from pairmark.arrays import Bools, Floats, Ints, Rows
from pairmark.cohort.cohort import Cohort, Features
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Panels, Scorer, Scores, Wrapper
from pairmark.learners.scaling import Scaling
from pairmark.memo import Memo
from pairmark.parallel import Workers
from pairmark.scan.ranks import Ranks, rank_samples
from pairmark.specs.parts import Adjustment, RuleSpec


@dataclass(frozen=True)
class Regressions:
    """The features' regressions on the coded covariates."""

    matrix: Floats
    """Every sample's coded covariates."""
    residuals: Residuals

    def apply(self, cohort: Cohort, rows: Rows, columns: Ints) -> Floats:
        """Samples x `columns`, for any rows."""
        values = cohort.features.values[:, columns][rows]
        return self.residuals.select(columns).apply(values, self.matrix[rows])


@dataclass(frozen=True)
class Adjusted:
    """The training rows as the scan sees them."""

    regressions: Regressions | None
    ranks: Ranks
    usable: Bools
    values: Floats | None
    """Kept only for the filter."""


def uses_residuals(adjust: Adjustment) -> bool:
    return adjust in ("center", "residual")


def raw_ranks(features: Features, workers: Workers) -> Ranks:
    """A sample's ranks depend on that sample alone, so sharing them between folds leaks nothing."""
    return features.memo.get("ranks", lambda: rank_samples(features.values, workers))


def adjusted_features(fold: Fold, spec: RuleSpec, adjust: Adjustment) -> Adjusted:
    keeps_values = spec.filter_features is not None

    def adjust_and_rank() -> Adjusted:
        regressions = values = None
        if uses_residuals(adjust):
            regressions, values = _residualise(fold, spec, adjust)
        elif fold.scaling.removes_something:
            values = fold.standardised.train.T
        if values is not None:
            ranks = rank_samples(values, fold.workers)
        else:
            ranks = raw_ranks(fold.cohort.features, fold.workers).take(_training_rows(fold))
            values = fold.cohort.features.values[_training_rows(fold)] if keeps_values else None
        return Adjusted(
            regressions, ranks, ranks.centred.max(axis=0) != ranks.missing, values if keeps_values else None
        )

    if not uses_residuals(adjust):
        return fold.memo.get(("raw", keeps_values), adjust_and_rank)
    memo = fold.outcome_memo if spec.controls_only else fold.memo
    return memo.get((adjust, spec.guards, spec.transform, spec.scale, keeps_values), adjust_and_rank)


def _training_rows(fold: Fold) -> Rows:
    """A slice where it can be, which spares a copy."""
    return slice(None) if len(fold.train) == len(fold.cohort) else fold.train


def _plainly_coded(fold: Fold, names: tuple[str, ...]) -> Coded:
    covariates = fold.cohort.covariates.select(names)
    return Coded.fit(main_terms(covariates.take(fold.train), splines=False), covariates, fold.train)


def _residualise(fold: Fold, spec: RuleSpec, adjust: Adjustment) -> tuple[Regressions, Floats]:
    rows, names = _training_rows(fold), fold.cohort.covariates.names if adjust == "residual" else ()
    coded = fold.coded(names) if spec.guards else _plainly_coded(fold, names)
    fitted, residuals = fit_residuals(
        fold.cohort.features.values[rows],
        coded.coding,
        coded.matrix[rows],
        guards=spec.guards,
        transform=spec.transform,
        scale=spec.scale,
        reference=fold.outcome.codes == 0 if spec.controls_only else None,
        overwrite=not isinstance(rows, slice),
    )
    return Regressions(coded.matrix, fitted), residuals


@dataclass(frozen=True, eq=False)
class OnResiduals(Wrapper):
    """Any learner, given centred or residual features."""

    spec: RuleSpec
    adjust: Adjustment

    def score(self, scorer: Scorer, fold: Fold, panels: Panels, training: bool) -> Scores:
        return scorer(fold.outcome_memo.get(("on", self.adjust), lambda: self._on_residuals(fold)), panels, training)

    def _on_residuals(self, fold: Fold) -> Fold:
        cohort, regressions = fold.cohort, adjusted_features(fold, self.spec, self.adjust).regressions
        assert regressions is not None
        values = regressions.apply(cohort, slice(None), np.arange(len(cohort.features)))
        cohort = replace(cohort, features=Features(values, cohort.features.names))
        return replace(fold, cohort=cohort, scaling=Scaling("none"), memo=Memo(), outcome_memo=Memo())
