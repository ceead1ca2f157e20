"""The residual adjustment as a step before any other estimator."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pairmark.adjust.coding import Coded, main_terms
from pairmark.adjust.flexibility import flexible_terms
from pairmark.adjust.residuals import fit_residuals
from pairmark.arrays import Floats
from pairmark.cohort.binary import Binary, classes_of
from pairmark.cohort.cohort import Cohort, Features
from pairmark.cohort.counts import depths
from pairmark.cohort.labels import align, as_outcome
from pairmark.cohort.table import feature_values, find_columns, split_table
from pairmark.errors import InputError
from pairmark.estimators.inputs import new_table, training_table
from pairmark.estimators.transform_setting import TransformSetting
from pairmark.parallel import single_threaded_blas
from pairmark.rules.new_samples import code_new_covariates
from pairmark.specs.parts import ResidualSpec, Transform


class Residualizer(TransformSetting, TransformerMixin, BaseEstimator):
    """Replace each feature by its residual on the covariates, and drop the covariates.

    It has the guards on the features (splines, shared values, logs) but cannot weight the model that
    follows, so check that model with shuffled features. Values that are missing, non-detects or shared
    by over a tenth of the training samples come out as NaN, as do features with too few values to fit.

    Parameters
    ----------
    covariates, categorical, guards, transform, scale, controls_only
        As in `KTSPClassifier`. With no covariates, features are only centred.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> pm.Residualizer(["age", "sex"]).fit_transform(X).shape
    (200, 20)
    """

    def __init__(
        self,
        covariates: Sequence[str | int] | None = None,
        *,
        categorical: Sequence[str | int] | None = None,
        guards: bool = True,
        transform: Transform = "auto",
        scale: bool = False,
        controls_only: bool = False,
    ) -> None:
        self.covariates = covariates
        self.categorical = categorical
        self.guards = guards
        self._transform = transform
        self.scale = scale
        self.controls_only = controls_only

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @single_threaded_blas
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the regressions on the samples that have every covariate."""
        table = training_table(self, X, least_features=1)
        values, self.features_, covariates = split_table(table, self.covariates, self.categorical)
        rows = covariates.complete
        if rows.sum() < 2:
            raise InputError("Fewer than two samples have every covariate.")
        controls = None
        if self.controls_only:
            outcome = None if y is None else as_outcome(align(y, table.index, "y"))
            if outcome is None or type(outcome) is not Binary or len(outcome.classes) != 2:
                raise InputError("A fit on controls only needs a y with two classes.")
            controls = outcome.codes[rows] == 0
        spec = ResidualSpec(guards=self.guards, transform=self._transform)
        features = Features.of(values[rows], self.features_, spec)
        self.are_counts_ = features.are_counts
        cohort = Cohort(features, covariates.take(rows), classes_of(np.zeros(rows.sum(), int), (0, 1)))
        terms = main_terms(cohort.covariates, splines=False)
        if self.guards:
            terms = flexible_terms(cohort, covariates.names, np.arange(len(cohort)), None)
        self.residuals_, _ = fit_residuals(
            cohort.features.values,
            *Coded.fit(terms, cohort.covariates),
            guards=self.guards,
            transform=spec.transform,
            scale=self.scale,
            reference=controls,
        )
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Residuals from the stored coefficients, one column per feature."""
        check_is_fitted(self)
        table = new_table(self, X)
        values = feature_values(table, find_columns(table, self.features_, "feature"))
        if self.are_counts_:
            values = values / depths(values)
        return self.residuals_.apply(values, code_new_covariates(self.residuals_.terms, table))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """The features, without the covariates."""
        check_is_fitted(self)
        return np.array(self.features_, dtype=object)
