"""Each feature on a small and a usual simulated study, and on one with ten times the samples or the features."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pairmark as pm
from benchmarks.harness import PeakMemory, command, timed
from benchmarks.reading import write_table

SHAPES = ((60, 80), (200, 500), (2000, 500), (200, 5000))
COVARIATES = ["age", "sex"]
PANEL = [f"f{n}" for n in range(10)]
Timings = Iterator[tuple[str, tuple[float, float]]]


def _study(samples: int, features: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Unlogged features with gaps and two covariates, and a table of outcomes and designs."""
    X, y = pm.datasets.simulate_confounded("unlogged", samples, features, planted=1.0, random_state=samples)
    random = np.random.default_rng(features)
    X = X.mask((random.random(X.shape) < 0.1) & ~X.columns.isin(COVARIATES)).rename("s{}".format)
    columns = {
        "y": y,
        "time": np.ceil(100 * random.exponential(np.exp(-y / 2))),
        "level": y + random.normal(size=samples),
        "stage": np.char.add("S", (2 * y + random.integers(2, size=samples)).astype(str)),
        "site": np.char.add("H", random.integers(3, size=samples).astype(str)),
        "plate": np.char.add("P", (np.arange(samples) // 20).astype(str)),
        "matched": np.arange(samples) // 4,
    }
    return X, pd.DataFrame(columns, X.index)


def _outcomes(about: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({f"o{n}": np.random.default_rng(n).permutation(about["y"]) for n in range(20)}, about.index)


def python_jobs(X: pd.DataFrame, about: pd.DataFrame) -> dict[str, Callable[[], object]]:
    y, survival = about["y"], pm.survival(about["time"], about["y"])
    discover = partial(pm.discover, covariates=COVARIATES)
    baseline = partial(pm.baseline, X, panel=PANEL, origin="independent", covariates=COVARIATES)
    model = pm.KTSPClassifier(covariates=COVARIATES).fit(X, y)
    return {
        "`KTSPClassifier.fit`": partial(model.fit, X, y),
        "`PointsClassifier.fit`": partial(pm.PointsClassifier(covariates=COVARIATES).fit, X, y),
        "`RatioClassifier.fit`": partial(pm.RatioClassifier(covariates=COVARIATES).fit, X, y),
        "`Residualizer.fit_transform`": partial(pm.Residualizer(COVARIATES).fit_transform, X),
        "`predict`, with an outcome": partial(pm.predict, model, X, y),
        "`compare`, 10 repeats": partial(pm.compare, X, y, covariates=COVARIATES, repeats=10),
        "`discover`": partial(discover, X, y),
        "`discover`, points": partial(discover, X, y, rule="points"),
        "`discover`, ratios": partial(discover, X, y, rule="ratios"),
        "`discover`, survival": partial(discover, X, survival),
        "`discover`, continuous": partial(discover, X, pm.continuous(about["level"])),
        "`discover`, four classes": partial(discover, X, about["stage"]),
        "`discover`, three sites": partial(discover, X, y, sites=about["site"]),
        "`discover`, matched sets": partial(discover, X, y, matched=about["matched"]),
        "`discover`, plates of 20": partial(discover, X.join(about["plate"]), y, covariates=[*COVARIATES, "plate"]),
        "`discover`, target, marker and groups": partial(discover, X, y, sensitivity=0.9, against=["f5"], by=["sex"]),
        "`baseline`": partial(baseline, y),
        "`baseline`, survival": partial(baseline, survival),
        "`baseline`, matched sets": partial(baseline, y, matched=about["matched"]),
        "`baseline`, ratios": partial(baseline, y, learner="ratios"),
        "`baseline`, a panel chosen on this data": partial(baseline, y, origin="this-data"),
        "`sweep`, 20 outcomes": partial(pm.sweep, X, _outcomes(about), sizes=[5, 50], covariates=COVARIATES),
    }


def _in_python(X: pd.DataFrame, about: pd.DataFrame, folder: Path) -> Timings:
    for name, job in python_jobs(X, about).items():
        if len(X) == SHAPES[0][0]:
            job()
        with PeakMemory() as memory:
            seconds = timed(job)[0]
        yield name, (seconds, memory.gigabytes)


def _commands(X: pd.DataFrame, about: pd.DataFrame, folder: Path) -> Timings:
    whole, model = X.join(about["y"]), folder / "discover" / "model.json"
    table, outcomes = write_table(whole, folder / "study.csv"), write_table(_outcomes(about), folder / "outcomes.csv")
    cohorts = [write_table(whole[half::2], folder / f"cohort{half}.csv") for half in (0, 1)]
    design = ["--outcome", "y", "--covariates", *COVARIATES]
    lines = {
        "inspect": ["inspect", table, "--outcome", "y"],
        "discover": ["discover", table, *design],
        "discover, two cohorts pooled": ["discover", *cohorts, *design],
        "predict": ["predict", model, table, "--outcome", "y"],
        "export.xlsx": ["export", model],
        "baseline": ["baseline", table, *design, "--panel", *PANEL, "--origin", "independent"],
        "sweep": ["sweep", table, "--outcomes", outcomes, "--exclude", "y", *design[2:], "--sizes", 5, 50],
    }
    for name, line in lines.items():
        yield (
            f"`pairmark {line[0]}`{name.removeprefix(line[0]).replace('.', ', to ')}",
            command(*line, "--out", folder / name),
        )


def _in_the_app(X: pd.DataFrame, about: pd.DataFrame, folder: Path) -> Timings:
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium")) is None:
        return
    features = write_table(X.drop(columns=COVARIATES), folder / "features.csv")
    samples = write_table(X[COVARIATES].join(about["y"]), folder / "samples.csv")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with (
        subprocess.Popen([sys.executable, "-m", "pairmark", "app", "--no-browser"], stdout=subprocess.PIPE) as app,
        PeakMemory(app.pid) as memory,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=quiet) as browser,
    ):
        try:
            page = browser.new_page()
            page.set_default_timeout(300_000)
            page.goto(app.stdout.readline().split()[1].decode())
            page.wait_for_function("window.Shiny?.shinyapp?.isConnected()")

            def upload() -> None:
                page.set_input_files("#features", features)
                page.set_input_files("#samples", samples)
                page.wait_for_function("'y' in document.getElementById('outcome').selectize.options")

            def run() -> None:
                page.get_by_role("button", name="Run", exact=True).click()
                page.frame_locator("iframe").locator("h1").wait_for()

            yield "The app, from upload to choices", (timed(upload)[0], memory.gigabytes)
            for name, value in (("outcome", "y"), ("covariates", COVARIATES)):
                page.evaluate("([id, value]) => document.getElementById(id).selectize.setValue(value)", [name, value])
            page.wait_for_timeout(1000)
            yield "The app, from Run to `discover`'s report", (timed(run)[0], memory.gigabytes)
        finally:
            app.terminate()


def _table(*fronts: Callable[[pd.DataFrame, pd.DataFrame, Path], Timings]) -> None:
    rows: dict[str, list[tuple[float, float]]] = {}
    for shape in SHAPES:
        for front in fronts:
            with tempfile.TemporaryDirectory() as folder:
                for name, measured in front(*_study(*shape), Path(folder)):
                    rows.setdefault(name, []).append(measured)
    print("\n| | " + " | ".join(f"{n:,} x {p:,}" for n, p in SHAPES) + " | Most memory |\n" + "| --- " * 6 + "|")
    for name, cells in rows.items():
        seconds, gigabytes = zip(*cells)
        print(f"| {name} | " + " | ".join(f"{each:.2g} s" for each in seconds) + f" | {max(gigabytes):.1f} GB |")


def scaling() -> None:
    _table(_in_python)


def scaling_of_commands() -> None:
    _table(_commands, _in_the_app)
    with tempfile.TemporaryDirectory() as name:
        first, second = (command("demo", "--out", Path(name) / str(run), NUMBA_CACHE_DIR=name)[0] for run in range(2))
    print(f"\n`pairmark demo` takes {first:.0f} s the first time, when it compiles, and {second:.0f} s after that.")
