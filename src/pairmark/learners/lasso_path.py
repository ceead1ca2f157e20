"""L1-penalised logistic regression along a path of penalties, by coordinate descent.

The method and its defaults are those of Friedman, Hastie and Tibshirani (2010), with the strong rule
of Tibshirani et al. (2012), so that results can be compared with glmnet's.
"""

from dataclasses import dataclass

import numpy as np

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.likelihood import Logistic, linear_scores, maximise
from pairmark.jit import summing_kernel
from pairmark.parallel import Workers

_STEPS = 100


@dataclass(frozen=True)
class LassoPath:
    """Penalties x (intercept, then one coefficient per column), on the columns' own scale."""

    penalties: Floats
    coefficients: Floats

    def scores(self, columns: Floats) -> Floats:
        """Penalties x samples: log odds, from columns x samples."""
        return self.coefficients[:, :1] + self.coefficients[:, 1:] @ columns


@dataclass(frozen=True)
class Lasso:
    """The path on all the rows, and the step of it with the least cross-validated misclassification."""

    path: LassoPath
    errors: Floats

    @property
    def coefficients(self) -> Floats:
        return self.path.coefficients[self.errors.argmin(), :]

    def scores(self, columns: Floats) -> Floats:
        return np.ravel(linear_scores(self.coefficients[None], columns[None]))


def lasso_path(
    columns: Floats,
    is_case: Bools,
    free: int = 0,
    penalties: Floats | None = None,
    tolerance: float = 1e-7,
) -> LassoPath:
    """Fit columns x samples, of which the first `free` are unpenalised. Columns are standardised inside."""
    means, spreads = columns.mean(axis=1), columns.std(axis=1)
    factors = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-12 * np.abs(means))
    scaled = np.ascontiguousarray((columns - means[:, None]) * factors[:, None], dtype=np.float64)
    start = maximise(Logistic(is_case), scaled[None, :free], 1e-3, tolerance=1e-12)
    scores = linear_scores(start, scaled[None, :free])
    stop_early = penalties is None
    if penalties is None:
        largest = np.abs(scaled[free:] @ Logistic(is_case).evaluate(scores)[1][0]).max(initial=1e-9) / len(is_case)
        penalties = largest * np.geomspace(1, 0.01 if len(is_case) < len(columns) else 1e-4, _STEPS)
    path = np.zeros((len(penalties), len(columns) + 1))
    path[0, : free + 1] = start[0]
    steps = _descend(scaled, is_case.astype(float), free, penalties, scores[0], tolerance, stop_early, path)
    path[:, 1:] *= factors
    path[:, 0] -= path[:, 1:] @ means
    return LassoPath(penalties[:steps], path[:steps])


def cross_validated_lasso(
    columns: Floats,
    is_case: Bools,
    parts: Ints,
    workers: Workers,
    free: int = 0,
    loss: str = "misclassification",
) -> Lasso:
    """Choose the penalty on the folds in `parts`, by misclassification or by deviance."""
    path = lasso_path(columns, is_case, free)

    def fold_losses(part: int) -> Floats:
        held = parts == part
        fitted = lasso_path(columns[:, ~held], is_case[~held], free, path.penalties)
        scores = fitted.scores(columns[:, held])
        if loss == "deviance":
            losses: Floats = -2 * Logistic(is_case[held]).evaluate(scores)[0]
        else:
            losses = ((scores > 0) != is_case[held]).sum(axis=1)
        return losses

    return Lasso(path, np.sum(workers.map(fold_losses, np.unique(parts).tolist()), axis=0) / len(is_case))


