"""What the workflows share: reading their files, and saving their result."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pairmark.cohort.first_look import BATCH_NAME
from pairmark.cohort.labels import PerSample, continuous, is_self_evident, label_text, survival
from pairmark.cohort.panels import PanelNotFoundError
from pairmark.cohort.relatedness import refuse_undeclared
from pairmark.errors import InputError
from pairmark.folder_contents import Contents
from pairmark.io import Study
from pairmark.io.pooling import COHORT
from pairmark.names import examples, find_name, fold
from pairmark.omissions import LeftOut
from pairmark.output_folder import require_room
from pairmark.parallel import Workers
from pairmark.results.base import Result
from pairmark.specs.requests import CohortsSpec, ForceSpec, OutcomeSpec, OutputSpec, ReadingSpec
from pairmark.workflows.cohorts import read_cohorts
from pairmark.workflows.inspection import read


def column(study: Study, name: str) -> pd.Series:
    return study.samples[find_name(name, list(study.samples), "column", "the samples")]


def with_columns(study: Study, names: Iterable[object]) -> pd.DataFrame:
    """The features beside some sample columns, without copying the matrix."""
    table = study.features.copy(deep=False)
    for values in (column(study, str(name)) for name in names):
        table[values.name] = values
    return table


def site_of(files: CohortsSpec, design: OutcomeSpec) -> str | None:
    """Each of several cohorts is a site, unless they have sites of their own."""
    return design.site_column if design.sites is not None else COHORT if len(files.features) > 1 else None


def likely_batch(study: Study) -> str | None:
    named = (str(name) for name, values in study.samples.items() if 1 < values.nunique() <= len(values) / 3)
    return next(filter(BATCH_NAME.fullmatch, named), None)


def require_outcome(spec: OutcomeSpec, covariates: Iterable[object]) -> None:
    if not spec.outcome_columns:
        raise InputError("An outcome is needed: give --outcome COLUMN, or --time COLUMN and --event COLUMN.")
    if both := [name for name in covariates if fold(name) in map(fold, spec.outcome_columns)]:
        raise InputError(f"The outcome {both[0]!r} is also among the covariates or markers. Remove it from them.")


def checked_outcome(study: Study, spec: OutcomeSpec, clinical: Iterable[object], needs_case: bool = True) -> PerSample:
    """The outcome, unless the samples look related in a way that was not declared."""
    columns = [column(study, name) for name in spec.outcome_columns]
    refuse_undeclared(
        spec, study.samples, [*clinical, *spec.outcome_columns], columns[0] if spec.has_classes or spec.time else None
    )
    if spec.continuous:
        return continuous(columns[0])
    if len(columns) == 2:
        return survival(columns[0], columns[1], spec.event_value)
    found = columns[0].dropna().unique()
    if needs_case and not spec.case and len(found) == 2 and not is_self_evident(found):
        raise InputError(
            f"The outcome {columns[0].name!r} has the labels {examples(sorted(map(label_text, found)))}. Say which is "
            "the case with --case, since the direction is never guessed."
        )
    return columns[0]


class Run:
    """One request, from its input files to its output folder, which is checked before any work."""

    def __init__(
        self, request: ForceSpec, names: Iterable[str], resumes: bool = False, notes: Iterable[str] = ()
    ) -> None:
        """`names` are the files that it may write. Whether a sweep there is its own is known once the data is read."""
        self._request, self._workers = request.part(OutputSpec), Workers.create(request)
        given = [
            each
            for name, value in vars(request).items()
            if name != "out"
            for each in (value if isinstance(value, tuple) else [value])
        ]
        self._inputs = [path for path in given if isinstance(path, Path) and path.is_file()]
        self._left_out: list[LeftOut] = []
        self._notes = list(notes)
        self._labels: dict[str, str] = {}
        stamp = Contents.of(self._request.out).sweep_stamp if resumes else None
        require_room(self._request.out, request.force, names, self._inputs, stamp)

    def read(
        self,
        reading: ReadingSpec,
        clinical: Iterable[object],
        known: Iterable[str] = (),
        ids: Iterable[Iterable[str]] = (),
    ) -> Study:
        return self._noted(read(reading, clinical, known, ids))

    def read_cohorts(
        self, files: CohortsSpec, design: OutcomeSpec, covariates: Iterable[str], needed: list[str]
    ) -> Study:
        return self._noted(read_cohorts(files, design, covariates, lambda reading: read(reading, needed)))

    def _noted(self, study: Study) -> Study:
        self._labels |= study.labels
        self._notes += study.notes
        self.record(study.left_out)
        self._workers.check_stop()
        return study

    def record(self, left_out: Iterable[LeftOut]) -> None:
        self._left_out += left_out

    @contextmanager
    def explaining_panels(self) -> Iterator[None]:
        """Only the run knows of the features that reading left out."""
        try:
            yield
        except PanelNotFoundError as error:
            raise error.explained_by(self._left_out) from None

    def save[Analysis: Result](self, result: Analysis, outcome_columns: Iterable[str] = ()) -> Analysis:
        """Add what reading found, and write the folder."""
        self._workers.report("Writing the report", 0, 1)
        result = replace(
            result,
            command=self._request.command,
            outcome_columns=tuple(outcome_columns),
            feature_labels=self._labels,
            left_out=(*self._left_out, *result.left_out),
            notes=(*self._notes, *result.notes),
            inputs=result.inputs | dict(zip(map(str, self._inputs), self._workers.map(_file_hash, self._inputs))),
        )
        self._workers.check_stop()
        result.save_with(self._request.out, self._request.force, self._workers.count if self._request.may_fork else 1)
        return result


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
