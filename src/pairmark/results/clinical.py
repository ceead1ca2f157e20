"""What `discover`, `baseline` and `predict` say alike about using a score on patients."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pairmark import plot
from pairmark.evaluation.groups import FEWEST_SCORED
from pairmark.evaluation.thresholds import at_shares
from pairmark.plot.subjects import HasRisks
from pairmark.report.contents import Section, drawing
from pairmark.report.tables import measures_table, plain_table
from pairmark.results.base import estimate_in
from pairmark.rules.decision import Target
from pairmark.wording import MEASURE_NAMES, Finding, p_text

_TABLES = ("held_out", "thresholds", "everyone", "by_group", "against")
_MOST_THRESHOLDS_SHOWN = 25


@dataclass(frozen=True, kw_only=True)
class ClinicalTables:
    held_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    thresholds: pd.DataFrame = field(default_factory=pd.DataFrame)
    everyone: pd.DataFrame = field(default_factory=pd.DataFrame)
    by_group: pd.DataFrame = field(default_factory=pd.DataFrame)
    against: pd.DataFrame = field(default_factory=pd.DataFrame)
    target: Target | None = None
    threshold: float | None = None
    prevalence: float | None = None

    @classmethod
    def of_panels(cls, panels: Mapping[str, ClinicalTables]) -> ClinicalTables:
        """Several panels' tables get a column that names the panel."""
        if len(panels) < 2:
            return next(iter(panels.values()), cls())
        joined = {
            name: pd.concat(
                [getattr(each, name).assign(panel=panel) for panel, each in panels.items()], ignore_index=True
            )
            for name in _TABLES
        }
        return replace(next(iter(panels.values())), threshold=None, **joined)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"calls" if name == "everyone" else name: getattr(self, name) for name in _TABLES}

    def findings(self, subject: str) -> list[Finding]:
        if "panel" in self.everyone:
            return []
        found = []
        if "sensitivity" in set(self.everyone.get("metric", ())):
            sensitivity, specificity, ppv, npv = (
                estimate_in(self.everyone, metric=name) for name in ("sensitivity", "specificity", "ppv", "npv")
            )
            answer = f"Sensitivity {sensitivity:.0%}, and specificity {specificity:.0%}."
            if self.prevalence:
                answer += f" Where {100 * self.prevalence:g}% are cases, PPV {ppv:.0%} and NPV {npv:.1%}."
            if self.target and self.threshold is not None:
                answer += f" A margin above {self.threshold:.4g} is called a case."
            at = f" at a threshold set for {self.target}" if self.target else ""
            found.append(Finding(f"How good are its calls{at}?", answer))
        for marker, rows in self.against.groupby("marker", sort=False) if len(self.against) else ():
            alone, own, both = (estimate_in(rows, model=name).estimate for name in ("marker", "rule", "both"))
            lead, gain = (estimate_in(rows, model=f"{name} less marker") for name in ("rule", "both"))
            answer = (
                f"On {rows['samples'].iloc[0]:,} samples, its {MEASURE_NAMES[rows['metric'].iloc[0]]} is {own:.2f} "
                f"against {alone:.2f}: a difference of {lead:+.3f}, {p_text(rows['p_value'].iloc[-2])}. "
            )
            together = f"Together they score {both:.2f}, so {subject} adds {gain:+.3f}."
            unlearned = "Some fold had too few training samples with that information to learn a combination."
            answer = unlearned if np.isnan(alone) else answer + (unlearned if np.isnan(both) else together)
            found.append(Finding(f"How does it compare with {marker}?", answer))
        return found

    def sections(self) -> list[Section]:
        panel = ["panel"] if "panel" in self.everyone else []
        predictive = "this cohort's share of cases" if self.prevalence is None else f"{100 * self.prevalence:g}% cases"
        groups = pd.concat([each for each in (self.everyone, self.by_group) if len(each)] or [self.everyone])
        if len(groups):
            groups = groups[groups["metric"].isin(self.everyone["metric"])]
        reading = (
            "Each sample was scored by a model that had not seen it. These tables are worked out from those scores "
        )
        reading += "together, so they can differ a little from a mean over folds."
        figures = (
            [drawing("By group, with 95% intervals", plot.forest, self)] if len(self.by_group) and not panel else []
        )
        metrics = set(self.everyone.get("metric", ()))
        if "sensitivity" in metrics:
            reading += (
                " Sensitivity is the share of cases found, and specificity the share of controls cleared. PPV and NPV "
                f"hold for {predictive}."
            )
        if "r_squared" in metrics and not panel:
            figures.insert(0, drawing("Predicted against observed", plot.predicted_against_observed, self))
        return [
            Section(
                "The clinical table",
                f"{reading} A measure that would rest on under {FEWEST_SCORED} people of a kind is left blank.",
                figures,
                [
                    measures_table("With 95% intervals", groups, [*panel, "column", "level", "samples", "cases"]),
                    plain_table("Thresholds (all are in thresholds.csv)", self._some_thresholds(), folded=True),
                ],
            ),
            Section(
                "Against existing markers",
                "The marker, this score and the two together, on the same held-out samples. A difference is clear only "
                "if its interval leaves out 0.",
                [],
                [plain_table("Paired comparisons", self.against.drop(columns="metric", errors="ignore"))],
            ),
        ]

    def _some_thresholds(self) -> pd.DataFrame:
        if "panel" in self.thresholds:
            return self.thresholds.iloc[:0]
        if len(self.thresholds) <= _MOST_THRESHOLDS_SHOWN:
            return self.thresholds
        shares = np.array([0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99])
        return self.thresholds.iloc[at_shares(self.thresholds.to_numpy(float), shares)]

    def methods(self) -> list[str]:
        sentences = []
        if self.target:
            sentences.append(f"The threshold was set for {self.target} on out-of-fold scores of the training samples.")
        if self.prevalence:
            sentences.append(f"Risks and predictive values were moved to a prevalence of {100 * self.prevalence:g}%.")
        if len(self.against):
            sentences.append(
                "Markers were compared on the same held-out samples, with DeLong's variance of the paired difference."
            )
        return sentences


class HasClinicalTables:
    """For a result with a field `clinical`."""

    clinical: ClinicalTables

    @property
    def held_out(self) -> pd.DataFrame:
        """sample_id, repeat, fold, outcome, score, prediction."""
        return self.clinical.held_out

    @property
    def thresholds(self) -> pd.DataFrame:
        """threshold, sensitivity, specificity, ppv, npv: what calling a case above each threshold does."""
        return self.clinical.thresholds

    @property
    def calls(self) -> pd.DataFrame:
        """How good the held-out calls were, at the threshold in use."""
        return self.clinical.everyone.drop(columns=["column", "level"], errors="ignore")

    @property
    def against(self) -> pd.DataFrame:
        """marker, samples, model, metric, estimate, low, high, p_value."""
        return self.clinical.against


def risk_sections(result: HasRisks, reading: str) -> list[Section]:
    if (risks := result.risks) is None:
        return []
    figures = [
        drawing("Calibration", plot.calibration, result),
        drawing("Decision curves", plot.decision_curve, result),
    ]
    share = "this cohort's share of cases" if risks.prevalence is None else f"{100 * risks.prevalence:g}% cases"
    reading += (
        f" Points on the diagonal are well calibrated, and a higher net benefit is better. Both hold for {share}."
    )
    return [Section("From scores to risks", reading, figures)]
