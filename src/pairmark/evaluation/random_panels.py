"""Drawing random panels, plainly or matched to a named one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.cohort import Cohort, Features
from pairmark.errors import InputError
from pairmark.measures.named import defined_mean, defined_variance
from pairmark.omissions import LeftOut
from pairmark.parallel import spans
from pairmark.randomness import generator
from pairmark.specs.analyses import Trait

_LEAST_SHARE_VARIED, _ENOUGH_VARIED = 0.1, 100
_LEAST_NEIGHBOURS = 20
_MOST_ROWS = 2000
_MOST_HUBS = 1000


@dataclass(frozen=True)
class RandomPanels:
    """The distinct random panels that stand against a named one, in a fixed order."""

    cohort: Cohort
    members: Ints
    pool: Ints
    most: int
    seed: int
    match: Sequence[Trait] = ()

    def first(self, count: int) -> Ints:
        """Panels x size. A small pool may give fewer."""
        if self.match:
            drawn = matched_panels(self.cohort, self.members, self.pool, self.match, count + 1, self.seed)
        else:
            drawn = distinct_panels(self.pool, len(self.members), self.most + 1, self.seed, count + 1)
        # The p-value counts the panel itself once already.
        others = drawn[~self.is_itself(drawn)]
        return (others if len(others) else drawn)[:count]

    def is_itself(self, drawn: Ints) -> Bools:
        return np.asarray(np.isin(drawn, self.members).all(axis=1))


def informative_pool(
    features: Features, pool: Ints | None = None, usable: Bools | None = None
) -> tuple[Ints, list[LeftOut]]:
    """By name, less the features that hardly vary, which would weaken random panels and flatter a named one."""
    pool = features.in_order if pool is None else features.sort(pool)
    values, varied = features.values, np.empty(len(features), np.intp)
    for span in spans(len(features), max(16, 2**20 // len(values))):
        block = values[:, span]
        varied[span] = np.count_nonzero(block > np.fmin.reduce(block, axis=0), axis=0)
    is_informative = varied >= max(1, min(_LEAST_SHARE_VARIED * len(values), _ENOUGH_VARIED))
    is_informative = (is_informative if usable is None else is_informative & usable)[pool]
    flat = tuple(features.names[column] for column in pool[~is_informative])
    reason = "constant, or missing or undetected in nearly every sample, so not drawn into random panels"
    return pool[is_informative], [LeftOut("features", reason, len(flat), flat)] if flat else []


def require_pool(pool: Ints, size: int) -> None:
    if size > len(pool):
        raise InputError(
            f"A random panel needs {size:,} features, but the pool to draw from has only {len(pool):,}. "
            "Use a smaller panel or size, or a larger pool."
        )


def random_panel(pool: Ints, size: int, seed: int, draw: int) -> Ints:
    """One panel, which depends on the seed, the size and the draw's number alone."""
    return generator(seed, "panel", size, draw).choice(pool, size, replace=False)


def distinct_panels(pool: Ints, size: int, draws: int, seed: int, first: int | None = None) -> Ints:
    """Panels x size, or just the `first` of them. A repeat would make the p-value finer than the pool allows."""
    require_pool(pool, size)
    possible = comb(len(pool), size)
    if possible <= 2 * draws:
        random = generator(seed, "every panel", size)
        return random.permuted(random.permutation(np.array(list(combinations(pool, size))))[:draws], axis=1)[:first]
    found: dict[bytes, Ints] = {}
    draw = 0
    while len(found) < (first or draws):
        panel = random_panel(pool, size, seed, draw)
        found.setdefault(np.sort(panel).tobytes(), panel)
        draw += 1
    return np.array(list(found.values()))


