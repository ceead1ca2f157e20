"""Results by site."""

from collections.abc import Mapping

import pandas as pd

from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.intervals import Estimate


def group_table(column: str, groups: Mapping[str, tuple[Outcome, Mapping[str, Estimate]]]) -> pd.DataFrame:
    """A row for each measure in each group. With more than two classes, nobody is counted as a case."""
    rows = [
        (column, level, len(outcome.codes), outcome.counts[1] if outcome.targets == 1 else None, metric, *estimate)
        for level, (outcome, estimates) in groups.items()
        for metric, estimate in estimates.items()
    ]
    return pd.DataFrame(rows, columns=["column", "level", "samples", "cases", "metric", *Estimate._fields])
