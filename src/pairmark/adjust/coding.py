"""Coding covariates as regression columns, with everything learned from the training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairmark.adjust.terms import Category, Numeric, Term, Terms
from pairmark.adjust.whitening import whiten, whitening_by_level, whitening_of
from pairmark.arrays import Floats, Rows
from pairmark.cohort.blocks import Blocks
from pairmark.cohort.covariates import Covariates
from pairmark.errors import InputError

MOST_LEVELS = 300
_MANY_LEVELS = 40
_SAMPLES_PER_SPLINE_COLUMN = 8


@dataclass(frozen=True)
class Coding:
    """The coded covariates of some training rows, and a basis of them with no redundant column."""

    terms: Terms
    centre: Floats
    whitening: Floats
    levels: Blocks | None = None
    """The training rows' levels of a category that has many. The basis's first columns tell them apart."""

    @classmethod
    def of(cls, terms: Terms, training: Floats) -> Coding:
        """From the training rows' coded covariates."""
        centre, widths = training.mean(axis=0), [term.width for term in terms.covariates]
        if max(widths, default=0) < _MANY_LEVELS:
            return cls(terms, centre, whitening_of(training - centre))
        start = sum(widths[: np.argmax(widths)])
        return cls(terms, centre, *whitening_by_level(training, slice(start, start + max(widths))))

    @property
    def rank(self) -> int:
        return int(self.whitening.shape[1])

    def basis(self, matrix: Floats) -> Floats:
        """Columns that on the training rows have mean 0, variance 1 and no correlation."""
        return whiten(matrix, self.centre, self.whitening)


class Coded(NamedTuple):
    """A coding learned from some rows, and every row under it."""

    coding: Coding
    matrix: Floats
    """A level that only a held-out row has is given the training rows' average."""

    @classmethod
    def fit(cls, terms: Terms, covariates: Covariates, rows: Rows = slice(None)) -> Coded:
        matrix = terms.columns(covariates)
        training = matrix[rows]
        coding = Coding.of(terms, training)
        if coding.rank and coding.rank >= len(training) - 1:
            widest = max(terms.covariates, key=lambda term: term.width)
            raise InputError(
                f"The covariates take {coding.rank} coefficients, which leaves nothing of {len(training)} "
                f"training samples to analyse. Use fewer covariates or levels; {widest.name!r} takes the most."
            )
        np.copyto(matrix, coding.centre, where=np.isnan(matrix))
        return cls(coding, matrix)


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
