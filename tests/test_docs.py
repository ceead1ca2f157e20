import doctest
import gzip
import inspect
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import pairmark as pm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|bash|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, cli, capsys):
    monkeypatch.chdir(tmp_path)
    proteins, clinical = pm.datasets.dementia_files()
    Path("proteins.csv").write_bytes(gzip.decompress(proteins.read_bytes()))
    Path("clinical.csv").write_bytes(clinical.read_bytes())
    pd.read_csv(clinical).to_excel("clinical.xlsx", index=False)
    namespace, said = {}, ""
    for language, code in BLOCK.findall(page.read_text()):
        if language == "text":
            assert not [line for line in code.splitlines() if line.strip() not in said]
            continue
        if language == "python":
            exec(code, namespace)
            said = capsys.readouterr().out
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line)
            assert program == "pairmark"
            assert (said := cli(*arguments))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert not [link for link in re.findall(r"\]\(([^)#]+)", page.read_text()) if not (page.parent / link).exists()]


FUNCTIONS = [
    each for module in (pm, pm.datasets) for name in module.__all__ if inspect.isfunction(each := getattr(module, name))
]
CLASSES = [
    pm.KTSPClassifier,
    pm.PointsClassifier,
    pm.RatioClassifier,
    pm.Residualizer,
    pm.Boosting,
    pm.Forest,
    pm.Flaml,
]


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("public", FUNCTIONS + CLASSES, ids=lambda public: public.__name__)
def test_each_function_says_what_it_takes_and_returns_and_its_example_runs(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(public)
    assert "\n    ---" not in text
    assert public in CLASSES or text.index("Returns\n") < text.index("Examples\n")
    assert not [
        option for option in inspect.signature(public).parameters if option not in text.split("Parameters\n")[1]
    ]
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, public.__name__, None, 0))
    assert results.attempted
    assert not results.failed


def test_the_figures_examples_run():
    namespaces, without = {}, []
    for name in pm.plot.__all__:
        lines = [each.source for each in doctest.DocTestParser().get_examples(inspect.getdoc(getattr(pm.plot, name)))]
        if not lines:
            without.append(name)
            continue
        # Many draw the same result.
        if (setup := "".join(lines[:-1])) not in namespaces:
            exec(setup, namespaces.setdefault(setup, {}))
        exec(lines[-1], namespaces[setup])
        assert namespaces[setup].pop("figure").axes[0].has_data()
    assert without == ["score_against_correlation"]


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "reference.md").read_text()
    assert not [name for name in (*pm.__all__, *pm.plot.__all__) if name not in text and name != "__version__"]


def test_the_demo_answers_both_questions(tmp_path, cli, blank_figures):
    said = cli("demo", "--out", tmp_path)
    assert said.count("Does it add to the covariates? Yes.") == 2
    assert "Craig-Schapiro" in (tmp_path / "baseline" / "report.html").read_text()
    assert pm.load_model(tmp_path / "model.json").pairs_["higher"][0] == "Osteopontin"
