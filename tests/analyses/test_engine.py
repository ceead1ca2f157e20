"""What all the analyses share: one cross-validation, one way to stack, and one set of options."""

import dataclasses
import inspect
import pickle
import threading
from concurrent.futures import CancelledError

import pytest

import pairmark as pm
from pairmark.specs.requests import DiscoverRequest
from pairmark.workflows import studies as workflows
from validation import studies

COVARIATES = ["age", "sex"]


@pytest.fixture(scope="module")
def cohort():
    return pm.datasets.simulate_confounded("missing", 150, 30, planted=1)


def test_compare_and_baseline_give_one_answer_for_one_model(cohort):
    compared = pm.compare(*cohort, covariates=COVARIATES, models=["ktsp", "ktsp+covariates"], adjust="none", repeats=1)
    design = {"panel": ["f0", "f1"], "origin": "independent", "draws": 1, "repeats": 1, "size_curve": False}
    tested = pm.baseline(*cohort, covariates=COVARIATES, learner="ktsp", **design)
    arms = tested.summary.query("metric == 'auroc'").set_index("arm")["estimate"]
    for arm, model in {"covariates": "covariates", "all": "ktsp", "all+covariates": "ktsp+covariates"}.items():
        assert arms[arm] == pytest.approx(compared.estimate(model, "none").estimate)


def test_a_useless_rule_costs_the_covariates_little_in_every_analysis():
    assert studies.cost_of_a_useless_rule(runs=20).min() > -0.015


def test_a_mistyped_option_is_reported_against_the_function_that_was_called(cohort):
    with pytest.raises(TypeError, match=r"compare\(\) has no option 'fold'. Did you mean 'folds'"):
        pm.compare(*cohort, fold=3)
    with pytest.raises(TypeError, match=r"baseline\(\) needs the option 'origin'"):
        pm.baseline(*cohort, panel=["f0"])


def test_python_and_the_command_line_show_the_same_help(cli):
    sentence = "Shuffles of the outcome."
    assert sentence in pm.discover.__doc__
    assert sentence in cli("discover", "--help")
    assert inspect.signature(pm.discover).parameters["permutations"].default == 199


def test_a_result_is_frozen_and_can_be_pickled(cohort):
    design = {"covariates": COVARIATES, "draws": 3, "progress": lambda *_: None}
    for result in (
        pm.discover(*cohort, repeats=1, **design),
        pm.baseline(*cohort, panel="f0", origin="independent", **design),
    ):
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.summary = None
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize("last_step", ["Cross-validating", "Permuting outcomes", "Writing the report"])
def test_a_cancelled_workflow_stops_and_writes_nothing(cohort, tmp_path, last_step):
    cohort[0].assign(y=cohort[1]).to_csv(tmp_path / "study.csv", index_label="sample")
    cancel, steps = threading.Event(), []

    def progress(step, done, total):
        steps.append(step)
        if step == last_step:
            cancel.set()

    files = {"features": tmp_path / "study.csv", "outcome": "y", "out": tmp_path / "out"}
    with pytest.raises(CancelledError):
        workflows.discover(DiscoverRequest(**files, covariates=COVARIATES, repeats=2, progress=progress, cancel=cancel))
    assert steps[-1] == last_step
    assert not (tmp_path / "out").exists()
