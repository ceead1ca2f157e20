"""Reading a sweep's outcomes as its options describe them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from pairmark.arrays import Bools
from pairmark.cohort.dated import outcomes_from_dates
from pairmark.cohort.labels import continuous, is_among, is_self_evident, label_text
from pairmark.errors import InputError
from pairmark.io import Study, parse_dates
from pairmark.io.ids import is_id_heading
from pairmark.io.sample_table import samples_by_id
from pairmark.io.sources import read_table
from pairmark.io.study import id_columns
from pairmark.names import examples, find_name, fold, match_names
from pairmark.omissions import LeftOut
from pairmark.specs.option import split_setting
from pairmark.specs.requests import SweepRequest
from pairmark.workflows.run import Run, column


def _matching(patterns: Sequence[str], names: list[str]) -> list[str]:
    chosen = []
    for pattern in patterns:
        wild = [name for name in names if "*" in pattern and fnmatchcase(fold(name), fold(pattern).replace("[", "[[]"))]
        chosen += wild or [find_name(pattern, names, "outcome", "the outcomes file")]
    return list(dict.fromkeys(chosen))


def read_outcomes(run: Run, request: SweepRequest, clinical: list[str]) -> tuple[Study, pd.DataFrame, dict[str, Bools]]:
    """The study, its outcomes as `sweep` takes them, and the subgroups. Dates may be in either table."""
    restrictions = [_restriction(text) for text in request.subgroup]
    dates = [name for name in (request.baseline_date, request.censor_date) if name is not None]
    if request.baseline_date is None and (
        dates or request.horizon or request.keep_prevalent or request.date_order or request.time_to_event
    ):
        raise InputError("Outcomes given as dates need --baseline-date.")
    if request.continuous and dates:
        raise InputError("Outcomes are either measurements (--continuous) or dates (--baseline-date).")
    written = read_table(
        request.outcomes, "outcomes", None, "a workbook of its own", request.decimal, request.separator
    )
    needed = [*clinical, *(name for _, name, _ in restrictions)]
    study = run.read(request, needed, ids=id_columns(written, None).values())
    table = samples_by_id(written, study.features.index)
    listed = _listed_samples(run, table, study.features.index, request.outcomes)
    table = table.reindex(study.features.index)
    beside = match_names([*dates, *needed], table.columns)
    moments = [table[beside[name]] if name in beside else column(study, name) for name in dates]
    names = [name for name in table.columns if name not in beside.values() and not is_id_heading(name)]
    table = table[_matching(request.only, names) if request.only else _without_remarks(run, table, names)]
    subgroups: dict[str, Bools] = {}
    for pattern, name, value in restrictions:
        members = _members(column(study, name), value)
        subgroups |= {
            outcome: subgroups.get(outcome, True) & members for outcome in _matching([pattern], list(table.columns))
        }
    if dates:
        # A blank date means never diagnosed, which is not known of someone who has no row.
        table = _from_dates(table, [moments[0].where(listed), *moments[1:]], request)
    return study, pd.DataFrame(continuous(table)) if request.continuous else table, subgroups


def _without_remarks(run: Run, table: pd.DataFrame, names: list[str]) -> list[str]:
    """Columns of mere words are neither statuses nor dates."""

    def is_wordy(cells: pd.Series) -> bool:
        values = cells.dropna().unique() if cells.dtype.kind == "O" else []
        return not is_self_evident(values) and not any(map(str.isdigit, "".join(map(str, values))))

    wordy = tuple(name for name in names if is_wordy(table[name]))
    if not wordy or len(wordy) == len(names):
        return names
    run.record([LeftOut("columns", "words, where an outcome has 1, 0 or dates", len(wordy), wordy)])
    return [name for name in names if name not in wordy]


def _restriction(text: str) -> tuple[str, str, str]:
    target, value = split_setting(text, "--subgroup", "OUTCOME:COLUMN=VALUE")
    pattern, _, name = target.rpartition(":")
    if not pattern:
        raise InputError(f"--subgroup is written OUTCOME:COLUMN=VALUE, not {text!r}.")
    return pattern.strip(), name.strip(), value


def _members(values: pd.Series, wanted: str) -> Bools:
    labels = values.map(label_text, na_action="ignore")
    return (
        labels == find_name(wanted, list(labels.dropna().unique()), "value", f"the column {values.name!r}")
    ).to_numpy()


def _listed_samples(run: Run, table: pd.DataFrame, ids: pd.Index, path: Path) -> Bools:
    """Whether each sample has a row of outcomes. Ids on one side only are recorded."""
    is_listed = is_among(ids, table.index)
    absent, extra = ids[~is_listed], table.index[~is_among(table.index, ids)]
    if 2 * (len(ids) - len(absent)) < min(len(ids), len(table)):
        raise InputError(
            f"The ids in {path.name} ({examples(table.index, 3)}) are not the features' ({examples(ids, 3)})."
        )
    sides = {"not in the outcomes file": absent, "in the outcomes file only": extra}
    run.record(LeftOut("samples", reason, len(ids), tuple(ids)) for reason, ids in sides.items() if len(ids))
    return is_listed


def _from_dates(table: pd.DataFrame, moments: list[pd.Series], request: SweepRequest) -> pd.DataFrame:
    day_first = None if request.date_order is None else request.date_order == "dmy"
    parsed = parse_dates(pd.concat([*moments, table], axis=1), day_first)
    start, end = parsed.iloc[:, 0], parsed.iloc[:, 1] if len(moments) > 1 else None
    return outcomes_from_dates(
        parsed.iloc[:, len(moments) :], start, end, request.horizon, request.keep_prevalent, request.time_to_event
    )
