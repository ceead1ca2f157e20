"""Least squares of every feature on one basis, each over the samples that have it."""

import numpy as np

from pairmark.arrays import Floats
from pairmark.cohort.blocks import Blocks
from pairmark.parallel import spans

_FAINT_RIDGE = 1e-9
"""Too faint to move an estimable coefficient; it sets one with no data behind it to 0."""


def regress(usable: Floats, basis: Floats, levels: Blocks | None, least_rows: int) -> tuple[Floats, Floats]:
    """Each feature's coefficients (intercept first), and its root mean square. Arrays are samples x columns.

    With `levels`, the basis is white on these samples, and its first columns tell those apart.
    """
    columns = np.column_stack([np.ones(len(basis)), basis])
    moments, squares = columns.T @ usable, np.einsum("sf,sf->f", usable, usable)
    if levels is None:
        solution = np.linalg.pinv(columns.T @ columns, 1e-10, hermitian=True) @ moments
        cells = max(columns.shape[1] ** 2, len(basis))
    else:
        solution, cells = moments / len(basis), (columns.shape[1] - len(levels.sizes) + 1) * len(basis)
    incomplete = np.flatnonzero(np.isnan(squares))
    for span in spans(len(incomplete), 2**22 // cells):
        features = incomplete[span]
        block = usable[:, features]
        seen = ~np.isnan(block)
        block[~seen] = 0
        squares[features] = np.einsum("sf,sf->f", block, block)
        enough = seen.sum(axis=0) >= least_rows
        values, weights = block[:, enough].T, seen[:, enough].T.astype(float)
        if levels is None:
            solution[:, features[enough]] = _with_gaps(values, weights, columns).T
        else:
            solution[:, features[enough]] = _with_gaps_by_level(values, weights, basis, levels).T
    return solution, np.sqrt(squares / len(basis))


def _with_gaps(values: Floats, seen: Floats, columns: Floats) -> Floats:
    """From features x samples, which are 0 where they are not `seen`."""
    ridge = np.diag([0.0] + [_FAINT_RIDGE] * (columns.shape[1] - 1))
    return np.linalg.solve(_grams(columns, seen) + ridge, (values @ columns)[:, :, None])[:, :, 0]


def _with_gaps_by_level(values: Floats, seen: Floats, basis: Floats, levels: Blocks) -> Floats:
    """The same, with each level's own mean taken out first, so that only the other columns are solved for."""
    contrasts, others = np.hsplit(basis, [len(levels.sizes) - 1])
    counts, totals, sums = levels.sums(seen), levels.sums(values), levels.sums(seen[:, None] * others.T)
    means = sums / np.maximum(counts, 1)[:, None]
    grams = _grams(others, seen) - means @ sums.swapaxes(1, 2) + _FAINT_RIDGE * np.eye(others.shape[1])
    slopes = np.linalg.solve(grams, (values @ others)[:, :, None] - means @ totals[:, :, None]).swapaxes(1, 2)
    effects, sizes = totals / np.maximum(counts, 1) - (slopes @ means)[:, 0], levels.sizes * (counts > 0)
    # A level with no values gets the average of the others.
    average = (effects * sizes).sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
    on_contrasts = np.where(counts > 0, effects, average) @ levels.sums(contrasts.T).T / len(basis)
    return np.hstack([average, on_contrasts, slopes[:, 0]])


def _grams(columns: Floats, seen: Floats) -> Floats:
    """The Gram matrix of `columns` over each row of `seen` (features x samples, as 0 or 1)."""
    width = columns.shape[1]
    grams = np.empty((len(seen), width, width))
    for index in range(width):
        grams[:, index, index:] = grams[:, index:, index] = seen @ (columns[:, index:] * columns[:, [index]])
    return grams
