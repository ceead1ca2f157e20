"""LASSO, random forests, FLAML and any scikit-learn classifier, as methods for one panel at a time."""

import threading
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.likelihood import logistic
from pairmark.cohort.outcome import Outcome
from pairmark.errors import InputError, import_extra
from pairmark.learners.lasso_path import cross_validated_lasso
from pairmark.learners.one_by_one import Fit, Fitted, Predictors
from pairmark.randomness import generator

_LASSO_FOLDS = 10


@dataclass(frozen=True)
class Lasso:
    """L1 logistic regression with unpenalised covariates.

    The penalty is chosen by deviance, because for a rare outcome the empty model misclassifies least.
    """

    name = "lasso"
    takes_raw_values = False
    takes_several_classes = False
    loss: ClassVar[str] = "deviance"

    def prepare(self, predictors: Predictors) -> Fit:
        def fit(rows: Ints, outcome: Outcome) -> Fitted:
            random = generator(predictors.seed, "lasso folds")
            parts = predictors.sampling.take(rows).stratify(outcome.strata, random, _LASSO_FOLDS).parts
            model = cross_validated_lasso(
                predictors.values[rows].T,
                outcome.codes == 1,
                parts,
                predictors.workers,
                predictors.covariates,
                self.loss,
            )
            return Fitted(lambda values: logistic(model.scores(values.T)), importances=np.abs(model.coefficients[1:]))

        return fit


class PaperLasso(Lasso):
    """With the penalty chosen by misclassification, as in the pair paper."""

    loss = "misclassification"


@dataclass(frozen=True)
class Forest:
    """Breiman's random forest, trying the square root of the number of columns at each split.

    Parameters
    ----------
    trees
        More are steadier, and slower.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_confounded(samples=60, features=6, planted=2)
    >>> result = pm.baseline(
    ...     X.filter(like="f"), y, panel=["f0", "f1"], origin="independent", learner=pm.Forest(trees=10),
    ...     holdout=0.3, draws=2, size_curve=False,
    ... )
    """

    trees: int = 500

    name = "forest"
    takes_raw_values = False
    takes_several_classes = True

    def prepare(self, predictors: Predictors) -> Fit:
        from sklearn.ensemble import RandomForestClassifier

        def fit(rows: Ints, outcome: Outcome) -> Fitted:
            values, scored = predictors.values[rows].astype(np.float32, order="C"), slice(-outcome.targets, None)
            forest = RandomForestClassifier(self.trees, max_features="sqrt", random_state=predictors.seed % 2**32)
            forest.fit(values, outcome.codes)

            def out_of_bag() -> Floats:
                totals, counts = np.zeros((outcome.targets, len(rows))), np.zeros(len(rows))
                for tree, used in zip(forest.estimators_, forest.estimators_samples_):
                    unseen = np.bincount(used, minlength=len(rows)) == 0
                    totals[:, unseen] += tree.predict_proba(values[unseen], check_input=False)[:, scored].T
                    counts += unseen
                return totals / np.maximum(counts, 1)

            return Fitted(lambda new: forest.predict_proba(new)[:, scored].T, out_of_bag, forest.feature_importances_)

        return fit


@dataclass(frozen=True)
class Classifier:
    """A scikit-learn classifier, cloned for each fit and seeded wherever it was left unseeded."""

    estimator: Any
    takes_raw_values = False
    takes_several_classes = False

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def prepare(self, predictors: Predictors) -> Fit:
        from sklearn.base import clone

        unseeded = [
            name
            for name, value in self.estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]

        def fit(rows: Ints, outcome: Outcome) -> Fitted:
            model = clone(self.estimator).set_params(**dict.fromkeys(unseeded, predictors.seed % 2**32))
            model.fit(predictors.values[rows], outcome.codes)
            if hasattr(model, "decision_function"):
                return Fitted(model.decision_function)
            if not hasattr(model, "predict_proba"):
                raise InputError(f"{self.name} has neither decision_function nor predict_proba, so it gives no score.")
            return Fitted(lambda values: model.predict_proba(values)[:, -1])

        return fit


_FLAML_TURN = threading.Lock()


@dataclass(frozen=True)
class Flaml:
    """FLAML's automatic model search, for a fixed number of trials unless given a time budget.

    With several `estimators`, FLAML chooses what to try next by how long earlier trials took, so they
    are tried in turn instead. A time budget in `seconds` is never reproducible.

    Parameters
    ----------
    trials
        The number of models to try.
    estimators
        The kinds to try, by FLAML's names for them.
    seconds
        A time budget for each fit, in place of `trials`.

    Examples
    --------
    >>> import pairmark as pm
    >>> learner = pm.Flaml(trials=5, estimators=("lgbm",))
    """

    trials: int = 20
    estimators: tuple[str, ...] = ("lgbm", "xgboost", "rf", "extra_tree")
    seconds: float | None = None
    name = "flaml"
    takes_raw_values = False
    takes_several_classes = False

    def prepare(self, predictors: Predictors) -> Fit:
        automl = import_extra("flaml.automl.automl", "flaml", "The flaml learner")
        from sklearn.model_selection import PredefinedSplit

        def fit(rows: Ints, outcome: Outcome) -> Fitted:
            search = automl.AutoML()
            folds = int(np.clip(outcome.rarest, 2, 3))
            parts = (
                predictors.sampling.take(rows)
                .stratify(outcome.strata, generator(predictors.seed, "flaml folds"), folds)
                .parts
            )
            # FLAML seeds and draws from NumPy's global generator, which is the user's, and shared by threads.
            with _FLAML_TURN:
                state = np.random.get_state()  # noqa: NPY002
                try:
                    np.random.seed(predictors.seed % 2**32)  # noqa: NPY002
                    search.fit(
                        predictors.values[rows],
                        outcome.codes,
                        task="classification",
                        metric="roc_auc",
                        estimator_list=list(self.estimators),
                        learner_selector="roundrobin",
                        max_iter=None if self.seconds else self.trials,
                        time_budget=self.seconds or -1,
                        eval_method="cv",
                        split_type=PredefinedSplit(parts),
                        # Otherwise it copies a small class before it splits, which rewards memorising.
                        auto_augment=False,
                        sample=False,
                        seed=predictors.seed % 2**32,
                        n_jobs=1,
                        verbose=0,
                        mlflow_logging=False,
                    )
                finally:
                    np.random.set_state(state)  # noqa: NPY002
            return Fitted(lambda values: search.predict_proba(values)[:, -1])

        return fit
