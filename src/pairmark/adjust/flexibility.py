"""Letting the covariate model follow what the data shows: steps, bends, interactions and numbered batches.

A shape of the covariates can pass for a biomarker only if features and outcome both follow it. So a term joins the
model, unpenalised, as soon as either clearly does. Many features give far more evidence of a shape than one outcome
can, and data without such shapes pays nothing for them.
"""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
from scipy.special import ndtri

from pairmark.adjust.coding import MOST_LEVELS, Coding, main_terms
from pairmark.adjust.terms import Category, Factor, Product, Terms
from pairmark.adjust.whitening import whitening_of
from pairmark.arrays import Floats, Ints
from pairmark.cohort.blocks import Blocks, centre_within
from pairmark.cohort.cohort import Cohort, Features
from pairmark.cohort.outcome import Outcome

_FALSE_ALARMS = 0.02
"""For each family of candidates, and each source of evidence."""
_MOST_FEATURES = 96
_MOST_ROWS = 5000
_MOST_ADDED = 12
_MOST_FACTORS = 40
_MOST_LEVELS_IN_PRODUCTS = 12
_FEWEST_PEOPLE = 5
_SAMPLES_PER_COLUMN = 6
_STEPS, _BENDS = np.arange(1, 16) / 16, np.arange(1, 8) / 8