@summing_kernel
def _descend(
    columns: Floats,
    cases: Floats,
    free: int,
    penalties: Floats,
    scores: Floats,
    tolerance: float,
    stop_early: bool,
    path: Floats,
) -> int:
    """Fill in the path from the start in its first row. Returns the number of steps worth keeping."""
    count, samples = columns.shape
    intercept, slopes = path[0, 0], path[0, 1:].copy()
    weights, residuals, last_slopes = np.empty(samples), np.empty(samples), np.empty(count)
    curvatures, gradients, working = np.empty(count), np.zeros(count), np.zeros(count, np.bool_)
    prevalence = min(max(cases.sum() / samples, 1e-9), 1 - 1e-9)
    null = -2 * (prevalence * np.log(prevalence) + (1 - prevalence) * np.log(1 - prevalence))
    threshold, explained, deviance = tolerance * null, 0.0, _linearise(scores, cases, weights, residuals)
    for step in range(len(penalties)):
        penalty = penalties[step]
        for column in range(count):
            likely = gradients[column] > 2 * penalty - penalties[max(step - 1, 0)]
            working[column] = column < free or slopes[column] != 0 or likely
        for _ in range(100):
            total_weight, last_intercept = weights.sum(), intercept
            for column in range(count):
                last_slopes[column], curvatures[column] = slopes[column], 0.0
            full_pass = True
            for _ in range(10_000):
                change = residuals.sum() / total_weight
                intercept += change
                largest = float(total_weight * change * change)
                for sample in range(samples):
                    residuals[sample] -= change * weights[sample]
                for column in range(count):
                    if working[column] and (full_pass or slopes[column] != 0):
                        shrinkage = 0.0 if column < free else penalty
                        largest = max(
                            largest, _update(columns[column], weights, residuals, shrinkage, column, slopes, curvatures)
                        )
                if full_pass and largest < threshold:
                    break
                full_pass = largest < threshold
            largest = total_weight * (intercept - last_intercept) ** 2
            scores += intercept - last_intercept
            for column in range(count):
                change = slopes[column] - last_slopes[column]
                if change != 0:
                    largest = max(largest, curvatures[column] * change * change)
                    for sample in range(samples):
                        scores[sample] += change * columns[column, sample]
            deviance = _linearise(scores, cases, weights, residuals)
            if largest < threshold and not _admit_violators(columns, residuals, slopes, penalty, gradients, working):
                break
        path[step, 0] = intercept
        for column in range(count):
            path[step, column + 1] = slopes[column]
        gain, explained = 1 - deviance / null - explained, 1 - deviance / null
        if stop_early and step >= 4 and (explained > 0.999 or gain < 1e-5):
            return step + 1
    return len(penalties)


@summing_kernel
def _linearise(scores: Floats, cases: Floats, weights: Floats, residuals: Floats) -> float:
    """Set up the weighted least-squares problem at `scores`, and return the mean deviance."""
    samples, deviance = len(scores), 0.0
    for sample in range(samples):
        risk = min(max(1 / (1 + np.exp(-scores[sample])), 1e-9), 1 - 1e-9)
        weights[sample], residuals[sample] = risk * (1 - risk) / samples, (cases[sample] - risk) / samples
        deviance -= 2 * np.log(risk if cases[sample] else 1 - risk)
    return deviance / samples


@summing_kernel
def _update(
    values: Floats,
    weights: Floats,
    residuals: Floats,
    penalty: float,
    column: int,
    slopes: Floats,
    curvatures: Floats,
) -> float:
    """Move one coefficient to its optimum. Returns the size of the move, in units of the objective."""
    gradient = 0.0
    for sample in range(len(values)):
        gradient += values[sample] * residuals[sample]
    if slopes[column] == 0 and abs(gradient) <= penalty * (1 + 1e-9):
        return 0.0
    if curvatures[column] == 0:
        curvature = 0.0
        for sample in range(len(values)):
            curvature += weights[sample] * values[sample] * values[sample]
        curvatures[column] = curvature + 1e-300
    pull = gradient + curvatures[column] * slopes[column]
    updated = np.sign(pull) * max(abs(pull) - penalty, 0.0) / curvatures[column]
    change, slopes[column] = updated - slopes[column], updated
    for sample in range(len(values)):
        residuals[sample] -= change * weights[sample] * values[sample]
    return float(curvatures[column] * change * change)


@summing_kernel
def _admit_violators(
    columns: Floats,
    residuals: Floats,
    slopes: Floats,
    penalty: float,
    gradients: Floats,
    working: Bools,
) -> bool:
    """Add to the working set any column that the strong rule wrongly left out."""
    admitted = False
    for column in range(len(columns)):
        gradient = penalty
        if slopes[column] == 0:
            gradient = 0.0
            for sample in range(len(residuals)):
                gradient += columns[column, sample] * residuals[sample]
        gradients[column] = abs(gradient)
        if not working[column] and gradients[column] > penalty * (1 + 1e-9):
            working[column] = admitted = True
    return admitted
