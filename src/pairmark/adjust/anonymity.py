"""Keeping any one person's measurements out of the regressions that a model file stores."""

from dataclasses import replace

import numpy as np

from pairmark.adjust.residuals import Residuals
from pairmark.arrays import Bools, Floats, Ints

_MOST_LEVERAGE = 0.9
"""At 1, the regression repeats a person's value exactly, as it does for a level that nobody else has."""
_FEWEST_PEOPLE = 3


def without_lone_people(residuals: Residuals, usable: Floats, matrix: Floats, people: Ints) -> Residuals:
    """Refit each feature without anyone who alone decides a coefficient, which then gives the average instead.

    `usable` is samples x features, on the regressions' scale, and `matrix` the same samples' coded covariates.
    """
    intercepts, coefficients = residuals.intercepts.copy(), residuals.coefficients.copy()
    for feature, values in enumerate(usable.T):
        measured = ~np.isnan(values)
        kept, width = measured.copy(), matrix.shape[1]
        while width and (lone := _lone(matrix[kept], people[kept])).any():
            kept[kept] = ~lone
            if len(np.unique(people[kept])) < _FEWEST_PEOPLE:
                kept, width = measured.copy(), 0
        if width < matrix.shape[1] or not np.array_equal(kept, measured):
            centre, mean = matrix[kept].mean(axis=0), values[kept].mean()
            coefficients[:, feature] = 0
            coefficients[:width, feature] = np.linalg.lstsq(
                (matrix[kept] - centre)[:, :width], values[kept] - mean, rcond=1e-9
            )[0]
            intercepts[feature] = mean - centre @ coefficients[:, feature]
    return replace(residuals, intercepts=intercepts, coefficients=coefficients)


def _lone(matrix: Floats, people: Ints) -> Bools:
    """The samples of people who hold nearly all of some direction of the covariates."""
    left, singular, _ = np.linalg.svd(np.column_stack([np.ones(len(matrix)), matrix]), full_matrices=False)
    basis = left[:, singular > 1e-9 * singular[0]]
    suspects = np.flatnonzero(np.bincount(people, (basis**2).sum(axis=1)) > _MOST_LEVERAGE)
    return np.isin(people, [one for one in suspects if np.linalg.norm(basis[people == one], 2) ** 2 > _MOST_LEVERAGE])
