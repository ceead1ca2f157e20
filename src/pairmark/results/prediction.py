"""The result of applying a model to new samples."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pairmark.evaluation.measures import main_measure
from pairmark.names import examples
from pairmark.results.base import MEASURE_NAMES, Finding, Result, class_name, estimate_in, p_text
from pairmark.rules.model import PairModel

NO_CALL = "no call"


@dataclass(kw_only=True, repr=False)
class Prediction(Result):
    """Calls for new samples and, where their outcome is known, how good those calls were."""

    kind = "predict"
    rule: PairModel
    predictions: pd.DataFrame
    """sample_id, prediction, margin, pairs_voting, ..."""
    pairs: pd.DataFrame
    absent: list[str]
    """The model's features that the data lacks."""
    votes: np.ndarray
    vote_classes: np.ndarray | None = None
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    per_class: pd.DataFrame = field(default_factory=pd.DataFrame)
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    survival_curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    hazard_ratios: pd.DataFrame = field(default_factory=pd.DataFrame)
    log_rank_p: float = np.nan

    @property
    def title(self) -> str:
        return "Validation of a pair rule" if len(self.summary) else "Predictions of a pair rule"

    def findings(self) -> list[Finding]:
        calls = [f"{class_name(label)}: {n:,}" for label, n in self.predictions["prediction"].value_counts().items()]
        found = [Finding("What was predicted?", "; ".join(calls) + ".")]
        if not len(self.summary):
            return found
        metrics = [main_measure(True)] if self.rule.is_survival else ["auroc", "balanced_accuracy"]
        parts = [f"{MEASURE_NAMES[name]} {estimate_in(self.summary, metric=name):.2f}." for name in metrics]
        if len(self.hazard_ratios):
            ratio = estimate_in(self.hazard_ratios, exposure="higher against lower risk")
            parts.append(f"Hazard ratio of higher to lower risk {ratio:.2f}; log-rank {p_text(self.log_rank_p)}.")
        kept = self.pairs["kept_direction"].dropna()
        answer = f"{int(kept.sum())} of the {len(kept)} pairs that could vote point the same way as in training."
        return [*found, Finding("How well did it do here?", " ".join(parts)), Finding("Did the pairs hold?", answer)]

    def cautions(self) -> list[str]:
        cautions = []
        if self.absent:
            lost = int((~self.pairs["present"]).sum())
            cautions.append(
                f"The data lacks {examples(self.absent, 20)}, so {lost} of {len(self.pairs)} pairs abstained."
            )
        if silent := int((self.predictions["pairs_voting"] == 0).sum()):
            scored = " They are left out of the performance." if len(self.summary) else ""
            cautions.append(f"No pair could vote for {silent:,} sample(s), which have no call.{scored}")
        return cautions

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("predictions", "pairs", "per_class", "confusion", "survival_curves", "hazard_ratios")
        return {"performance": self.summary} | {name: getattr(self, name) for name in names}