def matched_panels(cohort: Cohort, members: Ints, pool: Ints, match: Sequence[Trait], draws: int, seed: int) -> Ints:
    """Distinct panels like `members` in the named ways. The outcome plays no part."""
    require_pool(pool, len(members))
    by_name, places = cohort.features.in_order, np.argsort(cohort.features.in_order)
    some = cohort.sampling.in_order(np.arange(len(cohort)))[:: -(-len(cohort) // _MOST_ROWS)]
    rows, members, pool = cohort.features.values[np.ix_(some, by_name)], places[members], places[pool]
    rows = np.where(np.isfinite(rows), rows, np.nan)
    traits = [trait for trait in match if trait != "correlation"]
    # Nearest first, so that a thin neighbourhood simply widens.
    nearest = _nearest(rows, members, pool, traits) if traits else None
    width = min(len(pool), max(_LEAST_NEIGHBOURS, len(pool) // 20, int(2 * draws ** (1 / len(members)))))
    coherence = _Coherence(rows, members, pool) if "correlation" in match else None
    found: dict[bytes, Ints] = {}
    for draw in range(3 * draws):
        random = generator(seed, "matched panel", len(members), draw)
        if coherence is not None:
            panel = coherence.draw(None if nearest is None else nearest[:, : width + len(members)], random)
        else:
            assert nearest is not None
            panel = _one_each(nearest, random.integers(width, size=len(members)))
        found.setdefault(np.sort(panel).tobytes(), panel)
        if len(found) == draws:
            break
    return np.asarray(by_name[np.array(list(found.values()))])


def _nearest(rows: Floats, members: Ints, pool: Ints, traits: Sequence[Trait]) -> Ints:
    measures: dict[str, Callable[[Floats], Floats]] = {
        "abundance": defined_mean,
        "variance": defined_variance,
        "missingness": lambda values: np.isnan(values).mean(axis=0),
    }
    distances = np.zeros((len(members), len(pool)))
    for trait in traits:
        measured = np.nan_to_num(measures[trait](rows))
        ordered = np.sort(measured)
        rank = np.searchsorted(ordered, measured, "left") + np.searchsorted(ordered, measured, "right")
        distances += (rank[members, None] - rank[pool]) ** 2
    # Equally near features are taken in no particular order, rather than by their place in the file.
    distances += np.random.default_rng(0).random(distances.shape)
    return pool[np.argsort(distances, axis=1)]


def _one_each(options: Ints, starts: Ints) -> Ints:
    """From each row, the option at its start, or the next one not yet taken."""
    taken: dict[int, None] = {}
    for row, place in zip(options, starts.tolist()):
        while int(row[place % len(row)]) in taken:
            place += 1
        taken[int(row[place % len(row)])] = None
    return np.array(list(taken))


class _Coherence:
    """Draws panels around a random feature, as tightly as matches the members' mean absolute correlation."""

    def __init__(self, rows: Floats, members: Ints, pool: Ints) -> None:
        if len(members) < 2:
            raise InputError("Matching on correlation needs a panel of at least two features.")
        self._units = np.empty(rows.shape[::-1], np.float32)
        for span in spans(rows.shape[1], 1024):
            centred = np.nan_to_num(rows[:, span] - defined_mean(rows[:, span])).T
            self._units[span] = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
        self._pool, self._size, self._target = pool, len(members), self._measure(members)
        # Only features with close enough neighbours can centre such a panel; failing those, the closest will do.
        hubs = np.random.default_rng(0).permutation(pool)[:_MOST_HUBS]
        likeness = np.abs(self._units[hubs] @ self._units.T)[:, pool]
        reach = np.array([self._measure(pool[np.argpartition(-row, self._size - 1)[: self._size]]) for row in likeness])
        self._hubs = hubs[reach >= min(self._target, np.sort(reach)[-_LEAST_NEIGHBOURS:][0])]

    def _measure(self, panel: Ints) -> float:
        correlations = np.abs(self._units[panel] @ self._units[panel].T)
        return float((correlations.sum() - correlations.trace()) / (len(panel) * (len(panel) - 1)))

    def draw(self, allowed: Ints | None, random: np.random.Generator) -> Ints:
        tried = []
        for hub in random.choice(self._hubs, 2):
            likeness, luck = np.abs(self._units @ self._units[hub]), random.gumbel(size=len(self._units))
            for pull in (0, 2, 4, 7, 11, 18, 30, 100):
                appeal = -(pull * likeness + luck)
                if allowed is None:
                    tried.append(self._pool[np.argpartition(appeal[self._pool], self._size - 1)[: self._size]])
                else:
                    ranked = np.take_along_axis(allowed, np.argsort(appeal[allowed], axis=1), axis=1)
                    tried.append(_one_each(ranked, np.zeros(self._size, int)))
        return random.permutation(min(tried, key=lambda panel: abs(self._measure(panel) - self._target)))
