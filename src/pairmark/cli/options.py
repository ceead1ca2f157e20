"""The groups of options that commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

Flag = Annotated[bool, Parameter(negative=())]
Names = list[str] | None


@Parameter(name="*", group=Group("Reading", sort_key=2))
@dataclass(kw_only=True)
class Reading:
    samples: Path | None = None
    """The table of outcomes and covariates. Without it, they are columns of FEATURES."""
    exclude: Names = None
    """Columns of FEATURES that are not features."""
    orientation: Literal["auto", "rows", "columns"] = "auto"
    """Where the samples are in FEATURES."""
    id_column: str | None = None
    """The column of sample ids."""
    sheet: str | None = None
    """The workbook sheet of the features."""
    samples_sheet: str | None = None
    """The workbook sheet of the samples."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file leaves it open."""
    feature_map: Path | None = None
    """A table of new names for the features, such as genes for probes."""
    map_to: str | None = None
    """The column that holds the new names."""

    def arguments(self) -> dict[str, Any]:
        return {**vars(self), "exclude": self.exclude or ()}


@Parameter(name="*", group=Group("Outcome", sort_key=0))
@dataclass(kw_only=True)
class Target:
    outcome: str | None = None
    """The column of classes."""
    case: Names = None
    """The labels of the cases. Needed for two classes, unless they are 0/1, true/false or yes/no."""
    control: Names = None
    """The labels of the controls. By default, all the others."""
    time: str | None = None
    """The column of follow-up times. With --event, it replaces --outcome."""
    event: str | None = None
    """The column that says whether the event happened."""
    event_value: str | None = None
    """The code that means an event, unless they are 0/1, true/false or yes/no."""
    subject: str | None = None
    """The column of people's ids, where someone has several samples."""


@Parameter(name="*", group=Group("Covariates", sort_key=1))
@dataclass(kw_only=True)
class Adjusting:
    covariates: Names = None
    """The columns of covariates."""
    categorical: Names = None
    """Numeric covariates to treat as categories."""
    transform: Literal["auto", "log", "none"] = "auto"
    """Whether features are logged before a regression. auto logs skewed, non-negative data."""


@Parameter(name="*", group=Group("Running", sort_key=3))
@dataclass(kw_only=True)
class Running:
    force: Flag = False
    """Replace an earlier result in --out."""
    seed: int = 0
    """The same seed gives the same numbers."""
    jobs: int | None = None
    """Threads. By default, every CPU."""


@Parameter(name="*", group=Group("Outcomes", sort_key=0))
@dataclass(kw_only=True)
class OutcomeOptions:
    outcomes: Path
    """A table with one column per outcome: 1, 0 or blank for not at risk; or dates of diagnosis."""
    only: Names = None
    """Use only these outcomes. * matches anything."""
    subgroup: Names = None
    """Restrict outcomes to some people, each as "OUTCOME:COLUMN=VALUE". * matches anything in OUTCOME."""
    baseline_date: str | None = None
    """The column of dates when the samples were taken. It makes the outcomes dates."""
    censor_date: str | None = None
    """The column of dates when follow-up ended."""
    horizon: float | None = None
    """Count diagnoses within this many years."""
    keep_prevalent: Flag = False
    """Count people diagnosed before baseline as cases, as the paper did, instead of leaving them out."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first, where the dates leave it open."""
