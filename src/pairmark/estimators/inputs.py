"""Accepting `X` as scikit-learn's conventions require."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from pairmark.cohort.labels import unmasked
from pairmark.cohort.table import as_table
from pairmark.errors import InputError


def training_table(estimator: BaseEstimator, X: ArrayLike, least_features: int) -> pd.DataFrame:
    """`X` as a table, recording its columns on the estimator."""
    if not _has_names(X):
        return _array_table(estimator, X, reset=True, ensure_min_features=least_features, ensure_min_samples=2)
    table = as_table(X)
    estimator.n_features_in_ = table.shape[1]
    estimator.feature_names_in_ = table.columns.to_numpy(dtype=object)
    return table


def new_table(estimator: BaseEstimator, X: ArrayLike) -> pd.DataFrame:
    """`X` as a table. A plain array is taken to have the training columns, in their order."""
    if _has_names(X):
        table = as_table(X)
        if hasattr(estimator, "feature_names_in_") or not hasattr(estimator, "n_features_in_"):
            return table
        X = table.to_numpy()
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        return _array_table(estimator, X, reset=False)
    table = as_table(np.asarray(unmasked(X)))
    if table.shape[1] != len(names):
        raise InputError(f"X has {table.shape[1]} unnamed columns, but the model was trained on {len(names)}.")
    return table.set_axis(names, axis=1)


def _has_names(X: object) -> bool:
    """A data frame, or AnnData."""
    return hasattr(X, "columns") or hasattr(X, "to_df")


def _array_table(estimator: BaseEstimator, X: ArrayLike, **checks: int) -> pd.DataFrame:
    dtype = "numeric" if estimator.covariates is None else None
    return as_table(validate_data(estimator, unmasked(X), dtype=dtype, ensure_all_finite=False, **checks))
