"""Reading what the user gave as `y`: labels of classes, times and events, or measurements."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.binary import Binary, classes_of
from pairmark.cohort.continuous import Continuous
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.time_to_event import Survival
from pairmark.errors import InputError
from pairmark.names import examples, find_name, fold
from pairmark.specs.option import as_list

PerSample = pd.Series | pd.DataFrame | NDArray[np.generic]

MOST_CLASSES = 30
CONTINUOUS = "continuous"
_CUT = re.compile(r"\s*(<=?|>=?|≤|≥)\s*([+-]?(\d+\.?\d*|\.\d+))\s*")
_COMPARISONS = {
    "<": (np.less, ">="),
    "<=": (np.less_equal, ">"),
    ">": (np.greater, "<="),
    ">=": (np.greater_equal, "<"),
}
_ALIKE = 0.75
_DELIBERATE = re.compile(r"[\d+<>=]|-(?!\w)|\b(?:[ivx]+[abc]?|[a-z])\b|^(?:non|not?\b|un)")
_SELF_EVIDENT = (("0", "1"), ("false", "true"), ("no", "yes"))


def label_text(value: object) -> str:
    """A label as people write it: 1 rather than 1.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def is_self_evident(labels: Iterable[object]) -> bool:
    """Whether the labels say by themselves which is the case: 0/1, false/true or no/yes."""
    spelled = {fold(label_text(label)) for label in labels}
    return any(spelled <= set(pair) for pair in _SELF_EVIDENT)


def means_yes(label: object) -> bool:
    """Whether a self-evident label is the case: 1, true or yes."""
    return any(fold(label_text(label)) == yes for _, yes in _SELF_EVIDENT)


def survival(time: ArrayLike, event: ArrayLike, event_value: object = None) -> NDArray[np.void] | pd.DataFrame:
    """Combine follow-up times and event indicators into a `y` for any pairmark function.

    `event` must be 0/1, false/true or no/yes, unless `event_value` names the code that means an
    event: 1/2 is never guessed. Given pandas input, the result keeps its sample ids.

    Parameters
    ----------
    time
        How long each person was followed, in any unit.
    event
        Whether follow-up ended with the event.
    event_value
        The code of an event, unless they are 0/1, true/false or yes/no.

    Returns
    -------
    DataFrame or structured array
        To pass as `y`.

    Examples
    --------
    >>> import pairmark as pm
    >>> pm.survival([2.5, 7.0], ["dead", "alive"], "dead").tolist()
    [(2.5, 1.0), (7.0, 0.0)]
    """
    times, events = _as_series(time), _as_series(event)
    if isinstance(time, pd.Series) and isinstance(event, pd.Series):
        events = pd.Series(align(events, times.index, "The events"))
    if len(times) != len(events):
        raise InputError(f"There are {len(times)} times but {len(events)} events.")
    name = f" {events.name!r}" if events.name else ""
    levels = {level: label_text(level) for level in events.dropna().unique()}
    if len(levels) > 2:
        raise InputError(f"The event column{name} must have two values, but has {examples(levels.values())}.")
    if event_value is not None:
        meant = find_name(label_text(event_value), list(levels.values()), "value", f"the event column{name}")
        happened = {level: text == meant for level, text in levels.items()}
    elif is_self_evident(levels):
        happened = {level: means_yes(level) for level in levels}
    else:
        raise InputError(
            f"The event column{name} holds {examples(sorted(levels.values()))}. Say which one means that "
            "the event happened with --event-value (event_value= in Python)."
        )
    if not pd.api.types.is_numeric_dtype(times):
        raise InputError(f"Follow-up times must be numbers, not values like {examples(times.dropna(), 2)}.")
    table = pd.DataFrame({"time": times.astype(float), "event": events.map(happened).astype(float).to_numpy()})
    return table if isinstance(time, pd.Series) else np.asarray(table.to_records(index=False))


