"""Each export, run by the program that it is for, gives `predict`'s scores and calls."""

import os
import shutil
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pairmark as pm

AWKWARD = [
    'a "quoted" \\ name',
    "=1+1",
    "</script><b>β-测试",
    "2,3-diol; x",
    "`tick` ${x} {row}",
    "it's # not a comment",
]
QUICK = {"repeats": 1, "draws": 0, "permutations": 0, "other_rules": False}


def awkward_study(dementia):
    """The real dementia cohort as intensities, with ties, gaps, zeros, non-detects and names that could be code."""
    (X, y), random = dementia, np.random.default_rng(0)
    strongest = X.iloc[:, :-3].corrwith(y).abs().nlargest(14).index
    values = np.exp((X[strongest] - X[strongest].mean()) / X[strongest].std()).round(1).to_numpy(copy=True)
    for special in (np.nan, 0, -np.inf):
        values[random.random(values.shape) < 0.04] = special
    values[0] = np.nan
    table = pd.DataFrame(values, X.index, [*AWKWARD, *strongest[len(AWKWARD) :]])
    return table.assign(age=X["age"].mask(np.arange(len(X)) == 1), sex=X["sex"].map(lambda sex: f"={sex}*")), y


@pytest.fixture(scope="module")
def models(dementia):
    """Each model, with the samples to try it on."""
    (X, y), random = awkward_study(dementia), np.random.default_rng(0)
    plain, adjusted = X.drop(columns=["age", "sex"]), {"covariates": ["age", "sex"]}
    grades = y + 1 * (plain.iloc[:, 3] > 1)
    times = pm.survival(random.exponential(np.exp(-1.0 * y)), random.random(len(y)) < 0.8)
    panel = {"panel": AWKWARD, "origin": "independent", "draws": 1, "size_curve": False, "repeats": 1}
    logged = np.log(plain.clip(lower=0.05)) - 1
    counts = pd.DataFrame(random.poisson(30, (len(y), 60)) + np.outer(y, np.arange(60) < 3) * 9, X.index)
    counts = counts.add_prefix("g").assign(g59=np.arange(len(y)) % 9)
    shaped = X.assign(plate=np.arange(len(y)) % 8)
    shaped.iloc[:, :14] *= np.exp(2.0 * (shaped["plate"] % 3 == 1) + 2.0 * (X["age"] > X["age"].median())).to_numpy()[
        :, None
    ]
    low = pm.discover(plain.mask(plain.isna() & (np.arange(len(y)) > 0)[:, None], -np.inf), y, **QUICK).model
    low.model_ = replace(low.model_, gaps_are_low=True)
    return {
        "vote": (pm.KTSPClassifier(k=4).fit(plain, ~y), plain),
        "threshold": (pm.discover(plain, y, sensitivity=0.9, prevalence=0.1, **QUICK).model, plain),
        "low gaps": (low, plain),
        "residual": (pm.KTSPClassifier(k=5, adjust="residual", scale=True, **adjusted).fit(X, y), X),
        "shapes": (
            pm.KTSPClassifier(k=5, adjust="residual", covariates=["age", "sex", "plate"]).fit(shaped, y),
            shaped,
        ),
        "points": (pm.discover(X, y, rule="points", specificity=0.8, **adjusted, **QUICK).model, plain),
        "ratios": (pm.discover(plain, y, rule="ratios", **QUICK).model, plain),
        "logged ratios": (pm.RatioClassifier().fit(logged, times), logged),
        "classes": (pm.KTSPClassifier(k=2, multiclass="one-vs-one").fit(plain, grades), plain),
        "classes by points": (pm.PointsClassifier(k=6).fit(plain, grades), plain),
        "panel": (pm.baseline(plain, y, **panel).model, plain),
        "counts": (pm.KTSPClassifier(k=3, adjust="center").fit(counts, y), counts),
    }


def inputs(model, X):
    """The model's columns as a person would type them."""
    table = X[[*model.model_.features, *model.model_.covariates]].astype(object)
    if model.model_.counted_features:
        table["total counts"] = X.sum(axis=1)
    return table.map(lambda cell: "<LOD" if cell == -np.inf else cell)


