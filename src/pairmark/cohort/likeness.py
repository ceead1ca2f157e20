"""Grouping people whose covariates are alike in the ways that the features follow.

The groups are the leaves of a regression tree. scikit-learn has the same tree, but importing it takes longer than
the rest of a small analysis.
"""

import heapq

import numpy as np

from pairmark.arrays import Bools, Floats, Ints


def tree_leaves(predictors: Floats, targets: Floats, smallest: int, most_leaves: int) -> Ints:
    """Each sample's leaf, from samples x columns. The split that explains the most of the targets is made first."""
    leaves, is_binary = np.zeros(len(targets), np.intp), np.isin(predictors, (0, 1)).all(axis=0)
    binary, numbers = predictors[:, is_binary], predictors[:, ~is_binary]
    waiting: list[tuple[float, int, Ints, Bools]] = []

    def consider(rows: Ints) -> None:
        if len(rows) >= 2 * smallest:
            gain, is_above = _best_split(binary[rows], numbers[rows], targets[rows], smallest)
            if gain > 1e-9:
                heapq.heappush(waiting, (-gain, int(rows[0]), rows, is_above))

    consider(np.arange(len(targets)))
    for leaf in range(1, most_leaves):
        if not waiting:
            break
        _, _, rows, is_above = heapq.heappop(waiting)
        leaves[rows[is_above]] = leaf
        consider(rows[is_above])
        consider(rows[~is_above])
    return leaves


def _best_split(binary: Floats, numbers: Floats, targets: Floats, smallest: int) -> tuple[float, Bools]:
    samples, centred = len(targets), targets - targets.mean(axis=0)

    def gains(sums: Floats, counts: Floats | Ints) -> Floats:
        """The fall in the squared error, from one side's sums and sizes."""
        is_allowed = np.minimum(counts, samples - counts) >= smallest
        squares = np.einsum("ct,ct->c", sums, sums)
        return np.asarray(is_allowed * squares * samples / np.maximum(counts * (samples - counts), 1))

    best, is_above = 0.0, np.zeros(samples, bool)
    if binary.shape[1]:
        by_column = gains(binary.T @ centred, binary.sum(axis=0))
        best, is_above = float(by_column.max()), binary[:, by_column.argmax()] > 0
    for values in numbers.T:
        order = np.argsort(values, kind="stable")
        by_cut = gains(np.cumsum(centred[order[:-1]], axis=0), np.arange(1, samples)) * (np.diff(values[order]) > 0)
        if by_cut.max() > best:
            best, is_above = float(by_cut.max()), values > values[order[by_cut.argmax()]]
    return best, is_above
