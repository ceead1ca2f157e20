"""Joining any learner's score to the covariates."""

from dataclasses import dataclass, replace

import numpy as np

from pairmark.cohort.likelihood import LIGHT_PENALTY
from pairmark.learners.fold import Fold
from pairmark.learners.protocol import Panels, Scorer, Scores, Wrapper, out_of_fold
from pairmark.learners.regression import fit_beside_covariates, never_backwards


@dataclass(frozen=True)
class Stacked(Wrapper):
    """A logistic or Cox model of the covariates and the learner's score.

    A learner fits its own training rows too well to show its worth, so the score's coefficient is learned from a
    cross-validation among them, and is never negative.
    With no covariates the score is left as it is, unless it is to be `calibrated`.
    """

    calibrated: bool = False

    def score(self, scorer: Scorer, fold: Fold, panels: Panels, training: bool) -> Scores:
        if not panels.size:
            return covariate_scores(fold, panels, training)
        alone = replace(panels, covariates=())
        scores = scorer(fold, alone, training)
        if not panels.covariates and not self.calibrated:
            return scores
        basis, unseen = fold.basis(panels.covariates), out_of_fold(scorer, fold, alone)
        fits = []
        for n, contrast in enumerate(fold.outcome.contrasts()[panels.targets]):
            fit = fit_beside_covariates(
                fold, panels.covariates, contrast, unseen[:, [n]], LIGHT_PENALTY, tolerance=1e-7
            )
            fits.append(never_backwards(fold, panels.covariates, contrast, fit))
        coefficients = np.stack(fits, axis=1)
        intercepts, on_basis, slopes = coefficients[..., :1], coefficients[..., 1:-1], coefficients[..., -1:]
        # Not BLAS, whose rounding depends on a row's position: equal samples must get equal scores.
        test = intercepts + np.einsum("ptc,cs->pts", on_basis, basis.test) + slopes * scores.test
        if scores.train is None:
            return Scores(test, model=scores.model)
        known = intercepts + np.einsum("ptc,cs->pts", on_basis, basis.train)
        return Scores(test, known + slopes * scores.train, known + slopes * unseen)


def covariate_scores(fold: Fold, panels: Panels, training: bool) -> Scores:
    """The covariate model's own scores, whatever the panels' features."""
    models = [fold.risk_model(contrast, panels.covariates) for contrast in fold.outcome.contrasts()[panels.targets]]
    basis = fold.basis(panels.covariates)
    test, train = (np.array([[model.scores(side) for model in models]]) for side in (basis.test, basis.train))
    return Scores(test, train, train) if training else Scores(test)
