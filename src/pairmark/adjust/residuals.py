"""Regressing each feature on the covariates, and applying the stored coefficients to new samples."""

from dataclasses import dataclass, replace

import numpy as np

from pairmark.adjust.coding import Coding
from pairmark.adjust.least_squares import regress
from pairmark.adjust.profile import Profile, profile_features
from pairmark.adjust.terms import Terms
from pairmark.arrays import Bools, Floats, Ints, Rows
from pairmark.errors import InputError
from pairmark.jit import kernel
from pairmark.specs.parts import Transform


@dataclass(frozen=True)
class Residuals:
    """Per-feature regressions. A feature that could not be fitted has a NaN intercept."""

    terms: Terms
    log_offset: float | None
    shared: Floats
    intercepts: Floats
    coefficients: Floats
    scales: Floats
    resolutions: Floats

    @property
    def fitted(self) -> Bools:
        return ~np.isnan(self.intercepts)

    def select(self, columns: Ints | Bools) -> Residuals:
        return replace(
            self,
            shared=self.shared[columns],
            intercepts=self.intercepts[columns],
            coefficients=np.ascontiguousarray(self.coefficients[:, columns]),
            scales=self.scales[columns],
            resolutions=self.resolutions[columns],
        )

    def apply(self, values: Floats, matrix: Floats) -> Floats:
        """Residuals of raw values, given the coded covariates. NaN where a value is not usable."""
        return self.subtract(usable_values(values, self.shared, self.log_offset), matrix)

    def subtract(self, usable: Floats, matrix: Floats) -> Floats:
        """Turn the output of `usable_values` into residuals, in place."""
        matrix = np.ascontiguousarray(matrix)
        _subtract(usable, matrix, self.intercepts, self.coefficients, self.scales, self.resolutions)
        return usable


def usable_values(values: Floats, shared: Floats, log_offset: float | None) -> Floats:
    """A copy on the regression's scale, with non-detects and shared values as NaN."""
    return _make_usable(np.array(values, dtype=np.float64, order="C"), shared, log_offset)


def _make_usable(values: Floats, shared: Floats, log_offset: float | None) -> Floats:
    _blank(values, np.ascontiguousarray(shared.T), -np.inf if log_offset is None else -log_offset)
    if log_offset is not None:
        values += log_offset
        np.log(values, out=values)
    return values


def fit_residuals(
    values: Floats,
    coding: Coding,
    matrix: Floats,
    *,
    guards: bool = True,
    transform: Transform = "auto",
    scale: bool = False,
    reference: Rows | None = None,
    overwrite: bool = False,
) -> tuple[Residuals, Floats]:
    """Fit on each feature's usable rows (among `reference`, if given). Also returns the rows' residuals."""
    copy = None if overwrite else True
    values = np.array(values, dtype=np.float64, order="C", copy=copy)
    shared, log_offset = _choose_scale(values, guards, transform)
    usable = _make_usable(values, shared, log_offset)
    rows = slice(None) if reference is None else reference
    basis = coding.basis(matrix[rows])
    if len(basis) < coding.rank + 2:
        raise InputError(f"{len(basis)} samples are too few to fit {coding.rank + 1} coefficients per feature.")
    spare = max(2, min(coding.rank, (len(basis) - coding.rank) // 2)) if guards else 2
    levels = coding.levels if reference is None else None
    solution, sizes = regress(usable[rows], basis, levels, least_rows=coding.rank + spare)
    coefficients = coding.whitening @ solution[1:]
    intercepts = solution[0] - coding.centre @ coefficients
    # Rounding noise must not order two residuals that are equal, as those of duplicate columns are.
    resolutions = np.ldexp(1.0, np.maximum(np.frexp(sizes)[1] - 38, -1000))
    fitted = Residuals(coding.terms, log_offset, shared, intercepts, coefficients, np.ones_like(sizes), resolutions)
    residuals = fitted.subtract(usable, matrix)
    if not scale:
        return fitted, residuals
    counts = (~np.isnan(residuals[rows])).sum(axis=0)
    spread = np.sqrt(np.nansum(residuals[rows] ** 2, axis=0) / np.maximum(counts - 1, 1))
    scales = np.where(spread > 0, spread, 1.0)
    return replace(fitted, scales=scales), np.divide(residuals, scales, out=residuals)


def _choose_scale(values: Floats, guards: bool, transform: Transform) -> tuple[Floats, float | None]:
    """The values to treat as missing, and what to add before taking logs, or None for no logs."""
    shared = np.empty((values.shape[1], 0))
    if not guards and transform != "log":
        return shared, None
    profile = profile_features(values)
    return profile.shared if guards else shared, log_offset_for(profile, transform)


def log_offset_for(profile: Profile, transform: Transform) -> float | None:
    """What to add before taking logs (about half the smallest positive value, if there are zeros), or None."""
    if transform == "none" or (transform == "auto" and not profile.looks_unlogged):
        return None
    if profile.smallest < 0 or np.isinf(profile.smallest_positive):
        raise InputError("The features cannot be logged: some are negative, or none is positive.")
    # A power of two, since model files store it and the smallest value is one person's.
    return float(2 ** np.round(np.log2(profile.smallest_positive / 2))) if profile.smallest == 0 else 0.0


@kernel
def _blank(values: Floats, shared: Floats, floor: float) -> None:
    for sample in range(len(values)):
        row = values[sample]
        for feature in range(len(row)):
            row[feature] = row[feature] if row[feature] > floor else np.nan
        for index in range(len(shared)):
            unusable = shared[index]
            for feature in range(len(row)):
                row[feature] = np.nan if row[feature] == unusable[feature] else row[feature]


@kernel
def _subtract(
    values: Floats,
    matrix: Floats,
    intercepts: Floats,
    coefficients: Floats,
    scales: Floats,
    resolutions: Floats,
) -> None:
    """Row by row and in a fixed order, so a sample gets the same bits alone as in a batch."""
    for sample in range(len(values)):
        row = values[sample]
        for column in range(len(coefficients)):
            covariate, slopes = matrix[sample, column], coefficients[column]
            if covariate != 0:
                for feature in range(len(row)):
                    row[feature] -= covariate * slopes[feature]
        for feature in range(len(row)):
            steps = np.rint((row[feature] - intercepts[feature]) / resolutions[feature])
            row[feature] = steps * resolutions[feature] / scales[feature]
