"""CSV, TSV and their relatives."""

import csv
import io
import re
import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, zip_longest
from typing import Any

import pandas as pd
from pandas.io.parsers import TextFileReader

from pairmark.errors import InputError
from pairmark.io import files
from pairmark.io.cells import cell_text, evident_decimal
from pairmark.io.files import Text, check_cells, check_expanded_size, reading
from pairmark.io.header import PREVIEW_ROWS, filled_width, find_header
from pairmark.io.numbers import refuse_ambiguous
from pairmark.io.table import Table, tidy

# Rarer spellings of missing take the slower path; each one listed here costs time in every column.
_COMMON_MISSING = ["", "NA", "NaN", "nan", "N/A", "#N/A", "null"]
_PREVIEW_CHARACTERS = 2**18
_WIDE = 10_000
_CELLS_PER_CHUNK = 2**23


class _CountingReader(io.TextIOBase):
    """Counts what pandas reads, so that size and short rows are checked without a second pass."""

    def __init__(self, stream: io.TextIOWrapper, name: str, separator: str) -> None:
        self.stream, self.file_name, self.separator = stream, name, separator
        self.characters = self.separators = 0

    def read(self, size: int | None = -1) -> str:
        block = self.stream.read(size)
        self.characters += len(block)
        self.separators += block.count(self.separator)
        check_expanded_size(self.file_name, self.characters, files.MAX_TEXT_BYTES)
        if "\0" in block:
            raise InputError(f"{self.file_name} holds binary data among its text. Export it again.")
        return block


def read_delimited(text: Text, decimal: str | None, separator: str | None = None, above: int = 0) -> Table:
    """`above` counts the file's lines before `text`, when that is a section of it."""
    with reading(text.name, "a table", pd.errors.ParserError, pd.errors.EmptyDataError):
        lines = _first_lines(text)
        separator = separator or _find_separator(lines)
        preview = [list(map(cell_text, row)) for row in _split(lines, separator)]
        top, names, described = find_header(preview, text.name)
        header, body = names[: filled_width(names)], preview[top + 1 :]
        width = max(len(header), *map(len, preview[top:]))
        check_cells(text.name, text.size * sum(map(len, preview)) / sum(map(len, lines)))
        decimal = decimal or _find_decimal(body, separator, text.name)

        def parse(**options: Any) -> tuple[pd.DataFrame, int]:
            with _below_header(text, separator, top) as stream:
                reader = _CountingReader(stream, text.name, separator)
                chunks = pd.read_csv(
                    reader,
                    sep=separator,
                    header=None,
                    names=range(width),
                    index_col=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    low_memory=width < _WIDE,
                    chunksize=max(_CELLS_PER_CHUNK // width, _WIDE // 10),
                    **options,
                )
                frame = _concatenate(chunks)
            frame.index += above + top + 2
            return frame, reader.separators

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                # A converter, because a dtype dict makes pandas rebuild every column.
                cells, separators = parse(
                    converters={0: str},
                    na_values=_COMMON_MISSING,
                    decimal="," if decimal == "," and separator != "," else ".",
                )
        except pd.errors.ParserError as error:
            if "EOF inside string" in str(error):
                raise InputError(f"{text.name} has a quotation mark that is never closed. Correct it.") from error
            _refuse_ragged(text, separator, top, header, above)
            raise
        filled = [row for row in body if any(row)]
        if all(len(row) > len(header) for row in filled) and any(row[len(header)] for row in filled):
            header = ["", *header]  # R names no column for its row names
        beyond = cells.iloc[:, len(header) :].notna().any(axis=None)
        if beyond or (separators != len(cells) * (width - 1) and cells[_fewest_cells(header) - 1].isna().any()):
            _refuse_ragged(text, separator, top, header, above)

    def reread(position: Hashable) -> pd.Series:
        return parse(usecols=[position], dtype=str)[0].iloc[:, 0]

    header += [""] * (width - len(header))
    kind = "TSV" if separator == "\t" else "CSV"
    return tidy(Table(text.name, header, cells, kind, decimal, reread=reread, above=described))


def _concatenate(chunks: TextFileReader) -> pd.DataFrame:
    """Each full chunk is copied into one block. Left as thousands of small arrays, its memory is never given back."""
    with chunks, warnings.catch_warnings():
        # A column that is blank in one chunk may take any type from the others.
        warnings.simplefilter("ignore", FutureWarning)
        parts = [chunk.copy() if len(chunk) == chunks.chunksize else chunk for chunk in chunks]
        if len(parts) == 1:
            return parts[0]
        # Joined to a blank chunk, true and false would otherwise become numbers.
        casts = [dict.fromkeys(part.columns[part.dtypes == "bool"], object) for part in parts]
        return pd.concat([part.astype(dtypes) if dtypes else part for part, dtypes in zip(parts, casts)])


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    # MaxQuant's lists of peptide ids exceed the module's default.
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_LINE_CHARACTERS))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


