"""A header over columns of cells: what every tabular source is read into."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Rows
from pairmark.errors import InputError
from pairmark.io.cells import cell_text, distinct_texts, name_key
from pairmark.names import find_name


@dataclass
class Table:
    """`cells` is addressed by position, and its index holds the row numbers that messages cite."""

    name: str
    header: list[str]
    cells: pd.DataFrame
    format: str
    decimal: str | None = None
    in_memory: bool = False
    reread: Callable[[Hashable], pd.Series] | None = None
    above: list[list[str]] = field(default_factory=list)
    """Rows above the header that describe the columns."""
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

    def part(self, rows: Rows, positions: list[int]) -> Table:
        """A copy of some columns, which does not keep the whole table in memory."""
        cells = self.cells.iloc[:, positions].iloc[rows].copy()
        return Table(self.name, [self.header[p] for p in positions], cells, self.format, self.decimal)

    def rows(self, keep: Bools) -> Table:
        return replace(self, cells=self.cells if keep.all() else self.cells[keep])

    def blank(self, positions: Sequence[int], pattern: str) -> int:
        """Empty the cells of these columns whose text matches, and count them."""
        count, matches = 0, re.compile(pattern, re.IGNORECASE).fullmatch
        self.cells = self.cells.copy(deep=False)
        for position in (p for p in positions if not self.numeric[p]):
            column = self.column(position)
            if marks := [cell for cell in column.unique() if isinstance(cell, str) and matches(cell.strip())]:
                count += int(column.isin(marks).sum())
                self.cells.isetitem(position, np.where(column.isin(marks), np.nan, column.to_numpy(dtype=object)))
        return count


def tidy(table: Table) -> Table:
    """Drop blank rows, and blank columns that have no name."""
    blank = [p for p, name in enumerate(table.header) if not name and not _holds_anything(table.column(p))]
    cells, header = table.cells, table.header
    kept = np.setdiff1d(np.arange(len(header)), blank)
    table.above = [[row[p] if p < len(row) else "" for p in kept] for row in table.above]
    if blank:
        cells, header = cells.iloc[:, kept], [header[p] for p in kept]
    if not header or not len(cells):
        raise InputError(f"{table.name} has no rows of data below its header. Export it again.")
    codes, texts = distinct_texts(cells.iloc[:, 0])
    keep = np.array([bool(text) for text in texts])[codes]
    unnamed = np.flatnonzero(~keep)
    if len(unnamed):
        rest = cells.iloc[unnamed].to_numpy(dtype=object)
        for row in np.flatnonzero(~pd.isna(rest).all(axis=1)):
            keep[unnamed[row]] = any(map(cell_text, rest[row]))
    # QIIME 2 declares its columns' types below the header.
    keep &= np.array([not text.startswith("#q2:") for text in texts])[codes]
    table.cells, table.header = cells, header
    return table.rows(keep)


def _holds_anything(cells: pd.Series) -> bool:
    return any(map(cell_text, cells.dropna()))


def information_table(name: str, columns: pd.DataFrame, decimal: str | None = None) -> Table:
    """A format's own sample information, as a table like any other."""
    cells = columns.set_axis(range(1, len(columns) + 1))
    return Table(name, list(map(str, columns.columns)), cells, "", decimal)
