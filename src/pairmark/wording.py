"""The names by which tables, figures and findings speak of measures and models."""

import math
from typing import Literal, NamedTuple, Self, cast

from pairmark.specs.analyses import ModelName
from pairmark.specs.parts import Adjustment, RuleName

SIGNIFICANCE = 0.05

MEASURE_NAMES = {
    "auroc": "AUROC",
    "adjusted_auroc": "AUROC at equal covariates",
    "c_index": "C-index",
    "adjusted_c_index": "C-index at equal covariates",
    "spearman": "Spearman's correlation",
    "adjusted_spearman": "Spearman's correlation at equal covariates",
    "r_squared": "R²",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


MEANINGS = {
    "auroc": "AUROC is the chance that a case scores higher than a control: 0.5 is a coin toss, and 1 is perfect.",
    "c_index": (
        "The C-index is the chance that, of two people, the one who has the event sooner scores higher: 0.5 is a coin "
        "toss, and 1 is perfect."
    ),
    "spearman": "Spearman's correlation says how well the scores order the outcome: 0 is chance, and 1 is perfect.",
}
THE_RULE, RULE_AND_COVARIATES = "The rule", "The rule + covariates"


def chance_of(metric: str) -> float:
    return 0.0 if metric.endswith("spearman") else 0.5


MODEL_NAMES = {
    "covariates": "Covariates only",
    "tsp": "TSP",
    "ktsp": "k-TSP",
    "ktsp+covariates": "k-TSP + covariates",
    "points": "Points",
    "points+covariates": "Points + covariates",
    "ratios": "Ratios",
    "ratios+covariates": "Ratios + covariates",
    "ridge": "Ridge",
    "linear": "Panel",
    "lasso": "LASSO",
    "lasso_prevalence": "LASSO, cut at prevalence",
    "forest": "Forest",
    "forest_prevalence": "Forest, cut at prevalence",
}
ADJUSTMENT_NAMES = {"none": "raw", "center": "centred", "residual": "residual", "weight": "weighted"}


class Model(NamedTuple):
    """One row of a comparison."""

    name: ModelName
    adjustment: Adjustment = "none"
    at_prevalence: bool = False
    """A comparator's scores again, called at the training prevalence rather than at a half."""

    @classmethod
    def of(cls, kind: RuleName, adjustment: Adjustment) -> Self:
        return cls("ktsp" if kind == "vote" else kind, adjustment)

    @property
    def kind(self) -> RuleName:
        """Of the rule in it."""
        name = self.name.removesuffix("+covariates")
        return cast(RuleName, name) if name in ("points", "ratios") else "vote"

    @property
    def has_rule(self) -> bool:
        return self.is_rule or self.name.endswith("+covariates")

    @property
    def rule(self) -> Model:
        """The whole rule that it is made from."""
        return Model.of(self.kind, self.adjustment)

    @property
    def with_covariates(self) -> Model:
        return self._replace(name=cast(ModelName, f"{self.name}+covariates"))

    @property
    def is_comparator(self) -> bool:
        return self.name in ("lasso", "forest")

    @property
    def is_rule(self) -> bool:
        return self.name in ("tsp", "ktsp", "points", "ratios")

    @property
    def cells(self) -> tuple[str, str]:
        """Its `model` and `adjustment` in tables."""
        return f"{self.name}_prevalence" if self.at_prevalence else self.name, self.adjustment

    @property
    def label(self) -> str:
        name = MODEL_NAMES[self.cells[0]]
        return name if self.name == "covariates" else f"{name} ({ADJUSTMENT_NAMES[self.adjustment]})"


COVARIATES_ONLY = Model("covariates")


class Verdict(NamedTuple):
    shown: bool | None
    """None if it could not be tested."""
    borderline: bool = False
    """Whether another seed might well give the other answer."""

    @property
    def word(self) -> Literal["Yes", "Not shown", ""]:
        return "" if self.shown is None else "Yes" if self.shown else "Not shown"


class Finding(NamedTuple):
    """A question and its answer in plain words. `verdict` is empty where there is no yes or no."""

    question: str
    answer: str
    verdict: Literal["Yes", "Not shown", ""] = ""
    borderline: bool = False

    @classmethod
    def of(cls, question: str, answer: str, verdict: Verdict) -> Finding:
        if verdict.borderline:
            answer += " This is borderline: another seed could give the other answer."
        return cls(question, answer, verdict.word, verdict.borderline)

    @property
    def short_answer(self) -> str:
        return f"{self.verdict} (borderline)" if self.borderline else self.verdict


def number_text(value: float, digits: int = 3) -> str:
    """To so many significant digits, or a whole number, and never with an exponent."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def p_text(p: float, name: str = "p") -> str:
    if math.isnan(p):
        return f"{name} undefined"
    return f"{name} < 0.0001" if p < 0.0001 else f"{name} = {p:.2g}"
