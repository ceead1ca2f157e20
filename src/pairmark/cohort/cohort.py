"""The samples that an analysis can use, and the record of those it cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.binary import Binary, SeveralClasses, classes_of
from pairmark.cohort.continuous import Continuous
from pairmark.cohort.counts import are_counts, depths
from pairmark.cohort.covariates import Covariates
from pairmark.cohort.extras import extras_of, without_extras
from pairmark.cohort.labels import align, as_outcome, is_self_evident, label_text
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.relatedness import is_id_name, refuse_repeated_ids, refuse_undeclared
from pairmark.cohort.sampling import Sampling
from pairmark.cohort.table import as_table, find_columns, split_table
from pairmark.cohort.time_to_event import Survival
from pairmark.errors import InputError
from pairmark.memo import Memo
from pairmark.names import examples, natural_order
from pairmark.omissions import LeftOut
from pairmark.specs.option import Spec, as_list
from pairmark.specs.parts import ClassSpec, CovariateSpec, DesignSpec, ResidualSpec, SubjectSpec, TransformSpec

NO_FEATURES = "no value for any feature"
_SINGLE_PRECISION_FROM = 2 * 10**7


@dataclass(frozen=True)
class Features:
    values: Floats
    """Samples x features. NaN is missing, and -inf is a non-detect."""
    names: list[str]
    depths: Floats | None = None
    """For counts, each sample's total in millions, by which `values` have been divided."""
    memo: Memo = field(default_factory=Memo)
    """What depends on each sample's own values alone, and so can serve every fold."""

    @classmethod
    def of(cls, values: Floats, names: list[str], spec: TransformSpec) -> Features:
        """Dividing by depth keeps the order within a sample, and uses no other sample."""
        is_plain = spec.transform == "none" or (isinstance(spec, ResidualSpec) and not spec.guards)
        if is_plain or not are_counts(values):
            return cls(values, names)
        totals = depths(values)
        return cls(values / totals, names, totals)

    @property
    def are_counts(self) -> bool:
        return self.depths is not None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def notes(self) -> tuple[str, ...]:
        note = "The features look like counts, so each sample's were divided by its total."
        return (note,) if self.are_counts else ()

    @cached_property
    def in_order(self) -> Ints:
        """The columns by name. Whatever is random follows this, never their order in the table."""
        return np.array(natural_order(self.names), dtype=np.intp)

    def sort(self, columns: Ints) -> Ints:
        return self.in_order[np.isin(self.in_order, columns)]

    @property
    def is_empty(self) -> Bools:
        """The samples with no value at all."""
        return np.asarray(np.isnan(np.fmax.reduce(self.values, axis=1, initial=np.nan)) & bool(self.names))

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
    extras: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by sample id: the columns that results are compared with, or broken down by."""

    def __len__(self) -> int:
        return len(self.features.values)

    @property
    def has_curves(self) -> bool:
        """Whether ROC curves and calibration mean anything: for two classes, unless they were matched by design."""
        return type(self.outcome) is Binary and self.sampling.sets is None


@dataclass(frozen=True)
class DesignLabels:
    """The labels that describe a study's design, by their role."""

    by_role: dict[str, NDArray[np.generic]]
    ids: pd.Index | None

    @classmethod
    def pop(cls, table: pd.DataFrame, spec: Spec) -> tuple[pd.DataFrame, DesignLabels]:
        """Read the spec's labels. A column of the table that holds some is then not a feature."""
        given = {
            "subject": spec.groups if isinstance(spec, SubjectSpec) else None,
            "matched set": spec.matched if isinstance(spec, DesignSpec) else None,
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
        # A lone fit draws nothing at random, so it need not sort its ids.
        labels_read = cls(by_role, table.index if isinstance(spec, SubjectSpec) else None)
        return table.drop(columns=columns.difference(covariates)) if columns else table, labels_read

    def lacking(self, covariates: Covariates) -> dict[str, Bools]:
        """For each covariate and label, the samples that lack it."""
        lacking = {f"no value for {name}": np.isnan(c) for name, c in zip(covariates.names, covariates.values.T)}
        return lacking | {f"no {role}": pd.isna(labels) for role, labels in self.by_role.items()}

    def sampling(self, rows: Bools | slice, is_test: Bools | None = None) -> Sampling:
        codes = {role: pd.factorize(labels[rows], use_na_sentinel=False)[0] for role, labels in self.by_role.items()}
        site_names: tuple[str, ...] = ()
        if "site" in codes:
            texts = np.array([label_text(label) for label in self.by_role["site"][rows]], dtype=object)
            site_names = tuple(np.array(names := list(set(texts)), dtype=object)[natural_order(names)])
            codes["site"] = pd.Index(site_names).get_indexer(pd.Index(texts))
        ranks = None if self.ids is None else np.argsort(natural_order(list(map(str, self.ids[rows]))))
        tested = None if is_test is None else is_test[rows]
        return Sampling(codes.get("subject"), codes.get("matched set"), codes.get("site"), ranks, site_names, tested)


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
    extras = extras_of(table, spec, covariates)
    roles = [*covariates, *(spec.design_columns if isinstance(spec, SubjectSpec) else ())]
    table, labels = DesignLabels.pop(without_extras(table, extras, roles), spec)
    _refuse_outcome_in(table, y, covariates)
    outcome = as_outcome(align(y, table.index, "y"), classes.case, classes.control)
    if isinstance(spec, SubjectSpec):
        refuse_undeclared(spec, table[[name for name in table if is_id_name(str(name))]], covariates, None)
        for rows_of_one in [slice(None)] if is_test is None else [is_test, ~is_test]:
            refuse_repeated_ids(spec, table.index[rows_of_one])
    if isinstance(outcome, Continuous):
        _refuse_copy_of(outcome.values[0], table)
    values, names, coded = split_table(table, covariates, categorical)

    no_outcome = "no outcome, or a label that is neither case nor control" if as_list(classes.control) else "no outcome"
    lacking = {no_outcome: outcome.codes < 0, NO_FEATURES: Features(values, names).is_empty}
    kept, left_out = keep_complete(table.index, lacking | labels.lacking(coded))
    rows = slice(None) if kept.all() else kept
    outcome = _of_those_kept(outcome.take(rows))
    _require_classes(outcome, smallest_class, left_out)
    features, sampling = Features.of(values[rows], names, spec), labels.sampling(rows, is_test)
    notes = features.notes
    if classes.case is None and type(outcome) is Binary and not is_self_evident(outcome.classes):
        notes += (f"The case is {str(outcome.classes[1])!r}, the label that sorts last. Pass case= to choose.",)
    return Cohort(
        features,
        coded.take(rows),
        replace(outcome, blocks=sampling.blocks),
        sampling,
        left_out,
        notes,
        extras.iloc[rows],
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


def _refuse_copy_of(values: Floats, table: pd.DataFrame) -> None:
    """`continuous` drops the column's name, so it is known by its values."""
    row = int(np.isnan(values).argmin())
    for name in table.columns[(table.iloc[row] == values[row]).to_numpy()]:
        if table[name].dtype.kind in "iuf" and np.array_equal(table[name], values, equal_nan=True):
            raise InputError(f"The outcome is also the column {name!r} of X. Remove it from there.")


def _of_those_kept(outcome: Outcome) -> Outcome:
    """Without classes that nobody is left in, and with the halves of those who are left."""
    if isinstance(outcome, Continuous):
        return Continuous.of(outcome.values)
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
        if not outcome.has_order:
            raise InputError(
                "Nobody was followed for longer than anyone who had the event, so there is no order to learn. Check "
                "the time column, or analyse the event as an outcome of two classes."
            )
    elif outcome.kind == "continuous":
        if counts.min() < smallest:
            found = "is the same for everyone, or nearly" if counts.sum() else "has no value"
            raise InputError(f"The outcome {found}, so it is constant and there is nothing to predict.{losses}")
    elif np.count_nonzero(counts) < 2:
        present = [label for label, count in zip(outcome.classes, counts) if count]
        found = f"only one class, {examples(present)}" if present else "no usable samples"
        raise InputError(f"The outcome has {found}. Two classes are needed.{losses}")
    elif counts.min() < smallest:
        raise InputError(
            f"The class {str(outcome.classes[counts.argmin()])!r} has only one sample. Merge it with another, "
            f"or leave it out by naming the cases and the controls.{losses}"
        )
