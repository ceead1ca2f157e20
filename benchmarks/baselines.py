"""Bootstraps, baselines and sweeps, beside plain loops. The loops are timed on a sample of their work."""

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pairmark as pm
from benchmarks.harness import PeakMemory, peer, row, timed, timed_fairly
from pairmark.cohort.labels import as_outcome
from pairmark.cohort.sampling import Sampling
from pairmark.evaluation.random_panels import random_panel
from validation.splits import partitions, sweep_partition

SIZES = (5, 50, 100, 500, 1000)
COVARIATES = ["age", "sex"]
_PAPER_DESIGN = {"covariates": COVARIATES, "holdout": 0.2}
_LOOP_MEASURES = (metrics.precision_score, metrics.recall_score, metrics.f1_score)


def biobank(**settings: object) -> tuple[pd.DataFrame, pm.datasets.Biobank]:
    """The simulated cohort's proteins with age and sex."""
    simulated = pm.datasets.simulate_biobank(**settings)
    for name in set(simulated.demographics) - set(COVARIATES):
        del simulated.X[name]
    return simulated.X, simulated


def _bootstrap_loop(y: np.ndarray, scores: np.ndarray, count: int, threshold: float | None = None) -> np.ndarray:
    values = []
    for rows in np.random.default_rng(0).integers(len(y), size=(count, len(y))):
        calls = [] if threshold is None else [measure(y[rows], scores[rows] >= threshold) for measure in _LOOP_MEASURES]
        values.append([metrics.roc_auc_score(y[rows], scores[rows]), *calls])
    return np.array(values)


def _loop_fit(X: pd.DataFrame, columns: list[str], y: np.ndarray, held: np.ndarray, penalty: float) -> np.ndarray:
    """Ridge with one given penalty, which is the least that a loop could do."""
    values = X[columns].to_numpy()
    model = make_pipeline(SimpleImputer(), StandardScaler(), Ridge(penalty)).fit(values[~held], y[~held])
    return model.predict(values[held])


def bootstraps() -> None:
    random = np.random.default_rng(0)
    y = (random.random(10_591) < 0.027).astype(int)
    scores = random.normal(size=len(y)) + y
    ours, table = timed(lambda: pm.bootstrap_metrics(y, scores, 1.0, bootstraps=10_000).set_index("metric"), 5)
    theirs, values = timed_fairly(lambda: _bootstrap_loop(y, scores, 500, 1.0))
    interval = table.loc[["auroc", "precision", "recall", "f1"], ["low", "high"]].T
    agrees = np.allclose(np.percentile(values, [2.5, 97.5], axis=0), interval, atol=0.01)
    row(
        "10,000 bootstraps of four measures on 10,591 rows, against scikit-learn", ours, 20 * theirs, 200, agrees=agrees
    )


def panels() -> None:
    X, simulated = biobank(outcomes=1)
    del X["age"], X["sex"]
    y, panel = simulated.case_studies["dementia"].to_numpy(), simulated.panels["dementia"]
    settings = {"panel": panel, "origin": "independent", "holdout": 0.2, "bootstraps": 100}
    pm.baseline(X[:8000], y[:8000], draws=2, all_features=False, size_curve=False, **settings)
    with PeakMemory() as memory:
        ours, result = timed_fairly(lambda: pm.baseline(X, y, draws=1000, **settings))
    held = partitions(y, holdout=0.2)[0].parts == 0

    def loop(names: str) -> float:
        scores = _loop_fit(X, names.split(" | "), y, held, 1000)
        _bootstrap_loop(y[held], scores, 100, np.quantile(scores, 0.7))
        return metrics.roc_auc_score(y[held], scores)

    theirs, aurocs = timed_fairly(lambda: result.draws["features"][:10].map(loop))
    agrees = np.allclose(aurocs, result.draws["auroc"][:10], atol=0.01)
    row(
        "1,000 panels of 11, 52,956 x 2,923, 100 bootstraps, against scikit-learn",
        ours,
        100 * theirs,
        50,
        memory.gigabytes,
        agrees=agrees,
    )


