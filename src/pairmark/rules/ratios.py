"""Ratios: a weighted sum of log-ratios, each held between two bounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.scale import logarithms
from pairmark.jit import kernel, summing_kernel
from pairmark.rules.additive import Additive, strongest, teach, without_unweighted
from pairmark.rules.profiles import NetOfCovariates
from pairmark.rules.rule import Training
from pairmark.specs.parts import RuleSpec

BOUND = 1.5
"""In SDs of the log-ratio. Bounds give a zero somewhere to go, and keep an outlier from deciding a call."""
_POOL = 1000
_POOL_FOR_SIGNAL = 500


@dataclass(frozen=True, kw_only=True)
class Ratios(Additive):
    """`higher` is each ratio's numerator. A gap, or zero over zero, counts as the middle of its bounds."""

    low: Floats
    high: Floats
    is_logged: bool
    """Whether the features are logarithms already, so that a log-ratio is their difference."""

    name = "ratios"
    per_pair: ClassVar[tuple[str, ...]] = (*Additive.per_pair, "low", "high")
    rounds, penalty, sparsity = 3, 0.7, 3

    @classmethod
    def learn(cls, training: Training, spec: RuleSpec) -> Self:
        net, panels = NetOfCovariates(training.outcome, training.basis), training.panels
        targets, importance = teach(training.features.logs().profiles, panels, training, net)
        search = _LogRatios(training, strongest(panels, importance, _POOL), net)
        higher, lower, weights = cls.choose(search, targets, net, panels, spec)
        # Rounded, so that the rule as printed is the rule.
        weights = np.round(weights / weights.max(axis=1, keepdims=True), 3)
        (higher, lower), unset = without_unweighted(higher, lower, weights), np.zeros(len(panels))
        low, high = search.bounds(higher, lower)
        rule = cls(
            training.contrast,
            higher,
            lower,
            weights=weights,
            cut=unset,
            spread=unset,
            low=low,
            high=high,
            is_logged=training.features.logs().is_logged,
        ).centred_on(search.terms(higher, lower), training)
        return replace(rule, cut=_rounded(rule.cut, rule.spread / 10))

    @classmethod
    def top_scores(cls, trainings: Sequence[Training], count: int) -> Floats:
        """The correlations of the best ratios with the weights. Two features need not cross to have one."""
        return np.array(trainings[0].features.workers.map(partial(_top_correlations, count=count), trainings))

    def log_ratios(self, values: Floats) -> Floats:
        logs = logarithms(values, self.is_logged)
        with np.errstate(invalid="ignore"):
            return np.asarray(logs[:, self.higher] - logs[:, self.lower])

    def terms(self, values: Floats) -> Floats:
        logs = np.ascontiguousarray(logarithms(values, self.is_logged).T)
        return np.moveaxis(_bounded(logs, self.higher, self.lower, self.low, self.high), -1, 0)

    def votes(self, values: Floats) -> Ints:
        """Which side of its middle each ratio is on."""
        return np.sign(self.terms(values) - (self.low + self.high) / 2).astype(np.int8)

    @property
    def columns(self) -> dict[str, Floats | Ints]:
        return {"weight": self.weights, "lower_bound": self.low, "upper_bound": self.high}


def _top_correlations(training: Training, count: int) -> Floats:
    profiles, weights = training.features.logs().profiles, training.weights / np.linalg.norm(training.weights + 1e-9)
    marginal = np.abs(profiles.values @ weights) / np.sqrt(profiles.variances + profiles.typical_variance / 10)
    pool = strongest(training.panels, marginal[training.panels], _POOL_FOR_SIGNAL)
    search = _LogRatios(training, pool, NetOfCovariates(training.outcome, training.basis))
    return np.asarray(search.ranked(weights[None], count)[1][0])


def _bounded(logs: Floats, higher: Ints, lower: Ints, low: Floats, high: Floats) -> Floats:
    """Pairs x samples, from features x samples."""
    terms = _bound(logs, higher.ravel().astype(np.intp), lower.ravel().astype(np.intp), low.flatten(), high.flatten())
    return terms.reshape(*higher.shape, logs.shape[1])


@kernel
def _bound(logs: Floats, higher: Ints, lower: Ints, low: Floats, high: Floats) -> Floats:
    terms = np.empty((len(higher), logs.shape[1]))
    for pair in range(len(higher)):
        above, below, least, most = logs[higher[pair]], logs[lower[pair]], low[pair], high[pair]
        for sample in range(len(above)):
            ratio = np.float64(above[sample] - below[sample])
            ratio = least if ratio < least else ratio
            ratio = most if ratio > most else ratio
            terms[pair, sample] = ratio if ratio == ratio else (least + most) / 2
    return terms


