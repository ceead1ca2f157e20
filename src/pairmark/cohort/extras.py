"""The columns of `X` that results are compared with or broken down by, and that are therefore not features."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pairmark.cohort.labels import label_text
from pairmark.cohort.table import find_columns
from pairmark.errors import InputError
from pairmark.names import examples
from pairmark.specs.option import Spec
from pairmark.specs.parts import BatchSpec, ClinicalSpec

MOST_GROUPS = 100


def extras_of(table: pd.DataFrame, spec: Spec, covariates: Iterable[str]) -> pd.DataFrame:
    """Under the names that the spec gives them, and indexed by sample id. Markers are numbers."""
    columns: dict[str, object] = {}
    for name in spec.by if isinstance(spec, ClinicalSpec) else ():
        columns[name] = column = table[find_columns(table, name, "column")[0]].infer_objects()
        if column.dtype.kind not in "iuf" and column.nunique() > MOST_GROUPS:
            raise InputError(f"{name!r} has {column.nunique():,} values, and --by takes {MOST_GROUPS}. Merge some.")
    if isinstance(spec, BatchSpec) and spec.batch:
        columns[spec.batch] = table[find_columns(table, spec.batch, "column")[0]]
    for name in spec.against if isinstance(spec, ClinicalSpec) else ():
        (found,) = find_columns(table, name, "marker")
        if found in covariates:
            raise InputError(
                f"{found!r} is both a covariate and a marker to compare against. As a covariate it is adjusted away, "
                "which asks another question. Name it in one of the two."
            )
        columns[name] = _as_marker(table[found].infer_objects())
    return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()}, index=table.index)


def without_extras(table: pd.DataFrame, extras: pd.DataFrame, kept: Iterable[object]) -> pd.DataFrame:
    """`kept` are columns that have another role too."""
    if extras.columns.empty:
        return table
    return table.drop(
        columns=set(find_columns(table, extras.columns, "column")) - set(find_columns(table, kept, "column"))
    )


def _as_marker(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iufb":
        return column.astype(float).replace(-np.inf, np.finfo(float).min)
    labels = column.astype(object).map(label_text, na_action="ignore")
    if labels.nunique() != 2:
        raise InputError(
            f"The marker {column.name!r} must be numbers or two labels, but has {examples(labels.dropna().unique())}."
        )
    return (labels == labels.dropna().max()).where(labels.notna()).astype(float)