def _panel(X: pd.DataFrame, size: int, draw: int = 0) -> list[str]:
    return list(X.columns[random_panel(np.arange(X.shape[1] - len(COVARIATES)), size, 0, draw)])


def sweep() -> None:
    X, simulated = biobank()
    pm.sweep(X[:8000], simulated.outcomes[:8000].iloc[:, :9], sizes=[5], draws=1, **_PAPER_DESIGN)
    with PeakMemory() as memory:
        ours, result = timed_fairly(lambda: pm.sweep(X, simulated.outcomes, **_PAPER_DESIGN))
    held, numeric = (
        sweep_partition(simulated.outcomes, 5, 0.2).parts == 0,
        X.assign(sex=X["sex"] == "male").astype({"sex": float}),
    )
    theirs, gaps = 0.0, []
    # An outcome of middling frequency, where the loop's fixed penalty costs it little.
    name = simulated.outcomes.sum().sub(3000).abs().idxmin()
    y, drawn = (
        simulated.outcomes[name].to_numpy(int),
        result.draws.query("outcome == @name and draw == 1").set_index("size"),
    )
    for size in SIZES:
        fitting, scores = timed(
            lambda size=size: _loop_fit(numeric, [*_panel(X, size), *COVARIATES], y, held, 10_000), 3
        )
        theirs += 100 * 607 * (fitting + timed(lambda scores=scores: _bootstrap_loop(y[held], scores, 100), 3)[0])
        gaps.append(metrics.roc_auc_score(y[held], scores) - drawn["auroc"][size])
    row(
        "The whole sweep with `linear`, against scikit-learn",
        ours,
        theirs,
        2000,
        memory.gigabytes,
        4,
        np.abs(gaps).max() < 0.03,
    )


def sweep_with_exclusions() -> None:
    X, simulated = biobank(at_risk_varies=True)
    plain, _ = timed_fairly(lambda: pm.sweep(X, simulated.outcomes.fillna(0), **_PAPER_DESIGN))
    with PeakMemory() as memory:
        varied, _ = timed_fairly(lambda: pm.sweep(X, simulated.outcomes, **_PAPER_DESIGN))
    row(
        "The whole sweep with subgroups and prevalent cases, against the plain sweep",
        varied,
        plain,
        1 / 3,
        memory.gigabytes,
        4,
    )


def timed_sweep() -> None:
    X, simulated = biobank()
    random, events = np.random.default_rng(0), simulated.outcomes
    # Everyone is followed for 10 to 14 years, and a case is diagnosed at any time within them.
    days = random.uniform(3650, 5100, (len(events), 1)) * np.where(events, random.random(events.shape), 1)
    times = pd.DataFrame(np.ceil(days).astype(np.float32), events.index, events.columns)
    outcomes = pd.concat({"event": events, "time": times}, axis=1)
    del days, times
    for each in (events, outcomes):
        pm.sweep(X[:4000].iloc[:, -50:], each[:4000], sizes=[5], draws=1, **_PAPER_DESIGN)
    plain, _ = timed_fairly(lambda: pm.sweep(X, events, **_PAPER_DESIGN))
    with PeakMemory() as memory:
        ours, result = timed_fairly(lambda: pm.sweep(X, outcomes, **_PAPER_DESIGN))
    is_held = sweep_partition(events, 5, 0.2).parts == 0
    parts = np.where(is_held, 0, random.integers(1, 5, len(X)))
    panel = X[_panel(X, 50)]
    values = panel.fillna(panel[~is_held].mean()).assign(age=X["age"], sex=X["sex"] == "male")
    drawn, gaps = result.draws.query("draw == 1 and size == 50").set_index("outcome")["c_index"], []
    for cases in (500, 1000, 2000, 4000, 8000):
        name = events.sum().sub(cases).abs().idxmin()
        gaps.append(
            drawn[name]
            - peer("ridge_cox", values, events[name], time=outcomes["time", name].to_numpy(), parts=parts)[1]
        )
    spread = f"{min(gaps):+.3f} to {max(gaps):+.3f}"
    job = f"The whole sweep by time to event, against the plain one; C less ridge Cox's is {spread}"
    row(job, ours, plain, 1 / 3, memory.gigabytes, 4, np.abs(gaps).max() < 0.01)


