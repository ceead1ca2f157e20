"""A risk model whose covariates include a category of many levels, such as plates, fitted in linear time.

It is the model that `maximise` fits to the whole basis. On uncorrelated columns of variance 1, a penalty on the squared
coefficients is one on the variance of the scores. So Newton's method can move the scores themselves, by weighted least
squares, in which each level needs only its own mean.
"""

import numpy as np

from pairmark.arrays import Floats, Rows
from pairmark.cohort.blocks import Blocks
from pairmark.cohort.likelihood import LIGHT_PENALTY, Likelihood


def maximise_by_level(likelihood: Likelihood, known: Rows, basis: Floats, levels: Blocks) -> Floats:
    """The intercept and coefficients, for a basis whose first columns tell the `levels` apart.

    `likelihood` is of the `known` samples.
    """
    others, samples = basis[len(levels.sizes) - 1 :], basis.shape[1]
    penalty, best = LIGHT_PENALTY / samples, -np.inf
    scores, step, residuals, curvatures = np.zeros((4, samples))
    for _ in range(200):
        value, residuals[known] = likelihood.evaluate(scores[known])
        centred = scores - scores.mean()
        value -= penalty * (centred @ centred) / 2
        if value < best - 1e-9 * abs(value):
            step /= 2
            scores -= step
            continue
        best, curvatures[known] = float(value), likelihood.curvatures(residuals[known])
        gradient, weights = residuals - penalty * centred, curvatures + penalty
        totals = levels.sums(weights)
        within = others - (levels.sums(others * weights) / totals)[:, levels.codes]
        slopes = np.linalg.solve((within * weights) @ within.T, within @ gradient)
        step = (levels.sums(gradient) / totals)[levels.codes] + slopes @ within
        scores += step
        # Tighter than `maximise`'s, as for survival the curvatures are only a bound, and steps fall short.
        if step @ gradient < 1e-10:
            break
    return np.append(scores.mean() if likelihood.has_intercept else 0, basis @ scores / samples)[None]
