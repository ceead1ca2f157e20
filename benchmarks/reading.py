"""Reading large files, alone and as part of a whole sweep from the command line."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

import pairmark as pm
from benchmarks.baselines import COVARIATES, biobank
from benchmarks.harness import PeakMemory, command, command_fairly, row, timed_fairly


def write_table(table: pd.DataFrame, path: Path) -> Path:
    """As CSV or Parquet, with four decimals."""
    columns = pa.Table.from_pandas(table.round(4).rename_axis("sample_id").reset_index(), preserve_index=False)
    if path.suffix == ".csv":
        csv.write_csv(columns, path, csv.WriteOptions(quoting_style="none"))
    else:
        parquet.write_table(columns, path)
    return path


def read() -> None:
    for samples, features in ((100, 60_000), (53_000, 3000)):
        table = (
            pd.DataFrame(np.random.default_rng(0).normal(size=(samples, features))).add_prefix("x").rename("s{}".format)
        )
        with tempfile.TemporaryDirectory() as folder:
            path, corner = write_table(table, Path(folder) / "table.csv"), round(table.iloc[-1, -1], 4)
            del table
            pa.default_memory_pool().release_unused()
            with PeakMemory() as memory:
                ours, found = timed_fairly(lambda path=path: pm.read_study(path).features.iloc[-1, -1])
            theirs, _ = timed_fairly(lambda path=path: pd.read_csv(path, index_col=0).shape)
        row(
            f"Reading a {samples:,} x {features:,} CSV, against pandas",
            ours,
            theirs,
            1 / 1.3,
            memory.gigabytes,
            agrees=np.isclose(found, corner),
        )


def sweep_files() -> None:
    X, simulated = biobank()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for ending in ("csv", "parquet"):
            features, outcomes = (
                write_table(t, folder / f"{n}.{ending}") for n, t in (("features", X), ("outcomes", simulated.outcomes))
            )
            line = [
                "sweep",
                features,
                "--outcomes",
                outcomes,
                "--covariates",
                *COVARIATES,
                "--holdout",
                0.2,
                "--out",
                folder / ending,
            ]
            reading = command(*line, "--dry-run")[0]
            seconds, memory = command_fairly(*line, "--force")
            verdict = "met" if memory <= 4 else "missed"
            print(
                f"| `pairmark sweep` from {ending}, in 4 GB; reading and planning take {reading:.0f} s | "
                f"{seconds:.0f} s | | | | {memory:.2f} GB | {verdict} |"
            )