@contextmanager
def _below_header(text: Text, separator: str, top: int) -> Iterator[io.TextIOWrapper]:
    with text.open() as stream:
        for _ in islice(_split(iter(stream.readline, ""), separator), top + 1):
            pass
        yield stream


def _first_lines(text: Text) -> list[str]:
    lines: list[str] = []
    with text.open() as stream:
        while len(lines) < PREVIEW_ROWS and (line := stream.readline(files.MAX_LINE_CHARACTERS)):
            if len(line) == files.MAX_LINE_CHARACTERS:
                raise InputError(f"{text.name} has a line of over {len(line):,} characters. Transpose it.")
            lines.append(line)
            if sum(map(len, lines[:-2])) > _PREVIEW_CHARACTERS:
                break
    return lines


def _find_separator(lines: list[str]) -> str:
    from clevercsv import Detector

    whole_lines = "".join([line for line in lines if line.strip() and not line.startswith("#")][:20])
    # Only the pattern of the marks matters, and detection is slow on cells that all differ.
    sample = re.sub(r"[^,;\t|\n]+", "1", re.sub(r'"[^"]*"', "1", whole_lines))
    present = [mark for mark in ",;\t|" if mark in sample]
    if len(present) < 2:
        return present[0] if present and present != ["|"] else ","
    dialect = Detector().detect(sample, delimiters=present, method="consistency")
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _find_decimal(rows: list[list[str]], separator: str, name: str) -> str | None:
    columns = list(zip_longest(*(row[1:200] for row in rows), fillvalue=""))
    decimal = evident_decimal(cell for column in columns for cell in column)
    if decimal or separator != ";":
        return decimal
    for column in columns:
        grouped = next((cell for cell in column if re.fullmatch(r"-?\d+[.,]\d{3}", cell)), None)
        if grouped and any(cell.isdigit() for cell in column):
            refuse_ambiguous(name, grouped)
        if grouped and "," in grouped:
            decimal = ","
    return decimal


def _fewest_cells(header: list[str]) -> int:
    # The lists that follow MaxQuant's id column are often empty, and then trimmed from the line.
    return header.index("id") + 1 if "Majority protein IDs" in header and "id" in header else len(header)


def _refuse_ragged(text: Text, separator: str, top: int, header: list[str], above: int) -> None:
    """pandas pads a short row with missing values, which would hide a cut or a shifted cell."""
    fewest, width = _fewest_cells(header), len(header)
    with _below_header(text, separator, top) as stream:
        rows = _split(stream, separator)
        for number, row in enumerate(rows, above + top + 2):
            filled = filled_width(row)
            if filled and (len(row) < fewest or filled > width):
                cause = "A cell may hold an unquoted separator, or --separator may be needed"
                if len(row) < fewest:
                    cause = (
                        "Its empty cells may have been trimmed, or it may use another separator"
                        if any(map(any, rows))
                        else "The file may be cut off"
                    )
                raise InputError(
                    f"{text.name}, row {number} ({row[0][:40]!r}), has {len(row):,} cells where the header "
                    f"has {width:,}. {cause}. "
                    "Correct or remove the row."
                )
