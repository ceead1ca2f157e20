"""What every kind of rule is: pairs of features, a way to learn them, and a way to score a sample."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.outcome import Contrast, Outcome
from pairmark.parallel import Workers
from pairmark.rules.profiles import Profiles
from pairmark.scan.ranks import Ranks
from pairmark.scan.search import Pairs
from pairmark.specs.parts import RuleName, RuleSpec


class Logs(NamedTuple):
    values: Floats
    """Features x samples."""
    profiles: Profiles
    is_logged: bool
    """Whether the features were logarithms as given."""


class TrainingFeatures(Protocol):
    """Every feature's training rows, unadjusted."""

    @property
    def workers(self) -> Workers: ...
    @property
    def ranks(self) -> Ranks: ...
    def ranked(self) -> Profiles: ...
    def logs(self) -> Logs: ...


@dataclass(frozen=True)
class Training:
    """The training rows of one contrast, as a rule learns from them."""

    contrast: Contrast
    outcome: Outcome
    weights: Ints
    basis: Floats
    """The covariates that the weights adjust for, as columns x samples. There may be none."""
    risks: Floats
    scan: Callable[[Ints, int], Pairs]
    """Each panel's best k pairs under any weights."""
    panels: Ints
    """Panels x columns, in order of name."""
    features: TrainingFeatures


@dataclass(frozen=True)
class Rule(ABC):
    """Pairs, best first, whose order `higher` > `lower` speaks for the contrast's case.

    Features are places in the model's list. Rules learned from many panels at once are held as panels x pairs,
    filled up with pairs of one feature, and then every score has an axis of panels after that of samples.
    """

    contrast: Contrast
    higher: Ints
    lower: Ints
    evidence: dict[str, Floats] = field(default_factory=dict)
    """One training statistic per pair under each name."""

    name: ClassVar[RuleName | Literal["linear"]]
    per_pair: ClassVar[tuple[str, ...]] = ("higher", "lower")
    per_rule: ClassVar[tuple[str, ...]] = ()

    def __len__(self) -> int:
        return int(self.higher.shape[-1])

    def votes(self, values: Floats) -> Ints:
        """Samples x pairs: 1, -1, or 0 for a tie or a missing value."""
        higher, lower = values[:, self.higher], values[:, self.lower]
        return (higher > lower).astype(np.int8) - (higher < lower)

    def names(self, features: tuple[str, ...]) -> dict[str, list[str]]:
        return {side: [features[place] for place in getattr(self, side)] for side in ("higher", "lower")}

    def levels(self, values: Floats) -> Floats | None:
        """The margins that it gives to samples like these, if they are few enough to list."""
        return None

    @property
    def columns(self) -> dict[str, Floats | Ints]:
        """What else there is to say of each pair."""
        return {}

    def first(self, k: int) -> Self:
        evidence = {name: values[:k] for name, values in self.evidence.items()}
        return replace(self, evidence=evidence, **{name: getattr(self, name)[..., :k] for name in self.per_pair})

    def of_first_panel(self) -> Self:
        used: Bools = self.higher[0] != self.lower[0]
        pairs = {name: getattr(self, name)[0, used] for name in self.per_pair}
        return replace(self, **pairs, **{name: getattr(self, name)[0] for name in self.per_rule})

    @abstractmethod
    def margins(self, values: Floats) -> Floats:
        """Each sample's score, which is above 0 for a case."""

    @property
    @abstractmethod
    def scale(self) -> Floats | Ints:
        """What margins are divided by, so that rules of different sizes can be compared."""

    def shares(self, values: Floats) -> Floats:
        """The rule's support for its case, to be weighed against other rules'."""
        return self.margins(values) / self.scale


@dataclass(frozen=True)
class PairRule(Rule):
    """A kind of rule that is learned by a search of pairs."""

    name: ClassVar[RuleName]

    @classmethod
    @abstractmethod
    def learn(cls, training: Training, spec: RuleSpec) -> Self:
        """One rule for each panel."""

    @classmethod
    def top_scores(cls, trainings: Sequence[Training], count: int) -> Floats:
        """Trainings x pairs: the scores of a lone panel's best disjoint pairs, in units of their own noise.

        The trainings differ only in their outcome.
        """
        weights = np.array([training.weights for training in trainings])
        noise = np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1)
        return np.asarray(trainings[0].scan(weights, count).scores * np.abs(weights).sum(axis=1, keepdims=True) / noise)
