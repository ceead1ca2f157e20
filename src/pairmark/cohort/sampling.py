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
    by_site: bool = False

    @property
    def is_holdout(self) -> bool:
        return self.tested == 1

    @property
    def weights(self) -> Floats:
        """Of the folds in a mean. Sites count by their samples, and folds, which are alike, equally."""
        return np.bincount(self.parts, minlength=self.tested).astype(float) if self.by_site else np.ones(self.tested)

    def rows(self, fold: int) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows of one fold."""
        return np.flatnonzero((self.parts != fold) & (self.parts >= 0)), np.flatnonzero(self.parts == fold)


@dataclass(frozen=True)
class Sampling:
    subjects: Ints | None = None
    sets: Ints | None = None
    sites: Ints | None = None
    ranks: Ints | None = None
    """Each sample's place in order of id. Whatever is random follows these, never the order of the rows."""
    site_names: tuple[str, ...] = ()
    is_test: Bools | None = None
    """Which samples are a second cohort, never trained on."""

    @property
    def blocks(self) -> Ints | None:
        """The groups within which alone people are compared."""
        return self.sites if self.sets is None else self.sets

    @property
    def has_related(self) -> bool:
        return self.subjects is not None or self.sets is not None

    def take(self, rows: Rows) -> Sampling:
        subjects, sets, sites, ranks = (
            None if c is None else c[rows] for c in (self.subjects, self.sets, self.sites, self.ranks)
        )
        return Sampling(
            subjects, sets, sites, ranks, self.site_names, None if self.is_test is None else self.is_test[rows]
        )

    def in_order(self, rows: Ints) -> Ints:
        return rows if self.ranks is None else rows[np.argsort(self.ranks[rows], kind="stable")]

    def units(self, samples: int) -> Ints:
        """Each sample's matched set, or else its subject, or else itself: what is independent of the others."""
        return self._numbered(self.subjects if self.sets is None else self.sets, samples)

    def _numbered(self, labels: Ints | None, samples: int) -> Ints:
        """Codes from 0, in order of each label's first id."""
        order, codes = self.in_order(np.arange(samples)), np.empty(samples, np.intp)
        codes[order] = np.arange(samples) if labels is None else pd.factorize(labels[order])[0]
        return codes

    def check(self, outcome: Outcome) -> None:
        """Refuse a design whose parts contradict each other."""
        for inner, outer, problem in (
            (self.subjects, self.sets, "subjects are in several matched sets. Merge the sets that share someone."),
            (self.subjects, self.sites, "subjects have samples at several sites, so no site can be left out cleanly."),
            (
                self.sets,
                self.sites,
                "matched sets span several sites. If each site numbers its own, make the ids unique.",
            ),
            (self.subjects, self.is_test, "subjects are in both cohorts, so the test would not be independent."),
            (
                self.sets,
                self.is_test,
                "matched sets are in both cohorts. If each numbers its own, make the ids unique.",
            ),
        ):
            if inner is not None and outer is not None and (pd.Series(outer).groupby(inner).nunique() > 1).any():
                raise InputError(f"Some {problem}")
        if self.blocks is not None and (mixed := len(_mixed_blocks(outcome, self.blocks))) < 2:
            what = "site" if self.sets is None else "matched set"
            raise InputError(
                f"People are compared only within their {what}, and {'only one' if mixed else 'no'} {what} has "
                f"people whose outcomes differ. At least two are needed. Check the column of {what}s."
            )

    def partitions(
        self, outcome: Outcome, folds: int, seed: int, repeats: int = 1, holdout: float | None = None
    ) -> list[Partition]:
        """The splits of an analysis, in each part of which the outcome can be measured."""
        self.check(outcome)
        if self.is_test is not None:
            return [_by_cohort(outcome, self.is_test)]
        if self.sites is not None and holdout is None:
            return [self._by_site(outcome, self.sites)]
        randoms = (generator(seed, "splits", repeat) for repeat in range(repeats if holdout is None else 1))
        partitions = [self.stratify(outcome.strata, random, folds, holdout) for random in randoms]
        for partition in partitions:
            self._require_every_class(outcome, partition, holdout)
        return partitions

    def stratify(
        self, strata: Bools, random: np.random.Generator, folds: int = 2, holdout: float | None = None
    ) -> Partition:
        """Share out each of strata x samples, which may overlap, evenly among the parts.

        The rarest stratum goes first, and later ones fill whichever parts still fall short of their share
        (after Sechidis et al. 2011). A subject or a set belongs to every stratum that any of its samples does.
        """
        shares = np.full(folds, 1 / folds) if holdout is None else np.array([holdout, 1 - holdout])
        units, (stratum_of, samples) = self.units(strata.shape[1]), np.nonzero(strata)
        strata = np.zeros((len(strata), units.max() + 1), dtype=bool)
        strata[stratum_of, units[samples]] = True
        parts = np.full(strata.shape[1], -1)
        # The first member breaks ties between equal strata, so that renaming the classes changes nothing.
        order = np.lexsort((strata.argmax(axis=1), strata.sum(axis=1)))
        for stratum in [*(strata[index] for index in order), np.ones(len(parts), dtype=bool)]:
            waiting = random.permutation(np.flatnonzero(stratum & (parts < 0)))
            if not len(waiting):
                continue
            held, sizes = (np.bincount(some + 1, minlength=len(shares) + 1)[1:] for some in (parts[stratum], parts))
            shortfall = shares * stratum.sum() - held + 1e-3 * (shares - sizes / max(int(sizes.sum()), 1))
            # Each seat a part could still fill, neediest first.
            seats = (shortfall[:, None] - np.arange(len(waiting))).ravel()
            parts[waiting] = np.argsort(-seats, kind="stable")[: len(waiting)] // len(waiting)
        return Partition(parts[units], folds if holdout is None else 1)

    def inner_parts(self, outcome: Outcome, random: np.random.Generator, folds: int) -> Ints:
        """Whole sites where they can be spared, so that what is learned from these folds suits a site unseen."""
        if self.sites is not None and outcome.is_single:
            parts = np.unique(self.sites, return_inverse=True)[1] % folds
            teaching = parts[np.isin(self.sites, _mixed_blocks(outcome, self.sites))]
            if len(np.unique(teaching)) > 1:
                return parts
        return self.stratify(outcome.strata, random, folds).parts

    def resamples(self, parts: Ints, count: int, seed: int) -> Resamples:
        """Each part is resampled by itself, and within it each site."""
        if self.sites is not None:
            parts = parts * len(self.site_names) + self.sites
        return Resamples(parts, self.units(len(parts)), count, seed)

    def shuffler(self, outcome: Outcome, parts: Ints | None = None, risks: Floats | None = None) -> Shuffler:
        """Outcomes stay in their site or set, and if given, in their part or among people of nearly equal risk."""
        samples = len(outcome.codes)
        subjects = self._numbered(self.subjects, samples)
        firsts = np.unique(subjects, return_index=True)[1]
        differs = np.any([column != column[firsts[subjects]] for column in outcome.columns], axis=0)
        is_mixed = np.bincount(subjects, differs) > 0
        steady = np.flatnonzero(~is_mixed)
        blocks = np.zeros(samples, np.intp) if self.blocks is None else self._numbered(self.blocks, samples)
        blocks = (blocks if parts is None else blocks * (parts.max() + 1) + parts)[firsts[steady]]
        if risks is not None and self.sets is None:
            blocks = _split_by_risk(blocks, (np.bincount(subjects, risks) / np.bincount(subjects))[steady])
        return Shuffler(subjects, firsts, steady, blocks, self.in_order(np.flatnonzero(is_mixed[subjects])))

    def _require_every_class(self, outcome: Outcome, partition: Partition, holdout: float | None) -> None:
        for code, name in outcome.needed.items():
            members = outcome.codes == code
            held = np.bincount(partition.parts[members], minlength=max(2, partition.tested))
            if held.min() >= (1 if holdout is None else 2):
                continue
            what = "matched sets" if self.sets is not None else "samples" if self.subjects is None else "subjects"
            who = f"{len(np.unique(self.units(len(members))[members]))} {what}"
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
        for code, name in outcome.needed.items():
            if len(holders := np.unique(sites[outcome.codes == code])) < 2:
                raise InputError(
                    f"Every sample with {name} is from the site {self.site_names[holders[0]]!r}, so nothing can be "
                    "learned without that site."
                )
        return Partition(sites, len(self.site_names), by_site=True)


