"""Taking `X` apart into a matrix of features and its covariates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pairmark.arrays import Floats
from pairmark.cohort.covariates import Covariates, as_covariates
from pairmark.cohort.labels import is_among, unmasked
from pairmark.errors import InputError
from pairmark.names import examples, find_name
from pairmark.specs.option import as_list

_MOST_DELETIONS = 100


def as_table(X: ArrayLike) -> pd.DataFrame:
    """`X` as a DataFrame with unique text column names, uncopied. An array's columns are x0, x1, ..."""
    if not isinstance(X, pd.DataFrame):
        X = _from_other_table(X)
    if X.columns.inferred_type != "string":
        X = X.copy(deep=False)
        X.columns = [str(name) for name in X.columns]
    if not X.columns.is_unique:
        repeated = X.columns[X.columns.duplicated()].unique()
        raise InputError(f"X has more than one column named {examples(repeated)}. Rename or drop the copies.")
    return X


def _from_other_table(X: Any) -> pd.DataFrame:
    """From AnnData, polars or an array, none of which is imported."""
    if hasattr(X, "to_df"):
        return pd.DataFrame(X.to_df(), copy=False)
    if hasattr(X, "to_dict"):
        return pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
    X = unmasked(X)
    if np.ndim(X) != 2:
        raise InputError("X must be a dense table with one row per sample and one column per feature.")
    return pd.DataFrame(X, columns=[f"x{column}" for column in range(np.shape(X)[1])], copy=False)


def find_columns(table: pd.DataFrame, wanted: object, what: str) -> list[str]:
    """The table's names for columns given by name or by position, each once."""
    found = []
    for name in as_list(wanted):
        if str(name) in table.columns:
            found.append(str(name))
        elif isinstance(name, int | np.integer) and -table.shape[1] <= name < table.shape[1]:
            found.append(table.columns[int(name)])
        else:
            found.append(find_name(name, list(table.columns), what, "X"))
    return list(dict.fromkeys(found))


def split_table(table: pd.DataFrame, covariates: object, categorical: object) -> tuple[Floats, list[str], Covariates]:
    """The features' values and names, and the covariates."""
    names = find_columns(table, covariates, "covariate")
    categories = find_columns(table, categorical, "categorical covariate")
    if stray := [name for name in categories if name not in names]:
        raise InputError(f"{examples(stray)} is declared categorical but is not among the covariates.")
    features = table.columns[~table.columns.isin(names)].tolist() if names else table.columns.tolist()
    return feature_values(table, features), features, as_covariates(table, names, categories)


def feature_values(table: pd.DataFrame, features: Sequence[str]) -> Floats:
    """Named columns as floats, in which NaN is missing and -inf is a non-detect."""
    wanted = is_among(table.columns, features)
    if (~wanted).sum() <= _MOST_DELETIONS and table.columns[wanted].tolist() == list(features):
        chosen = table.drop(columns=table.columns[~wanted])
    else:
        chosen = table[list(features)]
    values = chosen.to_numpy()
    if values.dtype.kind not in "fiub":
        values = np.column_stack([_numbers(chosen[name]) for name in features])
    if values.dtype != np.float32:
        values = values.astype(np.float64, copy=False)
    if values.size and np.fmax.reduce(values, axis=None) == np.inf:
        row, column = np.argwhere(values == np.inf)[0]
        raise InputError(
            f"The feature {features[column]!r} is infinite for sample {str(table.index[row])!r}. "
            "Correct or blank that value."
        )
    return values


def _numbers(column: pd.Series) -> Floats:
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if (text := numbers.isna() & column.notna()).any():
        raise InputError(
            f"The feature {column.name!r} holds {str(column[text].iloc[0])!r} for sample "
            f"{str(column.index[text][0])!r}, which is not a number. Correct it, or if this is a clinical "
            "column, drop it from X or name it as a covariate."
        )
    return numbers.to_numpy(dtype=float, na_value=np.nan)
