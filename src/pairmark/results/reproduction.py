"""Results that gather several analyses or simulations, as the papers do."""

from dataclasses import dataclass

import pandas as pd

from pairmark.results.base import Finding, Result
from pairmark.results.baseline import Baseline
from pairmark.results.discovery import PairView


@dataclass(kw_only=True, repr=False)
class PairSimulations(Result):
    """The pair paper's two simulation studies."""

    kind = "pair-simulations"
    summary: pd.DataFrame
    """The first study: each score's mean and central 95% over the runs, beside the paper's single run."""
    by_correlation: pd.DataFrame
    views: dict[str, PairView]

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


@dataclass(kw_only=True, repr=False)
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