def continuous(values: ArrayLike) -> NDArray[np.void] | pd.DataFrame:
    """Mark measurements, such as eGFR, as a `y` that is to be predicted as it is and not as classes.

    Given pandas input, the result keeps its sample ids. For `sweep`, give a table with one column per outcome.

    Parameters
    ----------
    values
        One number for each sample. A blank is unknown.

    Returns
    -------
    DataFrame or structured array
        To pass as `y`.

    Examples
    --------
    >>> import pairmark as pm
    >>> pm.continuous([61.5, 90.0]).tolist()
    [(61.5,), (90.0,)]
    """
    table = values if isinstance(values, pd.DataFrame) else _as_series(values).to_frame()
    for name, column in table.infer_objects().items():
        if column.dtype.kind not in "iuf" and column.notna().any():
            raise InputError(
                f"A continuous outcome must be numbers, but {name!r} has {examples(column.dropna().unique(), 3)}."
            )
        if np.isinf(column.astype(float)).any():
            raise InputError(f"The outcome {name!r} has an infinite value. Correct it, or leave it blank.")
    if isinstance(values, pd.DataFrame):
        return pd.concat({CONTINUOUS: table.astype(float)}, axis=1)
    table = table.astype(float).set_axis([CONTINUOUS], axis=1)
    return table if isinstance(values, pd.Series) else np.asarray(table.to_records(index=False))


def _as_series(values: ArrayLike) -> pd.Series:
    return values if isinstance(values, pd.Series) else pd.Series(as_list(values))


def unmasked(values: Any) -> Any:
    """A masked array with NaN in place of what it masks, and anything else as it is."""
    if not isinstance(values, np.ma.MaskedArray) or values.dtype.names:
        return values
    if not np.ma.is_masked(values):
        return values.data
    return np.ma.filled(values.astype(float if values.dtype.kind in "fiub" else object), np.nan)


def is_among(labels: pd.Index, others: Sequence[object] | pd.Index) -> Bools:
    """`isin`, which for pandas' own type of text takes each of the others through Arrow one by one."""
    return labels.astype(object).isin(np.asarray(others, dtype=object))


