import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score

import pairmark as pm

COVARIATES = ["age", "sex"]
BRIEF = {"repeats": 2, "draws": 19, "permutations": 19}


def followed_up(samples, planted, confounded, seed=0):
    """Features that follow age; a hazard that follows age if `confounded`, and f0 > f1 if `planted`."""
    X, _ = pm.datasets.simulate_confounded("gaussian", samples, 40, random_state=seed)
    random = np.random.default_rng(seed)
    X[["f0", "f1"]] = random.normal(size=(samples, 2))
    time = random.exponential(np.exp(-confounded * (X["age"] - 60) / 10 - planted * (X["f0"] > X["f1"])))
    end = random.uniform(0.3, 3, samples)
    return X, pm.survival(np.minimum(time, end).round(2), time < end)


def three_classes(samples, planted, confounded, seed=0):
    X, _ = pm.datasets.simulate_confounded("gaussian", samples, 40, random_state=seed)
    random = np.random.default_rng(seed)
    y = np.digitize(confounded * (X["age"] - 60) / 10 + random.normal(size=samples), [-0.5, 0.5])
    X.iloc[:, :6] = random.normal(size=(samples, 6)) + planted * np.kron(np.eye(3)[y] - 0.5, [1, -1])
    return X, np.array(["early", "middle", "severe"])[y]


# A pair adds less to C, and is shown to less often, when age already predicts the hazard.
@pytest.mark.parametrize(("confounded", "least_power"), [(0, 0.8), (1, 0.3)])
def test_a_planted_prognostic_pair_is_recovered(confounded, least_power):
    design = BRIEF | {"covariates": COVARIATES, "k": 1, "repeats": 1, "draws": 0, "other_rules": False, "n_jobs": 1}
    results = [pm.discover(*followed_up(400, 1.2, confounded, seed), **design) for seed in range(30)]
    assert {result.adjust for result in results} == {"weight"}
    assert np.mean([result.pairs.iloc[0][["higher", "lower"]].tolist() == ["f0", "f1"] for result in results]) >= 0.9
    assert np.mean([result.gain.low > 0 for result in results]) >= least_power
    assert np.mean([result.permutation_p == 0.05 for result in results]) >= 0.9
    ratios = np.log(
        pd.concat([result.risk_groups.hazard_ratios.tail(1) for result in results])[["estimate", "low", "high"]]
    )
    assert ratios["estimate"].mean() == pytest.approx(1.2, abs=0.1)
    assert ((ratios["low"] < 1.2) & (ratios["high"] > 1.2)).mean() >= 0.85


@pytest.mark.parametrize("confounded", [0, 1])
def test_null_survival_and_null_classes_give_chance(confounded):
    concordances, aurocs = [], []
    for seed in range(30):
        X, y = followed_up(800, 0, confounded, seed)
        concordances.append(pm.KTSPClassifier(covariates=COVARIATES).fit(X[:400], y[:400]).score(X[400:], y[400:]))
        X, y = three_classes(800, 0, confounded, seed)
        margins = pm.KTSPClassifier(covariates=COVARIATES).fit(X[:400], y[:400]).decision_function(X[400:])
        aurocs.append(roc_auc_score(pd.get_dummies(y[400:]), margins))
    assert np.allclose([np.mean(concordances), np.mean(aurocs)], 0.5, atol=0.03)


def test_the_adjusted_c_index_removes_what_the_covariates_explain():
    result = pm.compare(*followed_up(600, 0, 1), covariates=COVARIATES, adjust="none", repeats=2)
    assert result.estimate("ktsp", "none").low > 0.62
    assert result.estimate("ktsp", "none", "adjusted_c_index").estimate == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("confounded", [0, 1])
def test_planted_three_class_rules_are_recovered(confounded):
    result = pm.discover(*three_classes(450, 1.8, confounded), covariates=COVARIATES, k=1, **BRIEF)
    own = result.pairs.query("adjustment == 'residual'")[["case", "higher", "lower"]].to_numpy().tolist()
    assert own == [["early", "f0", "f1"], ["middle", "f2", "f3"], ["severe", "f4", "f5"]]
    assert (
        result.per_class.query("model == 'ktsp' and adjustment == 'weight' and metric == 'auroc'")["low"].min() > 0.75
    )
    assert result.confusion.query("model == 'ktsp' and adjustment == 'residual'")["samples"].sum() == pytest.approx(450)


