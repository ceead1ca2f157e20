"""The result of cross-validating several models on the same folds."""

from dataclasses import dataclass

import pandas as pd

from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.measures import main_measure
from pairmark.results.base import MEASURE_NAMES, Finding, Result, estimate_in

MODEL_NAMES = {
    "covariates": "Covariates only",
    "tsp": "TSP",
    "ktsp": "k-TSP",
    "ktsp+covariates": "k-TSP + covariates",
    "lasso": "LASSO",
    "lasso_prevalence": "LASSO, cut at prevalence",
    "forest": "Forest",
    "forest_prevalence": "Forest, cut at prevalence",
}
ADJUSTMENT_NAMES = {"none": "raw", "center": "centred", "residual": "residual", "weight": "weighted"}
NEARLY_DETERMINED = 0.95


def model_name(model: str, adjustment: str) -> str:
    return MODEL_NAMES[model] + ("" if model == "covariates" else f" ({ADJUSTMENT_NAMES[adjustment]})")


@dataclass(kw_only=True, repr=False)
class Comparison(Result):
    """Held-out performance of each model under each adjustment."""

    kind = "compare"
    summary: pd.DataFrame
    """model, adjustment, metric, estimate, low, high."""
    folds: pd.DataFrame
    """One row per repeat, fold, model and adjustment, with a column per measure."""
    differences: pd.DataFrame
    """Paired differences between every two models."""
    pair_frequency: pd.DataFrame
    feature_frequency: pd.DataFrame
    top_features: pd.DataFrame
    overlap: pd.DataFrame
    per_class: pd.DataFrame
    """Each class against the rest, where there are more than two."""
    confusion: pd.DataFrame
    """Samples of each true class given each call, averaged over the repeats."""
    curves: pd.DataFrame

    @property
    def title(self) -> str:
        return "Models compared on the same folds"

    @property
    def is_survival(self) -> bool:
        return bool(self.settings["survival"])

    def estimate(self, model: str, adjustment: str, metric: str | None = None) -> Estimate:
        """One row of the summary, by default that of AUROC or C."""
        metric = metric or main_measure(self.is_survival)
        return estimate_in(self.summary, model=model, adjustment=adjustment, metric=metric)

    def findings(self) -> list[Finding]:
        metric = main_measure(self.is_survival)
        rows = self.summary[(self.summary["metric"] == metric) & ~self.summary["model"].str.endswith("_prevalence")]
        return [
            Finding(f"{model_name(*key)}:", f"Held-out {MEASURE_NAMES[metric]} {self.estimate(*key):.2f}.")
            for key in zip(rows["model"], rows["adjustment"])
        ]

    def cautions(self) -> list[str]:
        cautions = []
        if (alone := self.estimate("covariates", "none").estimate) >= NEARLY_DETERMINED:
            cautions.append(
                f"The covariates alone nearly determine the outcome (held-out {alone:.2f}), so few samples can be "
                "compared at equal covariates and there is little left for any feature to add."
            )
        if not self.settings["guards"] and "residual" in set(self.summary["adjustment"]):
            cautions.append(
                "The guards are off. Plain residuals can put the covariates back in, most of all with values at a "
                "detection limit or unlogged intensities."
            )
        return cautions

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("folds", "differences", "pair_frequency", "feature_frequency", "top_features", "overlap", "per_class")
        return {"performance": self.summary, "confusion": self.confusion} | {n: getattr(self, n) for n in names}
