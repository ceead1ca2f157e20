"""From a margin to a call and a risk."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from pairmark.arrays import Floats, Ints
from pairmark.cohort.likelihood import logistic
from pairmark.errors import InputError
from pairmark.specs.parts import ClinicalSpec

SLACK = 1e-9


class Target(NamedTuple):
    """The least sensitivity or specificity that a threshold must give."""

    measure: Literal["sensitivity", "specificity"]
    value: float

    @classmethod
    def of(cls, spec: ClinicalSpec) -> Target | None:
        if spec.sensitivity is not None:
            return cls("sensitivity", spec.sensitivity)
        return None if spec.specificity is None else cls("specificity", spec.specificity)

    def __str__(self) -> str:
        return f"{100 * self.value:g}% {self.measure}"

    def best_of(self, points: Floats) -> int | None:
        """Among rows of (threshold, sensitivity, specificity), the one that costs the other measure least."""
        wanted, other = (1, 2) if self.measure == "sensitivity" else (2, 1)
        reached = np.flatnonzero((points[:, wanted] >= self.value - SLACK) & (points[:, other] > 0))
        return int(reached[np.lexsort((points[reached, wanted], points[reached, other]))[-1]]) if len(reached) else None


def line_through(scores: Floats, values: Floats | Ints) -> tuple[float, float]:
    """The intercept and slope that best predict a measurement from samples, or repeats x samples, of scores."""
    centred = scores - scores.mean()
    slope = max(float((centred * (values - values.mean())).sum() / max((centred**2).sum(), 1e-300)), 0.0)
    return float(values.mean() - slope * scores.mean()), slope


def log_odds(share: Floats | float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(share) - np.log1p(-np.asarray(share)))


@dataclass(frozen=True)
class Decision:
    """What held-out scores of the training samples said about a model of two classes."""

    threshold: float
    """A margin above it is called a case."""
    target: Target | None
    points: Floats
    """Rows of (threshold, sensitivity, specificity), from which another threshold can be chosen."""
    intercept: float
    slope: float
    prevalence: float | None
    """The share of cases for which the risks hold. None for matched sets, whose share was set by design."""

    def risks(self, margins: Floats) -> Floats | None:
        return None if self.prevalence is None else logistic(self.log_ratios(margins) + log_odds(self.prevalence))

    def log_ratios(self, margins: Floats) -> Floats:
        """The log of how much likelier each margin is in a case than in a control."""
        return self.intercept + self.slope * margins

    def for_use(self, spec: ClinicalSpec) -> Decision:
        """With the threshold and the prevalence that the spec asks for, if it does."""
        decision, target = replace(self, prevalence=spec.prevalence or self.prevalence), Target.of(spec)
        if target is None:
            return decision
        if (best := target.best_of(self.points)) is None:
            useful = self.points[self.points[:, 1:].min(axis=1) > 0, 1 if target.measure == "sensitivity" else 2]
            raise InputError(
                f"{target} cannot be reached, except by giving everyone the same call. On held-out samples, the best "
                f"threshold gives {np.floor(100 * useful.max(initial=0)):.0f}%. Ask for less, or use a rule with more "
                "levels: more pairs, points or ratios."
            )
        return replace(decision, threshold=float(self.points[best, 0]), target=target)
