"""The terms of the covariate model: how covariates become regression columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pairmark.arrays import Floats
from pairmark.cohort.covariates import Covariates
from pairmark.errors import InputError
from pairmark.names import examples, match_names

Shape = Literal["line", "square", "step", "bend", "value", "level"]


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
        places = {level: place for place, level in enumerate(self.levels)}
        for code, level in enumerate(levels or ()):
            if level in known:
                coding[code] = 0
                coding[code, places[known[level]]] = 1
        return coding[np.where(np.isnan(values), -1, values).astype(np.intp)]


Term = Numeric | Category


class Factor(NamedTuple):
    """One shape of one covariate. `at` is a standardised value, or for a level its place."""

    covariate: int
    shape: Shape
    at: float = 0.0

    def column(self, coded: Sequence[Floats]) -> Floats:
        """From each covariate's own columns."""
        if self.shape == "level":
            return coded[self.covariate][:, int(self.at)]
        standard = coded[self.covariate][:, 0]
        if self.shape == "square":
            return np.minimum(standard**2, 9)
        if self.shape == "bend":
            return np.asarray(np.maximum(standard - self.at, 0))
        if self.shape == "line":
            return standard
        return np.asarray(standard > self.at if self.shape == "step" else standard == self.at, dtype=float)


Product = tuple[Factor, ...]


@dataclass(frozen=True)
class Terms:
    covariates: tuple[Term, ...]
    products: tuple[Product, ...] = ()
    """One column each, beyond the covariates' own."""

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.covariates]

    @property
    def width(self) -> int:
        return sum(term.width for term in self.covariates) + len(self.products)

    def by_covariate(self, covariates: Covariates) -> list[Floats]:
        """For covariates in the terms' order."""
        return [
            term.columns(values, levels)
            for term, values, levels in zip(self.covariates, covariates.values.T, covariates.levels)
        ]

    def columns(self, covariates: Covariates) -> Floats:
        coded = self.by_covariate(covariates)
        products = [np.prod([factor.column(coded) for factor in product], axis=0) for product in self.products]
        return np.column_stack([np.empty((len(covariates.values), 0)), *coded, *products])

    def refuse_unseen_levels(self, covariates: Covariates) -> None:
        """A new sample's level must be one the model was trained on."""
        for term, levels in zip(self.covariates, covariates.levels):
            if isinstance(term, Category) and levels:
                known = match_names(levels, term.levels)
                if unseen := [level for level in levels if level not in known]:
                    raise InputError(
                        f"The covariate {term.name!r} has the level {examples(unseen)}, which the model never "
                        f"saw. It knows {examples(term.levels, 10)}. Recode or leave out those samples."
                    )

    def described(self) -> dict[str, str]:
        """How each covariate is coded, in words."""
        return {term.name: self._describe(place, term) for place, term in enumerate(self.covariates)}

    def _describe(self, place: int, term: Term) -> str:
        if isinstance(term, Category):
            words = [f"{len(term.levels)} levels"]
        else:
            words = ["a curve" if term.knots else "a straight line"]
        products = [product for product in self.products if any(factor.covariate == place for factor in product)]
        shapes: list[str] = [product[0].shape for product in products if len(product) == 1]
        if "value" in shapes:
            words.append(f"an effect of its own for each of {shapes.count('value')} repeated values, as for batches")
        for shape in ("step", "bend", "square"):
            if count := shapes.count(shape):
                words.append(f"a {shape}" if count == 1 else f"{count} {shape}s")
        partners = sorted({factor.covariate for product in products for factor in product} - {place})
        if partners:
            words.append("an interaction with " + " and ".join(self.covariates[other].name for other in partners))
        return ", plus ".join(words)
