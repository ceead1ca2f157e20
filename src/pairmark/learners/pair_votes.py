"""k-TSP as a method for one panel at a time."""

from dataclasses import dataclass

import numpy as np

from pairmark.adjust.weights import fit_risk_model
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.covariates import Covariates
from pairmark.cohort.outcome import Outcome
from pairmark.learners.one_by_one import Fit, Fitted, Table
from pairmark.parallel import Workers
from pairmark.rules.options import PairOptions
from pairmark.rules.training import NothingToCompareError, Training


@dataclass(frozen=True)
class PairVotes:
    """The margin of unadjusted k-TSP. With covariates, it joins them in a logistic or Cox model."""

    name = "ktsp"
    takes_raw_values = True

    def prepare(self, table: Table, seed: int) -> Fit:
        known = table.covariates
        names = [f"{place:09}" for place in range(table.values.shape[1] - known)]

        def fit(rows: np.ndarray, outcome: Outcome) -> Fitted:
            cohort = Cohort(table.values[rows, known:], names, Covariates((), np.empty((len(rows), 0)), ()), outcome)
            try:
                rule = Training(cohort, None, Workers()).fit(PairOptions())
            except NothingToCompareError:
                rule = None

            def columns(values: np.ndarray) -> np.ndarray:
                if rule is None:
                    return np.column_stack([values[:, :known], np.zeros(len(values))])
                margins = rule.model.margins(values[:, known + rule.columns]) / len(rule.model.rules[0])
                return np.column_stack([values[:, :known], margins])

            if not known:
                return Fitted(lambda values: columns(values)[:, 0])
            joint = fit_risk_model(columns(table.values[rows]), outcome)
            return Fitted(lambda values: joint.scores(columns(values)))

        return fit
