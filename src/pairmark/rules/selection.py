"""Choosing how many pairs vote, and which features a filter lets into the scan."""

from collections.abc import Sequence

import numpy as np

from pairmark.cohort.likelihood import Cox
from pairmark.parallel import Workers
from pairmark.scan.ranks import rank_samples


def tau(totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column of vote totals, the classes' difference in means over the root of their variances.

    Means and variances use the scan's weights. With equal weights they are the plain sample statistics.
    """
    difference, variance = np.zeros((2, totals.shape[1]))
    for sign in (1, -1):
        members = sign * weights > 0
        if not members.any():
            continue
        shares = weights[members] / weights[members].sum()
        # Measured from one member, so that a class whose totals all agree has a variance of exactly 0.
        origin = totals[members.argmax()]
        gaps = totals[members] - origin
        mean = shares @ gaps
        difference += sign * (origin + mean)
        variance += shares @ (gaps - mean) ** 2 / max(1 - shares @ shares, 1e-12)
    undefined = np.where(difference > 0, np.inf, 0.0)
    return np.divide(difference, np.sqrt(variance), out=undefined, where=variance > 0)


def score_statistic(totals: np.ndarray, cox: Cox, basis: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each column of vote totals, the z of Cox's score test for adding it to a fitted model."""
    residuals = cox.evaluate(scores[None])[1]
    information = cox.information(np.vstack([basis.T, totals.T])[None], scores[None], residuals)[0]
    known = basis.shape[1]
    cross = information[:known, known:]
    explained = cross * np.linalg.solve(information[:known, :known] + 1e-9 * np.eye(known), cross)
    variance = np.diag(information)[known:] - explained.sum(axis=0)
    return np.where(variance > 1e-8, residuals[0] @ totals / np.sqrt(np.maximum(variance, 1e-8)), 0.0)


def best_k(choices: Sequence[int], merits: np.ndarray) -> int:
    """The smallest choice with the largest merit, where `merits[k - 1]` is that of k pairs."""
    allowed = sorted({min(k, len(merits)) for k in choices})
    best = max(merits[k - 1] for k in allowed)
    return next(k for k in allowed if merits[k - 1] >= best * (1 - 1e-12 * np.sign(best)))


def wilcoxon_filter(values: np.ndarray, weights: np.ndarray, columns: np.ndarray, count: int) -> np.ndarray:
    """The `count` of `columns` whose values most differ by rank sum: half raised and half lowered."""
    if count >= len(columns):
        return columns
    used = weights != 0
    ranks = rank_samples(values[np.ix_(used, columns)].T, Workers())
    centred = np.where(ranks.centred == ranks.missing, 0, ranks.centred).astype(float)
    statistic = centred @ weights[used] / np.sqrt(np.maximum(np.einsum("fs,fs->f", centred, centred), 1))
    extremeness = np.minimum(*(np.argsort(np.argsort(side * statistic, kind="stable")) for side in (1, -1)))
    return columns[np.sort(np.lexsort((-np.abs(statistic), extremeness))[:count])]
