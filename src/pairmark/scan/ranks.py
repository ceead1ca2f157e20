"""Within-sample ranks, which are all that the scan needs to know about the values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pairmark.arrays import Bools, Floats, Ints, Rows
from pairmark.jit import kernel
from pairmark.parallel import Workers, spans

_CELLS_PER_SORT = 2**17
_CELLS_PER_TASK = 2**18


@dataclass(frozen=True)
class Ranks:
    """For each value, the sample's values below it less those above. Missing is the type's minimum."""

    centred: Ints
    strict: Bools
    """Whether each sample is free of ties and missing values, so one comparison settles a vote."""
    untied: Bools
    """Whether each feature is free of them in every sample."""

    @property
    def missing(self) -> int:
        return int(np.iinfo(self.centred.dtype).min)

    def take(self, rows: Rows) -> Ranks:
        return Ranks(self.centred[rows], self.strict[rows], self.untied)

    def votes(self, higher: Ints, lower: Ints) -> NDArray[np.int8]:
        """Samples x pairs: 1, -1, or 0 for a tie or a missing value."""
        first, second = self.centred[:, higher], self.centred[:, lower]
        signs: NDArray[np.int8] = (first > second).astype(np.int8) - (first < second)
        signs *= np.minimum(first, second) != self.missing
        return signs


def rank_samples(values: Floats, workers: Workers) -> Ranks:
    """Rank each row of a samples x features matrix."""
    samples, features = values.shape
    centred = np.empty(values.shape, np.int16 if features < 2**15 else np.int32)
    ranks = Ranks(centred, np.empty(samples, bool), np.ones(features, bool))
    index_mask = (1 << features.bit_length()) - 1

    def rank_rows(task: slice) -> None:
        for span in spans(task.stop - task.start, max(8, _CELLS_PER_SORT // max(features, 1))):
            rows = slice(task.start + span.start, task.start + span.stop)
            block = np.require(values[rows], np.float64, ["C", "W"])
            # A plain sort of keys that carry their column is several times faster than an argsort.
            keys = _sort_keys(block.view(np.int64), index_mask)
            keys.sort(axis=1)
            filled = centred[rows], ranks.strict[rows], ranks.untied
            if not _assign_ranks(block, keys, index_mask, ranks.missing, *filled):
                # Two values differed only in the bits that the column's number took over.
                order = np.argsort(block, axis=1)
                _assign_ranks(block, order, index_mask, ranks.missing, *filled)

    tasks = workers.count * -(-values.size // (16 * _CELLS_PER_TASK)) if values.size > _CELLS_PER_TASK else 1
    workers.map(rank_rows, spans(samples, -(-samples // tasks)))
    return ranks


@kernel
def _sort_keys(bits: NDArray[np.int64], index_mask: int) -> NDArray[np.int64]:
    """Integers that sort as the floats do, NaN last, with the column's number in the lowest bits."""
    keys = np.empty(bits.shape, np.int64)
    for row in range(len(bits)):
        for column in range(bits.shape[1]):
            size = bits[row, column] & 0x7FFFFFFFFFFFFFFF
            key = -size if (bits[row, column] < 0) & (size <= 0x7FF0000000000000) else size
            keys[row, column] = (key & ~index_mask) | column
    return keys


@kernel
def _note_tie(untied: Bools, feature: np.uint64) -> None:
    # Threads share the flags, and writing one that is already set would take its cache line from the others.
    if untied[feature]:
        untied[feature] = False


@kernel
def _assign_ranks(
    values: Floats, keys: NDArray[np.int64], index_mask: int, missing: int, centred: Ints, strict: Bools, untied: Bools
) -> bool:
    """Fill in the ranks from sorted keys. False if the keys turn out not to sort the values."""
    features = values.shape[1]
    mask = np.uint64(index_mask)
    for row in range(len(values)):
        sample, order, ranks = values[row], keys[row], centred[row]
        alike = 0
        for place in range(1, features):
            alike += (order[place] ^ order[place - 1]) & ~index_mask == 0
        if not alike and not np.isnan(sample[np.uint64(order[features - 1]) & mask]):
            # The keys alone show that nothing is tied or missing, so the values need no second look.
            for place in range(features):
                ranks[np.uint64(order[place]) & mask] = 2 * place + 1 - features
            strict[row] = True
            continue
        seen = features
        while seen and np.isnan(sample[np.uint64(order[seen - 1]) & mask]):
            seen -= 1
            ranks[np.uint64(order[seen]) & mask] = missing
            _note_tie(untied, np.uint64(order[seen]) & mask)
        start, groups = 0, 0
        while start < seen:
            value, stop = sample[np.uint64(order[start]) & mask], start + 1
            while stop < seen and not sample[np.uint64(order[stop]) & mask] > value:
                if sample[np.uint64(order[stop]) & mask] != value:
                    return False
                stop += 1
            ranks[np.uint64(order[start]) & mask] = start + stop - seen
            if stop > start + 1:
                for tied in range(start, stop):
                    ranks[np.uint64(order[tied]) & mask] = start + stop - seen
                    _note_tie(untied, np.uint64(order[tied]) & mask)
            start, groups = stop, groups + 1
        strict[row] = groups == features
    return True
