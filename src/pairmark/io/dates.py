"""Dates as people and spreadsheets write them."""

import datetime
import re

import numpy as np
import pandas as pd

from pairmark.errors import InputError
from pairmark.io.cells import DASHES, MISSING_LABELS, cell_text
from pairmark.names import fold

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
_TIME = re.compile(r"[t ,]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?$")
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
                + ". Write it as YYYY-MM-DD, or leave it empty."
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
    hour = minute = second = 0
    if time := _TIME.search(text):
        text, hour, minute, second = text[: time.start()], int(time[1]), int(time[2]), int(time[3] or 0)
        hour = hour % 12 + 12 * (time[4] == "pm") if time[4] else hour
    if re.fullmatch(r"(19|20)\d{6}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    parts = re.findall(r"[a-z]+|\d+|[^-/., ]", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif parts[1] in _MONTH_NUMBERS or (day_first and parts[0] not in _MONTH_NUMBERS):
        day, month, year = parts
    else:
        month, day, year = parts
    try:
        full_year = datetime.datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year
        month_number = _MONTH_NUMBERS.get(month) or int(month)
        return np.datetime64(datetime.datetime(full_year, month_number, int(day), hour, minute, second), "s")
    except (ValueError, OverflowError):
        return None