def _by_cohort(outcome: Outcome, is_test: Bools) -> Partition:
    for name, rows in (("test", is_test), ("training", ~is_test)):
        if outcome.take(rows).rarest < 2:
            raise InputError(
                f"The {name} cohort needs at least two samples with {' and with '.join(outcome.needed.values())}. "
                "Check that both cohorts spell the outcome alike."
            )
    return Partition(np.where(is_test, 0, 1), 1)


def _mixed_blocks(outcome: Outcome, blocks: Ints) -> Ints:
    """The blocks in which somebody has a worse outcome than somebody else."""
    distinct = pd.DataFrame(dict(enumerate(outcome.columns))).groupby(blocks).nunique().max(axis=1)
    has_needed = np.isin(distinct.index, blocks[np.isin(outcome.codes, list(outcome.needed))])
    return np.asarray(distinct.index[(distinct > 1) & has_needed])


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


def _split_by_risk(blocks: Ints, risks: Floats) -> Ints:
    """Cut each block into runs of nearly equal risk. People of exactly equal risk stay together."""
    groups, levels, sizes = np.unique(
        np.column_stack([blocks, risks.round(9)]), axis=0, return_inverse=True, return_counts=True
    )
    starts_a_block = np.diff(groups[:, 0], prepend=-1) != 0
    run_of_level, run, filled = np.empty(len(sizes), dtype=np.intp), 0, 0
    for level, size in enumerate(sizes.tolist()):
        if starts_a_block[level] or filled >= _PEOPLE_PER_BLOCK or size >= _PEOPLE_PER_BLOCK:
            run, filled = run + 1, 0
        run_of_level[level], filled = run, filled + size
    return np.asarray(run_of_level[levels.ravel()])


def _shuffle_within(blocks: Ints, random: np.random.Generator) -> Ints:
    # Narrow keys get NumPy's radix sort.
    keys = blocks.astype(np.min_scalar_type(blocks.max(initial=0)))
    shuffled = random.permutation(len(keys))
    places = np.empty(len(keys), dtype=np.intp)
    places[np.argsort(keys, kind="stable")] = shuffled[np.argsort(keys[shuffled], kind="stable")]
    return places