@pytest.mark.parametrize("multiclass", ["one-vs-rest", "one-vs-one"])
def test_validation_of_three_classes_equals_scikit_learn(multiclass):
    X, y = three_classes(600, 1.5, 1)
    model = pm.KTSPClassifier(3, covariates=COVARIATES, adjust="weight", multiclass=multiclass).fit(X[:300], y[:300])
    result, called = pm.predict(model, X[300:], np.char.upper(y[300:])), model.predict(X[300:])
    scores = result.summary.set_index("metric")["estimate"]
    assert scores["accuracy"] == pytest.approx(accuracy_score(y[300:], called))
    assert scores["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y[300:], called))
    assert scores["auroc"] == pytest.approx(roc_auc_score(pd.get_dummies(y[300:]), model.decision_function(X[300:])))
    assert scores["accuracy"] > 0.7
    assert 0 < result.predictions["tied"].sum() < 100


def test_validation_reports_c_and_which_pairs_kept_their_direction():
    X, y = followed_up(400, 1.5, 0)
    model = pm.KTSPClassifier(3, covariates=COVARIATES).fit(X[:200], y[:200])
    result = pm.predict(model, X[200:], y[200:])
    expected = oracle.concordance(y["time"][200:], y["event"][200:], model.decision_function(X[200:]))
    assert result.summary["estimate"][0] == pytest.approx(expected)
    assert result.risk_groups.log_rank_p < 0.01
    assert result.pairs["kept_direction"][0]
    changed = X[200:].rename(columns={"f0": "f1", "f1": "f0"}).drop(columns=model.pairs_["lower"][2])
    directions = pm.predict(model, changed, y[200:]).pairs["kept_direction"]
    assert not directions[0]
    assert directions.isna().tolist() == [False, False, True]


@pytest.mark.parametrize("settings", [{}, {"signature": "pc1"}, {"signature": "mean"}, {"learner": "ktsp"}], ids=str)
def test_a_prognostic_panel_beats_random_ones(settings):
    X, y = followed_up(300, 1.5, 0.5)
    X[["f0", "f1"]] += np.outer(X["f0"] - X["f1"], [1, -1])
    design = {"covariates": COVARIATES, "draws": 19, "size_curve": False, "permutations": 0}
    result = pm.baseline(
        X,
        y,
        panel={"f0": 1, "f1": -1} if "signature" in settings else ["f0", "f1"],
        origin="independent",
        **design,
        **settings,
    )
    assert result.p_value == 0.05
    assert result.tests["gain_low"][0] > 0


def test_a_baseline_of_three_classes_is_macro_averaged():
    X, y = three_classes(300, 2.5, 0)
    result = pm.baseline(X.iloc[:, :40], y, panel=["f0", "f1"], origin="independent", draws=19, size_curve=False)
    # The panel tells one class from the rest, and each other class only from that one.
    assert result.tests["estimate"][0] == pytest.approx((1 + 0.75 + 0.75) / 3, abs=0.04)
    assert result.tests["signal_p"][0] == 0.05


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        ([1, 2, 3, 4], [0, 0, 0, 0], "no events"),
        ([1, -2, 3, 4], [1, 1, 0, 1], "negative"),
        ([1, 2, 3, 4], [0, 1, 2, 1], "two values"),
        ([1, 2, 3, 4], [1, 2, 2, 1], "--event-value"),
    ],
)
def test_bad_survival_input_is_refused(time, event, message):
    with pytest.raises(pm.InputError, match=message):
        pm.compare(np.eye(4), pm.survival(time, event))


def test_an_event_code_can_be_named_and_a_class_of_one_is_refused():
    assert pm.survival([1, 2, 3], [2, 1, 2], event_value=2)["event"].tolist() == [1, 0, 1]
    with pytest.raises(pm.InputError, match="'c' has only one sample"):
        pm.compare(np.eye(7), list("aaabbbc"))
