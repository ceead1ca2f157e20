"""Long tables, with one row for each sample and feature."""

import numpy as np
import pandas as pd

from pairmark.errors import InputError
from pairmark.io.cells import is_measurement
from pairmark.io.files import check_cells
from pairmark.io.ids import check_ids, id_candidates, is_id_heading
from pairmark.io.measurements import Measurements
from pairmark.io.numbers import read_numbers
from pairmark.io.table import Table
from pairmark.io.wide import FEATURE_HEADING

_VALUE_HEADINGS = (
    "value", "abundance", "intensity", "expression", "concentration", "count", "counts", "measurement", "level",
    "result", "area", "tpm", "npx",
)  # fmt: skip
_MOST_COLUMNS = 60


def long_columns(table: Table, id_column: str | None) -> tuple[int, int, int] | None:
    """The sample, feature and value columns, if the table is long."""
    if not 3 <= len(table.header) <= _MOST_COLUMNS:
        return None
    sample, value = id_candidates(table, id_column)[0], table.find(*_VALUE_HEADINGS)
    feature = next((p for p, key in enumerate(table.keys) if FEATURE_HEADING.fullmatch(key)), None)
    named = id_column is not None or is_id_heading(table.header[sample])
    if named and feature is not None and value is not None and len({sample, feature, value}) == 3:
        return sample, feature, value
    if len(table.header) == 3 and named and sample < 2 and not table.numeric[1 - sample]:
        pairs = table.cells.iloc[:, :2]
        crossed = 2 * pairs.nunique().max() <= len(pairs) and not pairs.duplicated().any()
        if crossed and not any(map(is_measurement, table.text(1 - sample)[:20])):
            return sample, 1 - sample, 2
    return None


def read_long(table: Table, sample: int, feature: int, value: int) -> Measurements:
    """Other columns are kept if they are constant within each sample, or within each feature."""
    rows, ids = pd.factorize(np.array(table.text(sample), dtype=object))
    columns, names = pd.factorize(np.array(table.text(feature), dtype=object))
    check_ids(list(ids), table.name)
    check_cells(table.name, len(ids) * len(names))
    repeated = pd.Index(rows * len(names) + columns).duplicated()
    if repeated.any():
        row = repeated.argmax()
        raise InputError(
            f"{table.name}, row {table.cells.index[row]}, gives a second value of {names[columns[row]]!r} "
            f"for sample {ids[rows[row]]!r}. Keep one, or give repeated measurements their own sample ids."
        )
    numbers = read_numbers(table, [value])
    numbers.refuse_stray()
    values = np.full((len(ids), len(names)), np.nan)
    values[rows, columns] = numbers.values[:, 0]
    found = Measurements(table.name, f"long {table.format}", "long", values, list(ids), list(names))
    sample_starts, feature_starts = (np.unique(codes, return_index=True)[1] for codes in (rows, columns))
    about, annotation, varying = [], [feature], []
    for position in sorted(set(range(len(table.header))) - {sample, feature, value}):
        codes = pd.factorize(table.column(position))[0]
        of_sample = (codes == codes[sample_starts][rows]).all()
        of_feature = (codes == codes[feature_starts][columns]).all()
        if of_sample:
            about.append(position)
        if of_feature:
            annotation.append(position)
        if not of_sample and not of_feature:
            varying.append(table.header[position])
    found.information = table.part(sample_starts, about)
    found.annotation = table.part(feature_starts, annotation).texts(range(len(annotation)))
    found.record("columns", "describes single values, not samples or features", varying)
    return found
