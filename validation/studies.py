"""Simulation studies. Each takes its number of runs, and is the same every time."""

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import pairmark as pm
from pairmark.analyses.rule_checks import any_signal
from pairmark.analyses.sweep.outcomes import read_outcomes, sharing_groups
from pairmark.analyses.sweep.pieces import ALL_FEATURES, Job, Piece
from pairmark.cohort.binary import Binary
from pairmark.cohort.cohort import Cohort, Features, prepare_cohort
from pairmark.cohort.sampling import Sampling
from pairmark.cohort.table import split_table
from pairmark.datasets import simulate_confounded
from pairmark.learners.final_rule import pair_rules
from pairmark.learners.fold import Fold
from pairmark.learners.ridge import Ridge
from pairmark.learners.scaling import Scaling
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.specs.analyses import FitSpec

COVARIATES = ["age", "sex"]
LEAN = {"size_curve": False, "all_features": False, "n_jobs": 1}
_FRESH = 4000


def held_out_auroc(kind: str, runs: int, **settings: object) -> float:
    """With 700 training samples, and no signal but the covariates'."""
    scores = []
    for run in range(runs):
        X, y = simulate_confounded(kind, 1400, random_state=run)
        model = pm.KTSPClassifier(covariates=COVARIATES, n_jobs=1, **settings).fit(X[:700], y[:700])
        scores.append(roc_auc_score(y[700:], model.decision_function(X[700:])))
    return float(np.mean(scores))


def planted_found(kind: str, runs: int, adjust: str) -> float:
    """The share of runs whose top pair is the planted one."""
    found = 0
    for run in range(runs):
        X, y = simulate_confounded(kind, planted=1.2, random_state=run)
        top = pm.KTSPClassifier(covariates=COVARIATES, adjust=adjust, n_jobs=1).fit(X, y).pairs_.iloc[0]
        found += (top["higher"], top["lower"]) == ("f0", "f1")
    return found / runs


def study(
    samples: int, signal: float, confounded: bool, seed: int, features: int = 60
) -> tuple[pd.DataFrame, np.ndarray]:
    """Without confounding, the features and the covariates come from different people."""
    X, y = simulate_confounded("gaussian", samples, features, signal * confounded, seed)
    if confounded:
        return X, y
    random = np.random.default_rng(seed)
    y = random.permutation(y)
    X[["f0", "f1"]] += signal * np.outer(y - 0.5, [1, -1])
    return X, y


def compare_coverage(samples: int, signal: float, confounded: bool, runs: int, repeats: int = 10) -> pd.Series:
    """How often intervals hold what the rule fitted to all the samples scores on fresh ones."""
    covered = []
    for run in range(runs):
        X, y = study(samples + _FRESH, signal, confounded, run)
        (seen, fresh), (known, truth) = (X[:samples], X[samples:]), (y[:samples], y[samples:])
        result = pm.compare(seen, known, covariates=COVARIATES, adjust="residual", repeats=repeats, n_jobs=1)
        rule, top = (pm.KTSPClassifier(k, covariates=COVARIATES, n_jobs=1).fit(seen, known) for k in ("auto", 1))
        auroc, single = (roc_auc_score(truth, model.decision_function(fresh)) for model in (rule, top))
        paired = result.differences.query("model == 'ktsp' and minus_model == 'tsp' and metric == 'auroc'").iloc[0]
        checks = {
            "AUROC": (result.estimate("ktsp", "residual"), auroc),
            "Balanced accuracy": (
                result.estimate("ktsp", "residual", "balanced_accuracy"),
                balanced_accuracy_score(truth, rule.predict(fresh)),
            ),
            "Paired difference": (paired, auroc - single),
        }
        covered.append({name: interval.low <= value <= interval.high for name, (interval, value) in checks.items()})
    return pd.DataFrame(covered).mean()


