"""Slow, obvious versions of the definitions. Nothing here imports pairmark."""

from fractions import Fraction
from itertools import combinations

import numpy as np


def votes(first, second):
    return (first > second).astype(int) - (first < second).astype(int)


def class_weights(y):
    y = np.asarray(y)
    return np.where(y == 1, (y == 0).sum(), -(y == 1).sum())


def top_pairs(values, weights, k, names=None, candidates=None):
    """The greedy best k disjoint pairs as (higher, lower, score), for whole-number weights."""
    features = values.shape[1]
    names = list(range(features)) if names is None else names
    totals = np.array([weights @ votes(values[:, [a]], values) for a in range(features)])
    rank_sums = totals.sum(axis=1)
    pairs = combinations(range(features), 2) if candidates is None else candidates

    def merit(pair):
        a, b = pair
        return -abs(totals[a, b]), -abs(rank_sums[a] - rank_sums[b]), sorted([names[a], names[b]])

    chosen, used = [], set()
    for pair in sorted(pairs, key=merit):
        if used.isdisjoint(pair) and len(chosen) < k:
            a, b = sorted(pair, key=names.__getitem__)
            if (totals[a, b], rank_sums[a] - rank_sums[b]) < (0, 0):
                a, b = b, a
            chosen.append((a, b, abs(totals[a, b]) / np.abs(weights).sum()))
            used.update(pair)
    return chosen


def best_k(pair_votes, y, choices):
    """The smallest k with the largest tau, compared as exact squares."""

    def squared_tau(k):
        totals = pair_votes[:, :k].sum(axis=1)
        sides = [[Fraction(int(total)) for total in totals[y == label]] for label in (1, 0)]
        means = [sum(side) / len(side) for side in sides]
        variance = sum(sum((x - m) ** 2 for x in side) / max(len(side) - 1, 1) for side, m in zip(sides, means))
        if variance == 0:
            return float("inf") if means[0] > means[1] else 0
        return (means[0] - means[1]) ** 2 / variance

    return max(sorted({min(k, pair_votes.shape[1]) for k in choices}), key=squared_tau)


def concordance(time, event, scores, weights=None):
    weights = np.ones(len(time)) if weights is None else weights
    wins = total = 0.0
    for i in np.flatnonzero(event):
        for j in range(len(time)):
            if time[j] > time[i] or (time[j] == time[i] and not event[j]):
                wins += weights[i] * weights[j] * ((scores[i] > scores[j]) + (scores[i] == scores[j]) / 2)
                total += weights[i] * weights[j]
    return wins / total if total else np.nan


def ridge_scores(train, test, known_train, known_test, y):
    """Held-out scores of ridge regression with unpenalised covariates, averaged over penalties."""
    means = np.nanmean(train, axis=0)
    train, test = (np.where(np.isnan(side), means, side) - means for side in (train, test))
    train, test = train / train.std(axis=0), test / train.std(axis=0)
    known_train, known_test = (np.column_stack([np.ones(len(side)), side]) for side in (known_train, known_test))
    solve_known = np.linalg.pinv(known_train)
    if not train.shape[1]:
        return known_test @ solve_known @ y
    left, target = train - known_train @ solve_known @ train, y - known_train @ solve_known @ y
    samples, size = train.shape
    fits, deviances = [], []
    for penalty in np.geomspace(size / 100, 1000 * max(samples, size), 24):
        gram = left.T @ left + penalty * np.eye(size)
        fits.append(np.linalg.solve(gram, left.T @ target))
        degrees = samples - np.linalg.matrix_rank(known_train)
        deviances.append(degrees * np.log(target @ (target - left @ fits[-1])) + np.linalg.slogdet(gram / penalty)[1])
    slopes = np.average(fits, axis=0, weights=np.exp((min(deviances) - np.array(deviances)) / 2))
    return test @ slopes + known_test @ solve_known @ (y - train @ slopes)
