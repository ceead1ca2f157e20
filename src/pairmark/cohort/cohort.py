"""The samples that an analysis can use, and the record of those it cannot."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pairmark.cohort.covariates import Covariates
from pairmark.cohort.outcome import Outcome, align, as_outcome, is_self_evident
from pairmark.cohort.table import as_table, find_columns, split_table, without_columns
from pairmark.errors import InputError
from pairmark.names import examples
from pairmark.omissions import LeftOut
from pairmark.settings import as_list


@dataclass(frozen=True)
class Cohort:
    """Aligned arrays, one row per sample. `subjects` and `sites` are integer codes, where given."""

    values: np.ndarray
    features: list[str]
    covariates: Covariates
    outcome: Outcome
    subjects: np.ndarray | None = None
    sites: pd.Categorical | None = None
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def by_name(self) -> np.ndarray:
        """The features' columns in order of name, which is the last tie-break between pairs."""
        return np.array(sorted(range(len(self.features)), key=self.features.__getitem__), dtype=np.intp)


def prepare_cohort(
    X: Any,
    y: Any,
    *,
    covariates: Any = None,
    categorical: Any = None,
    groups: Any = None,
    sites: Any = None,
    case: Any = None,
    control: Any = None,
    smallest_class: int = 2,
) -> Cohort:
    """Check and align the inputs, leaving out samples that lack an outcome, a covariate or a group."""
    table = as_table(X)
    if y is None:
        raise InputError("An outcome is needed, but y is None.")
    table, subject_labels = pop_labels(table, groups, "The subjects", covariates)
    table, site_labels = pop_labels(table, sites, "The sites", covariates)
    _refuse_outcome_in(table, y, covariates)
    outcome = as_outcome(align(y, table.index, "y"), case, control)
    values, features, coded = split_table(table, covariates, categorical)
    lacking = {
        "no outcome" + ", or a label that is neither case nor control" * bool(as_list(control)): outcome.codes < 0
    }
    lacking |= lacking_values(coded, subject=subject_labels, site=site_labels)
    kept, left_out = keep_complete(table.index, lacking)
    rows = slice(None) if kept.all() else kept
    outcome = _drop_empty_classes(outcome.take(rows))
    _require_classes(outcome, smallest_class, left_out)
    cohort = Cohort(
        values[rows],
        features,
        coded.take(rows),
        outcome,
        None if subject_labels is None else pd.factorize(subject_labels[rows])[0],
        None if site_labels is None else pd.Categorical(site_labels[rows]),
        left_out,
    )
    two_plain_classes = not outcome.is_survival and not outcome.is_multiclass
    if case is None and two_plain_classes and not is_self_evident(outcome.classes):
        note = f"The case is {str(outcome.classes[1])!r}, the label that sorts last. Pass case= to choose."
        return replace(cohort, notes=(note,))
    return cohort


def pop_labels(table: pd.DataFrame, labels: Any, what: str, covariates: Any) -> tuple[pd.DataFrame, Any]:
    """Per-sample labels, given as values or as a column of the table, which is then not a feature."""
    if labels is None:
        return table, None
    if not isinstance(labels, str):
        return table, np.asarray(align(labels, table.index, what))
    (name,) = find_columns(table, labels, "column")
    is_covariate = name in find_columns(table, covariates, "covariate")
    return table if is_covariate else without_columns(table, [name]), table[name].to_numpy()


def lacking_values(covariates: Covariates, **labels: Any) -> dict[str, np.ndarray]:
    """For each covariate and label, the samples that lack it."""
    lacking = {f"no value for {name}": np.isnan(c) for name, c in zip(covariates.names, covariates.values.T)}
    return lacking | {f"no {name}": pd.isna(given) for name, given in labels.items() if given is not None}


def keep_complete(ids: pd.Index, lacking: dict[str, np.ndarray]) -> tuple[np.ndarray, tuple[LeftOut, ...]]:
    """The samples that lack nothing, and the others, each under its first reason."""
    kept = np.ones(len(ids), dtype=bool)
    left_out = []
    for reason, rows in lacking.items():
        if (dropped := rows & kept).any():
            left_out.append(LeftOut("samples", reason, int(dropped.sum()), tuple(map(str, ids[dropped]))))
            kept &= ~rows
    return kept, tuple(left_out)


def _refuse_outcome_in(table: pd.DataFrame, y: Any, covariates: Any) -> None:
    name = y.name if isinstance(y, pd.Series) else None
    if isinstance(name, str) and name in table.columns and table[name].equals(y):
        role = "covariates" if name in find_columns(table, covariates, "covariate") else "features"
        raise InputError(f"The outcome {name!r} is also among the {role}. Remove it from them.")


def _drop_empty_classes(outcome: Outcome) -> Outcome:
    present = outcome.counts > 0
    if not outcome.is_multiclass or present.all():
        return outcome
    classes = tuple(label for label, found in zip(outcome.classes, present) if found)
    return Outcome((np.cumsum(present) - 1)[outcome.codes], classes)


def _require_classes(outcome: Outcome, smallest: int, left_out: tuple[LeftOut, ...]) -> None:
    counts = outcome.counts
    losses = "".join(f" {entry.count:,} samples were left out: {entry.reason}." for entry in left_out)
    if outcome.is_survival:
        if counts[1] < smallest:
            found = "is only one event" if counts[1] else "are no events"
            raise InputError(f"There {found}, so there is no risk to rank. Check the event column.{losses}")
    elif np.count_nonzero(counts) < 2:
        present = [label for label, count in zip(outcome.classes, counts) if count]
        found = f"only one class, {examples(present)}" if present else "no usable samples"
        raise InputError(f"The outcome has {found}. Two classes are needed.{losses}")
    elif counts.min() < smallest:
        raise InputError(
            f"The class {str(outcome.classes[counts.argmin()])!r} has only one sample. Merge it with another "
            f"or leave it out, with --case and --control.{losses}"
        )
