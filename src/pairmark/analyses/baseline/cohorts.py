"""The samples of a baseline and their split: folds, a holdout, or a second cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pairmark.cohort.cohort import Cohort, prepare_cohort
from pairmark.cohort.outcome import align, has_times
from pairmark.cohort.splits import Partition
from pairmark.cohort.table import as_table, find_columns
from pairmark.errors import InputError
from pairmark.names import examples, match_names
from pairmark.omissions import LeftOut


def two_cohorts(X: Any, y: Any, test: Any, covariates: list[Any], **coding: Any) -> tuple[Cohort, Partition]:
    """Stack a training cohort and a test cohort on the features they share."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise InputError("test must be the other cohort's (X, y).")
    if not isinstance(coding["groups"], str | None):
        raise InputError("With a test cohort, give the subjects as the name of a column that both cohorts have.")
    tables = [as_table(X), as_table(test[0])]
    labels = [align(own, table.index, "y") for own, table in zip((y, test[1]), tables)]
    shared = match_names(tables[0].columns, tables[1].columns)
    needed = find_columns(tables[0], [*covariates, *filter(None, [coding["groups"]])], "column")
    if lacking := [name for name in needed if name not in shared]:
        raise InputError(f"The test cohort has no column {examples(lacking)}.")
    if len(shared) == len(needed):
        raise InputError(
            f"The cohorts share no features: one has {examples(tables[0].columns, 3)}, the other "
            f"{examples(tables[1].columns, 3)}."
        )
    stacked = pd.concat([tables[0][list(shared)], tables[1][list(shared.values())].set_axis(list(shared), axis=1)])
    outcome = pd.concat([(pd.DataFrame if has_times(own) else pd.Series)(own) for own in labels]).set_axis(
        stacked.index
    )
    sites = np.repeat([1, 0], [len(table) for table in tables])
    cohort = prepare_cohort(stacked, outcome, covariates=covariates, sites=sites, **coding)
    parts = np.asarray(cohort.sites, dtype=np.intp)
    for part, name in enumerate(("test", "training")):
        if cohort.outcome.take(parts == part).rarest < 2:
            raise InputError(
                f"The {name} cohort has under two samples of some class ({examples(cohort.outcome.classes)}). "
                "Check that both cohorts spell the outcome alike."
            )
    if cohort.subjects is not None and np.isin(cohort.subjects[parts == 0], cohort.subjects[parts == 1]).any():
        raise InputError("Some subjects are in both cohorts, so the test would not be independent.")
    dropped = tuple(name for name in tables[0].columns if name not in shared)
    left_out = [LeftOut("features", "not in the test cohort", len(dropped), dropped)] if dropped else []
    return replace(cohort, sites=None, left_out=(*cohort.left_out, *left_out)), Partition(parts, 1)
