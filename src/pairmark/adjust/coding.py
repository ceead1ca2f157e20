"""Coding covariates as regression columns, with everything learned from the training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairmark.arrays import Floats, Rows
from pairmark.cohort.covariates import Covariates
from pairmark.errors import InputError
from pairmark.names import examples, match_names

MOST_LEVELS = 300
_SAMPLES_PER_SPLINE_COLUMN = 8


@dataclass(frozen=True)
class Numeric:
    """A standardised number, and with `knots` a quadratic spline that is linear beyond the outer two."""

    name: str
    mean: float
    scale: float
    knots: tuple[float, float, float] | None = None

    @property
    def width(self) -> int:
        return 1 if self.knots is None else 3

    def columns(self, values: Floats, levels: tuple[str, ...] | None) -> Floats:
        if levels:
            raise InputError(f"The covariate {self.name!r} must be a number, but holds {examples(levels, 3)}.")
        standard = (values - self.mean) / self.scale
        if self.knots is None:
            return standard[:, None]
        low, middle, high = self.knots
        inside = np.minimum(np.maximum(standard, low), high)
        tangent = 2 * (standard - inside)
        upper = np.maximum(inside - middle, 0)
        return np.array([standard, inside * (inside + tangent), upper * (upper + tangent)]).T


@dataclass(frozen=True)
class Category:
    """One 0/1 column per level. A missing or unseen level gives NaN."""

    name: str
    levels: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.levels)

    def columns(self, values: Floats, levels: tuple[str, ...] | None) -> Floats:
        known = match_names(levels or (), self.levels)
        coding = np.full((len(levels or ()) + 1, self.width), np.nan)
        for code, level in enumerate(levels or ()):
            if level in known:
                coding[code] = np.arange(self.width) == self.levels.index(known[level])
        return coding[np.where(np.isnan(values), -1, values).astype(np.intp)]


Term = Numeric | Category


def code_covariates(terms: tuple[Term, ...], covariates: Covariates) -> Floats:
    """The terms' columns side by side, for covariates in the terms' order."""
    blocks = [t.columns(v, levels) for t, v, levels in zip(terms, covariates.values.T, covariates.levels)]
    return np.concatenate([np.empty((len(covariates.values), 0)), *blocks], axis=1)


def refuse_unseen_levels(terms: tuple[Term, ...], covariates: Covariates) -> None:
    """A new sample's level must be one the model was trained on."""
    for term, levels in zip(terms, covariates.levels):
        if isinstance(term, Category) and levels:
            known = match_names(levels, term.levels)
            if unseen := [level for level in levels if level not in known]:
                raise InputError(
                    f"The covariate {term.name!r} has the level {examples(unseen)}, which the model never "
                    f"saw. It knows {examples(term.levels, 10)}. Recode or leave out those samples."
                )


@dataclass(frozen=True)
class Coding:
    """The coded covariates of some training rows, and a basis of them with no redundant column."""

    terms: tuple[Term, ...]
    centre: Floats
    whitening: Floats

    @property
    def rank(self) -> int:
        return int(self.whitening.shape[1])

    def matrix(self, covariates: Covariates) -> Floats:
        """Coded covariates. A level that only a held-out row has is given the training rows' average."""
        coded = code_covariates(self.terms, covariates)
        return np.where(np.isnan(coded), self.centre, coded)

    def basis(self, matrix: Floats) -> Floats:
        """Columns that on the training rows have mean 0, variance 1 and no correlation."""
        # Not BLAS, whose rounding depends on a row's position: equal covariates must give equal scores.
        return np.asarray(np.einsum("sc,cb->sb", matrix - self.centre, self.whitening))


class Coded(NamedTuple):
    """A coding learned from some rows, and every row under it."""

    coding: Coding
    matrix: Floats

    @classmethod
    def fit(cls, covariates: Covariates, rows: Rows, splines: bool = True) -> "Coded":
        coding = fit_coding(covariates.take(rows), splines)
        return cls(coding, coding.matrix(covariates))


def fit_coding(covariates: Covariates, splines: bool = True) -> Coding:
    """Learn scales, knots and levels. Splines are used only where the samples can support them."""
    samples = len(covariates.values)
    terms = tuple(
        _fit_term(*column, splines) for column in zip(covariates.names, covariates.values.T, covariates.levels)
    )
    if splines and samples < _SAMPLES_PER_SPLINE_COLUMN * sum(term.width for term in terms):
        return fit_coding(covariates, splines=False)
    coded = code_covariates(terms, covariates)
    centre = coded.mean(axis=0)
    if not terms:
        return Coding(terms, centre, np.empty((0, 0)))
    _, singular, directions = np.linalg.svd(np.linalg.qr(coded - centre, mode="r"), full_matrices=False)
    independent = singular > 1e-8 * np.sqrt(samples)
    if independent.any() and independent.sum() >= samples - 1:
        widest = max(terms, key=lambda term: term.width)
        raise InputError(
            f"The covariates take {independent.sum()} coefficients, which leaves nothing of {samples} "
            f"training samples to analyse. Use fewer covariates or levels; {widest.name!r} takes the most."
        )
    return Coding(terms, centre, directions[independent].T * (np.sqrt(samples) / singular[independent]))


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
    if len(distinct) == 1:
        return Numeric(name, float(distinct[0]), 1.0)
    mean, scale = float(ordered.mean()), float(ordered.std())
    if not splines or len(distinct) < 3:
        return Numeric(name, mean, scale)
    # The median is kept off the ends, where a covariate that is mostly zero would put it.
    middle = min(max(ordered[len(ordered) // 2], distinct[1]), distinct[-2])
    low, middle, high = (float((knot - mean) / scale) for knot in (distinct[0], middle, distinct[-1]))
    return Numeric(name, mean, scale, (low, middle, high))