def assert_agrees(name, model, X, scores, calls, risks=None):
    expected = pm.predict(model, X).predictions
    np.testing.assert_allclose(np.array(scores, float), expected["margin"], atol=1e-8, err_msg=name)
    assert [str(call).lower() for call in calls] == expected["prediction"].astype(str).str.lower().tolist(), name
    if "risk" in expected:
        np.testing.assert_allclose(np.array(risks, float), expected["risk"], atol=1e-8, err_msg=name)


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_the_models_cover_every_kind_of_term(models):
    shapes = {factor.shape for product in models["shapes"][0].model_.residuals.terms.products for factor in product}
    assert "value" in shapes
    assert models["counts"][0].model_.counted_features == 60
    assert models["residual"][0].model_.residuals.log_offset is not None


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_in_r(models, tmp_path, locale):
    lines = []
    for number, (model, X) in enumerate(models.values()):
        model.export(tmp_path / f"{number}.R")
        X.to_csv(tmp_path / f"{number}.csv", index=False, float_format="%.17g")
        data = f'read.csv("{number}.csv", check.names = {str(locale != "C").upper()[0] if number % 2 else "F"})'
        lines += [f'source("{number}.R")', f'write.csv(pairmark_predict({data}), "{number}.out")']
    (tmp_path / "all.R").write_text("options(warn = 2)\n" + "\n".join(lines))
    subprocess.run([program("Rscript"), "all.R"], cwd=tmp_path, check=True, env=os.environ | {"LC_ALL": locale})
    for number, (name, (model, X)) in enumerate(models.items()):
        found = pd.read_csv(tmp_path / f"{number}.out")
        assert_agrees(name, model, X, found["score"], found["prediction"], found.get("risk"))


def test_in_libreoffice(models, tmp_path, monkeypatch):
    office, rows = program("soffice"), 60
    monkeypatch.setattr("pairmark.export.workbook._MOST_ROWS", rows)
    for number, (model, X) in enumerate(models.values()):
        model.export(tmp_path / f"{number}.xlsx")
        book = openpyxl.load_workbook(tmp_path / f"{number}.xlsx")
        places = {cell.value: cell.column for cell in book["Samples"][1] if cell.data_type == "s"}
        for row, (sample, cells) in enumerate(inputs(model, X).head(rows).iterrows(), 2):
            for name, value in {"sample_id": sample, **cells.dropna()}.items():
                cell = book["Samples"].cell(row, places[name], value)
                cell.data_type = "s" if isinstance(value, str) else "n"
        book.save(tmp_path / f"{number}.xlsx")
    models["panel"][0].export(tmp_path / "untouched.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    books = [path.name for path in tmp_path.glob("*.xlsx")]
    subprocess.run(
        [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", *books], cwd=tmp_path, check=True
    )
    for book in books:
        assert set(pd.read_excel(tmp_path / "out" / book, "Checks", engine="openpyxl")["check"]) == {"agrees"}, book
    for number, (name, (model, X)) in enumerate(models.items()):
        found = pd.read_excel(tmp_path / "out" / f"{number}.xlsx", engine="openpyxl")
        assert_agrees(name, model, X.head(rows), found["score"], found["prediction"], found.get("risk"))


def test_in_a_browser(models, tmp_path, page):
    for number, (name, (model, X)) in enumerate(models.items()):
        model.export(tmp_path / f"{number}.html")
        page.goto((tmp_path / f"{number}.html").as_uri())
        assert "gives pairmark's own answers" in page.inner_text("#checked")
        table, expected = inputs(model, X), pm.predict(model, X).predictions
        page.fill("#pasted", (table.T if number % 2 else table).to_csv(sep="\t"))
        shown = pd.DataFrame(
            page.eval_on_selector_all("#samples tr", "rows => rows.map(r => [...r.cells].map(c => c.textContent))")[1:]
        )
        assert shown[2].tolist() == expected["prediction"].astype(str).tolist(), name
        np.testing.assert_allclose(pd.to_numeric(shown[1]).fillna(expected["margin"]), expected["margin"], atol=1e-7)
        for field, cell in zip(page.locator("#inputs :is(input, select)").all(), table.iloc[5].astype(str)):
            (field.select_option if cell.startswith("=") else field.fill)(cell)
        assert f"Prediction: {expected['prediction'][5]}." in page.inner_text("#result")
    page.locator("#inputs input").first.fill("1,234")
    assert "check the input" in page.inner_text("#result")
    assert "research use only" in page.inner_text("body")


def test_the_command_keeps_a_file_that_exists(models, tmp_path, cli):
    models["vote"][0].save(tmp_path / "model.json")
    (tmp_path / "rule.xlsx").write_text("my samples")
    assert "--force" in cli("export", tmp_path / "model.json", "--out", tmp_path / "rule.xlsx", status=2)
    assert ".R, .xlsx or .html" in cli("export", tmp_path / "model.json", "--out", tmp_path / "rule.pdf", status=2)
    cli("export", tmp_path / "model.json", "--out", tmp_path / "rule.xlsx", "--force")
    assert zipfile.is_zipfile(tmp_path / "rule.xlsx")
