"""Sites and matched sets, against naive oracles."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import pairmark as pm
from pairmark.cohort.cohort import prepare_cohort
from pairmark.specs.analyses import DiscoverSpec
from validation import designs


def cohort_of(design):
    X, y, options = design(np.random.default_rng(0))
    return prepare_cohort(X, y, DiscoverSpec(**options))


@pytest.mark.parametrize("design", [designs.sites, designs.matched_but_confounded])
def test_permutations_and_weights_stay_within_each_site_or_set(design):
    cohort = cohort_of(design)
    blocks, donors = cohort.sampling.blocks, cohort.sampling.shuffler(cohort.outcome).donors(np.random.default_rng(0))
    assert np.array_equal(blocks[donors], blocks)
    assert (cohort.outcome.codes[donors] != cohort.outcome.codes).mean() > 0.2
    weights = cohort.outcome.plain_weights()
    assert np.abs(np.bincount(blocks, weights)).max() < 1e-3 * np.abs(weights).sum()


def test_a_matched_set_is_never_split():
    cohort = cohort_of(designs.matched)
    for partition in cohort.sampling.partitions(cohort.outcome, 5, 0, 3):
        assert pd.Series(partition.parts).groupby(cohort.sampling.sets).nunique().max() == 1


def test_the_covariate_model_gives_each_matched_set_an_intercept_of_its_own():
    cohort = cohort_of(designs.matched_but_confounded)
    bmi, cases = cohort.covariates.values, cohort.outcome.codes
    design = np.hstack([bmi, np.eye(60)[cohort.sampling.sets]])
    expected = cases - LogisticRegression(C=1e6, max_iter=5000).fit(design, cases).predict_proba(design)[:, 1]
    assert cohort.outcome.risk_model(bmi.T).residuals == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("design", "option"), [(designs.sites, "sites"), (designs.matched, "matched")])
def test_predict_compares_cases_with_the_controls_of_their_own_site_or_set(design, option):
    X, y, options = design(np.random.default_rng(0))
    X, blocks = X.filter(like="f"), options[option]
    model = pm.KTSPClassifier(k=3).fit(X + np.random.default_rng(1).normal(size=X.shape), y)
    margins = model.decision_function(X)
    within = [roc_auc_score(y[blocks == block], margins[blocks == block]) for block in np.unique(blocks)]
    result = pm.predict(model, X, y, **{option: blocks})
    assert result.summary.set_index("metric")["estimate"]["auroc"] == pytest.approx(np.mean(within), abs=1e-3)


def test_each_site_has_a_named_row_and_a_site_of_one_class_has_no_auroc():
    random, site = np.random.default_rng(0), np.repeat(["Leeds", "York", "Hull"], [100, 100, 30])
    y = (random.random(230) < 0.5) & (site != "Hull")
    X = pd.DataFrame(random.normal(size=(230, 10)) + np.outer(y, [1, -1, *[0] * 8])).add_prefix("f")
    result = pm.discover(X, y, sites=site, draws=0, permutations=0)
    aurocs = result.by_group.query("metric == 'auroc'").set_index("level")
    assert aurocs["estimate"].isna().to_dict() == {"Hull": True, "Leeds": False, "York": False}
    pooled = result.estimate("ktsp", "weight")
    assert pooled.high - pooled.low < 0.2


@pytest.mark.parametrize("command", ["discover", "baseline"])
@pytest.mark.parametrize("name", ["Patient ID", "kin"])
@pytest.mark.usefixtures("blank_figures")
def test_undeclared_repeated_people_get_a_question(cli, tmp_path, command, name):
    X, y, options = designs.repeated_subjects(np.random.default_rng(0))
    X.rename("S{}".format).to_csv(tmp_path / "x.csv", index_label="sample")
    samples = pd.DataFrame({"y": y, name: [f"K{person}" for person in options["groups"]]}).rename("S{}".format)
    samples.to_csv(tmp_path / "s.csv", index_label="sample")
    line = [
        command,
        tmp_path / "x.csv",
        "--samples",
        tmp_path / "s.csv",
        "--outcome",
        "y",
        "--draws",
        3,
        "--repeats",
        1,
    ]
    line += ["--out", tmp_path / "out", *(["--panel", "f0", "--origin", "independent"] * (command == "baseline"))]
    assert all(word in cli(*line, status=2) for word in (name, "--subject", "--matched", "--unrelated"))
    assert not (tmp_path / "out").exists()
    assert "signal" in cli(*line, "--subject", name)
    assert "signal" in cli(*line, "--unrelated", "--force")


def test_the_interval_for_matched_pairs_is_that_of_a_share_of_pairs():
    X, y, options = designs.matched(np.random.default_rng(0), sets=300)
    X = X[["f0", "f1"]].assign(f0=X["f0"] + y)
    model = pm.KTSPClassifier(k=1).fit(X, y)
    margins = model.decision_function(X)
    wins = (np.sign(margins[y] - margins[~y]) + 1) / 2
    found = pm.predict(model, X, y, matched=options["matched"]).summary.set_index("metric").loc["auroc"]
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * wins.std() / np.sqrt(300), rel=0.12)