def baseline_coverage(samples: int, signal: float, confounded: bool, runs: int) -> pd.Series:
    """The same for a panel of five, and for its gain over the covariates."""
    settings = {"panel": [f"f{n}" for n in range(5)], "origin": "independent", "covariates": COVARIATES, "draws": 1}
    covered = []
    for run in range(runs):
        X, y = study(samples + _FRESH, signal, confounded, run, features=12)
        result = pm.baseline(X[:samples], y[:samples], bootstraps=254, permutations=0, **settings, **LEAN)
        truth = pm.baseline(
            X[:samples], y[:samples], test=(X[samples:], y[samples:]), bootstraps=0, permutations=0, **settings, **LEAN
        )
        own, real = (each.summary.query("arm == 'panel'").set_index("metric") for each in (result, truth))
        inside = real["estimate"].between(own["low"], own["high"])
        gain = result.tests["gain_low"][0] <= truth.tests["gain"][0] <= result.tests["gain_high"][0]
        covered.append(
            {
                "AUROC": inside["auroc"],
                "Average precision": inside["average_precision"],
                "Precision": inside["precision"],
                "Recall": inside["recall"],
                "F1": inside["f1"],
                "Gain": gain,
            }
        )
    return pd.DataFrame(covered).mean()


def top_score_p_values(
    adjust: str, confounded: bool, runs: int, samples: int = 200, kind: str = "gaussian"
) -> np.ndarray:
    """Permutation p-values where no feature has a signal of its own."""
    p_values = []
    for run in range(runs):
        X, y = simulate_confounded(kind, samples, random_state=run) if confounded else study(samples, 0, False, run)
        spec = FitSpec(covariates=COVARIATES)
        cohort = prepare_cohort(X, y, spec)
        p_values.append(any_signal(pair_rules(cohort, spec, adjust), Fold.whole(cohort, Workers(), run), 39).p_value)
    return np.array(p_values)


@single_threaded_blas
def wide_top_score_p_values(runs: int) -> np.ndarray:
    """On noise, with the usual 199 permutations, most of which are not made."""
    p_values, spec = [], FitSpec()
    for run in range(runs):
        cohort = prepare_cohort(np.random.default_rng(run).normal(size=(60, 2000)), np.arange(60) % 2, spec)
        p_values.append(any_signal(pair_rules(cohort, spec, None), Fold.whole(cohort, Workers(), run), 199).p_value)
    return np.array(p_values)


def panel_p_values(origin: str, runs: int, signal: float) -> pd.DataFrame:
    """Arbitrary panels among features that all share `signal`; or the best-looking ones, for "this-data"."""
    rows = []
    for run in range(runs):
        random = np.random.default_rng(run)
        y = np.arange(100) % 2
        X = pd.DataFrame(random.normal(size=(100, 500)) + np.outer(y, random.normal(0, signal, 500))).add_prefix("f")
        panel = X.columns[:5] if origin == "independent" else X.corrwith(pd.Series(y)).abs().nlargest(5).index
        test = pm.baseline(
            X, y, panel=list(panel), origin=origin, draws=39, repeats=2, bootstraps=0, random_state=run, **LEAN
        ).tests.iloc[0]
        rows.append({"random": np.fmin(test["p_value"], test["selection_p_value"]), "signal": test["signal_p"]})
    return pd.DataFrame(rows)


def cost_of_noise(samples: int, prevalence: float, size: int, runs: int) -> float:
    """The change in held-out AUROC when features of pure noise join the covariates."""
    changes = []
    for run in range(runs):
        random = np.random.default_rng(run)
        X = pd.DataFrame(random.normal(size=(samples, 4 * size))).add_prefix("f")
        X = X.assign(age=random.normal(size=samples), sex=random.integers(2, size=samples))
        liability = X["age"] + 0.5 * X["sex"] + random.logistic(size=samples)
        y = (liability > liability.quantile(1 - prevalence)).to_numpy()
        result = pm.baseline(
            X,
            y,
            panel=X.columns[:size],
            origin="independent",
            covariates=COVARIATES,
            draws=10,
            repeats=1,
            bootstraps=0,
            permutations=0,
            **LEAN,
        )
        scores = result.summary.query("metric == 'auroc'").set_index("arm")["estimate"]
        changes.append(scores["random+covariates"] - scores["covariates"])
    return float(np.mean(changes))


