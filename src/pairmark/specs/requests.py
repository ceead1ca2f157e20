"""Requests: an analysis's options, with the files it reads and the folder it writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pairmark.errors import InputError
from pairmark.specs.analyses import BaselineSpec, DiscoverSpec, PredictSpec, SweepSpec
from pairmark.specs.option import Option, Spec, as_list
from pairmark.specs.parts import BatchSpec, ClassSpec, DesignSpec, LearnerName, LearnerSpec, ReplaceSpec


class LayoutSpec(Spec):
    heading = "Reading"

    exclude: Annotated[
        Sequence[str], Option("Columns of FEATURES that are not features, or a file that lists them.")
    ] = ()
    only_features: Annotated[Path | None, Option("A file that lists the only features to use.")] = None
    where: Annotated[Sequence[str], Option('Take only these samples, each as "COLUMN=VALUE" or "COLUMN!=VALUE".')] = ()
    missing: Annotated[
        Literal["unknown", "low"], Option("What a gap in FEATURES means. low is not detected, so below any value.")
    ] = "unknown"
    orientation: Annotated[Literal["auto", "rows", "columns"], Option("Where the samples are in FEATURES.")] = "auto"
    id_column: Annotated[str | None, Option("The column of sample ids.")] = None
    sheet: Annotated[str | None, Option("The workbook sheet, R object, assay or layer of the features.")] = None
    samples_sheet: Annotated[str | None, Option("The workbook sheet or R object of the samples.")] = None
    decimal: Annotated[Literal[".", ","] | None, Option("The decimal mark, where the file leaves it open.")] = None
    separator: Annotated[str | None, Option("The character between cells, or tab, if it is detected wrongly.")] = None
    map_to: Annotated[str | None, Option("The column that holds the new names.")] = None


class ReadingSpec(LayoutSpec):
    heading = "Reading"

    features: Annotated[Path, Option("The table of measurements.")]
    samples: Annotated[
        Path | None, Option("The table of outcomes and covariates. Without it, they are columns of FEATURES.")
    ] = None
    feature_map: Annotated[Path | None, Option("A table of new names for the features, such as genes for probes.")] = (
        None
    )


class CohortsSpec(LayoutSpec):
    heading = "Reading"

    features: Annotated[Sequence[Path], Option("The table of measurements, or one for each of several cohorts.")]
    samples: Annotated[
        Sequence[Path],
        Option("For each, its table of outcomes and covariates. Without it, they are columns of FEATURES."),
    ] = ()
    feature_map: Annotated[
        Sequence[Path], Option("For each, a table of new names for its features, such as genes for probes; or none.")
    ] = ()


class OutcomeSpec(DesignSpec, ClassSpec):
    heading = "Outcome"

    outcome: Annotated[str | None, Option("The column of classes, or with --continuous of measurements.")] = None
    continuous: Annotated[bool, Option("Predict the outcome as a number, such as eGFR.")] = False
    time: Annotated[str | None, Option("The column of follow-up times. With --event, it replaces --outcome.")] = None
    event: Annotated[str | None, Option("The column that says whether the event happened.")] = None
    event_value: Annotated[
        str | None, Option("The code that means an event, unless they are 0/1, true/false or yes/no.")
    ] = None

    @property
    def outcome_columns(self) -> list[str]:
        timed = [name for name in (self.time, self.event) if name is not None]
        if len(timed) == 1 or (timed and (self.outcome or self.case or self.control)):
            raise InputError("Give either --outcome (with --case), or both --time and --event.")
        if self.continuous and (timed or self.case or self.control):
            raise InputError("--continuous goes with --outcome alone. To cut a number into classes, give only --case.")
        return timed if self.outcome is None else [self.outcome]

    @property
    def has_classes(self) -> bool:
        """Whether the outcome's column holds labels."""
        is_cut = any(str(label).lstrip()[:1] in "<>≤≥" for label in as_list(self.case))
        return self.outcome is not None and not self.continuous and not is_cut


class ForceSpec(ReplaceSpec):
    heading = "Running"

    command: Annotated[str | None, Option("The command line, for the record of the run.", flag=None)] = None
    may_fork: Annotated[bool, Option("Whether the process is pairmark's own, and safe to fork.", flag=None)] = False


class OutputSpec(ForceSpec):
    out: Annotated[Path, Option("The folder for the results.")]


class LearnerSettingSpec(LearnerSpec):
    learner_option: Annotated[
        Sequence[str], Option("The learner's settings, such as trees=200 or early_stopping=true.")
    ] = ()


class InspectRequest(CohortsSpec, BatchSpec, OutcomeSpec, ForceSpec):
    """Show what pairmark understands of a study's files, and with --out draw a first look."""

    out: Annotated[Path | None, Option("A folder for a report of principal components, gaps and totals.")] = None

    @property
    def named_columns(self) -> list[str]:
        return [*self.outcome_columns, *self.design_columns, *filter(None, [self.batch])]


