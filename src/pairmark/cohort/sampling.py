"""The study's design: who belongs together. It alone splits, permutes and resamples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats, Ints, Rows
from pairmark.cohort.outcome import Outcome
from pairmark.errors import InputError
from pairmark.measures.resampling import Resamples
from pairmark.randomness import generator

_PEOPLE_PER_BLOCK = 8
_MOST_SITES = 100


@dataclass(frozen=True)
class Partition:
    """Each sample's part, or -1 for none. The first `tested` parts are held out in turn; others only train."""

    parts: Ints
    tested: int

    @property
    def is_holdout(self) -> bool:
        return self.tested == 1

    def rows(self, fold: int) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows of one fold."""
        return np.flatnonzero((self.parts != fold) & (self.parts >= 0)), np.flatnonzero(self.parts == fold)


@dataclass(frozen=True)
class Sampling:
    subjects: Ints | None = None
    sites: Ints | None = None
    site_names: tuple[str, ...] = ()
    is_test: Bools | None = None
    """Which samples are a second cohort, never trained on."""

    def take(self, rows: Rows) -> "Sampling":
        subjects, sites = (None if labels is None else labels[rows] for labels in (self.subjects, self.sites))
        return Sampling(subjects, sites, self.site_names, None if self.is_test is None else self.is_test[rows])

    def partitions(
        self, outcome: Outcome, folds: int, seed: int, repeats: int = 1, holdout: float | None = None
    ) -> list[Partition]:
        """The splits of an analysis, in each part of which the outcome can be measured."""
        if self.is_test is not None:
            return [self._by_cohort(outcome, self.is_test)]
        if self.sites is not None:
            return [self._by_site(outcome, self.sites)]
        randoms = (generator(seed, "splits", repeat) for repeat in range(repeats))
        partitions = [self.stratify(outcome.strata, random, folds, holdout) for random in randoms]
        for partition in partitions:
            self._require_every_class(outcome, partition, holdout)
        return partitions

    def stratify(
        self, strata: Bools, random: np.random.Generator, folds: int = 2, holdout: float | None = None
    ) -> Partition:
        """Share out each of strata x samples, which may overlap, evenly among the parts.

        The rarest stratum goes first, and later ones fill whichever parts still fall short of their share
        (after Sechidis et al. 2011). A subject belongs to every stratum that any of its samples does.
        """
        shares = np.full(folds, 1 / folds) if holdout is None else np.array([holdout, 1 - holdout])
        if self.subjects is not None:
            stratum_of, samples = np.nonzero(strata)
            strata = np.zeros((len(strata), self.subjects.max() + 1), dtype=bool)
            strata[stratum_of, self.subjects[samples]] = True
        parts = np.full(strata.shape[1], -1)
        # The first member breaks ties between equal strata, so that renaming the classes changes nothing.
        order = np.lexsort((strata.argmax(axis=1), strata.sum(axis=1)))
        for stratum in [*(strata[index] for index in order), np.ones(len(parts), dtype=bool)]:
            waiting = random.permutation(np.flatnonzero(stratum & (parts < 0)))
            if not len(waiting):
                continue
            held, sizes = (np.bincount(some + 1, minlength=len(shares) + 1)[1:] for some in (parts[stratum], parts))
            shortfall = shares * stratum.sum() - held + 1e-3 * (shares - sizes / max(sizes.sum(), 1))
            # Each seat a part could still fill, neediest first.
            seats = (shortfall[:, None] - np.arange(len(waiting))).ravel()
            parts[waiting] = np.argsort(-seats, kind="stable")[: len(waiting)] // len(waiting)
        return Partition(parts if self.subjects is None else parts[self.subjects], folds if holdout is None else 1)

    def resamples(self, parts: Ints, count: int, seed: int) -> Resamples:
        return Resamples(parts, self.subjects, count, seed)

    def shuffler(self, outcome: Outcome, blocks: Ints | None = None, risks: Floats | None = None) -> "Shuffler":
        """Outcomes move within `blocks`, such as folds, or among people of nearly equal `risks`."""
        subjects = np.arange(len(outcome.codes)) if self.subjects is None else pd.factorize(self.subjects)[0]
        firsts = np.unique(subjects, return_index=True)[1]
        differs = np.any([column != column[firsts[subjects]] for column in outcome.columns], axis=0)
        is_mixed = np.bincount(subjects, differs) > 0
        steady = np.flatnonzero(~is_mixed)
        if risks is not None:
            steady_blocks = _blocks_by_risk((np.bincount(subjects, risks) / np.bincount(subjects))[steady])
        else:
            steady_blocks = np.zeros_like(steady) if blocks is None else blocks[firsts[steady]]
        return Shuffler(subjects, firsts, steady, steady_blocks, np.flatnonzero(is_mixed[subjects]))

    def _require_every_class(self, outcome: Outcome, partition: Partition, holdout: float | None) -> None:
        for code, name in outcome.needed.items():
            members = outcome.codes == code
            held = np.bincount(partition.parts[members], minlength=max(2, partition.tested))
            if held.min() >= (1 if holdout is None else 2):
                continue
            who = f"{held.sum()} samples" if self.subjects is None else f"{len(set(self.subjects[members]))} subjects"
            if holdout is None:
                problem = f"{partition.tested} folds. Use fewer folds"
            else:
                problem = f"a holdout of {holdout:g}. Use cross-validation instead"
            raise InputError(f"Only {who} have {name}, too few for {problem}, or merge classes.")

    def _by_site(self, outcome: Outcome, sites: Ints) -> Partition:
        if not 2 <= len(self.site_names) <= _MOST_SITES:
            raise InputError(
                f"Leaving one site out needs 2 to {_MOST_SITES} sites, and there are {len(self.site_names)}."
            )
        if self._divides_a_subject(sites):
            raise InputError("Some subjects have samples at several sites, so no site can be left out cleanly.")
        for code, name in outcome.needed.items():
            if len(holders := np.unique(sites[outcome.codes == code])) < 2:
                raise InputError(
                    f"Every sample with {name} is from the site {self.site_names[holders[0]]!r}, so nothing can be "
                    "learned without that site."
                )
        return Partition(sites, len(self.site_names))

    def _by_cohort(self, outcome: Outcome, is_test: Bools) -> Partition:
        for name, rows in (("test", is_test), ("training", ~is_test)):
            if outcome.take(rows).rarest < 2:
                raise InputError(
                    f"The {name} cohort needs at least two samples with {' and with '.join(outcome.needed.values())}. "
                    "Check that both cohorts spell the outcome alike."
                )
        parts = np.where(is_test, 0, 1)
        if self._divides_a_subject(parts):
            raise InputError("Some subjects are in both cohorts, so the test would not be independent.")
        return Partition(parts, 1)

    def _divides_a_subject(self, parts: Ints) -> bool:
        return self.subjects is not None and bool((pd.Series(parts).groupby(self.subjects).nunique() > 1).any())


@dataclass(frozen=True)
class Shuffler:
    """Subjects with one outcome exchange it within their block. The others shuffle it among their own samples."""

    subjects: Ints
    firsts: Ints
    steady: Ints
    blocks: Ints
    mixed_rows: Ints

    def donors(self, random: np.random.Generator) -> Ints:
        """For each sample, the sample whose outcome it takes."""
        giver = np.arange(len(self.firsts))
        giver[self.steady] = self.steady[_shuffle_within(self.blocks, random)]
        donors = self.firsts[giver[self.subjects]]
        donors[self.mixed_rows] = self.mixed_rows[_shuffle_within(self.subjects[self.mixed_rows], random)]
        return donors


def _blocks_by_risk(risks: Floats) -> Ints:
    _, levels, sizes = np.unique(risks.round(9), return_inverse=True, return_counts=True)
    block_of_level, block, filled = np.empty(len(sizes), dtype=np.intp), 0, 0
    for level, size in enumerate(sizes.tolist()):
        if filled >= _PEOPLE_PER_BLOCK or size >= _PEOPLE_PER_BLOCK:
            block, filled = block + 1, 0
        block_of_level[level], filled = block, filled + size
    return block_of_level[levels]


def _shuffle_within(blocks: Ints, random: np.random.Generator) -> Ints:
    # Narrow keys get NumPy's radix sort.
    keys = blocks.astype(np.min_scalar_type(blocks.max(initial=0)))
    shuffled = random.permutation(len(keys))
    places = np.empty(len(keys), dtype=np.intp)
    places[np.argsort(keys, kind="stable")] = shuffled[np.argsort(keys[shuffled], kind="stable")]
    return places
