import numpy as np
import pytest

import pairmark as pm


@pytest.fixture(autouse=True)
def _without_drawing(blank_figures):
    """Applies to every test of the command line."""


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A small simulated study in the working directory, as features.csv and samples.csv."""
    X, y = pm.datasets.simulate_confounded("missing", 120, 12, planted=2.5)
    X.index = [f"S{number:03}" for number in range(120)]
    samples = X[["age", "sex"]].assign(group=np.where(y, "Sick", "Well"), site=np.arange(120) % 3)
    X.drop(columns=["age", "sex"]).to_csv(tmp_path / "features.csv", index_label="id")
    samples[::-1].to_csv(tmp_path / "samples.csv", index_label="id")
    monkeypatch.chdir(tmp_path)
    return X, samples
