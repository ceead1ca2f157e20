"""What every kind of outcome can do. The kinds are in binary.py, time_to_event.py and continuous.py.

An outcome has one or more targets, each of which gets a score of its own: one for two classes or survival, one
per class for more classes, and one per disease in a sweep.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from pairmark.arrays import Bools, Floats, Ints, Rows
from pairmark.cohort.blocks import Blocks, centre_within
from pairmark.cohort.levels import maximise_by_level
from pairmark.cohort.likelihood import LIGHT_PENALTY, Likelihood, RiskModel, linear_scores, maximise
from pairmark.measures.named import defined_mean
from pairmark.specs.parts import Adjustment, Multiclass

Kind = Literal["classes", "survival", "continuous"]


class Contrast(NamedTuple):
    """The class that a rule votes for, and the class it votes against (None for all the others)."""

    case: int = 1
    control: int | None = 0


class Wording(NamedTuple):
    """How reports speak of a kind of outcome."""

    weights: str
    k_criterion: str
    rarest: str
    linear_model: str


@dataclass(frozen=True)
class Outcome(ABC):
    status: Ints
    """Targets x samples: 1 for a case or an event, 0 otherwise, and -1 where unknown or not at risk."""
    classes: tuple[object, ...]
    blocks: Ints | None = field(default=None, kw_only=True)
    """Sites or matched sets. Fits, weights and rankings then compare people only within these."""

    kind: ClassVar[Kind]
    metric: ClassVar[str]
    worst: ClassVar[float] = 0.0
    """Of the main measure, whose best is 1."""
    default_adjustment: ClassVar[Adjustment]
    wording: ClassVar[Wording]

    @property
    def chance(self) -> float:
        return (self.worst + 1) / 2

    @property
    def adjusted_metric(self) -> str:
        return f"adjusted_{self.metric}"

    @property
    def targets(self) -> int:
        return len(self.status)

    @cached_property
    def codes(self) -> Ints:
        """Each sample's index into `classes`, or -1."""
        return self.status[:1].ravel().astype(np.intp)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.classes) + 1)[1:]

    @property
    def strata(self) -> Bools:
        """Strata x samples: what a split shares out evenly."""
        if self.targets > 1:
            return np.asarray(self.status == 1)
        return np.asarray(self.codes == np.arange(len(self.classes))[:, None])

    @property
    def rarest(self) -> int:
        """The size of the smallest stratum that is needed."""
        return int(self.counts[list(self.needed)].min())

    @property
    def numbers(self) -> Floats | Ints:
        """Targets x samples: the times or the measurements, where there is more to know than the status."""
        return self.status

    @property
    def interval_size(self) -> int | None:
        """What tempers the interval of a measure that is a share. None for a measure that is not."""
        return max(self.rarest, 1)

    def select(self, targets: slice | list[int]) -> Outcome:
        """Taking every target keeps whatever was worked out for them."""
        is_all = isinstance(targets, slice) and targets.indices(self.targets) == (0, self.targets, 1)
        return self if is_all else self._select(targets)

    def unexplained(self, basis: Floats) -> tuple[Floats, Floats]:
        """What least squares should fit beyond the basis (targets x samples), and the basis's coefficients."""
        columns, responses = np.vstack([np.ones(basis.shape[1]), basis]), self.responses
        if self.blocks is not None:
            responses = centre_within(responses, self.blocks)
        grams = np.tile(columns @ columns.T, (self.targets, 1, 1))
        for target in np.flatnonzero(self.status.min(axis=1) < 0):
            absent = columns[:, self.status[target] < 0]
            grams[target] -= absent @ absent.T
        coefficients = (np.linalg.pinv(grams, 1e-10, hermitian=True) @ (responses @ columns.T)[:, :, None])[:, :, 0]
        return (responses - coefficients @ columns) * (self.status >= 0), coefficients[:, 1:]

    def contrasts(self, multiclass: Multiclass = "one-vs-rest") -> list[Contrast]:
        """One for each target, unless several classes are to meet one against one."""
        return [Contrast()] if self.targets == 1 else [Contrast(target, None) for target in range(self.targets)]

    def versus(self, contrast: Contrast) -> Outcome:
        """The one target of a contrast."""
        return self if self.targets == 1 else self.target(contrast.case)

    def target(self, index: int) -> Outcome:
        return self.select(slice(index, index + 1))

    @property
    def is_single(self) -> bool:
        """Whether its targets are all sides of one outcome."""
        return self.targets == 1

    def separate(self) -> Sequence[Outcome]:
        """The outcomes that have nothing to do with each other."""
        return [self] if self.is_single else [self.target(index) for index in range(self.targets)]

    def known(self) -> tuple[Rows, Likelihood]:
        """The samples whose outcome is known, and the likelihood of one target among them."""
        is_known = self.codes >= 0
        if is_known.all():
            return slice(None), self.likelihood()
        return is_known, self.take(is_known).likelihood()

    def risk_model(self, basis: Floats, levels: Blocks | None = None) -> RiskModel:
        """Fit one target to columns x samples. Samples whose outcome is unknown get a residual of 0.

        It is far faster if told of any `levels` that the basis's first columns tell apart.
        """
        rows, likelihood = self.known()
        design = np.ascontiguousarray(basis[None, :, rows])
        if levels is None:
            coefficients = maximise(likelihood, design, LIGHT_PENALTY)
        else:
            coefficients = maximise_by_level(likelihood, rows, basis, levels)
        residuals = np.zeros(len(self.codes))
        residuals[rows] = likelihood.evaluate(linear_scores(coefficients, design))[1][0]
        return RiskModel(coefficients, residuals)

    @property
    @abstractmethod
    def needed(self) -> dict[int, str]:
        """The codes that every part of a split must have, each with its name in a sentence."""

    @property
    @abstractmethod
    def columns(self) -> list[Floats | Ints]:
        """All that is known of each sample. Two samples have the same outcome if these agree."""

    @abstractmethod
    def take(self, rows: Rows) -> Self: ...

    @abstractmethod
    def _select(self, targets: slice | list[int]) -> Outcome: ...

    @abstractmethod
    def permuted(self, donors: Ints) -> Outcome:
        """All the targets under each row of `donors` in turn, which says whose outcome each sample takes."""

    @abstractmethod
    def likelihood(self) -> Likelihood: ...

    @abstractmethod
    def plain_weights(self) -> Ints:
        """The scan's sample weights when nothing is adjusted for."""

    @abstractmethod
    def separation(self, totals: Floats, weights: Ints, basis: Floats, risks: Floats) -> Floats:
        """How well each row of vote totals separates one target, beyond a `basis` that gave `risks`."""

    @property
    @abstractmethod
    def responses(self) -> Floats:
        """Targets x samples: what least squares fits, with 0 for whoever is not at risk."""

    @abstractmethod
    def rank(self, scores: Floats) -> Floats:
        """The main measure of ... x targets x samples."""

    @abstractmethod
    def rank_at_equal_risk(self, scores: Floats, risks: Floats) -> Floats:
        """The same at equal covariates, which gave `risks` (targets x samples)."""

    @abstractmethod
    def resampled(self, scores: Floats, counts: Ints, thresholds: Floats | None = None) -> dict[str, Floats]:
        """Measures of panels x targets x samples in each lane of resamples. The main one comes first."""

    @abstractmethod
    def influences(self, scores: Floats, risks: Floats | None = None) -> Floats:
        """How much each sample moves each target's main measure, at equal covariates if given `risks`."""

    def _take_blocks(self, rows: Rows) -> Ints | None:
        return None if self.blocks is None else self.blocks[rows]

    def overall(self, by_target: dict[str, Floats]) -> dict[str, Floats]:
        """One value per measure, from ... x targets."""
        return {name: defined_mean(values, axis=-1) for name, values in by_target.items()}

    def is_determined_by(self, risks: Floats) -> bool:
        """Whether these scores leave nobody of one target to compare at equal covariates."""
        return False


