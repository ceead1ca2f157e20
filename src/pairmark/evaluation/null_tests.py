"""The one permutation test and the one random-feature test, and the Monte Carlo p-value under both.

After its first draws a test goes on only while fewer than ten have done as well as what was observed. That is
Besag and Clifford's (1991) sequential p-value, which is exact wherever it stops.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.random_panels import RandomPanels
from pairmark.measures.named import defined_mean, defined_variance
from pairmark.parallel import spans
from pairmark.randomness import generator
from pairmark.specs.parts import MOST_DRAWS
from pairmark.wording import SIGNIFICANCE, Verdict

BORDERLINE_ERRORS = 2.5
"""A verdict is borderline within this many standard errors, of what the seed decides, from the level."""

_ENOUGH_AS_GOOD = 10
_FIRST_ROUND, _GROWTH = 40, 5
_DRAWS_PER_TEST_IN_A_FAMILY = 100


class Draws(NamedTuple):
    least: int
    usual: int
    """The most, unless the correction for testing a family would leave the p-value's floor to decide."""
    family: int = 1

    @property
    def most(self) -> int:
        if self.family == 1 or not self.usual:
            return self.usual
        return max(self.usual, min(_DRAWS_PER_TEST_IN_A_FAMILY * self.family - 1, MOST_DRAWS))


@dataclass(frozen=True)
class NullTest:
    by_repeat: Floats
    """(What was observed, then each draw) x repeats of the split."""
    least: int
    """The draws that were made whatever they showed."""

    @property
    def observed(self) -> float:
        return float(defined_mean(self.by_repeat[0]))

    @cached_property
    def null(self) -> Floats:
        return defined_mean(self.by_repeat[1:], axis=1)

    @cached_property
    def _as_good(self) -> Ints:
        """The numbers, from 1, of the draws that reach the observed value. Rounding never breaks a tie."""
        return np.flatnonzero(self.null >= self.observed - 1e-9) + 1

    @property
    def is_settled(self) -> bool:
        return len(self._as_good) >= _ENOUGH_AS_GOOD or bool(np.isnan(self.observed))

    @property
    def draws(self) -> int:
        """The draws that the p-value rests on."""
        if len(self._as_good) < _ENOUGH_AS_GOOD:
            return len(self.null)
        return max(int(self._as_good[_ENOUGH_AS_GOOD - 1]), min(self.least, len(self.null)))

    @property
    def p_value(self) -> float:
        draws = int((~np.isnan(self.null[: self.draws])).sum())
        if np.isnan(self.observed) or not draws:
            return np.nan
        if self.is_settled and self.draws > self.least:
            return _ENOUGH_AS_GOOD / draws
        return (1 + int((self._as_good <= self.draws).sum())) / (1 + draws)

    @property
    def verdict(self) -> Verdict:
        """None where the draws are too few to say yes, and none of them did as well."""
        p = self.p_value
        if np.isnan(p) or (p > SIGNIFICANCE and not len(self._as_good)):
            return Verdict(None)
        shown = p <= SIGNIFICANCE
        # How far p would move towards the level under other splits, and under other draws.
        moved = self.observed + (-1 if shown else 1) * BORDERLINE_ERRORS * self._split_error
        from_splits = np.mean(self.null >= moved - 1e-9) - np.mean(self.null >= self.observed - 1e-9)
        from_draws = BORDERLINE_ERRORS * np.sqrt(SIGNIFICANCE * (1 - SIGNIFICANCE) / len(self.null))
        return Verdict(shown, bool(abs(p - SIGNIFICANCE) <= np.hypot(from_splits, from_draws)))

    @property
    def _split_error(self) -> float:
        """The standard error of the observed lead over the draws. Few repeats borrow the draws' own spread."""
        variances = defined_variance(self.by_repeat - defined_mean(self.by_repeat[1:]), axis=1)
        return float(np.sqrt(np.nan_to_num(np.fmax(variances[0], defined_mean(variances))) / self.by_repeat.shape[1]))


def random_feature_test[Key: Hashable](
    observed: Mapping[Key, Floats],
    panels: Mapping[Key, RandomPanels],
    measure: Callable[[dict[Key, Ints]], Mapping[Key, Floats]],
    draws: Draws,
    measured: Mapping[Key, Floats] | None = None,
) -> dict[Key, NullTest]:
    """`measure` scores random panels x repeats, as the observed one was. The first may be `measured` already."""

    def draw(keys: Sequence[Key], numbers: range) -> Mapping[Key, Floats]:
        drawn = {key: panels[key].first(numbers.stop)[numbers.start :] for key in keys}
        return measure({key: columns for key, columns in drawn.items() if len(columns)})

    return _sequential(observed, draw, draws, measured)


def permuted_outcomes(
    outcome: Outcome, donors: Callable[[np.random.Generator], Ints], numbers: range, seed: int, together: int = 1
) -> list[Outcome]:
    """The permutations of these numbers, in batches of `together`."""
    return [
        outcome.permuted(np.array([donors(generator(seed, "permutation", number)) for number in numbers[span]]))
        for span in spans(len(numbers), together)
    ]


def permutation_test[Key: Hashable](
    observed: Mapping[Key, Floats],
    outcome: Outcome,
    donors: Callable[[np.random.Generator], Ints],
    measure: Callable[[Sequence[Key], list[Outcome]], Mapping[Key, Floats]],
    draws: Draws,
    seed: int,
    together: int = 1,
) -> dict[Key, NullTest]:
    """`measure` gives each key's permutations x repeats, and gets the permutations in batches of `together`."""

    def draw(keys: Sequence[Key], numbers: range) -> Mapping[Key, Floats]:
        return measure(keys, permuted_outcomes(outcome, donors, numbers, seed, together))

    return _sequential(observed, draw, draws, None)


def _sequential[Key: Hashable](
    observed: Mapping[Key, Floats],
    draw: Callable[[Sequence[Key], range], Mapping[Key, Floats]],
    draws: Draws,
    measured: Mapping[Key, Floats] | None,
) -> dict[Key, NullTest]:
    tests = {key: NullTest(values[None], draws.least) for key, values in observed.items()}

    def extend(found: Mapping[Key, Floats]) -> None:
        for key, values in found.items():
            tests[key] = replace(tests[key], by_repeat=np.concatenate([tests[key].by_repeat, values]))

    extend(measured or {})
    done = draws.least if measured else 0
    while done < draws.most:
        waiting = [key for key, test in tests.items() if not test.is_settled]
        if done >= draws.usual:
            corrected = dict(zip(tests, q_values(np.array([test.p_value for test in tests.values()]))))
            waiting = [key for key in waiting if corrected[key] > SIGNIFICANCE]
        if not waiting:
            break
        limit = min(done * _GROWTH or draws.least or _FIRST_ROUND, draws.usual if done < draws.usual else draws.most)
        extend(draw(waiting, range(done, limit)))
        done = limit
    return tests


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjustment, over the values that are not NaN."""
    adjusted, known = np.array(p_values, dtype=float), ~np.isnan(p_values)
    if known.sum() > 1:
        # scipy.stats takes as long to import as a small analysis takes to run.
        from scipy.stats import false_discovery_control

        adjusted[known] = false_discovery_control(adjusted[known])
    return adjusted
