import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairmark as pm

COVARIATES = ["age", "sex"]
STORED = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.filterwarnings("ignore:.*No pair votes")


@pytest.fixture
def saved(tmp_path):
    X, y = pm.datasets.simulate_confounded("floor", 200, 20, planted=1.0)
    pm.KTSPClassifier(covariates=COVARIATES, adjust="residual").fit(X, y).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("kind", ["floor", "unlogged", "missing"])
@pytest.mark.parametrize(
    "settings", [{"adjust": "weight"}, {"adjust": "center"}, {"adjust": "residual"}, {"scale": True}, {"guards": False}]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_reloaded_model_gives_the_same_bits_alone_and_in_a_batch(tmp_path, kind, settings, classes):
    X, y = pm.datasets.simulate_confounded(kind, 150, 20, planted=1.0)
    labels = np.array(["a", "b", "c"])[y + (np.arange(150) % 2) * (classes - 2)]
    model = pm.KTSPClassifier(covariates=COVARIATES, **settings).fit(X, labels)
    model.save(tmp_path / "model.json")
    loaded = pm.load_model(tmp_path / "model.json")
    own = X[[*loaded.model_.features[::-1], *loaded.model_.covariates]]
    assert loaded.pairs_.equals(model.pairs_)
    assert np.array_equal(loaded.predict(own), model.predict(X))
    alone = np.concatenate([loaded.decision_function(own[row : row + 1]) for row in range(0, 150, 15)])
    assert np.array_equal(alone, model.decision_function(X)[::15])


def test_the_file_holds_only_the_chosen_features(saved):
    content = json.loads(saved.read_text())
    used = {pair[side] for pair in content["rules"][0]["pairs"] for side in ("higher", "lower")}
    assert set(content["residuals"]["features"]) == used
    assert content["format_version"] == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "Upgrade pairmark"),
        (lambda text: text.replace('"higher": "f', '"higher": "g', 1), "different features"),
        (lambda text: text.replace('"coefficients": [', '"coefficients": [1.0,', 1), "do not match the covariates"),
        (lambda text: text.replace('"coefficients": [', '"coefficients": [NaN,', 1), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"residuals": None}), "do not agree"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(pm.InputError, match=message):
        pm.load_model(saved)


def exact_numbers(column):
    """pandas' own parser can be off in the last bit."""
    return column if column.str.contains("^[A-Za-z]", na=False).any() else column.astype(float)


@pytest.mark.parametrize("folder", sorted(STORED.glob("model_*")), ids=lambda folder: folder.name)
def test_a_released_model_file_opens_whole_and_predicts_the_same(folder):
    samples = pd.read_csv(folder / "samples.csv", dtype=str).apply(exact_numbers)
    model, stored = pm.load_model(folder / "model.json"), json.loads((folder / "model.json").read_text())
    assert np.array_equal(model.decision_function(samples).reshape(len(samples), -1), samples.filter(like="margin"))
    if "prediction" in samples:
        assert model.predict(samples).tolist() == samples["prediction"].tolist()
    pairs = pd.DataFrame(pair for rule in stored["rules"] for pair in rule["pairs"])
    pd.testing.assert_frame_equal(model.pairs_[pairs.columns], pairs)
