"""A fitted model: its rules, and all that they need to score a new sample."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from pairmark.adjust.residuals import Residuals
from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Kind, Outcome
from pairmark.rules.decision import Decision
from pairmark.rules.rule import Rule
from pairmark.specs.analyses import FitSpec
from pairmark.specs.parts import RuleName

RISK_GROUPS = ("lower risk", "higher risk")
NO_CALL = "no call"
_UNRECORDED = FitSpec()


@dataclass(frozen=True)
class PairModel:
    """One rule for two classes or survival, and several for more classes."""

    features: tuple[str, ...]
    classes: tuple[object, ...]
    class_sizes: tuple[int, ...]
    outcome: Kind
    rules: tuple[Rule, ...]
    residuals: Residuals | None
    spec: FitSpec = _UNRECORDED
    """The options that it was trained with, less the candidate pairs."""
    candidates: int | None = None
    ranges: Floats | None = None
    """Features x the 1st, 50th and 99th percentile in training, for recognising another scale."""
    counted_features: int | None = None
    """If the residuals are of counts per million, the number of features in a sample's total."""
    detected: Floats | None = None
    """Each feature's share of training values that were not zero, in the class where that was lowest."""
    gaps_are_low: bool = False
    """Whether it was trained with gaps read as not detected, as a new sample's then are."""
    decision: Decision | None = None
    line: tuple[float, float] | None = None
    """The intercept and slope that turn a margin into a continuous outcome."""

    @classmethod
    def of(
        cls,
        names: list[str],
        columns: Ints,
        outcome: Outcome,
        rules: tuple[Rule, ...],
        residuals: Residuals | None = None,
    ) -> PairModel:
        """For some columns of a cohort with these feature names, and the outcome of the training rows."""
        sizes = outcome.counts if outcome.targets == 1 else (outcome.status == 1).sum(axis=1)
        features = tuple(names[column] for column in columns)
        return cls(features, outcome.classes, tuple(sizes.tolist()), outcome.kind, rules, residuals)

    @property
    def threshold(self) -> float:
        return self.decision.threshold if self.decision else 0.0

    @property
    def covariates(self) -> list[str]:
        """The covariates that a new sample needs."""
        return self.residuals.terms.names if self.residuals else []

    @property
    def kind(self) -> RuleName | Literal["linear"]:
        return self.rules[0].name

    @property
    def labels(self) -> tuple[object, ...]:
        """What the model predicts."""
        return {"classes": self.classes, "survival": RISK_GROUPS, "continuous": ("a lower value", "a higher value")}[
            self.outcome
        ]

    def first(self, k: int) -> PairModel:
        """Each rule cut to its first k pairs."""
        return replace(self, rules=tuple(rule.first(k) for rule in self.rules))

    def of_first_panel(self) -> PairModel:
        return replace(self, rules=tuple(rule.of_first_panel() for rule in self.rules))

    def votes(self, compared: Floats) -> Ints:
        """Samples x the pairs of every rule in turn."""
        return np.concatenate([rule.votes(compared) for rule in self.rules], axis=-1)

    def margins(self, compared: Floats) -> Floats:
        """One margin per sample; with several rules, each class's share of the votes, from -1 to 1."""
        if len(self.rules) == 1:
            return self.rules[0].margins(compared)
        support = np.zeros((len(compared), *self.rules[0].higher.shape[:-1], len(self.class_sizes)))
        contests = np.zeros(len(self.class_sizes))
        for rule in self.rules:
            shares = rule.shares(compared)
            for side, sign in zip(rule.contrast, (1, -1)):
                if side is not None:
                    support[..., side] += sign * shares
                    contests[side] += 1
        return support / np.maximum(contests, 1)

    @property
    def tips(self) -> Floats:
        return np.asarray(1e-13 * np.argsort(np.argsort(self.class_sizes, kind="stable")))

    @property
    def calls_a_draw_a_case(self) -> bool:
        return not (self.threshold or self.outcome != "classes" or self.class_sizes[1] <= self.class_sizes[0])

    def decisions(self, compared: Floats) -> Floats:
        """Margins less the threshold, tipped a little so that exact draws go to the larger training class."""
        margins = self.margins(compared)
        if len(self.rules) > 1:
            return margins + self.tips
        if not self.calls_a_draw_a_case:
            return margins - self.threshold
        return np.where(margins == 0, np.finfo(float).tiny, margins)

    def scores(self, compared: Floats) -> Floats:
        """Decisions as targets x samples, on a scale that does not depend on the number of pairs."""
        decisions = self.decisions(compared)
        return np.moveaxis(decisions if len(self.rules) > 1 else (decisions / self.rules[0].scale)[..., None], 0, -1)

    def calls(self, compared: Floats) -> Ints:
        """Each sample's index into `labels`."""
        decisions = self.decisions(compared)
        return np.asarray(decisions.argmax(axis=1) if len(self.rules) > 1 else decisions > 0, dtype=np.intp)

    def pair_table(self) -> pd.DataFrame:
        """One row per pair. With several rules, `case` and `control` name each pair's rule."""
        tables = []
        for rule in self.rules:
            columns: dict[str, object] = {
                **rule.names(self.features),
                **rule.columns,
                **rule.evidence,
            }
            if len(self.rules) > 1:
                case, control = rule.contrast
                columns["case"] = self.classes[case]
                columns["control"] = "the rest" if control is None else self.classes[control]
            tables.append(pd.DataFrame(columns))
        return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