def align(values: object, index: pd.Index, what: str) -> PerSample:
    """Put per-sample values in the order of `index`: by id where both have ids, else by position."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = unmasked(values)
        values = np.asarray(values) if hasattr(values, "__array__") else pd.Series(as_list(values)).to_numpy()
    elif not values.index.equals(index):
        numbered = [ids.equals(pd.RangeIndex(len(ids))) for ids in (values.index, index)]
        shared = is_among(index, values.index).all()
        if not any(numbered):
            if not shared or not values.index.is_unique:
                raise InputError(
                    f"{what} and X are indexed by different ids ({examples(values.index, 3)} against "
                    f"{examples(index, 3)}). Give them the same index, or pass an array to match by position."
                )
            return values.loc[index]
        if shared and index.is_unique:
            raise InputError(
                f"{what} and X number their rows differently, so they could be matched by number or by "
                "position. Give them the same index, or pass an array to match by position."
            )
    if len(values) != len(index):
        raise InputError(f"{what}: {len(values):,} values were given for {len(index):,} samples.")
    return values


def fields_in(y: object) -> set[object]:
    fields = (
        y.columns.get_level_values(0)
        if isinstance(y, pd.DataFrame)
        else getattr(getattr(y, "dtype", None), "names", None)
    )
    return set(() if fields is None else fields)


def has_times(y: object) -> bool:
    """Whether `y` has the fields `time` and `event`, as `survival` gives."""
    return {"time", "event"} <= fields_in(y)


def is_labels(y: object) -> bool:
    """Whether `y` is classes, and not from `survival` or `continuous`."""
    return not has_times(y) and fields_in(y) != {CONTINUOUS}


def is_cut(case: object) -> bool:
    """Whether the cases are named by a limit, such as <60."""
    return any(_CUT.fullmatch(str(each)) for each in as_list(case))


def as_outcome(y: PerSample, case: object = None, control: object = None) -> Outcome:
    """Code `y`. Without `case`, classes are sorted and the second of two is the case."""
    if has_times(y):
        return _timed_outcome(pd.DataFrame(y))
    if not is_labels(y):
        if as_list(case) or pd.DataFrame(y).shape[1] > 1:
            raise InputError(
                "A continuous outcome is one column, and has no cases. To cut it, give it plainly with a case."
            )
        return Continuous.of(pd.DataFrame(y).to_numpy(float).T.copy())
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if np.ndim(y) != 1:
        raise InputError(
            "y must be one label per sample, pairmark.survival(time, event) or pairmark.continuous(values)."
        )
    name = f"the outcome {y.name!r}" if isinstance(y, pd.Series) and y.name else "the outcome"
    codes, found = pd.factorize(np.asarray(y), sort=True)
    labels = found.tolist()
    if is_cut(case) and all(isinstance(label, int | float) for label in labels):
        return _cut(np.array([*labels, np.nan], dtype=float)[codes], case, control, name)
    if as_list(case):
        return _cases_and_controls(codes, [label_text(label) for label in labels], case, control, name)
    if as_list(control):
        raise InputError("Naming the controls needs the cases to be named as well.")
    if len(labels) > MOST_CLASSES:
        is_number = all(isinstance(label, int | float) for label in labels)
        if is_number:
            problem = (
                "which looks continuous rather than like classes. Give --continuous (pairmark.continuous), "
                'or cut it with a case such as "<60"'
            )
        else:
            problem = "which is too many classes. Merge some, or name the cases and the controls"
        raise InputError(
            f"There are {len(labels):,} different values in {name}, {problem}. The limit is {MOST_CLASSES}."
        )
    if len(labels) == 2 and is_self_evident(labels) and means_yes(labels[0]):
        # Capitals sort first, which must not make "no" the case beside "Yes".
        return classes_of(np.where(codes < 0, -1, 1 - codes), labels[::-1])
    return classes_of(codes, labels)


def _cut(values: Floats, case: object, control: object, name: str) -> Binary:
    """Without a limit of their own, the controls are everyone else. Several limits are alternatives."""
    sides, names = [], []
    for given in (case, control):
        limits = [
            match
            for each in as_list(given)
            if (match := _CUT.fullmatch(str(each).replace("≤", "<=").replace("≥", ">=")))
        ]
        if len(limits) < len(as_list(given)):
            raise InputError(f"To cut {name}, write the cases and any controls as limits, such as <60 and >=90.")
        sides.append(np.any([_COMPARISONS[each[1]][0](values, float(each[2])) for each in limits], axis=0))
        names.append(" or ".join(each[1] + each[2] for each in limits))
        if not as_list(control):
            sides.append(~sides[0] & ~np.isnan(values))
            names.append(" and ".join(_COMPARISONS[each[1]][1] + each[2] for each in limits))
            break
    if (sides[0] & sides[1]).any():
        raise InputError(
            f"Some values of {name} are both {names[0]} and {names[1]}, so they would be cases and controls."
        )
    return classes_of(np.select(sides, [1, 0], -1), names[::-1])


def _cases_and_controls(codes: Ints, labels: list[str], case: object, control: object, name: str) -> Binary:
    cases, controls = (
        list(dict.fromkeys(find_name(label_text(label), labels, "label", name) for label in as_list(side)))
        for side in (case, control)
    )
    if both := set(cases) & set(controls):
        raise InputError(f"{examples(sorted(both))} cannot be both a case and a control.")
    if not controls:
        controls = [label for label in labels if label not in cases]
        # With no other label left to be the control, a like one is not a slip.
        alike = [label for label in controls if any(_nearly_equal(label, known) for known in cases)]
        if alike and (len(alike) < len(controls) or _letters(alike[0]) in map(_letters, cases)):
            raise InputError(
                f"Some of {name} nearly matches the case label {examples(cases)}, and would count as controls: "
                f"{examples(alike)}. Correct that, add it to --case, or name the controls with --control "
                "(control= in Python)."
            )
    if not controls:
        raise InputError(f"There is only one class in {name}: every sample is a case. Two are needed.")
    sides = [1 if label in cases else 0 if label in controls else -1 for label in labels]
    control_name = " or ".join(controls) if len(controls) <= 6 else "the rest"
    return classes_of(np.array([*sides, -1])[codes], (control_name, " or ".join(cases)))


def _letters(label: str) -> str:
    """Without case, accents, spaces or stray punctuation. Numbers and signs stay, as in 1.5, -1 and ER-."""
    return "".join(re.findall(r"[^\W\d_]|\d(?:[.,]\d)?|[+<>=]|^-|-(?!\w)", normalize("NFKD", fold(label))))


def _nearly_equal(label: str, case: str) -> bool:
    """As by a slip of the keyboard. Labels that differ in a number, a sign, a grade or a negation are meant to."""
    one, other = _letters(label), _letters(case)
    if one == other:
        return True
    marks = [_DELIBERATE.findall(fold(each)) for each in (label, case)]
    return marks[0] == marks[1] and len(other) >= 4 and SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _timed_outcome(table: pd.DataFrame) -> Survival:
    checked = survival(table["time"].to_numpy(), table["event"].to_numpy())
    time, event = np.array(checked["time"]), np.array(checked["event"])
    if (wrong := (time < 0) | np.isinf(time)).any():
        raise InputError(
            f"Follow-up times cannot be negative or infinite, but {wrong.sum():,} are, such as "
            f"{time[wrong][0]:g}. Correct them, or blank them to leave those samples out."
        )
    codes = np.where(np.isnan(time) | np.isnan(event), -1, event).astype(np.int8)
    return Survival(codes[None], ("censored", "event"), time[None])
