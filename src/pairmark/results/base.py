"""What every result has."""

import json
import os
import platform
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from pairmark._version import __version__
from pairmark.cohort.description import Analysed
from pairmark.evaluation.intervals import Estimate
from pairmark.folder_contents import RECORD
from pairmark.names import listed
from pairmark.omissions import LeftOut
from pairmark.output_folder import replace_result, require_room
from pairmark.report.contents import Headline, Page, Section
from pairmark.report.tables import csv_bytes, verbatim_table
from pairmark.wording import MEANINGS, Finding

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "matplotlib")


def estimate_in(table: pd.DataFrame, **keys: object) -> Estimate:
    """The estimate and interval in the row of a summary that has these values."""
    rows = table[np.logical_and.reduce([table[name] == value for name, value in keys.items()])]
    if rows.empty:
        return Estimate.undefined()
    return Estimate(*(float(rows[name].iloc[0]) for name in Estimate._fields))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """A finished analysis. It prints its findings, shows its report in a notebook, and can be saved."""

    kind: ClassVar[str]

    settings: dict[str, object]
    """For the run record only."""
    analysed: Analysed | None = None
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()
    inputs: dict[str, str] = field(default_factory=dict)
    """Fingerprints of what went in."""
    outcome_columns: tuple[str, ...] = ()
    """The outcome's column, or those of the time and the event."""
    feature_labels: dict[str, str] = field(default_factory=dict)
    """Readable names of the features that are named by an id."""
    command: str | None = None
    simulated: bool = False
    stamp: str | None = None
    """Ties a sweep's result to the pieces in its folder."""

    @property
    def outcome_name(self) -> str | None:
        return self.outcome_columns[-1] if self.outcome_columns else None

    @property
    def meaning(self) -> str:
        """What the main measure means."""
        return MEANINGS[self.analysed.outcome.metric] if self.analysed else ""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def findings(self) -> list[Finding]: ...

    def cautions(self) -> list[str]:
        """Anything that undermines the findings."""
        return []

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `save` writes, by file name."""

    def attachments(self) -> dict[str, bytes]:
        """Other files that `save` writes."""
        return {}

    def labelled(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """With the features' readable names, where they have any, after their other columns."""
        labels = {f"{name}_label": table[name].map(self.feature_labels) for name in columns}
        return table.assign(**labels) if any(each.notna().any() for each in labels.values()) else table

    def headline(self) -> Headline:
        return Headline()

    @abstractmethod
    def sections(self) -> list[Section]: ...

    @abstractmethod
    def methods(self) -> list[str]:
        """The sentences of a methods paragraph, with the run's own settings."""

    def page(self) -> Page:
        sections = [replace(each, tables=[table for table in each.tables if table.rows]) for each in self.sections()]
        # Samples are only counted, so that the report can be shared.
        left_out = [(each.count, each.what, each.reason, listed(each.without_ids().names, 5)) for each in self.left_out]
        return Page(
            self.title,
            self.simulated,
            self.headline(),
            self.findings(),
            self.meaning,
            self.cautions(),
            [verbatim_table(caption, table) for caption, table in self.analysed.tables().items()]
            if self.analysed
            else [],
            verbatim_table("Left out", pd.DataFrame(left_out, columns=["Count", "What", "Why", "Which"])),
            self.notes,
            [section for section in sections if section.drawings or section.tables],
            " ".join([*self.methods(), f"The analysis used pairmark {__version__}."]),
            self.command,
        )

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> Path:
        """Write the tables, figures, report and run record. An earlier result is replaced only with `force`."""
        return self.save_with(folder, force, 1)

    def save_with(self, folder: str | os.PathLike[str], force: bool, processes: int) -> Path:
        """For the command line, which may fork to draw."""
        # Importing matplotlib takes longer than many analyses do.
        from pairmark.report.page import report_files

        require_room(Path(folder), force, stamp=self.stamp)
        # Everything is made in memory first, so a failure to draw leaves no partial output.
        files = {f"{name}.csv": csv_bytes(table) for name, table in self.tables().items() if len(table)}
        files |= self.attachments()
        files |= report_files(self.page(), beside=sorted(files), processes=processes)
        replace_result(Path(folder), files | {RECORD: self._record(sorted(files))}, force, self.stamp)
        return Path(folder) / "report.html"

    def _record(self, files: list[str]) -> bytes:
        versions = {"pairmark": __version__, "python": platform.python_version()}
        record = {
            "analysis": self.kind,
            "command": self.command,
            "simulated": self.simulated,
            "seed": self.settings.get("seed"),
            "settings": self.settings | {"outcome": self.outcome_name},
            "versions": versions | {name: version(name) for name in _LIBRARIES},
            "input_hashes": self.inputs,
            "findings": [finding._asdict() for finding in self.findings()],
            "cautions": self.cautions(),
            "notes": self.notes,
            "left_out": [asdict(entry) for entry in self.left_out],
            "files": files,
            "sweep_stamp": self.stamp,
        }
        return (json.dumps(record, indent=2, ensure_ascii=False, default=_plain) + "\n").encode()

    def _repr_html_(self) -> str:
        from pairmark.report.page import notebook_html

        return notebook_html(self.page())

    def __repr__(self) -> str:
        lines = [f"{f.question} {f.short_answer + '. ' if f.verdict else ''}{f.answer}" for f in self.findings()]
        return "\n".join([self.title, *lines, *(f"Caution: {caution}" for caution in self.cautions()), *self.notes])


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
