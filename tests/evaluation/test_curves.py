from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

import pairmark as pm
from pairmark.evaluation.curves import calibration_table, net_benefit

THRESHOLDS = np.arange(1, 100) / 100


@pytest.fixture(scope="module")
def samples():
    return pd.read_csv(Path(__file__).parents[1] / "fixtures" / "two_classes.csv", index_col=0).query("part == 'train'")


@pytest.fixture(scope="module")
def graded(samples):
    """A panel of one feature, tested on its own training rows, ranks them as that feature does."""
    X, y = samples[["grade", "f1", "f2"]], samples["case"]
    return pm.baseline(X, y, test=(X, y), panel=["grade"], origin="independent", draws=1, size_curve=False)


def repeated_risks(repeats):
    random = np.random.default_rng(0)
    truth = random.beta(2, 4, 150)
    return random.random(150) < truth, np.clip(truth + random.normal(0, 0.05, (repeats, 150)), 0.001, 0.999)


def test_the_roc_curve_and_its_area_equal_procs_with_tied_scores(graded, references):
    expected, curve = references["simulated"]["roc"], graded.curves.query("model == 'panel'")
    assert curve["x"].tolist() == pytest.approx(np.arange(101) / 100)
    assert curve["sensitivity"].tolist() == pytest.approx(expected["sensitivity"])
    assert graded.tests["estimate"][0] == pytest.approx(expected["auroc"])


def test_the_precision_recall_curve_equals_scikit_learns_with_tied_scores(graded, samples):
    precision, recall, _ = precision_recall_curve(samples["case"], samples["grade"])
    curve = graded.curves.query("model == 'panel'")
    # Thresholds rise along scikit-learn's curve, so the last that reaches a recall is the strictest.
    expected = [precision[(recall >= wanted) & (recall > 0)][-1] for wanted in curve["x"]]
    assert curve["precision"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("repeats", [1, 3])
def test_calibration_equals_scikit_learns(repeats):
    is_case, risks = repeated_risks(repeats)
    observed, predicted = calibration_curve(np.tile(is_case, repeats), risks.ravel(), n_bins=6, strategy="quantile")
    table = calibration_table(is_case, risks)
    assert table["observed"].tolist() == pytest.approx(observed)
    assert table["predicted"].tolist() == pytest.approx(predicted)


def test_net_benefit_of_a_case_worked_by_hand():
    found = net_benefit(np.array([True, True, False, False, False]), np.array([[0.9, 0.4, 0.5, 0.3, 0.1]]))
    # At 0.2, two cases and two controls are treated. At 0.5, one of each, as a risk at the threshold counts.
    by_percent = {20: (2 - 2 / 4) / 5, 35: (2 - 35 / 65) / 5, 50: (1 - 1) / 5, 80: 1 / 5, 95: 0}
    assert {percent: found[percent - 1] for percent in by_percent} == pytest.approx(by_percent)


@pytest.mark.parametrize("repeats", [1, 3])
def test_net_benefit_equals_its_definition(repeats):
    is_case, risks = repeated_risks(repeats)
    expected = np.zeros(len(THRESHOLDS))
    for place, threshold in enumerate(THRESHOLDS):
        for (_, person), risk in np.ndenumerate(risks):
            if risk >= threshold:
                expected[place] += 1 if is_case[person] else -threshold / (1 - threshold)
    assert net_benefit(is_case, risks) == pytest.approx(expected / risks.size)


def test_the_benefit_of_treating_everyone_falls_to_zero_at_the_prevalence(samples):
    table = pm.discover(
        samples.filter(regex=r"^f\d"), samples["case"], repeats=1, draws=0, permutations=0
    ).risks.net_benefit
    assert table["threshold"].tolist() == pytest.approx(THRESHOLDS)
    assert table["Treat everyone"].tolist() == pytest.approx((samples["case"].mean() - THRESHOLDS) / (1 - THRESHOLDS))
