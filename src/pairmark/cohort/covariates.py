"""Covariate columns as numbers, with the levels of those that are categories."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats, Rows
from pairmark.cohort.labels import label_text
from pairmark.errors import InputError

FEWEST_DESCRIBED = 3
"""The mean and the SD of fewer people give their own values."""


@dataclass(frozen=True)
class Covariates:
    """One column per covariate: a number, or an index into its `levels`. NaN is missing."""

    names: tuple[str, ...]
    values: Floats
    levels: tuple[tuple[str, ...] | None, ...]

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def complete(self) -> Bools:
        return np.asarray(~np.isnan(self.values).any(axis=1))

    def take(self, rows: Rows) -> Covariates:
        return Covariates(self.names, self.values[rows], self.levels)

    def select(self, names: Sequence[str]) -> Covariates:
        if tuple(names) == self.names:
            return self
        columns = [self.names.index(name) for name in names]
        return Covariates(tuple(names), self.values[:, columns], tuple(self.levels[c] for c in columns))

    def indicators(self) -> pd.DataFrame:
        """Numbers as they are and one 0/1 column per level (one for two levels), for describing.

        A column that sets only one or two samples apart is left out: a correlation with it gives their values away.
        """
        columns = {}
        for name, values, levels in zip(self.names, self.values.T, self.levels):
            if levels is None:
                columns[name] = values
                continue
            present = np.unique(values).astype(int)
            for code in present[1:] if len(present) == 2 else present:
                columns[f"{name} = {levels[code]}"] = (values == code).astype(float)
        columns = {
            name: own for name, own in columns.items() if not 0 < (own != np.median(own)).sum() < FEWEST_DESCRIBED
        }
        return pd.DataFrame(columns, index=range(len(self.values)))


def as_covariates(table: pd.DataFrame, names: Sequence[str], categorical: Collection[str] = ()) -> Covariates:
    """Text, boolean and categorical columns are categories, as are those named in `categorical`."""
    values = np.empty((len(table), len(names)))
    levels: list[tuple[str, ...] | None] = []
    for position, name in enumerate(names):
        column = table[name]
        if pd.api.types.is_object_dtype(column):
            column = column.infer_objects()
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)
        if name in categorical or column.dtype.kind not in "iuf":
            codes, found = pd.factorize(column.astype(object).map(label_text, na_action="ignore"), sort=True)
            values[:, position] = np.where(codes < 0, np.nan, codes)
            levels.append(tuple(found))
            continue
        values[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
        levels.append(None)
        if (infinite := np.isinf(values[:, position])).any():
            raise InputError(
                f"The covariate {name!r} is infinite for sample {str(table.index[infinite][0])!r}. "
                "Correct or blank that value."
            )
    return Covariates(tuple(names), values, tuple(levels))
