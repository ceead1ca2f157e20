"""Outcomes: two classes, more classes, or a time to an event."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairmark.errors import InputError
from pairmark.names import examples, find_name, fold
from pairmark.settings import as_list

MOST_CLASSES = 30
_SELF_EVIDENT = (("0", "1"), ("false", "true"), ("no", "yes"))


@dataclass(frozen=True)
class Outcome:
    """Each sample's index into `classes`, or -1 where unknown. With `time`, code 1 is an event."""

    codes: np.ndarray
    classes: tuple[Any, ...]
    time: np.ndarray | None = None

    @property
    def is_survival(self) -> bool:
        return self.time is not None

    @property
    def is_multiclass(self) -> bool:
        return len(self.classes) > 2

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.classes))

    @property
    def rarest(self) -> int:
        """The size of the smallest class, or the number of events."""
        return int(self.counts[1] if self.is_survival else self.counts.min())

    def take(self, rows: np.ndarray | slice) -> "Outcome":
        return Outcome(self.codes[rows], self.classes, None if self.time is None else self.time[rows])

    def versus(self, case: int, control: int | None) -> "Outcome":
        """One class against another, or against the rest. Classes on neither side become unknown."""
        if not self.is_multiclass:
            return self
        others = 0 if control is None else np.where(self.codes == control, 0, -1)
        rest = "the rest" if control is None else self.classes[control]
        return Outcome(np.where(self.codes == case, 1, others), (rest, self.classes[case]))


def label_text(value: Any) -> str:
    """A label as people write it: 1 rather than 1.0."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if whole else str(value)


def is_self_evident(labels: Any) -> bool:
    """Whether the labels say by themselves which is the case: 0/1, false/true or no/yes."""
    spelled = {fold(label_text(label)) for label in labels}
    return any(spelled <= set(pair) for pair in _SELF_EVIDENT)


def means_yes(label: Any) -> bool:
    """Whether a self-evident label is the case: 1, true or yes."""
    return any(fold(label_text(label)) == yes for _, yes in _SELF_EVIDENT)


def survival(time: Any, event: Any, event_value: Any = None) -> np.ndarray | pd.DataFrame:
    """Combine follow-up times and event indicators into a `y` for any pairmark function.

    `event` must be 0/1, false/true or no/yes, unless `event_value` names the code that means an
    event: 1/2 is never guessed. Given pandas input, the result keeps its sample ids.
    """
    times, events = pd.Series(time), pd.Series(event)
    if isinstance(time, pd.Series) and isinstance(event, pd.Series):
        events = align(events, times.index, "The events")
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


def align(values: Any, index: pd.Index, what: str) -> Any:
    """Put per-sample values in the order of `index`: by id where both have ids, else by position."""
    if not hasattr(values, "iloc"):
        values = np.asarray(values) if hasattr(values, "__array__") else pd.Series(list(values)).to_numpy()
    elif not values.index.equals(index):
        numbered = [own.equals(pd.RangeIndex(len(own))) for own in (values.index, index)]
        shared = index.isin(values.index).all()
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


def has_times(y: Any) -> bool:
    """Whether `y` has the fields `time` and `event`, as `survival` gives."""
    fields = y.columns if isinstance(y, pd.DataFrame) else getattr(getattr(y, "dtype", None), "names", None)
    return fields is not None and {"time", "event"} <= set(fields)


def as_outcome(y: Any, case: Any = None, control: Any = None) -> Outcome:
    """Code `y`. Without `case`, classes are sorted and the second of two is the case."""
    if has_times(y):
        return _timed_outcome(y)
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if np.ndim(y) != 1:
        raise InputError("y must be one label per sample, or pairmark.survival(time, event).")
    name = f"the outcome {y.name!r}" if getattr(y, "name", None) else "the outcome"
    codes, found = pd.factorize(np.asarray(y), sort=True)
    labels = found.tolist()
    if as_list(case):
        return _cases_and_controls(codes, [label_text(label) for label in labels], case, control, name)
    if as_list(control):
        raise InputError("--control needs --case as well.")
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"There are {len(labels):,} different values in {name}, which looks continuous rather than like "
            f"classes (the limit is {MOST_CLASSES}). Cut it into classes, or use --time and --event."
        )
    if len(labels) == 2 and is_self_evident(labels) and means_yes(labels[0]):
        # Capitals sort first, which must not make "no" the case beside "Yes".
        return Outcome(np.where(codes < 0, -1, 1 - codes), (labels[1], labels[0]))
    return Outcome(codes, tuple(labels))


def _cases_and_controls(codes: np.ndarray, labels: list[str], case: Any, control: Any, name: str) -> Outcome:
    cases, controls = (
        list(dict.fromkeys(find_name(label_text(label), labels, "label", name) for label in as_list(side)))
        for side in (case, control)
    )
    if both := set(cases) & set(controls):
        raise InputError(f"{examples(sorted(both))} cannot be both a case and a control.")
    controls = controls or [label for label in labels if label not in cases]
    if not controls:
        raise InputError(f"There is only one class in {name}: every sample is a case. Two are needed.")
    sides = [1 if label in cases else 0 if label in controls else -1 for label in labels]
    control_name = " or ".join(controls) if len(controls) <= 6 else "the rest"
    return Outcome(np.array([*sides, -1])[codes], (control_name, " or ".join(cases)))


def _timed_outcome(y: Any) -> Outcome:
    checked = survival(np.asarray(y["time"]), np.asarray(y["event"]))
    time, event = np.array(checked["time"]), np.array(checked["event"])
    if (wrong := (time < 0) | np.isinf(time)).any():
        raise InputError(
            f"Follow-up times cannot be negative or infinite, but {wrong.sum():,} are, such as "
            f"{time[wrong][0]:g}. Correct them, or blank them to leave those samples out."
        )
    codes = np.where(np.isnan(time) | np.isnan(event), -1, event).astype(np.intp)
    return Outcome(codes, ("censored", "event"), time)
