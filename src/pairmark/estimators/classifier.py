"""The scikit-learn classifiers, one for each kind of rule."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pairmark.arrays import Floats, Ints
from pairmark.cohort.cohort import prepare_cohort
from pairmark.cohort.labels import align, as_outcome, is_labels, label_text, unmasked
from pairmark.cohort.table import as_table
from pairmark.errors import InputError
from pairmark.estimators.inputs import new_table, training_table
from pairmark.estimators.transform_setting import TransformSetting
from pairmark.learners.final_rule import fit_final_rule, pair_rules
from pairmark.learners.fold import Fold
from pairmark.names import examples
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.rules.model import PairModel
from pairmark.rules.model_file import read_model, save_model
from pairmark.rules.new_samples import read_new_samples
from pairmark.specs.analyses import FitSpec
from pairmark.specs.option import parameters_text
from pairmark.specs.parts import MOST_PAIRS, Adjustment, Multiclass, RuleName, Transform


def _is_calibrated(classifier: RuleClassifier) -> bool:
    return hasattr(classifier, "model_") and classifier.model_.decision is not None


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """What the three kinds of classifier share."""

    _kind: ClassVar[RuleName]
    case: object
    control: object

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        # The estimator checks' toy data has two features, which make a single pair.
        tags.classifier_tags.poor_score = True
        return tags

    @single_threaded_blas
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the rule. Samples that lack the outcome or a covariate are left out and counted."""
        table = training_table(self, X, least_features=2)
        spec = FitSpec.of(self.get_params() | {"rule": self._kind}, type(self).__name__)
        cohort = prepare_cohort(table, _checked_labels(y), spec, smallest_class=1)
        final = fit_final_rule(
            pair_rules(cohort, spec, spec.adjust, kind=spec.rule), Fold.whole(cohort, Workers.create(spec))
        )
        self.left_out_ = [*cohort.left_out, *final.left_out]
        return self._adopt(final.model if self.case is None else _with_given_labels(final.model, y))

    def _adopt(self, model: PairModel) -> Self:
        self.model_ = model
        self.classes_ = np.array(model.labels)
        self.pairs_ = model.pair_table()
        self.k_ = len(self.pairs_)
        return self

    def _compared(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        samples = read_new_samples(self.model_, new_table(self, X))
        if samples.absent:
            warnings.warn(
                f"X lacks {examples(samples.absent)}, or has only zeros there, so those pairs abstain.", stacklevel=3
            )
        if samples.doubt:
            warnings.warn(samples.doubt, stacklevel=3)
        return samples.compared

    def votes(self, X: ArrayLike) -> Ints:
        """Samples x pairs: 1 where `higher` > `lower`, -1 where it is below, 0 for a tie or a gap."""
        compared = self._compared(X)
        return self.model_.votes(compared)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The margin less the threshold, which is above 0 for a case. With more than two classes, the support for each.

        A vote's is its total, plus a fraction that gives a draw to the best pair that voted.
        """
        compared = self._compared(X)
        return self.model_.decisions(compared)

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """Each sample's class, or its value of a continuous outcome."""
        compared = self._compared(X)
        if empty := np.isnan(compared).all(axis=1).sum():
            warnings.warn(
                f"{empty:,} of the samples lack a covariate, or any usable value of the rule's features. No pair "
                "votes, so they get "
                + ("the larger class of training." if self._kind == "vote" else "an arbitrary class."),
                stacklevel=2,
            )
        if (line := self.model_.line) is not None:
            return line[0] + line[1] * self.model_.margins(compared)
        return self.classes_[self.model_.calls(compared)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, Harrell's C or Spearman's correlation. A pandas `y` is matched by id, as in `fit`."""
        index = as_table(X).index
        outcome = align(y, index, "y")
        if not is_labels(y):
            return float(as_outcome(outcome).rank(self.decision_function(X)[None])[0])
        truth = np.ravel(outcome)
        known = ~pd.isna(truth)
        if self.case is not None:
            codes = as_outcome(outcome, self.case, self.control).codes
            truth, known = self.classes_[codes], codes >= 0
        weights = None if sample_weight is None else np.asarray(align(sample_weight, index, "The weights"))[known]
        return float(np.average(self.predict(X)[known] == truth[known], weights=weights))

    @available_if(_is_calibrated)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, for a model from `discover` or `baseline`, which calibrate it."""
        compared, decision = self._compared(X), self.model_.decision
        risks = decision.risks(self.model_.margins(compared)) if decision else None
        if risks is None:
            raise InputError("Matched sets fix their own share of cases, so train with a prevalence to get risks.")
        return np.column_stack([1 - risks, risks])

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model as an R function (.R), a workbook with live formulas (.xlsx) or a web page (.html)."""
        from pairmark.export.writing import export_model

        check_is_fitted(self)
        export_model(self.model_, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically."""
        check_is_fitted(self)
        save_model(self.model_, path)


class KTSPClassifier(TransformSetting, RuleClassifier):
    """A majority vote of the k best "A > B" rules, optionally adjusted for covariates.

    Every pair of features is scored. A tie or a missing value (NaN) abstains, and a non-detect (-inf)
    ranks below every measured value. `y` is classes, `survival(time, event)` or `continuous(values)`.

    scikit-learn's own scorers take the label that sorts last for the case, whatever `case` says. Give them a `y` of
    True and False.

    {parameters}

    Attributes
    ----------
    pairs_ : DataFrame
        The pairs, best first. `higher` > `lower` votes for `classes_[1]`.
    k_ : int
        The number of pairs.
    left_out_ : list of LeftOut
        Samples and features that could not be used, with the reasons.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> model = pm.KTSPClassifier(k=1, covariates=["age", "sex"]).fit(X, y)
    >>> model.pairs_.loc[0, ["higher", "lower"]].tolist()
    ['f0', 'f1']
    """

    _kind = "vote"

    def __init__(
        self,
        k: int | Sequence[int] | Literal["auto"] = "auto",
        *,
        case: object = None,
        control: object = None,
        covariates: Sequence[str | int] | None = None,
        adjust: Adjustment | None = None,
        categorical: Sequence[str | int] | None = None,
        guards: bool = True,
        transform: Transform = "auto",
        scale: bool = False,
        controls_only: bool = False,
        filter_features: int | None = None,
        candidates: Iterable[Sequence[str | int]] | None = None,
        multiclass: Multiclass = "one-vs-rest",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.k = k
        self.case = case
        self.control = control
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


class PointsClassifier(RuleClassifier):
    """Up to k comparisons "A > B", each worth whole points, which depend only on the order within a sample.

    Covariates are adjusted for in training, and are not needed to predict. `y` and the attributes are as in
    `KTSPClassifier`.

    {parameters}

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> model = pm.PointsClassifier(k=5, covariates=["age", "sex"]).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:]) > 0.7
    True
    """

    _kind = "points"

    def __init__(
        self,
        k: int = 50,
        covariates: Sequence[str | int] | None = None,
        *,
        case: object = None,
        control: object = None,
        categorical: Sequence[str | int] | None = None,
        multiclass: Multiclass = "one-vs-rest",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.covariates = covariates
        self.case = case
        self.control = control
        self.categorical = categorical
        self.multiclass = multiclass
        self.n_jobs = n_jobs


class RatioClassifier(TransformSetting, RuleClassifier):
    """A weighted sum of up to k bounded log-ratios, which does not depend on dilution, loading or depth.

    Covariates are adjusted for in training, and are not needed to predict. `y` and the attributes are as in
    `KTSPClassifier`.

    {parameters}

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> model = pm.RatioClassifier(k=5, covariates=["age", "sex"]).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:]) > 0.7
    True
    """

    _kind = "ratios"

    def __init__(
        self,
        k: int = 25,
        covariates: Sequence[str | int] | None = None,
        *,
        case: object = None,
        control: object = None,
        categorical: Sequence[str | int] | None = None,
        transform: Transform = "auto",
        multiclass: Multiclass = "one-vs-rest",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.covariates = covariates
        self.case = case
        self.control = control
        self.categorical = categorical
        self._transform = transform
        self.multiclass = multiclass
        self.n_jobs = n_jobs


class PanelClassifier(RuleClassifier):
    """A panel as `baseline` fitted it. `pairs_` lists its features and their weights."""

    case = control = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        raise InputError("A panel is fitted by pairmark.baseline. Run that on the new samples.")


_CLASSIFIERS = {each._kind: each for each in (KTSPClassifier, PointsClassifier, RatioClassifier)}
for _each in _CLASSIFIERS.values():
    _each.__doc__ = (_each.__doc__ or "").format(parameters=parameters_text(FitSpec, _each().get_params()))


def _with_given_labels(model: PairModel, y: ArrayLike) -> PairModel:
    """`case` names the classes in text. Where each is a single label, `predict` gives it back as it was."""
    given = {label_text(label): label for label in pd.unique(np.ravel(y)).tolist()}
    if not is_labels(y) or not set(model.classes) <= set(given):
        return model
    return replace(model, classes=tuple(given[str(name)] for name in model.classes))


def _checked_labels(y: ArrayLike | None) -> ArrayLike:
    if y is None:
        raise InputError("The classifier requires y to be passed, but the target y is None.")
    if not is_labels(y):
        return y
    y = unmasked(y)
    labels = y if isinstance(y, pd.Series | pd.DataFrame) else column_or_1d(y, warn=True)
    numbers = np.asarray(labels)
    if numbers.dtype.kind == "f" and (np.isinf(numbers).any() or (numbers % 1 > 0).any()):
        raise InputError("Unknown label type: y is continuous or infinite. Give classes, or pairmark.continuous(y).")
    return labels


def as_classifier(model: PairModel) -> RuleClassifier:
    """A fitted estimator around an existing model."""
    if model.kind == "linear":
        return PanelClassifier()._adopt(model)
    classifier = _CLASSIFIERS[model.kind]
    settings = {name: getattr(model.spec, name) for name in classifier().get_params()}
    settings |= {name: list(value) or None for name, value in settings.items() if isinstance(value, tuple)}
    if model.kind != "vote":
        settings["k"] = model.spec.most_pairs(model.kind, MOST_PAIRS)
    return classifier(**settings)._adopt(model)


def load_model(path: str | os.PathLike[str]) -> RuleClassifier:
    """Read a model file. It needs only the model's own features and covariates to predict.

    Parameters
    ----------
    path
        A model.json of this or any earlier release.

    Returns
    -------
    classifier
        Fitted, and of the saved kind.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=200, features=20, planted=2)
    >>> pm.KTSPClassifier(covariates=["age", "sex"], k=3).fit(X, y).save("model.json")
    >>> pm.load_model("model.json").k_
    3
    """
    return as_classifier(read_model(path))
