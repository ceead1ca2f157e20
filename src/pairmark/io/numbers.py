"""Turning a table's columns into numbers, and finding the cells that are not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairmark.arrays import Bools, Floats, Ints
from pairmark.errors import InputError
from pairmark.io.cells import MISSING_NUMBERS, NON_DETECT, cell_text, evident_decimal, plain_number
from pairmark.io.table import Table
from pairmark.names import fold

_BATCH_CELLS = 2**20


@dataclass
class Numbers:
    """Columns as float64. `stray` marks unreadable cells, which hold NaN; `words` those unlike any number."""

    table: Table
    positions: Ints
    values: Floats
    stray: Bools
    words: Bools

    def mostly_text(self, axis: int) -> Bools:
        """Which columns (axis 0) or rows (axis 1) hold labels, rather than numbers with a typo."""
        if not self.stray.any():
            return np.zeros(self.values.shape[1 - axis], dtype=bool)
        return np.asarray(self.words.sum(axis=axis) > (~np.isnan(self.values)).sum(axis=axis))

    def refuse_stray(self, rows: Bools | bool = True, columns: Bools | bool = True) -> None:
        if self.stray.any():
            wrong = self.stray & np.reshape(rows, (-1, 1)) & columns
            if wrong.any():
                row, column = np.unravel_index(wrong.argmax(), wrong.shape)
                refuse_cell(self.table, int(row), int(self.positions[column]))


def refuse_cell(table: Table, row: int, position: int) -> NoReturn:
    cell = cell_text(table.cells.iat[row, position])
    raise InputError(
        f"{table.name}, row {table.cells.index[row]} ({cell_text(table.cells.iat[row, 0])!r}), column "
        f"{table.header[position]!r}: {cell!r} is not a finite number. Correct the cell or leave it empty"
        + (", or give the decimal mark with --decimal." if evident_decimal([cell]) else ".")
    )


def read_numbers(table: Table, columns: Sequence[int] | Ints) -> Numbers:
    positions = np.asarray(columns, dtype=int)
    shape = (len(table.cells), len(positions))
    values = np.empty(shape, order="F")
    stray, words = (np.zeros(shape, dtype=bool, order="F") for _ in range(2))
    # Batches keep temporary copies small beside the matrix.
    step = max(1, _BATCH_CELLS // max(shape[0], 1))
    parsed, unparsed = np.flatnonzero(table.numeric[positions]), np.flatnonzero(~table.numeric[positions])
    for start in range(0, len(parsed), step):
        batch = parsed[start : start + step]
        block = table.cells.iloc[:, positions[batch]].to_numpy(dtype=float, na_value=np.nan)
        values[:, batch] = block
        # A Study's own features, handed back in, mark non-detects with -inf.
        infinite = np.isposinf(block) if table.in_memory else np.isinf(block)
        if infinite.any():
            row, column = np.argwhere(infinite)[0]
            refuse_cell(table, row, positions[batch[column]])
    for start in range(0, len(unparsed), step):
        batch = unparsed[start : start + step]
        cells = table.cells.iloc[:, positions[batch]].to_numpy(dtype=object)
        values[:, batch], stray[:, batch], words[:, batch] = _interpret(cells, table)
    return Numbers(table, positions, values, stray, words)


def keep_columns(values: Floats, keep: Bools) -> Floats:
    """Like `values[:, keep]`, but overwrites `values` where that spares a copy of the matrix."""
    kept = np.flatnonzero(keep)
    if not values.flags.f_contiguous:
        return values[:, kept]
    step = max(1, _BATCH_CELLS // max(len(values), 1))
    for start in range(0, 0 if keep.all() else len(kept), step):
        batch = kept[start : start + step]
        values[:, start : start + len(batch)] = values[:, batch]
    return values[:, : len(kept)]


def _interpret(cells: NDArray[np.object_], table: Table) -> tuple[Floats, Bools, Bools]:
    codes, distinct = pd.factorize(cells.ravel(order="F"))
    decimal = table.decimal or _settle_decimal([c for c in distinct if isinstance(c, str)], table)
    values, stray = np.full(len(distinct) + 1, np.nan), np.zeros(len(distinct) + 1, dtype=bool)
    written = {}
    for code, cell in enumerate(distinct):
        if pd.api.types.is_number(cell) or isinstance(cell, np.bool_):
            values[code] = cell
        elif number := plain_number(text := cell_text(cell), decimal):
            written[code] = number
        elif fold(text) not in MISSING_NUMBERS:
            stray[code] = True
    # The same conversion as the rest of the file had, or equal texts could stop being ties.
    texts = list(written.values())
    values[list(written)] = list(map(float, texts))
    stray |= np.isinf(values)
    words = np.zeros_like(stray)
    for code in np.flatnonzero(stray).tolist():
        text = fold(distinct[code])
        values[code], stray[code] = (-np.inf, False) if NON_DETECT.fullmatch(text) else (np.nan, True)
        words[code] = stray[code] and not evident_decimal([text]) and text.lstrip("+-") != "inf"
    grid = codes.reshape(cells.shape, order="F")
    numbers = values[grid]
    # True equals 1, so the two share a code.
    booleans = (numbers == 0) | (numbers == 1)
    booleans[booleans] = [isinstance(cell, bool | np.bool_) for cell in cells[booleans]]
    numbers[booleans] = np.nan
    return numbers, stray[grid] | booleans, words[grid] | booleans


def _settle_decimal(texts: list[str], table: Table) -> str:
    table.decimal = evident_decimal(texts)
    if table.decimal == "," and table.reread:
        # Had the parser met fractions with a point, the commas would be the typos.
        parsed = table.cells.iloc[:, table.numeric].to_numpy(dtype=float)
        table.decimal = "." if (np.nan_to_num(parsed) % 1).any() else ","
    if table.decimal is None:
        for text in texts:
            if "," in text and plain_number(text, ",") not in (None, plain_number(text, ".")):
                refuse_ambiguous(table.name, text)
    return table.decimal or "."


def refuse_ambiguous(name: str, text: str) -> NoReturn:
    raise InputError(
        f"In {name}, {text!r} could have a decimal mark or a thousands separator. "
        "Name the decimal mark with --decimal , or --decimal ."
    )
