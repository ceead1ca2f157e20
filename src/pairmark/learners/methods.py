"""LASSO, random forests, FLAML and any scikit-learn classifier, as methods for one panel at a time."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from pairmark.cohort.likelihood import logistic
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.splits import stratified
from pairmark.errors import InputError, import_extra
from pairmark.learners.lasso_path import cross_validated_lasso
from pairmark.learners.one_by_one import Fit, Fitted, Table
from pairmark.parallel import Workers
from pairmark.randomness import generator


def lasso_folds(is_case: np.ndarray, subjects: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    return stratified(Outcome(is_case.astype(np.intp), (0, 1)), subjects, 10, random).parts


@dataclass(frozen=True)
class LassoMethod:
    """L1 logistic regression with unpenalised covariates.

    The penalty is chosen by deviance, because for a rare outcome the empty model misclassifies least.
    """

    name = "lasso"
    takes_raw_values = False

    def prepare(self, table: Table, seed: int) -> Fit:
        def fit(rows: np.ndarray, outcome: Outcome) -> Fitted:
            is_case = outcome.codes == 1
            parts = lasso_folds(is_case, table.subjects_of(rows), generator(seed, "lasso folds"))
            columns = table.values[rows].T
            model = cross_validated_lasso(columns, is_case, parts, Workers(), table.covariates, "deviance")
            return Fitted(lambda values: logistic(model.scores(values.T)))

        return fit


@dataclass(frozen=True)
class Forest:
    """Breiman's random forest, trying the square root of the number of columns at each split."""

    trees: int = 500
    name = "forest"
    takes_raw_values = False

    def grow(self, values: np.ndarray, is_case: np.ndarray, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, max_features="sqrt", random_state=seed % 2**32).fit(values, is_case)

    def prepare(self, table: Table, seed: int) -> Fit:
        def fit(rows: np.ndarray, outcome: Outcome) -> Fitted:
            values = table.values[rows].astype(np.float32, order="C")
            forest = self.grow(values, outcome.codes, seed)
            totals, counts = np.zeros((2, len(rows)))
            for tree, used in zip(forest.estimators_, forest.estimators_samples_):
                unseen = np.bincount(used, minlength=len(rows)) == 0
                totals[unseen] += tree.predict_proba(values[unseen], check_input=False)[:, -1]
                counts += unseen
            return Fitted(lambda new: forest.predict_proba(new)[:, -1], totals / np.maximum(counts, 1))

        return fit


@dataclass(frozen=True)
class Classifier:
    """A scikit-learn classifier, cloned for each fit and seeded wherever it was left unseeded."""

    estimator: Any
    takes_raw_values = False

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def prepare(self, table: Table, seed: int) -> Fit:
        from sklearn.base import clone

        unseeded = [
            name
            for name, value in self.estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]

        def fit(rows: np.ndarray, outcome: Outcome) -> Fitted:
            model = clone(self.estimator).set_params(**dict.fromkeys(unseeded, seed % 2**32))
            model.fit(table.values[rows], outcome.codes)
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
    """

    trials: int = 20
    estimators: tuple[str, ...] = ("lgbm", "xgboost", "rf", "extra_tree")
    seconds: float | None = None
    name = "flaml"
    takes_raw_values = False

    def prepare(self, table: Table, seed: int) -> Fit:
        automl = import_extra("flaml.automl.automl", "flaml", "The flaml learner")

        def fit(rows: np.ndarray, outcome: Outcome) -> Fitted:
            search = automl.AutoML()
            groups = table.subjects_of(rows)
            # FLAML seeds and draws from NumPy's global generator, which is the user's, and shared by threads.
            with _FLAML_TURN:
                state = np.random.get_state()  # noqa: NPY002
                try:
                    np.random.seed(seed % 2**32)  # noqa: NPY002
                    search.fit(
                        table.values[rows],
                        outcome.codes,
                        task="classification",
                        metric="roc_auc",
                        estimator_list=list(self.estimators),
                        learner_selector="roundrobin",
                        max_iter=None if self.seconds else self.trials,
                        time_budget=self.seconds or -1,
                        eval_method="cv",
                        n_splits=int(np.clip(outcome.counts.min(), 2, 3)),
                        split_type="stratified" if groups is None else "group",
                        groups=groups,
                        sample=False,
                        seed=seed % 2**32,
                        n_jobs=1,
                        verbose=0,
                        mlflow_logging=False,
                    )
                finally:
                    np.random.set_state(state)  # noqa: NPY002
            return Fitted(lambda values: search.predict_proba(values)[:, -1])

        return fit
