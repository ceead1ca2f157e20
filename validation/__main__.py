"""Print the tables of docs/validation.md. All take about an hour on two cores; an argument picks by title."""

import sys
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

from validation.tables import TABLES

if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        chosen = {title: rows for title, rows in TABLES.items() if " ".join(sys.argv[1:]) in title}
        started = {title: {name: pool.submit(study) for name, study in rows.items()} for title, rows in chosen.items()}
        for title, rows in started.items():
            table = pd.DataFrame({name: future.result() for name, future in rows.items()}).T
            digits = 4 if table.abs().min().min() < 0.01 else 3 if title == "p-values" or "nulls" in title else 2
            print(f"\n| {title} | {' | '.join(table.columns)} |\n" + "| --- " * (table.shape[1] + 1) + "|")
            for name, row in table.iterrows():
                print(f"| {name} | " + " | ".join(f"{value:.{digits}f}" for value in row) + " |", flush=True)