def boosting() -> None:
    import lightgbm

    X, simulated = biobank(outcomes=6)
    settings, sizes = pm.Boosting.as_published(), (5, 50, 100, 500)
    # The arm of all features is kept to the paper's largest random size, so that this takes minutes, not hours.
    X = X.iloc[:, :1000]
    with PeakMemory() as memory:
        ours, result = timed_fairly(
            lambda: pm.sweep(X, simulated.outcomes, sizes=sizes, draws=1, holdout=0.2, learner="boosting")
        )
    held, gaps = sweep_partition(simulated.outcomes, 5, 0.2).parts == 0, []
    summary = result.summary.set_index(["outcome", "size"])

    def loop() -> None:
        for name, column in simulated.outcomes.items():
            y = column.to_numpy(int)
            outcome = as_outcome(y[~held])
            weights, (fitted, watched) = settings.sample_weights(outcome), settings.split(outcome, Sampling(), 0)
            for size in (*sizes, None):
                values = (
                    X.to_numpy() if size is None else X.iloc[:, random_panel(np.arange(1000), size, 0, 0)].to_numpy()
                )
                sets = [
                    lightgbm.Dataset(values[~held][rows], y[~held][rows], weight=weights[rows])
                    for rows in (fitted, watched)
                ]
                parameters = settings.parameters(*values.shape, 0) | {"num_threads": 0}
                booster = lightgbm.train(
                    parameters,
                    sets[0],
                    settings.rounds,
                    sets[1:],
                    callbacks=[lightgbm.early_stopping(10, verbose=False)],
                )
                scores = booster.predict(values[held])
                _bootstrap_loop(y[held], scores, 100)
                own = summary["auroc_all"][name, 5] if size is None else summary["auroc"][name, size]
                gaps.append(metrics.roc_auc_score(y[held], scores) - own)

    theirs, _ = timed_fairly(loop)
    row(
        f"A sweep with `boosting`, 52,956 x 1,000, 6 outcomes, against LightGBM; mean AUROC {-np.mean(gaps):+.3f}",
        ours,
        theirs,
        4,
        memory.gigabytes,
        4,
        np.mean(gaps) <= 0,
    )


def signature() -> None:
    random = np.random.default_rng(0)
    values, age, grade = random.normal(size=(150, 20_000)), random.normal(size=150), random.integers(2, size=150)
    values += random.normal(size=(150, 1)) * random.normal(0.2, 0.3, 20_000)
    time = random.exponential(np.exp(-0.4 * age - values.mean(axis=1)))
    time, event = np.minimum(time, 1).round(2), time < 1
    X, y = pd.DataFrame(values).add_prefix("x").assign(age=age, grade=grade), pm.survival(time, event)
    same_work = {"permutations": 0, "size_curve": False, "bootstraps": 0, "repeats": 1}
    ours, result = timed(
        lambda: pm.baseline(
            X, y, panel=X.columns[:70], origin="independent", signature="mean", covariates=["age", "grade"], **same_work
        ),
        3,
    )
    drawn = result.draws.query("arm == 'random'")[:100]
    columns = np.array([[int(name[1:]) for name in names.split(" | ")] for names in drawn["features"]])
    parts = partitions(y)[0].parts
    theirs, found = peer(
        "coxph", values, event, 3, time=time, parts=parts, panels=columns, covariates=np.c_[age, grade]
    )
    row(
        "A 70-gene signature against 1,000 random ones, 150 x 20,000, against coxph",
        ours,
        10 * theirs,
        20,
        agrees=np.allclose(found[0], drawn["c_index"]),
    )
