"""What the text of one cell can mean."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pairmark.arrays import Ints
from pairmark.errors import InputError
from pairmark.names import fold

MISSING_LABELS = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "nat", "null", "#n/a", "#na", "<na>", "\\n", ".", "?", "missing"]
) | {
    f"[{words}]" for words in ("not available", "not applicable", "not evaluated", "unknown", "pending", "discrepancy")
}
SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
DASHES = frozenset(["-", "--", "---", "\u2013", "\u2014"])
# Among labels these can be categories; among numbers they cannot.
MISSING_NUMBERS = MISSING_LABELS | DASHES | {"none", "unknown", "filtered", "no data", "-nan"}
MISSING_NUMBERS |= {"#div/0!", "#value!", "#num!", "#null!"}
NON_DETECT = re.compile(
    r"(<=?|≤|below) ?(l?lo[dq]|[mi]?dl|\d*[.,]?\d+(e-?\d+)?)|n\.?d\.?|n/d|bdl|blq|bql|bl?lo[dq]"
    r"|not detected|undetected|non-?detect"
)
# Here the mark cannot be grouping. Excel rewrites large numbers so, in its own language, and leaves the rest.
_SCIENTIFIC = re.compile(r"[+-]?\d[.,]\d+e[+-]\d+", re.ASCII)
_PUNCTUATION = re.compile(r"[\W_]+")
_GROUP_MARKS = {".": ", '\u2019", ",": ". '\u2019"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?", re.ASCII
    )
    for mark, groups in _GROUP_MARKS.items()
}


def cell_text(cell: object) -> str:
    """A cell as a person would type it, so that a spreadsheet's 12.0 is 12."""
    if isinstance(cell, str):
        return cell.strip().strip("\u200b\ufeff")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)


def distinct_texts(column: pd.Series) -> tuple[Ints, list[str]]:
    """Codes into the column's distinct texts, so that each is interpreted once. The last text is blank."""
    codes, cells = pd.factorize(column)
    return codes, [*map(cell_text, cells.tolist()), ""]


def plain_number(text: str, decimal: str) -> str | None:
    """The number with a decimal point and no grouping, or None if the text is not a number."""
    text = fold(text).replace("\u2212", "-")
    if _SCIENTIFIC.fullmatch(text):
        return text.replace(",", ".")
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return "".join(c for c in text if c not in _GROUP_MARKS[decimal]).replace(",", ".")


def is_measurement(text: str) -> bool:
    return any(plain_number(text, mark) for mark in ".,") or bool(NON_DETECT.fullmatch(fold(text)))


def evident_decimal(texts: Iterable[str]) -> str | None:
    """The decimal mark shown by the cells that are a number under only one of the two."""
    votes: Counter[str] = Counter()
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark in ".," if plain_number(text, mark)]
            if len(marks) == 1:
                votes.update(marks)
    return max(".,", key=votes.__getitem__) if votes else None


def check_decimal(decimal: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {decimal!r}.")


def separator_of(typed: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(typed).lower(), typed)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n' or separator.isalnum()):
        raise InputError(f"--separator must be one character, such as ';', or the word tab or space, not {typed!r}.")
    return separator


def name_key(name: str) -> str:
    """A column name without case or punctuation, for recognising the names that formats use."""
    return _PUNCTUATION.sub("", name.casefold())
