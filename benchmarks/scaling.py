"""Each command and public function on a small, a typical and a ten-times-typical simulated study."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import pairmark as pm
from benchmarks.harness import PeakMemory, command, timed
from benchmarks.reading import write_table

SHAPES = ((60, 80), (400, 1500), (1300, 4600))


def _measure(samples: int, features: int, folder: Path) -> dict[str, tuple[float, float]]:
    X, y = pm.datasets.simulate_confounded("missing", samples, features, planted=1.0, random_state=samples)
    X.index = [f"s{number}" for number in range(samples)]
    outcomes = pd.DataFrame(
        {f"o{n}": pd.Series(y).sample(frac=1, random_state=n).to_numpy() for n in range(20)}, X.index
    )
    table, listed = write_table(X.assign(y=y), folder / "study.csv"), write_table(outcomes, folder / "outcomes.csv")
    adjusted, panel = {"covariates": ["age", "sex"]}, [f"f{n}" for n in range(10)]
    model = pm.KTSPClassifier(**adjusted).fit(X, y)
    calls = {
        "read_study": partial(pm.read_study, table),
        "KTSPClassifier.fit": partial(model.fit, X, y),
        "KTSPClassifier.predict": partial(model.predict, X),
        "Residualizer.fit_transform": partial(pm.Residualizer(**adjusted).fit_transform, X),
        "bootstrap_metrics": partial(pm.bootstrap_metrics, y, X["age"], 60),
        "predict": partial(pm.predict, model, X, y),
        "compare, 10 repeats": partial(pm.compare, X, y, repeats=10, **adjusted),
        "discover": partial(pm.discover, X, y, **adjusted),
        "baseline": partial(pm.baseline, X, y, panel=panel, origin="independent", **adjusted),
        "sweep, 20 outcomes": partial(pm.sweep, X, outcomes, sizes=[5, 50], **adjusted),
    }
    measured = {}
    for name, call in calls.items():
        with PeakMemory() as memory:
            seconds = min(timed(call)[0] for _ in range(1 if samples > 100 else 2))
        measured[f"`pm.{name}`"] = seconds, memory.gigabytes
    common = [table, "--outcome", "y", "--covariates", "age", "sex"]
    lines = {
        "inspect": [table],
        "discover": common,
        "predict": [folder / "discover" / "model.json", table, "--outcome", "y"],
        "baseline": [*common, "--panel", *panel, "--origin", "independent"],
        "sweep": [table, "--outcomes", listed, "--exclude", "y", *common[3:], "--sizes", 5, 50],
    }
    for name, line in lines.items():
        measured[f"`pairmark {name}`"] = command(name, *line, *([] if name == "inspect" else ["--out", folder / name]))
    return measured


def scaling() -> None:
    columns = []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(_measure(*shape, Path(folder)))
    print(
        "\n| | "
        + " | ".join(f"{samples:,} x {features:,}" for samples, features in SHAPES)
        + " |\n"
        + "| --- " * 4
        + "|"
    )
    for name in columns[0]:
        print(f"| {name} | " + " | ".join("{:.2g} s, {:.1f} GB".format(*column[name]) for column in columns) + " |")
    with tempfile.TemporaryDirectory() as name:
        first, second = (command("demo", "--out", Path(name) / str(run), NUMBA_CACHE_DIR=name)[0] for run in range(2))
    print(f"\n`pairmark demo` takes {first:.0f} s the first time, when it compiles, and {second:.0f} s after that.")
