"""Bootstrap intervals for scores that were made elsewhere."""

from typing import Any

import numpy as np
import pandas as pd

from pairmark.cohort.outcome import align, as_outcome
from pairmark.errors import InputError
from pairmark.evaluation.intervals import from_resamples
from pairmark.evaluation.measures import resampled_measures
from pairmark.learners.protocol import Targets
from pairmark.measures.resampling import MOST_BOOTSTRAPS, Resamples
from pairmark.parallel import Workers
from pairmark.settings import require_count


def bootstrap_lanes(
    scores: np.ndarray, targets: Targets, resamples: Resamples, thresholds: np.ndarray | None, workers: Workers
) -> dict[str, np.ndarray]:
    """Each measure as targets x (the observed value, then every resample), from targets x samples."""

    def measure(block: int) -> dict[str, np.ndarray]:
        found = resampled_measures(scores[None], targets.status, targets.time, resamples.counts(block), thresholds)
        return {name: values[0, :, resamples.new_lanes(block)] for name, values in found.items()}

    blocks = workers.map(measure, range(resamples.blocks))
    return {name: np.concatenate([block[name] for block in blocks], axis=1) for name in blocks[0]}


def bootstrap_metrics(
    y: Any,
    scores: Any,
    threshold: float | None = None,
    *,
    bootstraps: int = 1000,
    groups: Any = None,
    case: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """AUROC (or C) of held-out `scores` with a 95% percentile interval, resampling by `groups` if given.

    With a `threshold`, chosen on other samples, scores at or above it are called cases, and average
    precision and every measure of those calls are added.
    """
    index = pd.Series(scores).index
    values, outcome = np.asarray(scores, dtype=float), as_outcome(align(y, index, "y"), case)
    if not np.isfinite(values).all() or outcome.codes.min(initial=0) < 0 or len(outcome.classes) != 2:
        raise InputError("Every sample needs a finite score and an outcome, with two classes among them.")
    subjects = None if groups is None else pd.factorize(align(groups, index, "The groups"), use_na_sentinel=False)[0]
    count = require_count("The number of bootstraps", bootstraps, 0, MOST_BOOTSTRAPS)
    resamples = Resamples(np.zeros(len(values), np.intp), subjects, count, random_state)
    thresholds = None if threshold is None else np.array([float(threshold)])
    lanes = bootstrap_lanes(values[None], Targets.of([outcome]), resamples, thresholds, Workers.create(n_jobs))
    rows = [(name, *from_resamples(each[0], False, outcome.rarest)) for name, each in lanes.items()]
    return pd.DataFrame(rows, columns=["metric", "estimate", "low", "high"])
