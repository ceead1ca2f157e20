"""A header over columns of cells: what every tabular source is read into."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Rows
from pairmark.errors import InputError
from pairmark.io.cells import MISSING_LABELS, cell_text, distinct_texts, is_measurement, name_key
from pairmark.names import find_name, fold

PREVIEW_ROWS = 60


@dataclass
class Table:
    """`cells` is addressed by position, and its index holds the row numbers that messages cite."""

    name: str
    header: list[str]
    cells: pd.DataFrame
    format: str
    decimal: str | None = None
    exact: bool = True
    in_memory: bool = False
    reread: Callable[[Hashable], pd.Series] | None = None
    _texts: dict[int, list[str]] = field(default_factory=dict, init=False)

    @cached_property
    def numeric(self) -> Bools:
        """Which columns arrived as numbers and need no interpreting."""
        return np.array([dtype.kind in "fiu" for dtype in self.cells.dtypes], dtype=bool)

    @cached_property
    def keys(self) -> list[str]:
        return [name_key(name) for name in self.header]

    def column(self, position: int) -> pd.Series:
        return self.cells.iloc[:, position]

    def text(self, position: int) -> list[str]:
        """A column as written, with the leading zeros that parsing it as numbers lost."""
        if position not in self._texts:
            column = self.column(position)
            if self.numeric[position] and self.reread:
                column = self.reread(column.name).loc[column.index]
            codes, texts = distinct_texts(column)
            self._texts[position] = [texts[code] for code in codes]
        return self._texts[position]

    def find(self, *keys: str) -> int | None:
        """The position of the first of these column names that is present."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def require(self, name: str) -> int:
        return self.header.index(find_name(name, self.header, "column", self.name))

    def texts(self, positions: Sequence[int]) -> pd.DataFrame:
        columns = {self.header[p]: list(map(cell_text, self.column(p))) for p in positions if self.header[p]}
        return pd.DataFrame(columns, dtype=object)

    def part(self, rows: Rows, positions: list[int]) -> "Table":
        """A copy of some columns, which does not keep the whole table in memory."""
        cells = self.cells.iloc[:, positions].iloc[rows].copy()
        return Table(self.name, [self.header[p] for p in positions], cells, self.format, self.decimal)

    def rows(self, keep: Bools) -> "Table":
        cells = self.cells if keep.all() else self.cells[keep]
        return Table(self.name, self.header, cells, self.format, self.decimal, self.exact, self.in_memory, self.reread)


def filled_width(row: Sequence[str]) -> int:
    """The row's length without trailing blanks."""
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)


def find_header(rows: Sequence[Sequence[str]], name: str) -> int:
    """The first row that spans the table; what lies above it is titles and comments."""
    used = [i for i, row in enumerate(rows) if filled_width(row)]
    if not used:
        raise InputError(f"{name} holds no table. Check that it is the right file.")
    width = max([filled_width(rows[i]) for i in used if not rows[i][0].startswith("#")], default=0)
    margin = min(next(c for c, cell in enumerate(rows[i]) if cell.strip()) for i in used)
    for i, following in pairwise(used):
        row, below = rows[i], rows[following]
        filled, span = sum(map(bool, row)), filled_width(row)
        if row[0].startswith("#") and span != width:
            continue
        if 2 * filled <= width - margin and (row[margin] or span < width):
            continue
        # R's header is one cell short too, but data follow it directly.
        if span < filled_width(below) and not any(map(_is_value, below[1:])):
            has_values = any(_is_value(cell) for later in rows[following + 1 :] for cell in later[1:])
            if span < width - 1 or following > i + 1 or (has_values and filled > 1):
                continue
        return i
    return used[-1]


def _is_value(cell: str) -> bool:
    return bool(cell) and (is_measurement(cell) or fold(cell) in MISSING_LABELS)


def tidy(table: Table) -> Table:
    """Drop blank rows, and blank columns that have no name."""
    blank = [p for p, name in enumerate(table.header) if not name and not _holds_anything(table.column(p))]
    cells, header = table.cells, table.header
    if blank:
        kept = np.setdiff1d(np.arange(len(header)), blank)
        cells, header = cells.iloc[:, kept], [header[p] for p in kept]
    if not header or not len(cells):
        raise InputError(f"{table.name} has no rows of data below its header. Export it again.")
    codes, texts = distinct_texts(cells.iloc[:, 0])
    keep = np.array([bool(text) for text in texts])[codes]
    for row in np.flatnonzero(~keep):
        keep[row] = _holds_anything(cells.iloc[row])
    table.cells, table.header = cells, header
    return table.rows(keep)


def _holds_anything(cells: pd.Series) -> bool:
    return any(map(cell_text, cells.dropna()))
