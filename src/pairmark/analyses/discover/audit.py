"""How much the chosen features, and the held-out votes, have to do with the covariates."""

import numpy as np
import pandas as pd

from pairmark.adjust.residuals import usable_values
from pairmark.cohort.cohort import Cohort
from pairmark.evaluation.measures import defined_mean
from pairmark.results.discovery import PairView
from pairmark.rules.training import Fit, Training, contrasts_of

R_SQUARED = "r_squared"


def _correlations(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Pearson's correlation of one variable with each column, where the variable is known."""
    known = np.isfinite(values)
    own, others = values[known] - defined_mean(values[known]), columns[known] - defined_mean(columns[known])
    sizes = np.linalg.norm(own) * np.linalg.norm(others, axis=0)
    return own @ others / np.where(sizes > 1e-12 * np.linalg.norm(own), sizes, np.nan)


def _r_squared(values: np.ndarray, basis: np.ndarray) -> float:
    known = np.isfinite(values)
    if known.sum() <= basis.shape[1] + 1 or np.ptp(values[known]) == 0:
        return np.nan
    own, columns = values[known] - values[known].mean(), basis[known] - basis[known].mean(axis=0)
    return float(((columns @ np.linalg.lstsq(columns, own)[0]) ** 2).sum() / (own @ own))


def _measured(cohort: Cohort, columns: np.ndarray, log_offset: float | None) -> np.ndarray:
    return usable_values(cohort.values[:, columns], np.empty((len(columns), 0)), log_offset)


def feature_audit(training: Training, fits: dict[str, Fit], log_offset: float | None) -> pd.DataFrame:
    """For each rule's features as measured (logged, if the residuals were), their ties to the covariates."""
    cohort, rows = training.cohort, []
    covariates = cohort.covariates.indicators()
    for adjustment, fit in fits.items() if cohort.covariates else ():
        for name, values in zip(fit.model.features, _measured(cohort, fit.columns, log_offset).T):
            explained = _r_squared(values, training.basis)
            correlations = _correlations(values, covariates.to_numpy())
            rows += [(adjustment, name, *each, explained) for each in zip(covariates.columns, correlations)]
    return pd.DataFrame(rows, columns=["adjustment", "feature", "covariate", "correlation", R_SQUARED])


def vote_association(cohort: Cohort, margins: dict[str, np.ndarray]) -> pd.DataFrame:
    """The correlation of held-out margins (repeats x samples x ...) with each covariate.

    A good rule follows the covariates somewhat just by following the outcome, so the correlation within
    the classes is given too. Each is a mean over the repeats.
    """
    covariates, codes, rows = cohort.covariates.indicators(), cohort.outcome.codes, []
    within = (covariates - covariates.groupby(codes).transform("mean")).to_numpy()
    for adjustment, scores in margins.items() if cohort.covariates else ():
        by_class = np.moveaxis(scores.reshape(*scores.shape[:2], -1), 2, 0)
        for (case, _), repeats in zip(contrasts_of(cohort.outcome), by_class):
            centred = [own - pd.Series(own).groupby(codes).transform("mean").to_numpy() for own in repeats]
            overall = defined_mean(np.array([_correlations(own, covariates.to_numpy()) for own in repeats]))
            inside = defined_mean(np.array([_correlations(own, within) for own in centred]))
            rows += [(adjustment, cohort.outcome.classes[case], *each) for each in zip(covariates, overall, inside)]
    return pd.DataFrame(rows, columns=["adjustment", "votes_for", "covariate", "correlation", "within_class"])


def top_pair_views(cohort: Cohort, fits: dict[str, Fit], adjust: str, log_offset: float | None) -> dict[str, PairView]:
    """The unadjusted top pair and the chosen one, as the numbers that each compares."""
    views = {}
    for adjustment in dict.fromkeys(["none", adjust]):
        fit = fits[adjustment]
        model, rule = fit.model, fit.model.rules[0]
        places = np.array([rule.higher[0], rule.lower[0]])
        logged = "" if log_offset is None else ", logged"
        if model.residuals is None:
            values, label = _measured(cohort, fit.columns[places], log_offset), "as measured" + logged
        else:
            values = fit.compared(cohort, np.arange(len(cohort)))[:, places]
            label = ("adjusted" if model.covariates else "centred") + logged
        sides = cohort.outcome.versus(rule.case, rule.control)
        names = (str(sides.classes[0]), str(sides.classes[1]))
        views[adjustment] = PairView(
            label, model.features[places[0]], model.features[places[1]], values, sides.codes, names
        )
    return views
