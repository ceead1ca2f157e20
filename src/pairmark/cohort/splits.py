"""The one splitter: stratified for one outcome or hundreds, and by subject where there are subjects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.cohort.outcome import Outcome
from pairmark.errors import InputError
from pairmark.randomness import generator
from pairmark.settings import require_count


@dataclass(frozen=True)
class Partition:
    """Each sample's part. The first `tested` parts are held out in turn; any other only ever trains."""

    parts: np.ndarray
    tested: int

    @property
    def is_holdout(self) -> bool:
        return self.tested == 1

    def rows(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the held-out rows of one fold."""
        return np.flatnonzero(self.parts != fold), np.flatnonzero(self.parts == fold)


def deal(
    members: np.ndarray,
    subjects: np.ndarray | None,
    folds: int,
    holdout: float | None,
    random: np.random.Generator,
) -> Partition:
    """Share out each row of `members` (strata x samples, which may overlap) evenly among the parts.

    The rarest stratum is dealt first, and later ones fill whichever parts still fall short of their
    share (after Sechidis et al. 2011). A subject belongs to every stratum that any of its samples does.
    """
    if holdout is None:
        shares = np.full(require_count("The number of folds", folds, 2, 100), 1 / folds)
    elif isinstance(holdout, float | np.floating) and 0 < holdout < 1:
        shares = np.array([holdout, 1 - holdout])
    else:
        raise InputError(f"The holdout must be a share between 0 and 1, such as 0.2, not {holdout!r}.")
    if subjects is not None:
        strata, samples = np.nonzero(members)
        members = np.zeros((len(members), subjects.max() + 1), dtype=bool)
        members[strata, subjects[samples]] = True
    parts = np.full(members.shape[1], -1)
    # The first member breaks ties between equal strata, so that renaming the classes changes nothing.
    order = np.lexsort((members.argmax(axis=1), members.sum(axis=1)))
    for stratum in [*(members[index] for index in order), np.ones(len(parts), dtype=bool)]:
        waiting = random.permutation(np.flatnonzero(stratum & (parts < 0)))
        held, sizes = (np.bincount(some + 1, minlength=len(shares) + 1)[1:] for some in (parts[stratum], parts))
        shortfall = shares * stratum.sum() - held + 1e-3 * (shares - sizes / max(sizes.sum(), 1))
        # Each seat a part could still fill, neediest first.
        seats = (shortfall[:, None] - np.arange(len(waiting))).ravel()
        parts[waiting] = np.argsort(-seats, kind="stable")[: len(waiting)] // max(len(waiting), 1)
    return Partition(parts if subjects is None else parts[subjects], folds if holdout is None else 1)


def stratified(outcome: Outcome, subjects: np.ndarray | None, folds: int, random: np.random.Generator) -> Partition:
    """Folds that share out each class, without checking that every fold gets some."""
    return deal(_classes(outcome), subjects, folds, None, random)


def checked_partition(
    outcome: Outcome, subjects: np.ndarray | None, folds: int, holdout: float | None, seed: int, repeat: int = 0
) -> Partition:
    """A stratified partition in which every part has every class (for survival, an event)."""
    members = _classes(outcome)
    partition = deal(members, subjects, folds, holdout, generator(seed, "splits", repeat))
    least = 1 if holdout is None else 2
    for code in [1] if outcome.is_survival else range(len(members)):
        held = np.bincount(partition.parts[members[code]], minlength=max(2, partition.tested))
        if held.min() < least:
            count = held.sum() if subjects is None else len(np.unique(subjects[members[code]]))
            who = f"{count} {'samples' if subjects is None else 'subjects'}"
            what = "an event" if outcome.is_survival else f"the class {str(outcome.classes[code])!r}"
            design = f"{folds} folds" if holdout is None else f"a holdout of {holdout:g}"
            remedy = "Use fewer --folds" if holdout is None else "Use cross-validation instead"
            raise InputError(f"Only {who} have {what}, too few for {design}. {remedy}, or merge classes.")
    return partition


def by_site(outcome: Outcome, sites: pd.Categorical, subjects: np.ndarray | None) -> Partition:
    """Leave-one-site-out folds."""
    parts = np.asarray(sites.codes, dtype=np.intp)
    if not 2 <= len(sites.categories) <= 100:
        raise InputError(f"Leaving one site out needs 2 to 100 sites, and there are {len(sites.categories)}.")
    if subjects is not None and (pd.Series(parts).groupby(subjects).nunique() > 1).any():
        raise InputError("Some subjects have samples at several sites, so no site can be left out cleanly.")
    for code in [1] if outcome.is_survival else range(len(outcome.classes)):
        if len(holders := np.unique(parts[outcome.codes == code])) < 2:
            raise InputError(
                f"Every {str(outcome.classes[code])!r} sample is from the site "
                f"{str(sites.categories[holders[0]])!r}, so nothing can be learned without that site."
            )
    return Partition(parts, len(sites.categories))


def _classes(outcome: Outcome) -> np.ndarray:
    return outcome.codes == np.arange(len(outcome.classes))[:, None]
