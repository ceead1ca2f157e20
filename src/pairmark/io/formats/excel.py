"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pairmark.errors import InputError
from pairmark.io import files
from pairmark.io.cells import cell_text
from pairmark.io.table import PREVIEW_ROWS, Table, find_header, tidy
from pairmark.memory import require_memory
from pairmark.names import examples, find_name


def read_sheet(path: Path, sheet: str | int | None, option: str) -> Sequence[Sequence[object]]:
    """The rows of the named sheet, or of the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    # zipfile takes a damaged version number for one that it does not implement.
    failures = CalamineError, zipfile.BadZipFile, NotImplementedError
    with files.reading(path.name, "an Excel workbook", *failures), path.open("rb") as stream:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            files.check_expanded_size(path.name, size, files.MAX_WHOLE_BYTES)
            require_memory(4 * size, f"Reading {path.name}", "Save the sheet as CSV.")
        book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        if sheet is not None:
            if str(sheet) not in names and str(sheet).isdigit() and 1 <= int(sheet) <= len(names):
                sheet = names[int(sheet) - 1]
            names = [find_name(sheet, names, "sheet", path.name)]
        with warnings.catch_warnings():
            # Newer versions ask for an argument about merged cells that older ones refuse.
            warnings.simplefilter("ignore", DeprecationWarning)
            sheets = [book.get_sheet_by_name(name) for name in names]
        used = [each for each in sheets if each.height]
        tables = [each for each in used if each.height > 1 and each.width > 1] or used
        if not tables:
            raise InputError(f"The sheet read from {path.name} is empty. Name another with {option}.")
        if len(tables) > 1:
            listed = examples([each.name for each in tables], 10)
            raise InputError(f"{path.name} has several sheets: {listed}. Choose one with {option}.")
        return tables[0].to_python(skip_empty_area=False)


def sheet_table(name: str, rows: Sequence[Sequence[object]], decimal: str | None) -> Table:
    preview = [list(map(cell_text, row)) for row in rows[:PREVIEW_ROWS]]
    top = find_header(preview, name)
    grid = np.array(rows[top + 1 :], dtype=object).reshape(-1, len(rows[top]))
    grid[grid == ""] = np.nan
    cells = pd.DataFrame(grid, index=range(top + 2, len(rows) + 1), dtype=object).infer_objects()
    return tidy(Table(name, preview[top], cells, "Excel", decimal))
