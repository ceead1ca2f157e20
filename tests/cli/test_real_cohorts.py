import pandas as pd
import pytest

import pairmark as pm

BRIEF = ["--repeats", 2, "--draws", 0, "--permutations", 0]
BADER = ["--outcome", "primary biochemical AD classification", "--case", "biochemical AD"]


def study(shared, name):
    return [shared / "data" / name / "features.csv.gz", "--samples", shared / "data" / name / "samples.csv"]


def auroc(folder, adjustment):
    table = pd.read_csv(folder / "performance.csv")
    return table.query("model == 'ktsp' and adjustment == @adjustment and metric == 'auroc'").iloc[0]


@pytest.mark.parametrize(
    ("name", "target", "options", "least"),
    [
        ("bader_ad_csf", BADER, ["--covariates", "age at CSF collection", "gender", "--site", "collection site"], 0.75),
        ("mtbls1_t2d_urine", ["--outcome", "group", "--case", "diabetes mellitus"], ["--covariates", "sex"], 0.9),
        ("yachida_crc_faecal", ["--outcome", "Study.Group"], ["--covariates", "Age", "Gender", "BMI"], 0.5),
    ],
)
def test_discover_then_predict(shared, cli, tmp_path, name, target, options, least):
    cli("discover", *study(shared, name), *target, *options, *BRIEF, "--out", tmp_path / "found")
    assert auroc(tmp_path / "found", "none")["estimate"] > least
    cli("predict", tmp_path / "found" / "model.json", *study(shared, name), *target, "--out", tmp_path / "called")
    assert auroc(tmp_path / "called", pm.load_model(tmp_path / "found" / "model.json").adjust)["low"] > least


def test_an_er_rule_from_one_breast_cohort_holds_in_another(shared, cli, tmp_path):
    line = ["discover", *study(shared, "breast_vdx"), "--outcome", "er", "--covariates", "age", *BRIEF, "--force"]
    check = ["predict", tmp_path / "found" / "model.json", *study(shared, "breast_expo"), "--outcome", "er"]
    cli(*line, "--adjust", "weight", "--out", tmp_path / "found")
    cli(*check, "--out", tmp_path / "called")
    assert auroc(tmp_path / "called", "weight")["low"] > 0.8
    assert pd.read_csv(tmp_path / "called" / "pairs.csv")["kept_direction"].all()
