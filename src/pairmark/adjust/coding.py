"""Coding covariates as regression columns, with everything learned from the training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairmark.adjust.terms import Category, Numeric, Term, Terms
from pairmark.arrays import Floats, Rows
from pairmark.cohort.covariates import Covariates
from pairmark.errors import InputError

MOST_LEVELS = 300
_SAMPLES_PER_SPLINE_COLUMN = 8


@dataclass(frozen=True)
class Coding:
    """The coded covariates of some training rows, and a basis of them with no redundant column."""

    terms: Terms
    centre: Floats
    whitening: Floats

    @property
    def rank(self) -> int:
        return int(self.whitening.shape[1])

    def basis(self, matrix: Floats) -> Floats:
        """Columns that on the training rows have mean 0, variance 1 and no correlation."""
        return whiten(matrix - self.centre, self.whitening)


class Coded(NamedTuple):
    """A coding learned from some rows, and every row under it."""

    coding: Coding
    matrix: Floats
    """A level that only a held-out row has is given the training rows' average."""

    @classmethod
    def fit(cls, terms: Terms, covariates: Covariates, rows: Rows = slice(None)) -> "Coded":
        matrix = terms.columns(covariates)
        training = matrix[rows]
        centre = training.mean(axis=0)
        whitening = whitening_of(training - centre)
        if whitening.size and whitening.shape[1] >= len(training) - 1:
            widest = max(terms.covariates, key=lambda term: term.width)
            raise InputError(
                f"The covariates take {whitening.shape[1]} coefficients, which leaves nothing of {len(training)} "
                f"training samples to analyse. Use fewer covariates or levels; {widest.name!r} takes the most."
            )
        return cls(Coding(terms, centre, whitening), np.where(np.isnan(matrix), centre, matrix))


def whitening_of(centred: Floats) -> Floats:
    """What turns samples x columns into as few columns as will do, of variance 1 and no correlation."""
    if not centred.shape[1]:
        return np.empty((0, 0))
    _, singular, directions = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    independent = singular > 1e-8 * np.sqrt(len(centred))
    directions = directions[independent]
    # A direction's sign would otherwise follow the order of the rows, and trees can tell.
    signs = np.sign(directions @ np.sqrt(np.arange(centred.shape[1]) + 2) + 1e-300)
    return np.asarray(directions.T * (signs * np.sqrt(len(centred)) / singular[independent]))


def whiten(centred: Floats, whitening: Floats) -> Floats:
    # Not BLAS, whose rounding depends on a row's position: equal covariates must give equal scores.
    return np.asarray(np.einsum("sc,cb->sb", centred, whitening))


def main_terms(covariates: Covariates, splines: bool = True) -> Terms:
    """Learn scales, knots and levels. Splines are used only where the samples can support them."""
    terms = tuple(
        _fit_term(*column, splines) for column in zip(covariates.names, covariates.values.T, covariates.levels)
    )
    # A category counts once, so that many plates do not straighten the curves.
    columns = sum(term.width if isinstance(term, Numeric) else 1 for term in terms)
    if splines and len(covariates.values) < _SAMPLES_PER_SPLINE_COLUMN * columns:
        return main_terms(covariates, splines=False)
    return Terms(terms)


def _fit_term(name: str, values: Floats, levels: tuple[str, ...] | None, splines: bool) -> Term:
    ordered = np.sort(values)
    distinct = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    if levels is not None:
        if len(distinct) > min(MOST_LEVELS, max(10, 0.7 * len(values))):
            raise InputError(
                f"The covariate {name!r} has {len(distinct):,} levels among {len(values):,} samples, so it "
                "looks like an identifier, a date or a number stored as text. Make it numeric, merge its "
                "levels, or if it identifies people, give it as the subject."
            )
        return Category(name, tuple(levels[int(code)] for code in distinct))
    median = float(ordered[len(ordered) // 2])
    if len(distinct) == 1:
        return Numeric(name, median, 1.0)
    if len(ordered) > 2 and np.count_nonzero(ordered != median) == 1:
        # The mean and the SD would give away the one value that differs.
        return Numeric(name, median, float(10 ** np.ceil(np.log10(np.ptp(ordered)))))
    mean, scale = float(ordered.mean()), float(ordered.std())
    if not splines or len(distinct) < 3:
        return Numeric(name, mean, scale)
    return Numeric(name, mean, scale, _knots((distinct - mean) / scale, (median - mean) / scale))


def _knots(distinct: Floats, median: float) -> tuple[float, float, float]:
    """Just outside the range, and just below the median. Model files store them, so none is anybody's own value."""
    # Kept off the ends, where a covariate that is mostly zero would put it.
    above = int(np.clip(np.searchsorted(distinct, median), 2, len(distinct) - 2))
    middle = float(distinct[above - 1 : above + 1].mean())
    return float(np.floor(2 * distinct[0] - 1e-6) / 2), middle, float(np.ceil(2 * distinct[-1] + 1e-6) / 2)
