"""The splits that pairmark makes, for running a naive loop or a peer on the same ones."""

import numpy as np
import pandas as pd

from pairmark.cohort.labels import as_outcome
from pairmark.cohort.sampling import Partition, Sampling
from pairmark.randomness import generator


def partitions(
    y: object, repeats: int = 1, holdout: float | None = None, subjects: np.ndarray | None = None
) -> list[Partition]:
    """Those of five folds and seed 0."""
    return Sampling(subjects).partitions(as_outcome(np.asarray(y)), 5, 0, repeats, holdout)


def sweep_partition(outcomes: pd.DataFrame, folds: int, holdout: float | None) -> Partition:
    strata = np.vstack([outcomes.to_numpy().T == 1, outcomes.notna().any(axis=1)])
    return Sampling().stratify(strata, generator(0, "splits"), folds, holdout)
