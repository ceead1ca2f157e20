"""What points and ratios share: a score that adds up weighted terms, and how those are chosen.

Ridge regression on all features is the teacher. It narrows the search, and its fit is blended into the outcome,
which steadies the choice. Each round adds the pairs that best explain what is left, then fits all weights again.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.jit import summing_kernel
from pairmark.rules.profiles import NetOfCovariates, Profiles
from pairmark.rules.rule import PairRule, Training
from pairmark.specs.parts import RuleSpec

_BLEND = 0.4
_TEACHER_STEPS = 6
_SAMPLES_AT_FULL_PENALTY = 200


class Search(Protocol):
    """Where a kind of rule finds its terms. Pairs are panels x pairs of the cohort's columns."""

    def best(self, residuals: Floats, count: int) -> tuple[Ints, Ints]:
        """At least `count` pairs that go with each panel's residuals, filled up with pairs of one feature."""

    def terms(self, higher: Ints, lower: Ints) -> Floats:
        """Panels x pairs x training samples."""


@dataclass(frozen=True, kw_only=True)
class Additive(PairRule):
    weights: Floats
    cut: Floats
    """The total above which a sample is called a case."""
    spread: Floats
    """Half the distance between the cases' and the controls' mean totals in training."""

    per_pair: ClassVar[tuple[str, ...]] = (*PairRule.per_pair, "weights")
    per_rule: ClassVar[tuple[str, ...]] = ("cut", "spread")
    rounds: ClassVar[int]
    penalty: ClassVar[float]
    sparsity: ClassVar[int]
    """A term half as strong as the best has its penalty doubled this many times, lest noise drown a strong pair."""

    @abstractmethod
    def terms(self, values: Floats) -> Floats:
        """Samples x pairs: what the weights multiply."""

    def margins(self, values: Floats) -> Floats:
        return np.asarray((self.terms(values) * self.weights).sum(axis=-1) - self.cut)

    @property
    def scale(self) -> Floats:
        return self.spread

    def centred_on(self, terms: Floats, training: Training) -> Self:
        """Cut midway between the classes, weighted to be alike in their covariates."""
        totals = np.einsum("pk,pks->ps", self.weights, terms)
        sides = np.maximum([training.weights, -training.weights], 0)
        cases, controls = (totals @ side / max(side.sum(), 1) for side in sides)
        return replace(self, cut=(cases + controls) / 2, spread=np.where(cases > controls, (cases - controls) / 2, 1))

    @classmethod
    def choose(
        cls, search: Search, targets: Floats, net: NetOfCovariates, panels: Ints, spec: RuleSpec
    ) -> tuple[Ints, Ints, Floats]:
        """At most k pairs for each panel and their weights, the one that counts most first."""
        (count, samples), k = targets.shape, spec.most_pairs(cls.name, panels.shape[1])
        pairs, weights = np.zeros((count, k, 2), np.int64), np.zeros((count, k))
        terms, grams, products = np.zeros((count, k, samples)), np.zeros((count, k, k)), np.zeros((count, k))
        residuals, penalty = targets.copy(), cls.penalty * min(1, _SAMPLES_AT_FULL_PENALTY / samples)
        for rounds_left in range(min(cls.rounds, k), 0, -1):
            wanted = -(-(weights == 0).sum(axis=1) // rounds_left)
            higher, lower = search.best(residuals, int(wanted.max()))
            offered = np.stack([higher, lower], axis=-1).astype(np.int64)
            new_terms = net(search.terms(higher, lower))
            _admit(offered, new_terms, wanted, targets, pairs, terms, grams, products, weights)
            _fit_weights(grams, products, penalty, cls.sparsity, weights)
            residuals = targets - (weights[:, None] @ terms)[:, 0]
        # A rule has a pair even where none tells the classes apart.
        empty = ~weights.any(axis=1)
        pairs[empty, 0], weights[empty, 0] = panels[empty][:, [0, -1]], 1
        importance = np.round(weights * np.sqrt(grams.diagonal(0, 1, 2)), 12)
        order = np.lexsort((weights == 0, -importance), axis=1)
        higher, lower = (np.take_along_axis(pairs[..., side], order, axis=1) for side in (0, 1))
        return higher, lower, np.take_along_axis(weights, order, axis=1)


def teach(profiles: Profiles, panels: Ints, training: Training, net: NetOfCovariates) -> tuple[Floats, Floats]:
    """Each panel's blended target, and how much each of its features counts in ridge regression.

    Conjugate gradients need no features x features matrix, and a few steps are enough to rank features.
    """
    features, outcome = (
        profiles.of(panels),
        net(training.weights / max(float(np.linalg.norm(training.weights * 1.0)), 1)),
    )
    precisions = 1 / (profiles.variances[panels] + profiles.typical_variance / 10) / panels.shape[1]

    def coefficients(duals: Floats) -> Floats:
        return np.asarray((features @ duals[:, :, None].astype(features.dtype))[:, :, 0] * precisions)

    def fitted(duals: Floats) -> Floats:
        return net((coefficients(duals)[:, None].astype(features.dtype) @ features)[:, 0].astype(float))

    duals, left = np.zeros((len(panels), len(outcome))), np.tile(outcome, (len(panels), 1))
    direction, size = left.copy(), (left**2).sum(axis=1, keepdims=True)
    for _ in range(min(_TEACHER_STEPS, panels.shape[1] + 1)):
        moved = fitted(direction) + direction
        step = size / np.maximum((direction * moved).sum(axis=1, keepdims=True), 1e-30)
        duals, left = duals + step * direction, left - step * moved
        previous, size = size, (left**2).sum(axis=1, keepdims=True)
        direction = left + size / np.maximum(previous, 1e-30) * direction
    taught = fitted(duals)
    taught /= np.maximum(np.linalg.norm(taught, axis=1, keepdims=True), 1e-6)
    return (1 - _BLEND) * outcome + _BLEND * taught, np.abs(coefficients(duals)) / np.sqrt(precisions)


def without_unweighted(higher: Ints, lower: Ints, weights: Floats | Ints) -> tuple[Ints, Ints]:
    """A pair with no weight becomes filler, made of a feature that the rule has anyway."""
    filler = np.take_along_axis(higher, weights.argmax(axis=1)[:, None], axis=1)
    return np.where(weights > 0, higher, filler), np.where(weights > 0, lower, filler)


def strongest(panels: Ints, importance: Floats, count: int) -> Ints:
    """The `count` most important of each panel's columns, in the panel's order."""
    if panels.shape[1] <= count:
        return panels
    return np.take_along_axis(panels, np.sort(np.argsort(-importance, axis=1, kind="stable")[:, :count]), axis=1)


@summing_kernel
def _admit(
    offered: Ints,
    new_terms: Floats,
    wanted: Ints,
    targets: Floats,
    pairs: Ints,
    terms: Floats,
    grams: Floats,
    products: Floats,
    weights: Floats,
) -> None:
    """Give the places that have no weight to the first `wanted` offered pairs that the rule does not have."""
    for panel in range(len(pairs)):
        place, admitted = 0, 0
        for offer in range(offered.shape[1]):
            one, other = offered[panel, offer, 0], offered[panel, offer, 1]
            is_new = one != other and admitted < wanted[panel]
            for held in range(pairs.shape[1]):
                first, second = pairs[panel, held, 0], pairs[panel, held, 1]
                if weights[panel, held] > 0 and min(first, second) == min(one, other):
                    is_new = is_new and max(first, second) != max(one, other)
            if not is_new:
                continue
            while weights[panel, place] > 0:
                place += 1
            pairs[panel, place, 0], pairs[panel, place, 1] = one, other
            term, product = terms[panel, place], 0.0
            for sample in range(len(term)):
                term[sample] = new_terms[panel, offer, sample]
                product += term[sample] * targets[panel, sample]
            products[panel, place] = product
            for held in range(pairs.shape[1]):
                partner, product = terms[panel, held], 0.0
                for sample in range(len(term)):
                    product += term[sample] * partner[sample]
                grams[panel, place, held] = grams[panel, held, place] = product
            place, admitted = place + 1, admitted + 1


@summing_kernel
def _fit_weights(grams: Floats, products: Floats, penalty: float, sparsity: int, weights: Floats) -> None:
    """Ridge regression with no negative weight, by coordinate descent."""
    strengths = np.empty(weights.shape[1])
    for panel in range(len(weights)):
        gram, fitted, best = grams[panel], weights[panel], 0.0
        for term in range(len(fitted)):
            varies = gram[term, term] > 1e-12
            strengths[term] = products[panel, term] / np.sqrt(gram[term, term]) if varies else 0.0
            best = max(best, strengths[term])
        for _ in range(50):
            largest_change = 0.0
            for term in range(len(fitted)):
                if strengths[term] <= 1e-9:
                    fitted[term] = 0.0
                    continue
                left = products[panel, term] + gram[term, term] * fitted[term]
                for other in range(len(fitted)):
                    left -= gram[term, other] * fitted[other]
                weight = max(left, 0.0) / (gram[term, term] * (1 + penalty * (best / strengths[term]) ** sparsity))
                largest_change = max(largest_change, abs(weight - fitted[term]) * np.sqrt(gram[term, term]))
                fitted[term] = weight
            if largest_change < 1e-4 * best:
                break
