"""The result of a sweep over many outcomes, and its plan."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.results.base import SIGNIFICANCE, Finding, Result

_FEW_TEST_CASES = 20


@dataclass(frozen=True, repr=False)
class SweepForecast:
    """What a sweep would do. `outcomes` has outcome, cases, at_risk and, where it applies, skipped."""

    outcomes: pd.DataFrame
    fits: int
    seconds: float
    memory: float

    def __repr__(self) -> str:
        eligible = self.outcomes[self.outcomes["skipped"] == ""]
        time = (
            f"{self.seconds / 3600:,.1f} hours" if self.seconds > 5400 else f"{max(self.seconds / 60, 0.1):.1f} minutes"
        )
        return (
            f"{len(eligible):,} of {len(self.outcomes):,} outcomes are eligible, with {eligible['cases'].min():,} to "
            f"{eligible['cases'].max():,} cases. {self.fits:,} fits would take roughly {time} and "
            f"{self.memory / 1e9:.1f} GB of memory."
        )


@dataclass(kw_only=True, repr=False)
class Sweep(Result):
    """Random panels of each size against all the features, for every outcome."""

    kind = "sweep"
    summary: pd.DataFrame
    """outcome, size, cases, auroc, auroc_all, difference (random less all), low, high, q_value, ..."""
    draws: pd.DataFrame
    panels: pd.DataFrame
    """Named panels against random ones, where any were given."""

    @property
    def title(self) -> str:
        return f"Random features for {self.summary['outcome'].nunique():,} outcomes"

    @property
    def overview(self) -> pd.DataFrame:
        """For each size, how often random panels beat all the features, and how often beyond noise."""
        rows = []
        for size, table in self.summary.groupby("size"):
            higher, clear = table["difference"] > 0, table["q_value"] <= SIGNIFICANCE
            counts = [len(table), higher.sum(), (higher & clear).sum(), (~higher & clear).sum()]
            rows.append((size, *counts, table["difference"].abs().mean(), table["auroc"].mean()))
        columns = ["outcomes", "random_higher", "random_higher_beyond_noise", "all_higher_beyond_noise"]
        return pd.DataFrame(rows, columns=["size", *columns, "mean_absolute_difference", "mean_auroc"])

    @property
    def extremes(self) -> pd.DataFrame:
        """For each size, the three outcomes that most favour random panels and the three that least do."""
        ordered = self.summary.sort_values(["size", "difference"], ascending=[True, False], kind="stable")
        by_size = ordered.groupby("size")
        ends = np.minimum(by_size.cumcount(), by_size.cumcount(ascending=False)) < 3
        return ordered[ends][["size", "outcome", "cases", "difference", "low", "high", "q_value"]]

    def findings(self) -> list[Finding]:
        found = [
            Finding(
                f"Do {row.size:,} random features beat all features?",
                f"Their mean AUROC is higher for {row.random_higher} of {row.outcomes} outcomes, and beyond noise for "
                f"{row.random_higher_beyond_noise}. All features win beyond noise for {row.all_higher_beyond_noise}. "
                f"The mean absolute difference is {row.mean_absolute_difference:.3f}.",
            )
            for row in self.overview.itertuples()
        ]
        if len(self.panels):
            passed = int((self.panels["q_value"] <= SIGNIFICANCE).sum())
            answer = f"{passed} of {len(self.panels)} do, at a false discovery rate of 5%."
            found.append(Finding("Do the named panels beat random ones?", answer))
        return found

    def cautions(self) -> list[str]:
        outcomes = self.summary.drop_duplicates("outcome")
        if few := int((outcomes["test_cases"] < _FEW_TEST_CASES).sum()):
            return [f"{few} outcomes have under {_FEW_TEST_CASES} held-out cases, so their AUROCs are mostly noise."]
        return []

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("summary", "draws", "overview", "extremes", "panels")}
