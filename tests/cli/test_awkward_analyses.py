"""Studies that invite a wrong statement. In x.csv, G0, G2 and G4 are raised in cases, and G1, G3 and G5 lowered."""

import json

import numpy as np
import pandas as pd
import pytest

import pairmark as pm

pytestmark = pytest.mark.usefixtures("blank_figures")
STUDY = ["x.csv", "--samples", "s.csv", "--outcome", "y", "--out", "out"]
BRIEF = ["--repeats", 2, "--draws", 19, "--permutations", 19]
INDEPENDENT = ["--origin", "independent"]
Y = np.arange(80) % 2


def features(columns=30):
    shifts = np.resize([1.2, -1.2], columns) * (np.arange(columns) < 6)
    values = 10 + np.random.default_rng(0).normal(size=(80, columns)) + np.outer(Y, shifts)
    return pd.DataFrame(values).add_prefix("G").rename("S{}".format).rename_axis("sample")


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    features().to_csv("x.csv")
    pd.DataFrame({"y": Y}, features().index).to_csv("s.csv")


def write_panels(tmp_path, panels):
    (tmp_path / "p.gmt").write_text("".join("\t".join([name, "", *members]) + "\n" for name, members in panels.items()))
    return ["--panel-file", "p.gmt", *INDEPENDENT]


def test_a_stated_direction_is_never_relearned(cli):
    said = cli("baseline", *STUDY, *BRIEF, "--panel", "G1", "G3", "--down", "G0", "G2", *INDEPENDENT)
    assert pd.read_csv("out/tests.csv")["estimate"][0] < 0.1
    assert "Yes" not in said


def test_one_good_panel_among_sixty_is_found_whatever_the_first_draws(cli, tmp_path):
    features(100).to_csv("x.csv")
    idle = {f"idle{n}": [f"G{n + 10 + step}" for step in range(4)] for n in range(59)}
    cli("baseline", *STUDY, *write_panels(tmp_path, {"good": [f"G{n}" for n in range(6)], **idle}), *BRIEF)
    found = pd.read_csv("out/tests.csv").set_index("panel")
    assert found.query("q_value <= 0.05").index.tolist() == ["good"]
    assert found["signal_q"]["good"] <= 0.05


def test_two_panels_are_compared_with_each_other(cli, tmp_path):
    cli("baseline", *STUDY, *BRIEF, *write_panels(tmp_path, {"new": ["G0", "G1", "G2", "G3"], "old": ["G8", "G9"]}))
    difference, scores = pd.read_csv("out/differences.csv").iloc[0], pd.read_csv("out/tests.csv")["estimate"]
    assert difference["estimate"] == pytest.approx(scores[0] - scores[1])
    assert 0 < difference["low"] < difference["estimate"] < difference["high"]


def test_fifteen_rules_do_not_hide_a_plain_signal():
    classes = np.arange(90) % 6
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 20)) + 6 * (classes[:, None] == np.arange(20)))
    assert pm.discover(X, classes, multiclass="one-vs-one", repeats=1, draws=0, permutations=39).verdicts["signal"]


def test_features_that_were_filled_with_zeros_count_as_absent(cli):
    pm.KTSPClassifier(k=3).fit(features(), Y).save("model.json")
    features().assign(G0=0, G2=0, G4=0).to_csv("x.csv")
    assert "Zero in every sample" in cli("predict", "model.json", "x.csv", "--out", "out", status=2)


def test_empty_samples_are_left_out_and_named(cli, tmp_path):
    features().mask(pd.Series(np.arange(80) < 15, features().index), axis=0).to_csv("x.csv")
    cli("discover", *STUDY, *BRIEF, "--k", 3)
    (left_out,) = json.loads((tmp_path / "out" / "run.json").read_text())["left_out"]
    assert left_out["names"] == [f"S{n}" for n in range(15)]
    expected = pm.discover(features()[15:], Y[15:], k=3, repeats=2).estimate("ktsp", "none").estimate
    found = pd.read_csv("out/performance.csv").query("model == 'ktsp' and adjustment == 'none' and metric == 'auroc'")
    assert found["estimate"].item() == pytest.approx(expected)


def test_more_pairs_than_the_features_allow_is_explained(cli):
    said = " ".join(cli("discover", *STUDY, *BRIEF, "--k", 50).split())
    assert "50 pairs were asked for" in said
    assert "only 15" in said


def test_sixty_labels_are_too_many_classes(cli):
    pd.DataFrame({"y": [f"kind {n % 60}" for n in range(80)]}, features().index).to_csv("s.csv")
    assert "too many classes" in cli("discover", *STUDY, "--unrelated", status=2)


def test_flaml_runs_on_repeated_subjects():
    design = {"draws": 1, "permutations": 0, "repeats": 1, "holdout": 0.3, "size_curve": False, "all_features": False}
    people = np.arange(80) // 4 * 2 + Y
    learner = pm.Flaml(trials=2)
    result = pm.baseline(
        features(), Y, panel=["G0", "G1"], origin="independent", groups=people, learner=learner, **design
    )
    assert result.tests["estimate"][0] > 0.6


def test_a_listed_set_of_features_can_be_dropped(cli, tmp_path):
    (tmp_path / "drop.txt").write_text("G0\nG1\nG2\n")
    assert "27: 'G3'" in cli("inspect", "x.csv", "--samples", "s.csv", "--exclude", "drop.txt")


def test_predicting_the_training_samples_is_not_called_a_validation(cli, tmp_path):
    pm.KTSPClassifier(k=3).fit(features(), Y).save("model.json")
    assert cli("predict", "model.json", *STUDY).startswith("A pair rule on its own training samples")
    features().sample(frac=1, random_state=0).set_axis(features().index).to_csv("x.csv")
    assert "training samples" not in cli("predict", "model.json", *STUDY, "--force")