def cost_of_a_useless_rule(runs: int, samples: int = 200) -> pd.Series:
    """The change in held-out AUROC, in each analysis, when a vote on noise is stacked on strong covariates."""
    changes = []
    for run in range(runs):
        X, y = simulate_confounded("gaussian", samples, random_state=run)
        X.iloc[:, :-2] = np.random.default_rng(run).normal(size=(samples, X.shape[1] - 2))
        design = {"covariates": COVARIATES, "n_jobs": 1}
        compared = pm.compare(X, y, models=["ktsp+covariates"], adjust=["none"], repeats=1, **design)
        found = pm.discover(X, y, repeats=1, draws=0, permutations=0, **design)
        design |= {"learner": "ktsp", "draws": 1, "bootstraps": 0}
        tested = pm.baseline(
            X, y, panel=X.columns[:20], origin="independent", repeats=1, permutations=0, size_curve=False, **design
        )
        arms = tested.summary.query("metric == 'auroc'").set_index("arm")["estimate"]
        swept = pm.sweep(X, pd.DataFrame({"y": y}), sizes=[20], **design).summary.iloc[0]
        alone = compared.estimate("covariates", "none").estimate
        changes.append(
            {
                "compare": compared.estimate("ktsp+covariates", "none").estimate - alone,
                "discover": found.gain.estimate,
                "baseline, a panel": arms["panel+covariates"] - arms["covariates"],
                "baseline, all features": arms["all+covariates"] - arms["covariates"],
                "sweep": swept["auroc_all"] - swept["auroc_covariates"],
            }
        )
    return pd.DataFrame(changes).mean()


def sharing_error(people: int, proteins: int, outcomes: int, checked: int) -> pd.Series:
    """How far AUROCs move because outcomes with their own exclusions share a covariance.

    Each checked outcome is run again as the only one with its people at risk, on the same split.
    """
    biobank = pm.datasets.simulate_biobank(people, proteins, outcomes, at_risk_varies=True)
    values, names, covariates = split_table(biobank.X, biobank.demographics, None)
    status = read_outcomes(biobank.outcomes, biobank.X.index, None)[1].status
    shared = max(sharing_groups(status >= 0, 0.8, proteins, exact=False), key=len)
    # From the outcome that excludes the most people, through the rest, to the rarest.
    places = np.argsort((status[shared] >= 0).sum(axis=1))[
        np.unique((np.linspace(0, 1, checked) ** 2 * (len(shared) - 1)).astype(int))
    ]
    partition = Sampling().stratify(status == 1, np.random.default_rng(0), holdout=0.2)
    groups = [shared, *([shared[place]] for place in places)]
    cohort = Cohort(Features(values, names), covariates.select(COVARIATES), Binary(status))
    job = Job(cohort, Scaling(), partition, groups, np.arange(proteins), Ridge(True), 0, 0, Workers.create(FitSpec()))
    sizes = [ALL_FEATURES, *(size for size in (5, 50, 1000) if size < proteins)]

    def aurocs(group: int) -> np.ndarray:
        pieces = [Piece(group, 0, size, 0, 5, 0, len(groups[group])) for size in sizes]
        return np.concatenate([measured.points[:, :, 0] for measured in job.workers.map(job.run, pieces)])

    errors = np.abs(aurocs(0)[:, places] - np.hstack([aurocs(group) for group in range(1, len(groups))]))
    excluded = (status[shared][places] < 0).mean(axis=1).max()
    return pd.Series({"Largest share excluded": excluded, "Mean error": errors.mean(), "Largest error": errors.max()})
