"""What can be worked out about one person from the files that users share."""

import json

import numpy as np
import pandas as pd
import pytest

import pairmark as pm


@pytest.fixture
def study():
    random, y = np.random.default_rng(0), np.arange(120) % 2
    X = pd.DataFrame(random.normal(10, 1, (120, 4)) + np.outer(y, [1, -1, 1, -1])).add_prefix("f")
    X.iloc[0] += 4
    return X.assign(age=random.integers(40, 80, 120), town=np.resize(["A", "A", "B"], 120)), y


def lone_level(X):
    return X.assign(town=X["town"].mask(X.index == 0, "Tiny")), {}


def lone_among_gaps(X):
    X = X.assign(town=X["town"].mask(X.index < 6, "Tiny"))
    X.iloc[1:6, :4] = np.nan
    return X, {}


def lone_number(X):
    return X.assign(dose=np.where(X.index == 0, 37.5, 0)), {}


def lone_subject(X):
    X = X.assign(town=X["town"].mask(X.index.isin([0, 2, 4]), "Tiny"))
    X.iloc[[2, 4]] = X.iloc[[0, 0]]
    return X, {"groups": np.where(X["town"] == "Tiny", 0, X.index)}


@pytest.mark.parametrize("setting_apart", [lone_level, lone_among_gaps, lone_number, lone_subject])
@pytest.mark.parametrize("settings", [{}, {"guards": False}, {"controls_only": True}], ids=str)
def test_a_person_whom_the_covariates_set_apart_cannot_be_read_from_the_model(study, tmp_path, setting_apart, settings):
    X, design = setting_apart(study[0])
    design |= {"covariates": list(X.columns[4:]), "k": 2, "repeats": 1, "draws": 0, "permutations": 0}
    result = pm.discover(X, study[1], **design, **settings)
    result.model.save(tmp_path / "model.json")
    # The stored regression's value for that person is their own less their residual.
    residuals = pm.load_model(tmp_path / "model.json")._compared(X[:1])
    assert residuals.min() > 2
    assert "37.5" not in result.analysed.table.to_csv()
    if setting_apart in (lone_level, lone_number):
        assert not result.audit["covariate"].str.contains("Tiny|dose").any()


def numbers_in(content):
    if isinstance(content, dict | list):
        return [n for each in (content.values() if isinstance(content, dict) else content) for n in numbers_in(each)]
    return [content] if isinstance(content, float) else []


@pytest.mark.parametrize("samples", [101, 120])
def test_no_stored_number_is_somebodys_own(study, tmp_path, samples):
    X, y = study[0][:samples].copy(), study[1][:samples]
    X.iloc[:, :4] = np.exp(X.iloc[:, :4]).round(1)
    X.iloc[5, 0], X["dose"] = 0, np.where(X.index == 0, 37.5, 0)
    pm.KTSPClassifier(k=2, covariates=["age", "town", "dose"]).fit(X, y).save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())["residuals"]
    age, _, dose = stored["covariates"]
    derived = [2 * stored["log_offset"], dose["mean"] * samples, dose["scale"] * samples / np.sqrt(samples - 1)]
    measured = X.drop(columns=["town", "age"]).to_numpy(float)
    assert not np.isclose(measured[measured > 0][:, None], numbers_in(stored) + derived, rtol=1e-7).any()
    knots = age["mean"] + age["scale"] * np.array(age["knots"])
    assert not np.isclose(knots, np.percentile(X["age"], [0, 50, 100], method="higher")).any()
