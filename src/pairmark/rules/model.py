"""A fitted set of pair rules, and how it votes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pairmark.adjust.residuals import Residuals

RISK_GROUPS = ("lower risk", "higher risk")


@dataclass(frozen=True)
class Rule:
    """Pairs, best first, whose order `higher` > `lower` votes for the class `case`.

    `control` is the class voted for otherwise, or None for all the others. Features are places in the
    model's list, and `evidence` holds one training statistic per pair under each name.
    """

    case: int
    control: int | None
    higher: np.ndarray
    lower: np.ndarray
    evidence: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.higher)

    def votes(self, values: np.ndarray) -> np.ndarray:
        """Samples x pairs: 1, -1, or 0 for a tie or a missing value."""
        higher, lower = values[:, self.higher], values[:, self.lower]
        return (higher > lower).astype(np.int8) - (higher < lower)

    def first(self, k: int) -> "Rule":
        evidence = {name: values[:k] for name, values in self.evidence.items()}
        return Rule(self.case, self.control, self.higher[:k], self.lower[:k], evidence)


def margin(votes: np.ndarray) -> np.ndarray:
    """The vote total, plus a fraction under a half whose sign is that of the best pair that voted."""
    draw_breakers = 0.5 ** np.arange(2, votes.shape[1] + 2)
    # The fraction is added last, as on its own it is exact for up to 50 pairs in any order of summing.
    return votes.sum(axis=1) + (votes * draw_breakers).sum(axis=1)


@dataclass(frozen=True)
class PairModel:
    """Everything needed to score a new sample: one rule for two classes or survival, several for more."""

    features: tuple[str, ...]
    classes: tuple[Any, ...]
    class_sizes: tuple[int, ...]
    is_survival: bool
    rules: tuple[Rule, ...]
    residuals: Residuals | None
    settings: dict[str, Any] = field(default_factory=dict)
    ranges: np.ndarray | None = None
    """Features x the 1st, 50th and 99th percentile in training, for recognising another scale."""

    @property
    def covariates(self) -> list[str]:
        """The covariates that a new sample needs."""
        return [term.name for term in self.residuals.terms] if self.residuals else []

    @property
    def labels(self) -> tuple[Any, ...]:
        """What the model predicts."""
        return RISK_GROUPS if self.is_survival else self.classes

    def top_pairs_only(self) -> "PairModel":
        return replace(self, rules=tuple(rule.first(1) for rule in self.rules))

    def votes(self, compared: np.ndarray) -> np.ndarray:
        """Samples x the pairs of every rule in turn."""
        return np.concatenate([rule.votes(compared) for rule in self.rules], axis=1)

    def margins(self, compared: np.ndarray) -> np.ndarray:
        """One margin per sample; with more classes, each class's share of the votes, from -1 to 1."""
        if len(self.classes) == 2:
            return margin(self.rules[0].votes(compared))
        support = np.zeros((len(compared), len(self.classes)))
        contests = np.zeros(len(self.classes))
        for rule in self.rules:
            votes = rule.votes(compared)
            # The draw-breaking fraction is kept too small to outweigh a difference in vote shares.
            total = votes.sum(axis=1)
            share = total / len(rule) + 1e-6 * (margin(votes) - total)
            for side, sign in ((rule.case, 1), (rule.control, -1)):
                if side is not None:
                    support[:, side] += sign * share
                    contests[side] += 1
        return support / np.maximum(contests, 1)

    def decisions(self, compared: np.ndarray) -> np.ndarray:
        """Margins, tipped by the least amount so that exact draws go to the larger training class."""
        margins = self.margins(compared)
        if margins.ndim == 2:
            return margins + 1e-13 * np.argsort(np.argsort(self.class_sizes, kind="stable"))
        favours_case = not self.is_survival and self.class_sizes[1] > self.class_sizes[0]
        return np.where(margins == 0, np.finfo(float).tiny * favours_case, margins)

    def pair_table(self) -> pd.DataFrame:
        """One row per pair. With more than two classes, `case` and `control` name each pair's rule."""
        tables = []
        for rule in self.rules:
            columns: dict[str, Any] = {
                "higher": [self.features[place] for place in rule.higher],
                "lower": [self.features[place] for place in rule.lower],
                **rule.evidence,
            }
            if len(self.classes) > 2:
                columns["case"] = self.classes[rule.case]
                columns["control"] = "the rest" if rule.control is None else self.classes[rule.control]
            tables.append(pd.DataFrame(columns))
        return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)


def called_classes(decisions: np.ndarray) -> np.ndarray:
    """The code of the winning class."""
    return decisions.argmax(axis=1) if decisions.ndim == 2 else (decisions > 0).astype(np.intp)