class DiscoverRequest(OutputSpec, CohortsSpec, DiscoverSpec, OutcomeSpec):
    """Find the best "A > B" rules beyond the covariates, test them, and save a model."""


class PredictRequest(OutputSpec, ReadingSpec, PredictSpec, OutcomeSpec):
    """Apply a model to new samples, and with an outcome, validate it on them."""

    model: Annotated[
        Path, Option("A model.json from discover or baseline. FEATURES needs only the model's own features.")
    ]


class ExportRequest(ForceSpec):
    """Write a model as an R function, an Excel workbook or a web page, for people without pairmark."""

    model: Annotated[Path, Option("A model.json from discover or baseline.")]
    out: Annotated[Path, Option("The file to write. Its ending chooses the kind: .R, .xlsx or .html.")]


class PanelFileSpec(Spec):
    heading = "Panel"

    panel_file: Annotated[
        Path | None, Option("A list of features, a table with a column of them, or a GMT file of several panels.")
    ] = None
    panel_column: Annotated[str | None, Option("The table's column of features.")] = None
    weight_column: Annotated[
        str | None, Option("The table's column of weights, which makes the panel a fixed signature.")
    ] = None
    down: Annotated[
        Sequence[str], Option("Features that count against the score, which makes the panel a signed mean.")
    ] = ()


class BaselineRequest(OutputSpec, ReadingSpec, PanelFileSpec, LearnerSettingSpec, BaselineSpec, OutcomeSpec):
    """Test a panel against random features, and against the covariates alone."""

    test_features: Annotated[Path | None, Option("Test on this other cohort instead of cross-validating.")] = None
    test_samples: Annotated[Path | None, Option("The other cohort's table of samples.")] = None


class OutcomesFileSpec(Spec):
    heading = "Outcome"

    outcomes: Annotated[
        Path, Option("A table with one column per outcome: 1, 0 or blank for not at risk; or dates of diagnosis.")
    ]
    only: Annotated[Sequence[str], Option("Use only these outcomes. * matches anything.")] = ()
    subgroup: Annotated[
        Sequence[str],
        Option('Restrict outcomes to some people, each as "OUTCOME:COLUMN=VALUE". * matches anything in OUTCOME.'),
    ] = ()
    baseline_date: Annotated[
        str | None, Option("The column of dates when the samples were taken. It makes the outcomes dates.")
    ] = None
    censor_date: Annotated[str | None, Option("The column of dates when follow-up ended.")] = None
    time_to_event: Annotated[bool, Option("Use the time until each diagnosis, and give C-indices.")] = False
    continuous: Annotated[bool, Option("The outcomes are measurements, and get Spearman's correlations.")] = False
    horizon: Annotated[float | None, Option("Count diagnoses within this many years.")] = None
    keep_prevalent: Annotated[
        bool, Option("Count people diagnosed before baseline as cases, as the paper did, instead of leaving them out.")
    ] = False
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Option("Whether the day or the month comes first, where the dates leave it open.")
    ] = None


class SweepRequest(OutputSpec, ReadingSpec, OutcomesFileSpec, LearnerSettingSpec, SweepSpec):
    """Compare random panels with all the features, for many outcomes. Run it again to resume."""


class AssembleRequest(ForceSpec):
    """Write a sweep's tables and report from its finished pieces, or name the shards that are missing."""

    folder: Annotated[Path, Option("The sweep's --out.")]


class AppRequest(Spec):
    """Open a page on this machine that does the analyses without a terminal. Ctrl-C stops it."""

    port: Annotated[int, Option("The port. By default, any free one.", (0, 65_535))] = 0
    browser: Annotated[bool, Option("Open the page in the browser.")] = True


class DemoRequest(OutputSpec):
    """Answer both questions on a real dementia cohort that ships with pairmark."""

    out: Annotated[
        Path, Option("The folder for the results. The test of the panel goes in its subfolder baseline.")
    ] = Path("pairmark-demo")


class ReproduceRequest(OutputSpec):
    """Run an analysis from the two papers. Their cohorts are not public, so all data is simulated."""

    study: Annotated[Literal["pair-simulations", "pair-cohort", "case-studies", "sweep"], Option("Which analysis.")]
    quick: Annotated[bool, Option("A much smaller version, which takes seconds.")] = False
    repeats: Annotated[
        int | None, Option("Repeats of cross-validation for pair-cohort. By default 10; the paper used 100.")
    ] = None
    learner: Annotated[
        LearnerName, Option("The model for case-studies and sweep. The paper used flaml and boosting.")
    ] = "linear"