@summing_kernel
def _spreads(profiles: Floats, higher: Ints, lower: Ints) -> Floats:
    """The root mean square of each pair's difference."""
    spreads = np.empty(len(higher))
    for pair in range(len(higher)):
        above, below, total = profiles[higher[pair]], profiles[lower[pair]], 0.0
        for sample in range(len(above)):
            total += (above[sample] - below[sample]) ** 2
        spreads[pair] = np.sqrt(total / len(above))
    return spreads


def _rounded(values: Floats, sizes: Floats) -> Floats:
    """To the decimal place of the second digit of `sizes`."""
    powers = 10 ** np.clip(1 - np.floor(np.log10(np.maximum(sizes, 1e-9))), 0, 9)
    return np.asarray(np.round(values * powers) / powers)


class _LogRatios:
    """Every ratio of a pool's features, whose variances follow from the features' covariances."""

    def __init__(self, training: Training, pool: Ints, net: NetOfCovariates) -> None:
        self._logs, self._pool = training.features.logs(), pool
        self._values = net(self._logs.profiles.values[pool])
        # Single precision is enough to shortlist, and the terms themselves are worked out in full.
        single = self._values.astype(np.float32)
        self._inverse_spreads = single @ single.swapaxes(1, 2)
        _invert_spreads(self._inverse_spreads, single.shape[2] * self._logs.profiles.typical_variance / 25)

    def ranked(self, residuals: Floats, count: int) -> tuple[Ints, Floats]:
        products = (self._values @ residuals[:, :, None].astype(self._values.dtype))[:, :, 0]
        places, scores = np.zeros((len(residuals), count, 2), np.int64), np.zeros((len(residuals), count))
        _best_ratios(products.astype(np.float32), self._inverse_spreads, places, scores)
        return places, scores

    def best(self, residuals: Floats, count: int) -> tuple[Ints, Ints]:
        places = self.ranked(residuals, max(count, 1))[0]
        return np.take_along_axis(self._pool, places[..., 0], 1), np.take_along_axis(self._pool, places[..., 1], 1)

    def bounds(self, higher: Ints, lower: Ints) -> tuple[Floats, Floats]:
        profiles = self._logs.profiles
        reach = BOUND * _spreads(profiles.values, higher.ravel(), lower.ravel()).reshape(higher.shape)
        middle = profiles.means[higher] - profiles.means[lower]
        return _rounded(middle - reach, reach), _rounded(middle + reach, reach)

    def terms(self, higher: Ints, lower: Ints) -> Floats:
        return _bounded(self._logs.values, higher, lower, *self.bounds(higher, lower))


@summing_kernel
def _invert_spreads(grams: Floats, floor: float) -> None:
    """In place. The floor keeps two nearly equal features from making the best ratio by chance."""
    own = np.empty(grams.shape[1], np.float32)
    for gram in grams:
        for feature in range(len(gram)):
            own[feature] = gram[feature, feature] + floor / 2
        for feature in range(len(gram)):
            row = gram[feature]
            for other in range(len(row)):
                variance = max(own[feature] + own[other] - np.float32(2) * row[other], np.float32(floor))
                row[other] = np.float32(1) / np.sqrt(variance)


@summing_kernel
def _best_score(products: Floats, own: float, inverse_spreads: Floats) -> float:
    """Scores that are not negative order as their bits do, and a maximum of whole numbers vectorises."""
    best = np.int32(0)
    for other in range(len(products)):
        best = max(best, np.float32((own - products[other]) * inverse_spreads[other]).view(np.int32))
    return float(np.int32(best).view(np.float32))


@summing_kernel
def _best_ratios(products: Floats, inverse_spreads: Floats, places: Ints, scores: Floats) -> None:
    """The greedy best disjoint ratios of each panel. None is offered twice."""
    bounds = np.empty(products.shape[1])
    for panel in range(len(products)):
        numerators, inverse = products[panel], inverse_spreads[panel]
        denominators = numerators.copy()
        for feature in range(len(bounds)):
            bounds[feature] = _best_score(denominators, numerators[feature], inverse[feature])
        found = 0
        while found < places.shape[1] and bounds.max() > 0:
            # A feature's best score can only have fallen, so it is looked at again only when it leads.
            first, second, best = bounds.argmax(), 0, np.float32(0)
            for other in range(len(bounds)):
                score = (numerators[first] - denominators[other]) * inverse[first, other]
                if score > best:
                    second, best = other, score
            if best < bounds[first] * (1 - 1e-5):
                bounds[first] = best
                continue
            places[panel, found, 0], places[panel, found, 1], scores[panel, found] = first, second, best
            inverse[first, second] = inverse[second, first] = bounds[first] = bounds[second] = 0
            denominators[first] = denominators[second] = 1e30
            found += 1
