"""What the analysing commands share: reading their files, and saving their result."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from pairmark.cli.options import Adjusting, Reading, Running, Target
from pairmark.cli.terminal import Terminal
from pairmark.cohort.outcome import is_self_evident, label_text, survival
from pairmark.errors import InputError
from pairmark.io import Study, read_study
from pairmark.names import examples, find_name, fold
from pairmark.omissions import LeftOut
from pairmark.output_folder import require_room
from pairmark.results.base import Result


def outcome_columns(target: Target, required: bool = True) -> list[str]:
    timed = [name for name in (target.time, target.event) if name is not None]
    if len(timed) == 1 or (timed and (target.outcome or target.case or target.control)):
        raise InputError("Give either --outcome (with --case), or both --time and --event.")
    if required and not timed and target.outcome is None:
        raise InputError("An outcome is needed: give --outcome COLUMN, or --time COLUMN and --event COLUMN.")
    return timed or [name for name in [target.outcome] if name is not None]


def refuse_outcome_among(covariates: Iterable[str], outcomes: list[str]) -> None:
    if both := [name for name in covariates if fold(name) in map(fold, outcomes)]:
        raise InputError(f"The outcome {both[0]!r} is also among the covariates. Remove it from --covariates.")


def column(study: Study, name: str) -> pd.Series:
    return study.samples[find_name(name, list(study.samples), "column", "the samples")]


def with_columns(study: Study, names: Iterable[str | None]) -> pd.DataFrame:
    """The features beside some sample columns, without copying the matrix."""
    table = study.features.copy(deep=False)
    for own in (column(study, name) for name in names if name is not None):
        table[own.name] = own
    return table


def outcome_of(study: Study, target: Target, needs_case: bool = True) -> Any:
    if target.time is not None and target.event is not None:
        return survival(column(study, target.time), column(study, target.event), target.event_value)
    assert target.outcome is not None
    labels = column(study, target.outcome)
    found = labels.dropna().unique()
    if needs_case and not target.case and len(found) == 2 and not is_self_evident(found):
        raise InputError(
            f"The outcome {labels.name!r} has the labels {examples(sorted(map(label_text, found)))}. Say which is the "
            "case with --case, since the direction is never guessed."
        )
    return labels


def model_arguments(adjusting: Adjusting, target: Target) -> dict[str, Any]:
    return vars(adjusting) | {"case": target.case, "control": target.control, "groups": target.subject}


class Invocation:
    """One run of a command, from its input files to its output folder."""

    def __init__(
        self, terminal: Terminal, out: Path, running: Running, *inputs: Path | None, resumes: bool = False
    ) -> None:
        self.terminal, self.out, self._running = terminal, out, running
        self._inputs = [path for path in inputs if path is not None]
        self._force = running.force or resumes
        self._left_out: list[LeftOut] = []
        self._notes = [terminal.credit] if terminal.credit else []
        require_room(out, self._force, self._inputs)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"random_state": self._running.seed, "n_jobs": self._running.jobs, "progress": self.terminal.progress}

    def read(
        self, features: Path, reading: Reading, clinical: Iterable[str | None], known: Iterable[str] = ()
    ) -> Study:
        self._inputs += [path for path in (features, reading.samples, reading.feature_map) if path is not None]
        require_room(self.out, self._force, self._inputs)
        study = read_study(
            features, **reading.arguments(), clinical=[name for name in clinical if name], known_features=known
        )
        self.record(study.left_out, study.notes)
        return study

    def record(self, left_out: Iterable[LeftOut] = (), notes: Iterable[str] = ()) -> None:
        self._left_out += left_out
        self._notes += notes

    def save(self, result: Result, **settings: Any) -> None:
        """Add what reading found, and write the folder."""
        result.command = self.terminal.command
        result.left_out[:0], result.notes[:0] = self._left_out, self._notes
        result.settings |= settings
        self.terminal.progress("Writing the report", 0, 1)
        with ThreadPoolExecutor(2) as pool:
            result.inputs |= dict(zip(map(str, self._inputs), pool.map(_file_hash, self._inputs)))
        result.save(self.out, force=self._force)
        self.terminal.say(result.title, "bold underline")

    def close(self, result: Result) -> None:
        self.terminal.findings(result)
        self.terminal.say(f"Report: {self.out / 'report.html'}", "bold")


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
