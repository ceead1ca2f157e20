from unittest import mock

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairmark.parallel import Workers
from pairmark.scan import search as scan
from pairmark.scan.ranks import rank_samples
from pairmark.scan.search import best_pairs


def scanned(values, weights, k, jobs=1):
    workers = Workers(jobs)
    found = best_pairs(rank_samples(values, workers), weights, np.arange(values.shape[1])[None], k, workers)
    return list(zip(found.higher[0].tolist(), found.lower[0].tolist(), found.scores[0].tolist()))


def awkward_values(random, samples, features, kind):
    values = random.normal(size=(samples, features))
    rows = random.random(samples) < 0.6
    if kind in ("ties", "everything"):
        values[rows] = np.round(values[rows])
    if kind in ("missing", "everything"):
        values[(random.random(values.shape) < 0.2) & rows[:, None]] = np.nan
    if kind == "everything":
        values[random.random(values.shape) < 0.05] = -np.inf
    if kind == "last bits":
        values = 1 + random.integers(0, 9, values.shape) * np.finfo(float).eps
    if kind == "hubs":
        values[:, :3] += 9 * np.where(np.arange(samples) % 2, 1, -1)[:, None]
    return values


@pytest.mark.parametrize("largest_listed", [0, 100], ids=["tiles", "listed"])
@pytest.mark.parametrize("kind", ["plain", "ties", "missing", "everything", "last bits", "hubs"])
@given(
    samples=st.sampled_from([2, 3, 7, 40, 127, 128, 129, 259]),
    features=st.sampled_from([2, 3, 5, 31, 32, 33, 64, 65, 97]),
    k=st.sampled_from([1, 2, 10, 25]),
    real_weights=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_scan_equals_the_oracle(largest_listed, kind, samples, features, k, real_weights, seed):
    random = np.random.default_rng(seed)
    values = awkward_values(random, samples, features, kind)
    weights = oracle.class_weights(np.arange(samples) % 2)
    if real_weights:
        weights = np.sign(weights) * (random.exponential(size=samples) ** 2 * 2**24 + 1).astype(np.int64)
    with mock.patch.object(scan, "_MOST_IN_A_SMALL_PANEL", largest_listed):
        assert scanned(values, weights, k) == oracle.top_pairs(values, weights, k)


@pytest.mark.parametrize("size", [7, 70])
@mock.patch.object(scan, "_MOST_IN_A_SMALL_PANEL", 64)
def test_many_panels_at_once_equal_each_alone_and_gaps_are_passed_over(size):
    random = np.random.default_rng(0)
    values, weights = awkward_values(random, 41, 90, "everything"), random.integers(-9, 10, 41)
    panels = np.array([random.permutation(90)[:size] for _ in range(6)])
    panels[1, 5:], panels[2, 1:] = -1, -1
    ranks = rank_samples(values, Workers())
    together = best_pairs(ranks, weights, panels, 3, Workers())
    for panel, higher, lower, votes in zip(panels, together.higher, together.lower, together.votes):
        alone, found = best_pairs(ranks, weights, panel[panel >= 0][None], 3, Workers()), higher != lower
        assert found.sum() == min(3, (panel >= 0).sum() // 2)
        assert (higher[found] == alone.higher[0, : found.sum()]).all()
        assert (lower[found] == alone.lower[0, : found.sum()]).all()
        assert np.array_equal(votes.T, oracle.votes(values[:, higher], values[:, lower]))


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_any_number_of_threads_and_tasks_gives_the_same_pairs(jobs, monkeypatch):
    monkeypatch.setattr(scan, "_COMPARISONS_PER_TASK", 2**18)
    monkeypatch.setattr(scan, "_COMPARISONS_PER_THREAD", 1)
    values = awkward_values(np.random.default_rng(1), 12, 300, "everything")
    weights = oracle.class_weights(np.arange(12) % 2)
    assert scanned(values, weights, 10, jobs) == oracle.top_pairs(values, weights, 10)


@pytest.mark.parametrize("largest_listed", [0, 100], ids=["tiles", "listed"])
def test_counters_do_not_overflow_past_16_bits_of_samples(largest_listed, monkeypatch):
    monkeypatch.setattr(scan, "_MOST_IN_A_SMALL_PANEL", largest_listed)
    random = np.random.default_rng(2)
    y = (np.arange(140_001) < 70_000).astype(int)
    values = awkward_values(random, len(y), 6, "ties")
    values[:, 0] += 50 * (2 * y - 1)
    weights = oracle.class_weights(y)
    found = scanned(values, weights, 3, jobs=2)
    assert found == oracle.top_pairs(values, weights, 3)
    assert found[0][2] == 1


@pytest.mark.parametrize("features", [32_767, 32_768, 66_000])
def test_ranks_do_not_overflow_past_16_bits_of_features(features):
    random = np.random.default_rng(3)
    y = np.arange(8) % 2
    # Features keep one order in every sample, but for three swaps at the bottom, middle and top.
    levels = random.permutation(features)
    for column, level in enumerate((features - 2, features // 2, 0)):
        levels[[column, np.argmax(levels == level)]] = level, levels[column]
    values = np.tile(levels.astype(float), (8, 1))
    column_of = np.argsort(levels)
    planted = [(column_of[level], column_of[level + 1]) for level in (features - 2, features // 2, 0)]
    for count, (low, _) in enumerate(planted):
        values[np.flatnonzero(y)[count:], low] += 1.5
    values[0, column_of[7]] = np.nan
    found = scanned(values, oracle.class_weights(y), 3, jobs=2)
    assert found == [(*pair, score) for pair, score in zip(planted, (1, 0.75, 0.5))]


@pytest.mark.parametrize("kind", ["plain", "ties", "everything", "hubs"])
@pytest.mark.parametrize("seed", range(3))
def test_skipping_meetings_and_giving_them_up_early_change_nothing(kind, seed, monkeypatch):
    monkeypatch.setattr("pairmark.scan.bounds._FEWEST_FEATURES", 0)
    monkeypatch.setattr("pairmark.scan.bounds._LEAST_STEADY", -1)
    random = np.random.default_rng(seed)
    values = awkward_values(random, 31, 700, kind) + random.integers(40, size=700)
    weights = oracle.class_weights(np.arange(31) % 2) * random.integers(1, 10**seed + 1, 31)
    assert scanned(values, weights, 15) == oracle.top_pairs(values, weights, 15)


@pytest.mark.parametrize("kind", ["plain", "ties", "missing", "everything", "hubs"])
@given(
    samples=st.sampled_from([2, 5, 40, 131]),
    features=st.sampled_from([2, 33, 97, 340]),
    k=st.sampled_from([1, 10]),
    largest=st.sampled_from([1, 9, 2**30]),
    jobs=st.sampled_from([1, 3]),
    seed=st.integers(0, 1000),
)
@settings(max_examples=12)
def test_a_scan_shared_by_many_weights_equals_the_oracle(kind, samples, features, k, largest, jobs, seed):
    random = np.random.default_rng(seed)
    values, weights = (
        awkward_values(random, samples, features, kind),
        random.integers(-largest, largest + 1, (100, samples)),
    )
    values[random.random(samples) < 0.8, -1] = np.nan
    weights[:, 0] = largest
    with mock.patch.multiple(scan, _MOST_IN_A_SMALL_PANEL=0, _COMPARISONS_PER_THREAD=1):
        found = best_pairs(rank_samples(values, Workers()), weights, np.arange(features)[None], k, Workers(jobs))
    for row in (0, 63, 99):
        pairs = list(zip(found.higher[row].tolist(), found.lower[row].tolist(), found.scores[row].tolist()))
        assert pairs == oracle.top_pairs(values, weights[row], k)


@pytest.mark.parametrize("seed", range(3))
def test_gaps_and_ties_in_only_some_features_are_scored_exactly(seed, monkeypatch):
    monkeypatch.setattr("pairmark.scan.bounds._FEWEST_FEATURES", 0)
    random = np.random.default_rng(seed)
    values = random.normal(size=(41, 400))
    values[:, 300:][random.random((41, 100)) < random.random(100)] = np.nan
    values[:, 250:300] = values[:, 250:300].round()
    weights = oracle.class_weights(np.arange(41) % 2) * random.integers(1, 10**seed + 1, 41)
    assert scanned(values, weights, 150) == oracle.top_pairs(values, weights, 150)
