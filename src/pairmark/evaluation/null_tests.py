"""The one permutation test and the one random-feature test, and the Monte Carlo p-value under both.

After its first draws a test goes on only while fewer than ten have done as well as what was observed. That is
Besag and Clifford's (1991) sequential p-value, which is exact wherever it stops.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.random_panels import RandomPanels
from pairmark.parallel import spans
from pairmark.randomness import generator

Key = TypeVar("Key", bound=Hashable)

_ENOUGH_AS_GOOD = 10
_FIRST_ROUND, _GROWTH = 40, 5


class Draws(NamedTuple):
    least: int
    most: int


@dataclass(frozen=True)
class NullTest:
    observed: float
    null: Floats
    """Every draw's value, in order."""
    least: int
    """The draws that were made whatever they showed."""

    @property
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


def random_feature_test(
    observed: Mapping[Key, float],
    panels: Mapping[Key, RandomPanels],
    measure: Callable[[dict[Key, Ints]], Mapping[Key, Floats]],
    draws: Draws,
    measured: Mapping[Key, Floats] | None = None,
) -> dict[Key, NullTest]:
    """`measure` scores each key's random panels as its observed one was. The first may be `measured` already."""

    def draw(keys: Sequence[Key], numbers: range) -> Mapping[Key, Floats]:
        drawn = {key: panels[key].first(numbers.stop)[numbers.start :] for key in keys}
        return measure({key: columns for key, columns in drawn.items() if len(columns)})

    return _sequential(observed, draw, draws, measured)


def permutation_test(
    observed: Mapping[Key, float],
    outcome: Outcome,
    donors: Callable[[np.random.Generator], Ints],
    measure: Callable[[Sequence[Key], list[Outcome]], Mapping[Key, Floats]],
    draws: Draws,
    seed: int,
    together: int = 1,
) -> dict[Key, NullTest]:
    """`measure` gives each key's statistic under every permutation, which it gets in batches of `together`."""

    def draw(keys: Sequence[Key], numbers: range) -> Mapping[Key, Floats]:
        batches = [
            outcome.permuted(np.array([donors(generator(seed, "permutation", number)) for number in numbers[span]]))
            for span in spans(len(numbers), together)
        ]
        return measure(keys, batches)

    return _sequential(observed, draw, draws, None)


def _sequential(
    observed: Mapping[Key, float],
    draw: Callable[[Sequence[Key], range], Mapping[Key, Floats]],
    draws: Draws,
    measured: Mapping[Key, Floats] | None,
) -> dict[Key, NullTest]:
    tests = {
        key: NullTest(value, measured[key] if measured else np.empty(0), draws.least) for key, value in observed.items()
    }
    done = draws.least if measured else 0
    while done < draws.most and (open_keys := [key for key, test in tests.items() if not test.is_settled]):
        limit = min(done * _GROWTH or draws.least or _FIRST_ROUND, draws.most)
        for key, values in draw(open_keys, range(done, limit)).items():
            tests[key] = NullTest(observed[key], np.concatenate([tests[key].null, values]), draws.least)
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