@dataclass(frozen=True)
class Concordant(Outcome):
    """An outcome whose measure is the share of comparisons, of two people each, that a score gets right."""

    @abstractmethod
    def _rank(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def _rank_at_equal_risk(self, scores: Floats, risks: Floats) -> Floats: ...

    @abstractmethod
    def _resampled(self, scores: Floats, counts: Ints, thresholds: Floats | None) -> dict[str, Floats]: ...

    @abstractmethod
    def _perfect_scores(self) -> Floats: ...

    def rank(self, scores: Floats) -> Floats:
        return self._within_blocks(self._rank, scores)

    def rank_at_equal_risk(self, scores: Floats, risks: Floats) -> Floats:
        return self._within_blocks(lambda shifted: self._rank_at_equal_risk(shifted, risks), scores)

    def resampled(self, scores: Floats, counts: Ints, thresholds: Floats | None = None) -> dict[str, Floats]:
        measured = self._resampled(scores, counts, thresholds)
        if self._has_several_blocks:
            counts = self._counts_within_blocks(counts)
            measured[self.metric] = self._within_blocks(lambda s: self._resampled(s, counts, None)[self.metric], scores)
        return measured

    def _counts_within_blocks(self, counts: Ints) -> Ints:
        """A matched set drawn twice has twice its comparisons, not four times, so its controls count once."""
        assert self.blocks is not None
        _, firsts, places = np.unique(self.blocks, return_index=True, return_inverse=True)
        if self.targets > 1 or not np.array_equal(counts, counts[firsts[places]]):
            return counts
        return np.where((self.codes == 0)[:, None], np.minimum(counts, 1), counts).astype(counts.dtype)

    @property
    def _has_several_blocks(self) -> bool:
        return self.blocks is not None and len(self.blocks) > 0 and bool(np.ptp(self.blocks))

    def _within_blocks(self, measure: Callable[[Floats], Floats], scores: Floats) -> Floats:
        """A measure of ranking, over only the comparisons within blocks.

        Shifting the blocks' scores apart fixes every comparison between blocks. What those add to the measure is
        then the same for any scores, and shows in the measure of the best and the worst possible.
        """
        if self.blocks is None or not self._has_several_blocks:
            return measure(scores)
        perfect = self._perfect_scores()[None]
        rows = np.concatenate([scores.reshape(-1, *self.status.shape), perfect, -perfect], dtype=float)
        rows -= rows.min(axis=-1, keepdims=True)
        measured = measure(rows / np.maximum(rows.max(axis=-1, keepdims=True), 1e-300) + 2 * self.blocks)
        best, worst = measured[-2:]
        within = (measured[:-2] - worst) / np.where(best - worst > 1e-12, best - worst, np.nan)
        return np.asarray(np.clip(within, 0, 1).reshape(*scores.shape[:-2], *within.shape[1:]))
