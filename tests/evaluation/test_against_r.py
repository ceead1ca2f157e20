import numpy as np
import pandas as pd
import pytest

import pairmark as pm
from pairmark.cohort.labels import as_outcome
from pairmark.evaluation.risk_groups import cox_coefficients, kaplan_meier, log_rank


@pytest.mark.parametrize("feature", ["tau", "MMP10", "IL_7"])
def test_holdout_intervals_agree_with_proc(dementia, references, feature):
    X, y = dementia
    found = pm.bootstrap_metrics(y, X[feature], bootstraps=5000).iloc[0]
    assert np.allclose([found["low"], found["estimate"], found["high"]], references["auroc"][feature], atol=0.005)


def test_a_baselines_holdout_interval_agrees_with_proc(dementia, references):
    X, y = dementia[0].iloc[:, :127], dementia[1]
    result = pm.baseline(
        X, y, test=(X, y), panel=["tau"], origin="independent", draws=1, bootstraps=5000, size_curve=False
    )
    found = result.summary.query("arm == 'panel' and metric == 'auroc'").iloc[0]
    assert np.allclose([found["low"], found["estimate"], found["high"]], references["auroc"]["tau"], atol=0.005)


@pytest.mark.parametrize("cohort", ["breast_nki", "breast_vdx"])
@pytest.mark.parametrize("unit", ["days", "years"])
def test_survival_statistics_equal_rs(shared, references, cohort, unit):
    expected, folder = references["survival"][cohort][unit], shared / "data" / cohort
    table = pd.read_csv(folder / "samples.csv", index_col=0)[["t.dmfs", "e.dmfs", "age", "grade"]]
    table = table.assign(gene=pd.read_csv(folder / "features.csv.gz", index_col=0).iloc[:, 0]).dropna()
    outcome = as_outcome(
        pm.survival(table["t.dmfs"] if unit == "days" else np.ceil(table["t.dmfs"] / 365), table["e.dmfs"])
    )
    columns, cox = table[["age", "grade", "gene"]].to_numpy(), outcome.likelihood()
    coefficients, variances = cox_coefficients(outcome, columns.T)
    assert np.allclose([coefficients, variances], [expected["coefficients"], expected["variances"]], rtol=1e-6)
    assert np.allclose(cox.evaluate((columns @ coefficients)[None])[1][0, :20], expected["residuals"], atol=1e-6)
    assert outcome.rank(columns.T[1:2])[0] == pytest.approx(expected["c_index"])
    assert log_rank(outcome, columns[:, 1] == 3)[0] == pytest.approx(expected["log_rank"])
    assert cox.score_test(columns.T[2:], columns.T[:0], np.zeros(len(table)))[0] ** 2 == pytest.approx(
        expected["score_test"]
    )
    assert np.allclose(kaplan_meier(outcome).iloc[-1][["survival", "low"]], expected["survival"])
