"""The k-TSP estimator."""

import os
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pairmark.cohort.cohort import prepare_cohort
from pairmark.cohort.outcome import as_outcome, has_times
from pairmark.errors import InputError
from pairmark.estimators.inputs import new_table, training_table
from pairmark.estimators.transform_setting import TransformSetting
from pairmark.measures.concordance import concordance
from pairmark.names import examples
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.rules.model import PairModel, called_classes
from pairmark.rules.model_file import read_model, save_model
from pairmark.rules.new_samples import read_new_samples
from pairmark.rules.options import pair_options
from pairmark.rules.training import Training, require_scan_memory

_RULE_SETTINGS = ("k", "adjust", "guards", "transform", "scale", "controls_only", "filter_features", "multiclass")


class KTSPClassifier(TransformSetting, ClassifierMixin, BaseEstimator):
    """A majority vote of the k best "A > B" rules, optionally adjusted for covariates.

    Every pair of features is scored. A tie or a missing value (NaN) abstains, and a non-detect (-inf)
    ranks below every measured value. `y` is two or more classes, or `pairmark.survival(time, event)`.

    Parameters
    ----------
    k : "auto", int or sequence of int
        The number of pairs, or the numbers to choose from by tau. "auto" is 2 to 10, and 1 is plain TSP.
    covariates : list of str or int, optional
        The columns of `X` that are covariates rather than features.
    adjust : {"residual", "weight", "center", "none"}, optional
        By default "residual" with covariates ("weight" for survival), and "none" without.
    categorical : list of str or int, optional
        Numeric covariates to treat as categories. Text and boolean ones always are.
    guards : bool
        False gives plain least-squares residuals and the unweighted score, as published. That can
        put the covariates back in; see docs/adjustment.md.
    transform : {"auto", "log", "none"}
        Whether features are logged before residuals are fitted.
    scale : bool
        Scale each feature's residuals to unit variance.
    controls_only : bool
        Fit the regressions on the controls alone.
    filter_features : int, optional
        Scan only this many features, chosen by the Wilcoxon rank sum.
    candidates : sequence of (feature, feature), optional
        Scan only these pairs.
    multiclass : {"one-vs-rest", "one-vs-one"}
        How rules are formed for more than two classes.
    n_jobs : int, optional
        Threads. The default is every CPU this process may use; the result does not depend on it.
    random_state : int
        Accepted like everywhere in pairmark. Fitting uses no randomness.

    Attributes
    ----------
    pairs_ : DataFrame
        The pairs, best first. `higher` > `lower` votes for `classes_[1]`.
    k_ : int
        The number of pairs.
    left_out_ : list of LeftOut
        Samples and features that could not be used, with the reasons.
    """

    def __init__(
        self,
        k: Any = "auto",
        *,
        covariates: Any = None,
        adjust: str | None = None,
        categorical: Any = None,
        guards: bool = True,
        transform: str = "auto",
        scale: bool = False,
        controls_only: bool = False,
        filter_features: int | None = None,
        candidates: Any = None,
        multiclass: str = "one-vs-rest",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.k = k
        self.covariates = covariates
        self.adjust = adjust
        self.categorical = categorical
        self.guards = guards
        self._transform = transform
        self.scale = scale
        self.controls_only = controls_only
        self.filter_features = filter_features
        self.candidates = candidates
        self.multiclass = multiclass
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        # The estimator checks' toy data has two features, which make a single pair.
        tags.classifier_tags.poor_score = True
        return tags

    @single_threaded_blas
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rule. Samples that lack the outcome or a covariate are left out and counted."""
        table = training_table(self, X, least_features=2)
        cohort = prepare_cohort(
            table, _checked_labels(y), covariates=self.covariates, categorical=self.categorical, smallest_class=1
        )
        settings = {name: value for name, value in self.get_params().items() if name in _RULE_SETTINGS}
        options = pair_options(cohort, candidates=self.candidates, **settings)
        require_scan_memory(cohort, options)
        fit, unusable = Training(cohort, None, Workers.create(self.n_jobs)).fit_for_use(options)
        self.left_out_ = [*cohort.left_out, *unusable]
        return self._adopt(fit.model)

    def _adopt(self, model: PairModel) -> Self:
        self.model_ = model
        self.classes_ = np.array(model.labels)
        self.pairs_ = model.pair_table()
        self.k_ = len(self.pairs_)
        return self

    def _compared(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        samples = read_new_samples(self.model_, new_table(self, X))
        if samples.absent:
            warnings.warn(f"X lacks {examples(samples.absent)}, so those pairs abstain.", stacklevel=3)
        return samples.compared

    def votes(self, X: Any) -> np.ndarray:
        """Samples x pairs: 1 where `higher` > `lower`, -1 where it is below, 0 for a tie or a gap."""
        compared = self._compared(X)
        return self.model_.votes(compared)

    def decision_function(self, X: Any) -> np.ndarray:
        """The vote total plus a fraction that gives a draw to the best pair that voted.

        With more than two classes, each class's share of the votes, from -1 to 1.
        """
        compared = self._compared(X)
        return self.model_.decisions(compared)

    def predict(self, X: Any) -> np.ndarray:
        """The majority's class, or the larger training class where no pair can vote."""
        called = called_classes(self.decision_function(X))
        return self.classes_[called]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or Harrell's C for survival."""
        if not has_times(y):
            return float(super().score(X, y, sample_weight))
        return concordance(as_outcome(y), self.decision_function(X))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically."""
        check_is_fitted(self)
        save_model(self.model_, path)


def _checked_labels(y: Any) -> Any:
    if y is None:
        raise InputError("KTSPClassifier requires y to be passed, but the target y is None.")
    if has_times(y):
        return y
    labels = y if isinstance(y, pd.Series | pd.DataFrame) else column_or_1d(y, warn=True)
    numbers = np.asarray(labels)
    if numbers.dtype.kind == "f" and (np.isinf(numbers).any() or (numbers % 1 > 0).any()):
        raise InputError("Unknown label type: y is continuous or infinite, and classes are needed.")
    return labels


def as_classifier(model: PairModel) -> KTSPClassifier:
    """A fitted estimator around an existing model."""
    settings = {name: model.settings[name] for name in _RULE_SETTINGS if name in model.settings}
    covariates = model.settings.get("covariates") or None
    categorical = model.settings.get("categorical") or None
    return KTSPClassifier(covariates=covariates, categorical=categorical, **settings)._adopt(model)


def load_model(path: str | os.PathLike[str]) -> KTSPClassifier:
    """Read a model file. It needs only the model's own features and covariates to predict."""
    return as_classifier(read_model(path))