def flexible_terms(cohort: Cohort, names: tuple[str, ...], rows: Ints, outcome: Outcome | None) -> Terms:
    """The model of the named covariates that `rows` support. `outcome` is the whole cohort's."""
    covariates = cohort.covariates.select(names)
    terms = main_terms(covariates.take(rows))
    if not names:
        return terms
    stride = -(-len(rows) // _MOST_ROWS)
    rows = cohort.sampling.in_order(rows)[::stride]
    search = _Search(terms.by_covariate(covariates.take(rows)), terms, cohort.sampling.take(rows).blocks)
    if not search.has_candidates:
        return terms
    features = some_features(cohort.features, rows)
    # In a larger cohort than is searched, a fainter shape matters and a needless one costs less.
    level = min(_FALSE_ALARMS * stride**2, 0.5)
    for _ in range(_MOST_ADDED):
        if not search.add_best(features, None if outcome is None else outcome.take(rows), level):
            break
    return replace(terms, products=tuple(search.chosen))


def some_features(features: Features, rows: Ints) -> Floats:
    """An even spread of the features that vary, as features x samples, standardised and with outliers drawn in."""
    columns = features.in_order[:: -(-len(features) // _MOST_FEATURES)]
    values = features.values[:, columns][rows].T.astype(float)
    seen = np.isfinite(values)
    counts = np.maximum(seen.sum(axis=1, keepdims=True), 1)
    means = np.where(seen, values, 0).sum(axis=1, keepdims=True) / counts
    spreads = np.sqrt((np.where(seen, values - means, 0) ** 2).sum(axis=1, keepdims=True) / counts)
    varies = (spreads > 1e-9 * np.abs(means))[:, 0]
    standard = np.clip((values[varies] - means[varies]) / spreads[varies], -3, 3)
    return np.where(np.isnan(standard), 0, standard)


class _Search:
    """Forward selection by score tests. All arrays are columns x samples."""

    def __init__(self, coded: list[Floats], terms: Terms, blocks: Ints | None) -> None:
        self.chosen: list[Product] = []
        self._coded, self._terms, self._blocks = coded, terms, blocks
        self._model = np.concatenate(coded, axis=1).T
        self._columns: dict[Factor, Floats] = {}
        self._lines: list[Factor] = []
        self._batches: list[list[Product]] = []
        squares, shapes = [], []
        for place, term in enumerate(terms.covariates):
            if isinstance(term, Category):
                if 2 <= term.width <= _MOST_LEVELS_IN_PRODUCTS:
                    self._lines += [Factor(place, "level", level) for level in range(term.width == 2, term.width)]
                continue
            ordered = np.sort(coded[place][:, 0])
            values, counts = np.unique(ordered, return_counts=True)
            self._lines.append(Factor(place, "line"))
            if len(values) > 2:
                squares.append(Factor(place, "square"))
                shapes += [Factor(place, "step", at) for at in _knots(ordered, _STEPS)]
                shapes += [Factor(place, "bend", at) for at in _knots(ordered, _BENDS)]
            if 3 < len(values) <= min(MOST_LEVELS, len(ordered) / 3):
                self._batches.append([(Factor(place, "value", value),) for value in values[counts > 1].tolist()])
        self._lines = self._lines[:_MOST_FACTORS]
        self._plain = _of_two(list(combinations(self._lines, 2)))
        self._fancy = [(factor,) for factor in squares + shapes] + _of_two(
            list(product(squares[:_MOST_FACTORS], self._lines))
        )

    @property
    def has_candidates(self) -> bool:
        return bool(self._plain or self._fancy or self._batches)

    def _basis(self) -> tuple[Floats, Blocks | None]:
        """Of the model so far, and any levels that its first columns tell apart."""
        if self._blocks is not None:
            model = centre_within(self._model, self._blocks)
            return whitening_of(model.T).T @ model, None
        coding = Coding.of(self._terms, self._model.T)
        return coding.basis(self._model.T).T, coding.levels

    def add_best(self, features: Floats, outcome: Outcome | None, level: float) -> bool:
        """Add the candidate with the most evidence, if it has enough."""
        samples, (basis, levels) = self._model.shape[1], self._basis()
        spare = samples - len(basis) - (1 if self._blocks is None else len(np.unique(self._blocks)))
        if spare < 3 * _SAMPLES_PER_COLUMN or len(self.chosen) > samples / 2.5:
            return False
        sources = [self._beyond(basis, features)] if len(features) else []
        if outcome is not None:
            models = (outcome.target(n).risk_model(basis, levels) for n in range(outcome.targets))
            sources.append(np.array([model.residuals for model in models]))
        best: tuple[float, list[Product]] = (0.0, [])
        for family in (self._plain, self._fancy):
            if family and sources and len(self.chosen) < spare / _SAMPLES_PER_COLUMN + len(self._used_batches):
                raw = self._build(family)
                columns = self._beyond(basis, raw)
                usable = (np.count_nonzero(raw, axis=1) >= _FEWEST_PEOPLE) & ((columns**2).mean(axis=1) > 1e-8)
                surplus = np.where(usable, _evidence(columns[:, None], sources, spare), -np.inf) + ndtri(
                    level / len(family)
                )
                best = max(best, (float(surplus.max()), [family[surplus.argmax()]]))
        for batch in self._batches if sources else []:
            columns = self._beyond(basis, self._build(batch))
            columns = whitening_of(columns.T).T @ columns
            if 0 < len(columns) < spare / 2:
                best = max(
                    best,
                    (float(_evidence(columns[None], sources, spare)[0] + ndtri(level / len(self._batches))), batch),
                )
        return self._add(best[1])

    @property
    def _used_batches(self) -> list[Product]:
        return [added for added in self.chosen if added[0].shape == "value"]

    def _add(self, products: list[Product]) -> bool:
        if not products:
            return False
        self.chosen += products
        self._model = np.vstack([self._model, self._build(products)])
        if products in self._batches:
            self._batches.remove(products)
        else:
            # What acts may itself act differently by another covariate.
            involved = {factor.covariate for factor in products[0]}
            self._fancy += [(*products[0], line) for line in self._lines if line.covariate not in involved]
        return True

    def _build(self, products: list[Product]) -> Floats:
        built = np.ones((len(products), self._model.shape[1]))
        for row, factors in zip(built, products):
            for factor in factors:
                if factor not in self._columns:
                    self._columns[factor] = np.ascontiguousarray(factor.column(self._coded))
                row *= self._columns[factor]
        return built

    def _beyond(self, basis: Floats, columns: Floats) -> Floats:
        centred = centre_within(columns, self._blocks)
        return np.asarray(centred - (centred @ basis.T / basis.shape[1]) @ basis)


def _of_two(pairs: list[tuple[Factor, Factor]]) -> list[Product]:
    return [pair for pair in pairs if pair[0].covariate != pair[1].covariate]


def _knots(ordered: Floats, shares: Floats) -> list[float]:
    """Near these quantiles, with enough people on either side. Each is a mean, so that it is nobody's own value."""
    places = (shares * len(ordered)).astype(int)
    places = places[(places >= _FEWEST_PEOPLE) & (places <= len(ordered) - _FEWEST_PEOPLE)]
    return list(dict.fromkeys((ordered[places[:, None] + np.arange(-3, 3)].mean(axis=1) + 1e-9).tolist()))


def _evidence(candidates: Floats, sources: list[Floats], spare: int) -> Floats:
    """For candidates x columns x samples, a z for being followed by one row of a source, or by its rows together."""
    count, degrees, samples = candidates.shape
    columns, found = candidates.reshape(-1, samples), []
    column_squares = columns**2
    for source in sources:
        # Self-normalised, so that neither outliers nor unequal variances look like a shape.
        squares = (columns @ source.T) ** 2 / np.maximum(column_squares @ source.T**2, 1e-18) * (spare / samples)
        statistics = squares.reshape(count, degrees, -1).sum(axis=1)
        largest = _as_z(statistics.max(axis=1), degrees)
        found.append(np.sqrt(np.maximum(np.maximum(largest, 0) ** 2 - 2 * np.log(len(source)), 0)))
        if len(source) > 1:
            # Correlated rows count as fewer (Satterthwaite's approximation).
            units = source / np.maximum(np.linalg.norm(source, axis=1, keepdims=True), 1e-12)
            inflation = max(((units @ units.T) ** 2).sum() / len(source), 1)
            found.append(_as_z(statistics.sum(axis=1) / inflation, degrees * len(source) / inflation))
    return np.asarray(np.max(found, axis=0))


def _as_z(chi_squared: Floats, degrees: float) -> Floats:
    """Wilson and Hilferty's approximation, which unlike a p-value cannot underflow."""
    return np.asarray((np.cbrt(chi_squared / degrees) - 1 + 2 / (9 * degrees)) / np.sqrt(2 / (9 * degrees)))
