"""The samples that an analysis can use, and the record of those it cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.binary import SeveralClasses, classes_of
from pairmark.cohort.covariates import Covariates
from pairmark.cohort.labels import align, as_outcome, is_self_evident
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.sampling import Sampling
from pairmark.cohort.table import as_table, find_columns, split_table, without_columns
from pairmark.cohort.time_to_event import Survival
from pairmark.errors import InputError
from pairmark.memo import Memo
from pairmark.names import examples
from pairmark.omissions import LeftOut
from pairmark.specs.option import Spec, as_list
from pairmark.specs.parts import ClassSpec, CovariateSpec, DesignSpec, SubjectSpec

_SINGLE_PRECISION_FROM = 2 * 10**7


@dataclass(frozen=True)
class Features:
    values: Floats
    """Samples x features. NaN is missing, and -inf is a non-detect."""
    names: list[str]
    memo: Memo = field(default_factory=Memo)
    """What depends on each sample's own values alone, and so can serve every fold."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def name_ranks(self) -> Ints:
        """Each feature's place in order of name, which is the last tie-break between pairs."""
        return np.argsort(sorted(range(len(self)), key=self.names.__getitem__))

    @property
    def is_large(self) -> bool:
        return self.values.size >= _SINGLE_PRECISION_FROM

    @property
    def precision(self) -> type[np.floating]:
        """Single precision halves the time and memory of a biobank, and is too fine to move an AUROC there."""
        return np.float32 if self.is_large else np.float64


@dataclass(frozen=True)
class Cohort:
    """Aligned arrays, one row per sample."""

    features: Features
    covariates: Covariates
    outcome: Outcome
    sampling: Sampling = field(default_factory=Sampling)
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.features.values)


@dataclass(frozen=True)
class DesignLabels:
    """The labels that describe a study's design, by their role."""

    by_role: dict[str, NDArray[np.generic]]

    @classmethod
    def pop(cls, table: pd.DataFrame, spec: Spec) -> tuple[pd.DataFrame, "DesignLabels"]:
        """Read the spec's labels. A column of the table that holds some is then not a feature."""
        given = {
            "subject": spec.groups if isinstance(spec, SubjectSpec) else None,
            "site": spec.sites if isinstance(spec, DesignSpec) else None,
        }
        covariates = find_columns(table, spec.covariates, "covariate") if isinstance(spec, CovariateSpec) else []
        by_role, columns = {}, set()
        for role, labels in given.items():
            if isinstance(labels, str):
                (name,) = find_columns(table, labels, "column")
                by_role[role] = table[name].to_numpy()
                columns.add(name)
            elif labels is not None:
                by_role[role] = np.asarray(align(labels, table.index, f"The {role}s"))
        return without_columns(table, columns.difference(covariates)) if columns else table, cls(by_role)

    def lacking(self, covariates: Covariates) -> dict[str, Bools]:
        """For each covariate and label, the samples that lack it."""
        lacking = {f"no value for {name}": np.isnan(c) for name, c in zip(covariates.names, covariates.values.T)}
        return lacking | {f"no {role}": pd.isna(labels) for role, labels in self.by_role.items()}

    def sampling(self, rows: Bools | slice, is_test: Bools | None = None) -> Sampling:
        subjects = sites = None
        site_names: tuple[str, ...] = ()
        if "subject" in self.by_role:
            subjects = pd.factorize(self.by_role["subject"][rows], use_na_sentinel=False)[0]
        if "site" in self.by_role:
            sites, names = pd.factorize(self.by_role["site"][rows], sort=True)
            site_names = tuple(map(str, names))
        return Sampling(subjects, sites, site_names, None if is_test is None else is_test[rows])


def prepare_cohort(
    X: ArrayLike, y: ArrayLike | None, spec: CovariateSpec, *, is_test: Bools | None = None, smallest_class: int = 2
) -> Cohort:
    """Check and align the inputs, leaving out samples that lack an outcome, a covariate or a label of the design."""
    if y is None:
        raise InputError("An outcome is needed, but y is None.")
    classes = spec if isinstance(spec, ClassSpec) else ClassSpec()
    table = as_table(X)
    covariates = find_columns(table, spec.covariates, "covariate")
    categorical = find_columns(table, spec.categorical, "categorical covariate")
    table, labels = DesignLabels.pop(table, spec)
    _refuse_outcome_in(table, y, covariates)
    outcome = as_outcome(align(y, table.index, "y"), classes.case, classes.control)
    values, names, coded = split_table(table, covariates, categorical)

    no_outcome = "no outcome, or a label that is neither case nor control" if as_list(classes.control) else "no outcome"
    kept, left_out = keep_complete(table.index, {no_outcome: outcome.codes < 0} | labels.lacking(coded))
    rows = slice(None) if kept.all() else kept
    outcome = _without_empty_classes(outcome.take(rows))
    _require_classes(outcome, smallest_class, left_out)
    notes: tuple[str, ...] = ()
    if classes.case is None and len(outcome.needed) == 2 and not is_self_evident(outcome.classes):
        notes = (f"The case is {str(outcome.classes[1])!r}, the label that sorts last. Pass case= to choose.",)
    return Cohort(
        Features(values[rows], names), coded.take(rows), outcome, labels.sampling(rows, is_test), left_out, notes
    )


def keep_complete(ids: pd.Index, lacking: Mapping[str, Bools]) -> tuple[Bools, tuple[LeftOut, ...]]:
    """The samples that lack nothing, and the others, each under its first reason."""
    kept = np.ones(len(ids), dtype=bool)
    left_out = []
    for reason, rows in lacking.items():
        if (dropped := rows & kept).any():
            left_out.append(LeftOut("samples", reason, int(dropped.sum()), tuple(map(str, ids[dropped]))))
            kept &= ~rows
    return kept, tuple(left_out)


def _refuse_outcome_in(table: pd.DataFrame, y: ArrayLike, covariates: list[str]) -> None:
    if isinstance(y, pd.Series) and isinstance(y.name, str) and y.name in table and table[y.name].equals(y):
        role = "covariates" if y.name in covariates else "features"
        raise InputError(f"The outcome {y.name!r} is also among the {role}. Remove it from them.")


def _without_empty_classes(outcome: Outcome) -> Outcome:
    present = outcome.counts > 0
    if not isinstance(outcome, SeveralClasses) or present.all():
        return outcome
    classes = [label for label, found in zip(outcome.classes, present) if found]
    return classes_of((np.cumsum(present) - 1)[outcome.codes], classes)


def _require_classes(outcome: Outcome, smallest: int, left_out: tuple[LeftOut, ...]) -> None:
    counts = outcome.counts
    losses = "".join(f" {entry.count:,} samples were left out: {entry.reason}." for entry in left_out)
    if isinstance(outcome, Survival):
        if counts[1] < smallest:
            found = "is only one event" if counts[1] else "are no events"
            raise InputError(f"There {found}, so there is no risk to rank. Check the event column.{losses}")
    elif np.count_nonzero(counts) < 2:
        present = [label for label, count in zip(outcome.classes, counts) if count]
        found = f"only one class, {examples(present)}" if present else "no usable samples"
        raise InputError(f"The outcome has {found}. Two classes are needed.{losses}")
    elif counts.min() < smallest:
        raise InputError(
            f"The class {str(outcome.classes[counts.argmin()])!r} has only one sample. Merge it with another, "
            f"or leave it out by naming the cases and the controls.{losses}"
        )
