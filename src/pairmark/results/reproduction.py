"""Results that gather several analyses or simulations, as the papers do."""

from dataclasses import dataclass

import pandas as pd

from pairmark import plot
from pairmark.plot.subjects import PairView
from pairmark.report.contents import Section, drawing
from pairmark.report.tables import plain_table
from pairmark.results.base import Result
from pairmark.results.baseline import Baseline
from pairmark.wording import Finding


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PairSimulations(Result):
    """The pair paper's two simulation studies."""

    kind = "pair-simulations"
    summary: pd.DataFrame
    """The first study: each score's mean and central 95% over the runs, beside the paper's single run."""
    by_correlation: pd.DataFrame
    views: dict[str, PairView]
    runs: int
    runs_per_correlation: int

    @property
    def title(self) -> str:
        return "The pair paper's simulations"

    def findings(self) -> list[Finding]:
        return [
            Finding(
                f"{row.pair}, {row.values}:",
                f"Mean score {row.estimate:.2f}, central 95% {row.low:.2f} to {row.high:.2f}; the paper's run gave "
                f"{row.paper:.2f}.",
            )
            for row in self.summary.itertuples()
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary, "by_correlation": self.by_correlation}

    def sections(self) -> list[Section]:
        return [
            Section(
                "A confounded pair and an independent one",
                "X1 and X2 follow the covariate, so their residuals no longer separate the classes. X3 and X4 follow "
                "the outcome, and keep their score.",
                [drawing("One simulated run", plot.pair_scatter, self)],
                [plain_table("Scores over the runs: mean and central 95%", self.summary)],
            ),
            Section(
                "Correlation within a pair",
                "Whatever the correlation, residuals remove the confounded pair and leave the independent one.",
                [drawing("Mean score and central 95% over the runs", plot.score_against_correlation, self)],
            ),
        ]

    def methods(self) -> list[str]:
        return [
            f"The two simulation studies of Kwan et al. 2023 were run with 200 samples: the first {self.runs:,} "
            f"times, and the second {self.runs_per_correlation} times at each correlation from -1 to 1. X3 and X4 "
            "were drawn given a provisional class independent of the covariate, and the outcome from its posterior."
        ]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CaseStudies(Result):
    """The baseline paper's two case studies, on a simulated stand-in."""

    kind = "case-studies"
    studies: dict[str, Baseline]

    @property
    def title(self) -> str:
        return "The baseline paper's case studies, on simulated data"

    def findings(self) -> list[Finding]:
        return [
            finding._replace(question=f"{name.capitalize()}: {finding.question}")
            for name, study in self.studies.items()
            for finding in study.findings()[1:3]
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            name: pd.concat({key: getattr(study, name) for key, study in self.studies.items()}, names=["outcome"])
            for name in ("summary", "training", "draws", "tests")
        }
        return {name: table.reset_index(level=0) for name, table in tables.items()}

    def sections(self) -> list[Section]:
        return [section for name, study in self.studies.items() for section in study.sections(name)]

    def methods(self) -> list[str]:
        return [
            "All data was simulated.",
            *(f"For {name}: {' '.join(s.methods())}" for name, s in self.studies.items()),
        ]
