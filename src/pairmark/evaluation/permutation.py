"""Shuffling outcomes between people, within blocks and by subject."""

import numpy as np
import pandas as pd

from pairmark.cohort.outcome import Outcome

_PEOPLE_PER_BLOCK = 8


class Shuffler:
    """Gives, for each sample, the sample whose outcome it takes.

    Subjects with one outcome exchange it with each other. A subject whose samples differ in outcome
    has them shuffled among its own samples.
    """

    def __init__(self, outcome: Outcome, subjects: np.ndarray | None) -> None:
        samples = len(outcome.codes)
        self._subjects = np.arange(samples) if subjects is None else pd.factorize(subjects)[0]
        self._firsts = np.unique(self._subjects, return_index=True)[1]
        own_first = self._firsts[self._subjects]
        differs = outcome.codes != outcome.codes[own_first]
        if outcome.time is not None:
            differs |= outcome.time != outcome.time[own_first]
        mixed = np.bincount(self._subjects, differs) > 0
        self._steady = np.flatnonzero(~mixed)
        self._mixed_rows = np.flatnonzero(mixed[self._subjects])

    def blocks_of(self, labels: np.ndarray) -> np.ndarray:
        """Exchange only between people with the same label, such as their fold."""
        return labels[self._firsts[self._steady]]

    def blocks_by_risk(self, risks: np.ndarray) -> np.ndarray:
        """Exchange only between people of nearly equal risk, so the outcome keeps its link to the covariates."""
        means = (np.bincount(self._subjects, risks) / np.bincount(self._subjects))[self._steady]
        _, levels, sizes = np.unique(means.round(9), return_inverse=True, return_counts=True)
        block_of_level, block, filled = np.empty(len(sizes), dtype=np.intp), 0, 0
        for level, size in enumerate(sizes.tolist()):
            if filled >= _PEOPLE_PER_BLOCK or size >= _PEOPLE_PER_BLOCK:
                block, filled = block + 1, 0
            block_of_level[level], filled = block, filled + size
        return block_of_level[levels]

    def donors(self, blocks: np.ndarray, random: np.random.Generator) -> np.ndarray:
        giver = np.arange(len(self._firsts))
        giver[self._steady] = self._steady[_shuffle_within(blocks, random)]
        donors = self._firsts[giver[self._subjects]]
        donors[self._mixed_rows] = self._mixed_rows[_shuffle_within(self._subjects[self._mixed_rows], random)]
        return donors


def _shuffle_within(blocks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    # Narrow keys get NumPy's radix sort.
    keys = blocks.astype(np.min_scalar_type(blocks.max(initial=0)))
    shuffled = random.permutation(len(keys))
    places = np.empty(len(keys), dtype=np.intp)
    places[np.argsort(keys, kind="stable")] = shuffled[np.argsort(keys[shuffled], kind="stable")]
    return places
