"""The pair paper's comparators, LASSO and a random forest, on raw or residual features."""

from dataclasses import dataclass

import numpy as np

from pairmark.cohort.likelihood import logistic
from pairmark.cohort.outcome import Outcome
from pairmark.learners.fold import Features, Fold
from pairmark.learners.lasso_path import cross_validated_lasso
from pairmark.learners.methods import Forest, lasso_folds
from pairmark.randomness import generator
from pairmark.rules.options import PairOptions
from pairmark.rules.training import Training, contrasts_of

COMPARATORS = ("lasso", "forest")


@dataclass(frozen=True)
class ComparatorFit:
    risks: np.ndarray
    """Held-out samples x scored classes."""
    importances: np.ndarray
    """For each feature, its standardised coefficient's size, or its mean decrease in Gini impurity."""


def prepared_fold(training: Training, options: PairOptions, train: np.ndarray, test: np.ndarray) -> Fold:
    """The features under an adjustment, filled in and standardised as the training rows taught."""
    cohort = training.cohort
    values, transform = cohort.values, options.transform if options.guards or options.transform == "log" else "none"
    if options.uses_residuals:
        values, transform = training.prepare(options).adjusted(cohort, slice(None)), "none"
    return Fold(Features(values, {}, cohort.subjects, transform), train, test, training.workers)


def fit_comparator(name: str, fold: Fold, outcome: Outcome, seed: int, position: tuple[int, ...]) -> ComparatorFit:
    """Fit to the training rows' `outcome`."""
    random, features = generator(seed, name, *position), fold.standardised
    scored = [case for case, _ in contrasts_of(outcome)]
    if name == "forest":
        forest = Forest().grow(features.train.T, outcome.codes, int(random.integers(2**31)))
        risks = np.zeros((len(fold.test), len(outcome.classes)))
        if len(fold.test):
            risks[:, forest.classes_] = forest.predict_proba(features.test.T)
        return ComparatorFit(risks[:, scored], forest.feature_importances_)
    subjects = None if fold.features.subjects is None else fold.features.subjects[fold.train]
    models = [
        cross_validated_lasso(features.train, is_case, lasso_folds(is_case, subjects, random), fold.workers)
        for is_case in (outcome.codes == case for case in scored)
    ]
    return ComparatorFit(
        np.column_stack([logistic(model.scores(features.test)) for model in models]),
        np.abs([model.coefficients[1:] for model in models]).max(axis=0),
    )
