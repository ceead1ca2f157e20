"""Turning coded covariates into as few columns as will do, each of mean 0 and variance 1, and uncorrelated."""

import numpy as np

from pairmark.arrays import Floats
from pairmark.cohort.blocks import Blocks
from pairmark.jit import kernel


def whitening_of(centred: Floats) -> Floats:
    """What samples x columns, of mean 0, are multiplied by."""
    if not centred.shape[1]:
        return np.empty((0, 0))
    _, singular, directions = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    independent = singular > 1e-8 * np.sqrt(len(centred))
    directions = directions[independent]
    # A direction's sign would otherwise follow the order of the rows, and trees can tell.
    signs = np.sign(directions @ np.sqrt(np.arange(centred.shape[1]) + 2) + 1e-300)
    return np.asarray(directions.T * (signs * np.sqrt(len(centred)) / singular[independent]))


def whitening_by_level(matrix: Floats, category: slice) -> tuple[Floats, Blocks]:
    """The same with no large decomposition, where the columns of one `category` are many. Also returns its levels.

    Helmert's contrasts come first, each of a level with those before it. The rest are centred within the levels.
    """
    places = category.start + matrix[:, category].argmax(axis=1)
    levels, present = Blocks(places), np.unique(places)
    others = np.r_[: category.start, category.stop : matrix.shape[1]]
    columns, count = matrix[:, others].T, len(present) - 1
    within, before, own = whitening_of(levels.centred(columns).T), np.cumsum(levels.sizes)[:-1], levels.sizes[1:]
    contrasts = np.eye(count + 1, count, -1) / own - np.triu(np.ones((count + 1, count))) / before
    whitening = np.zeros((matrix.shape[1], count + within.shape[1]))
    whitening[present, :count] = contrasts * np.sqrt(len(matrix) / (1 / own + 1 / before))
    whitening[present, count:] = -(levels.sums(columns) / levels.sizes).T @ within
    whitening[others, count:] = within
    return whitening, levels


def whiten(matrix: Floats, centre: Floats, whitening: Floats) -> Floats:
    """Samples x the new columns."""
    return _multiply(np.require(matrix, float, ["C", "W"]), np.ascontiguousarray(whitening), centre @ whitening)


@kernel
def _multiply(matrix: Floats, whitening: Floats, offsets: Floats) -> Floats:
    """Not BLAS, whose rounding depends on a row's position: equal covariates must give equal scores."""
    product = np.empty((len(matrix), len(offsets)))
    for sample in range(len(matrix)):
        row = product[sample]
        for place in range(len(row)):
            row[place] = -offsets[place]
        for column in range(len(whitening)):
            value = matrix[sample, column]
            if value != 0:
                for place in range(len(row)):
                    row[place] += value * whitening[column, place]
    return product
