"""Dates as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
from dateutil import parser

from pairmark.errors import InputError
from pairmark.io.cells import DASHES, MISSING_LABELS, cell_text
from pairmark.names import fold

_ISO = re.compile(r"\d{4}-\d\d-\d\d($|[T ])")
_COMPACT = re.compile(r"^(19\d\d|20\d\d)(\d\d)(\d\d)(?=$|[T ,])")
# Its day and year exceed any hour, so a time of day cannot pass for a field that was left out.
_FILLER = datetime(1999, 12, 31)
# UK Biobank's exports can spell out its placeholders, all of which mean a diagnosis with no usable date.
_UNDATED = re.compile(r"code has (no )?event date.*|date is unknown")
_NO_DATE = np.datetime64("NaT", "s")


def parse_dates(table: pd.DataFrame, day_first: bool | None = None) -> pd.DataFrame:
    """Convert every column to dates. The order of day and month is settled once for the whole table."""
    codes = []
    columns: dict[int, object] = {}
    known: dict[object, int] = {}
    for name, column in table.items():
        local, distinct = pd.factorize(column)
        cells = distinct.tolist()
        for cell in cells:
            if cell not in known:
                columns[len(known)] = name
                known[cell] = len(known)
        codes.append(np.array([*map(known.__getitem__, cells), -1], dtype=np.int32)[local])
    texts = list(map(cell_text, known))
    readings = [(_read(text, True), _read(text, False)) for text in texts]
    if day_first is None:
        day_first = _settle_order(texts, readings)
    dates = [reading[0 if day_first else 1] for reading in readings]
    for place, date in enumerate(dates):
        if date is None:
            raise InputError(
                f"Column {columns[place]!r} has {texts[place]!r}, which is not a date"
                + (" in this order (--date-order dmy|mdy)" if any(r is not None for r in readings[place]) else "")
                + ". Write it as YYYY-MM-DD. For a diagnosis whose date is unknown write 1900-01-01, since an empty "
                "cell means never diagnosed."
            )
    lookup = np.array([*dates, _NO_DATE], dtype="datetime64[s]")
    parsed = pd.DataFrame({p: lookup[local] for p, local in enumerate(codes)}, index=table.index, copy=False)
    parsed.columns = table.columns
    return parsed


def _settle_order(texts: list[str], readings: list[tuple[np.datetime64 | None, np.datetime64 | None]]) -> bool:
    only_dmy = sum(dmy is not None and mdy is None for dmy, mdy in readings)
    only_mdy = sum(dmy is None and mdy is not None for dmy, mdy in readings)
    if not only_dmy and not only_mdy:
        for text, (dmy, mdy) in zip(texts, readings):
            if dmy is not mdy and dmy != mdy:
                raise InputError(f"{text!r} could have the day or the month first. Give --date-order dmy|mdy.")
    return only_dmy >= only_mdy


def _read(text: str, day_first: bool) -> np.datetime64 | None:
    text = fold(text)
    if text in MISSING_LABELS or text in DASHES or text == "none":
        return _NO_DATE
    if _UNDATED.fullmatch(text):
        return np.datetime64("1900-01-01", "s")
    text = _COMPACT.sub(r"\1-\2-\3", text.upper())
    if _ISO.match(text):
        # Many times faster than dateutil.
        with suppress(ValueError):
            return np.datetime64(datetime.fromisoformat(text).replace(tzinfo=None), "s")
    try:
        return _as_written(text, day_first)
    except ValueError, ArithmeticError:
        return None


def _as_written(text: str, day_first: bool) -> np.datetime64 | None:
    """dateutil's reading, unless it had to fill in a field or take the numbers in another order."""
    numbers = re.findall(r"\d+", text)
    year_first = bool(numbers) and len(numbers[0]) == 4
    day_first = day_first and not year_first
    date = parser.parse(text, default=_FILLER, dayfirst=day_first, ignoretz=True)
    fields = [date.day, date.month] if day_first else [date.month, date.day]
    if parser.parserinfo.MONTHS[date.month - 1][0].upper() in text:
        fields = [date.day]
    if len(numbers) <= len(fields) or (len(numbers) > len(fields) + 1 and ":" not in text):
        return None
    year = numbers.pop(0 if year_first else len(fields))
    if list(map(int, numbers[: len(fields)])) != fields or not f"{date.year:04}".endswith(year):
        return None
    # dateutil's century for a two-digit year depends on today's date; strptime's does not.
    return np.datetime64(date.replace(year=datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year), "s")
