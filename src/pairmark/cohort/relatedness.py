"""Noticing people who were sampled twice, or matched sets, that the user has not declared."""

import re
from collections.abc import Iterable

import pandas as pd

from pairmark.errors import InputError
from pairmark.names import examples, fold
from pairmark.specs.parts import DesignSpec, SubjectSpec

_PEOPLE = "subj|subject|patient|pat|person|individual|participant|donor|animal|mouse|rat|volunteer|twin|household"
_SETS = "family|pair|set|match|matched|matching|matchedset|matchset|stratum|caseset"
_ID_NAME = re.compile(rf"(.* )?(({_PEOPLE}|{_SETS})s? ?(id|no|nr|number|code|name|group)?|[ep]?id|source name)")
_BATCH_NAME = re.compile("plate|batch|run|well|box|rack|slide|chip|lane|date|day|time|site|cent(er|re)")
_FEWEST_GROUPS = 5
_MOST_SAMPLES_EACH = 30


def refuse_undeclared(
    spec: SubjectSpec, table: pd.DataFrame, used: Iterable[object], outcome: pd.Series | None
) -> None:
    """Ask about a column of `table`, other than those `used`, that looks like the ids of people or sets."""
    if is_declared(spec):
        return
    taken = set(map(fold, used))
    for name, column in table.items():
        if fold(name) not in taken and _looks_like_ids(str(name), column, outcome):
            _ask(spec, f"The column {str(name)!r}", column.dropna(), str(name))


def refuse_repeated_ids(spec: SubjectSpec, ids: pd.Index) -> None:
    """Row numbers repeat whenever tables are stacked, so only text counts."""
    if not ids.is_unique and ids.dtype.kind not in "iu" and not is_declared(spec):
        _ask(spec, "The index of X", ids.to_series(), "COLUMN")


def is_declared(spec: SubjectSpec) -> bool:
    return spec.unrelated or spec.groups is not None or (isinstance(spec, DesignSpec) and spec.matched is not None)


def is_id_name(name: str) -> bool:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()
    return bool(_ID_NAME.fullmatch(words)) and not _BATCH_NAME.search(words)


def _looks_like_ids(name: str, column: pd.Series, outcome: pd.Series | None) -> bool:
    sizes = column.value_counts()
    if len(sizes) < _FEWEST_GROUPS or sizes.max() < 2 or sizes.mean() > _MOST_SAMPLES_EACH or column.dtype.kind == "M":
        return False
    is_number = column.dtype.kind in "iuf"
    if is_number and (column.dropna() % 1).any():
        return False
    if is_id_name(name):
        return True
    repeated = sizes[sizes > 1]
    if outcome is None or _BATCH_NAME.search(fold(name)) or len(repeated) < 2 * _FEWEST_GROUPS or sizes.mean() > 6:
        return False
    # A clinical score can settle the outcome too, but does not come in groups of one size.
    if is_number and sizes.isin([repeated.mode()[0]]).mean() < 0.8:
        return False
    is_mixed = outcome.groupby(column).nunique()[repeated.index] > 1
    return bool(is_mixed.mean() <= 0.05 or is_mixed.mean() >= 0.95)


def _ask(spec: SubjectSpec, where: str, labels: pd.Series, column: str) -> None:
    repeated = labels[labels.duplicated(keep=False)]
    typed = f'"{column}"' if " " in column else column
    sets = f" If they are matched sets, give --matched {typed} (matched=)." if isinstance(spec, DesignSpec) else ""
    raise InputError(
        f"{where} looks like the ids of people or of matched sets, and {len(repeated):,} samples share one with "
        f"another ({examples(repeated.unique(), 3)}). Related samples make chance look like signal. If they are "
        f"people, give --subject {typed} (groups= in Python).{sets} If the samples are unrelated, give --unrelated "
        "(unrelated=True)."
    )
