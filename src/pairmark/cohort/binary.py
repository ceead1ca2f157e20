"""Outcomes of classes: cases against controls, or each of several classes against the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from pairmark.arrays import Floats, Ints, Rows
from pairmark.cohort.blocks import Blocks
from pairmark.cohort.likelihood import BlockedLogistic, Logistic, logistic
from pairmark.cohort.outcome import Concordant, Contrast, Wording
from pairmark.measures.concordance import influences
from pairmark.measures.named import PAIR_PAPER_MEASURES, from_confusion
from pairmark.measures.ranking import aurocs, resampled_rankings, youden_thresholds
from pairmark.specs.parts import Multiclass


@dataclass(frozen=True)
class Binary(Concordant):
    """Targets that are each yes or no."""

    classes: tuple[object, ...] = (0, 1)

    kind = "classes"
    metric = "auroc"
    default_adjustment = "residual"
    wording = Wording(
        weights="overlap weights from a logistic model",
        k_criterion="the tau criterion (as defined in Kwan et al. 2023)",
        rarest="samples in the smallest class",
        linear_model="",
    )

    @property
    def needed(self) -> dict[int, str]:
        return {code: f"the class {str(label)!r}" for code, label in enumerate(self.classes)}

    @property
    def columns(self) -> list[Floats | Ints]:
        return [self.codes]

    def take(self, rows: Rows) -> Self:
        return replace(self, status=np.ascontiguousarray(self.status[:, rows]), blocks=self._take_blocks(rows))

    def _select(self, targets: slice | list[int]) -> Binary:
        return Binary(self.status[targets], blocks=self.blocks)

    def permuted(self, donors: Ints) -> Binary:
        if len(donors) == 1:
            return self.take(donors[0])
        return Binary(np.concatenate([self.status[:, rows] for rows in donors]), blocks=self.blocks)

    def likelihood(self) -> Logistic:
        return Logistic(self.codes == 1) if self.blocks is None else BlockedLogistic(self.codes == 1, self.blocks)

    def plain_weights(self) -> Ints:
        """1/cases for a case and -1/controls for a control, as whole numbers. Each block balances by itself."""
        if self.blocks is not None:
            return self.risk_model(np.empty((0, len(self.codes)))).weights
        controls, cases = self.counts
        common = max(np.gcd(controls, cases), 1)
        return np.array([-cases // common, controls // common, 0], dtype=np.int64)[self.codes]

    def separation(self, totals: Floats, weights: Ints, basis: Floats, risks: Floats) -> Floats:
        """Tau: the classes' difference in means over the root of their variances, under the scan's weights."""
        difference, variance = np.zeros((2, len(totals)))
        for sign in (1, -1):
            members = sign * weights > 0
            if not members.any():
                continue
            shares = weights[members] / weights[members].sum()
            # Measured from one member, so that a class whose totals all agree has a variance of exactly 0.
            origin = totals[:, members.argmax()]
            gaps = totals[:, members] - origin[:, None]
            mean = gaps @ shares
            gaps -= mean[:, None]
            difference += sign * (origin + mean)
            variance += gaps**2 @ shares / max(1 - float(shares @ shares), 1e-12)
        undefined = np.where(difference > 0, np.inf, 0.0)
        np.divide(difference, np.sqrt(variance), out=undefined, where=variance > 0)
        return undefined

    @property
    def responses(self) -> Floats:
        return np.asarray((self.status == 1).astype(float))

    def _rank(self, scores: Floats) -> Floats:
        return aurocs(scores, self.status)

    def _rank_at_equal_risk(self, scores: Floats, risks: Floats) -> Floats:
        overlap = self._overlap(risks)
        by_target = [aurocs(scores[..., n, :], self.status[n], overlap[n]) for n in range(self.targets)]
        return np.stack(by_target, axis=-1)

    def _resampled(self, scores: Floats, counts: Ints, thresholds: Floats | None) -> dict[str, Floats]:
        measured = np.moveaxis(resampled_rankings(scores, self.status, counts, thresholds), -2, 0)
        if thresholds is None:
            return {"auroc": measured[0]}
        return {"auroc": measured[0], "average_precision": measured[1], **from_confusion(*measured[2:])}

    def _overlap(self, risks: Floats) -> Floats:
        """Each sample's chance of the other outcome, which as a weight makes the classes alike in their covariates."""
        if self.blocks is None:
            return logistic(np.where(self.status, -risks, risks))
        overlap = np.abs([self.target(n).likelihood().evaluate(risks[n])[1] for n in range(self.targets)])
        # Given its set, a lone case is as likely as the control beside it is not, so only one of them is weighted.
        blocks = Blocks(self.blocks)
        cases, sizes = blocks.sums(self.status.astype(float))[:, blocks.codes], blocks.sizes[blocks.codes]
        is_lone = np.where(self.status, cases, sizes - cases) == 1
        return overlap ** np.where(sizes == 2, 0.5, ~is_lone)

    def _perfect_scores(self) -> Floats:
        return self.status.astype(float)

    def influences(self, scores: Floats, risks: Floats | None = None) -> Floats:
        overlap, ones = np.ones(scores.shape) if risks is None else self._overlap(risks), np.ones(scores.shape[1])
        return np.array([influences(*each, ones, self.blocks, None) for each in zip(scores, self.status, overlap)])

    def thresholds(self, scores: Floats) -> Floats:
        """Where to cut each row of scores."""
        return youden_thresholds(scores, self.status)

    def is_determined_by(self, risks: Floats) -> bool:
        return bool(risks[self.codes == 1].min() > risks[self.codes == 0].max() + 1e-9)

    def call_by_margin(self, margins: Floats) -> Ints:
        """Each sample's class, from targets x samples."""
        return np.asarray(margins[0] > 0, dtype=np.intp)

    def call_by_risk(self, risks: Floats, priors: Ints | int) -> Ints:
        """The class whose risk most exceeds its prior."""
        return np.asarray((self._every_class(risks).T / priors).argmax(axis=1))

    def _every_class(self, risks: Floats) -> Floats:
        return np.vstack([1 - risks, risks])

    def confusion(self, called: Ints) -> Ints:
        """True classes x called classes."""
        count = len(self.classes)
        return np.bincount(self.codes * count + called, minlength=count * count).reshape(count, count)

    def measure_calls(self, confusion: Ints | Floats) -> dict[str, Floats]:
        """The pair paper's measures for each target, from ... x true classes x called classes."""
        scored = slice(-self.targets, None)
        hits, cases = confusion.diagonal(0, -2, -1)[..., scored], confusion.sum(axis=-1)[..., scored]
        everyone = confusion.sum(axis=(-2, -1))[..., None]
        measured = from_confusion(hits, confusion.sum(axis=-2)[..., scored] - hits, cases, everyone - cases)
        return {name: measured[name] for name in PAIR_PAPER_MEASURES}


@dataclass(frozen=True)
class SeveralClasses(Binary):
    """More than two classes. Each is a target, against the rest."""

    @cached_property
    def codes(self) -> Ints:
        return np.where(self.status[0] < 0, -1, self.status.argmax(axis=0))

    def contrasts(self, multiclass: Multiclass = "one-vs-rest") -> list[Contrast]:
        if multiclass == "one-vs-one":
            return [Contrast(case, control) for control, case in combinations(range(self.targets), 2)]
        return super().contrasts()

    def versus(self, contrast: Contrast) -> Binary:
        """Classes on neither side become unknown."""
        status = self.status[contrast.case]
        control: object = "the rest"
        if contrast.control is not None:
            status = np.where((status == 1) | (self.status[contrast.control] == 1), status, np.int8(-1))
            control = self.classes[contrast.control]
        return Binary(status[None], (control, self.classes[contrast.case]), blocks=self.blocks)

    @property
    def is_single(self) -> bool:
        return True

    def call_by_margin(self, margins: Floats) -> Ints:
        return np.asarray(margins.argmax(axis=0))

    def _every_class(self, risks: Floats) -> Floats:
        return risks

    def overall(self, by_target: dict[str, Floats]) -> dict[str, Floats]:
        means = super().overall(by_target)
        if "accuracy" in means:
            # Each wrong call is an error for two classes.
            means["accuracy"] = 1 - (1 - by_target["accuracy"]).sum(axis=-1) / 2
            means["balanced_accuracy"] = means["sensitivity"]
        return means


def classes_of(codes: Ints, classes: Sequence[object]) -> Binary:
    """From each sample's index into `classes`, or -1."""
    if len(classes) <= 2:
        return Binary(codes.astype(np.int8)[None], tuple(classes))
    status = np.where(codes < 0, -1, codes == np.arange(len(classes))[:, None])
    return SeveralClasses(status.astype(np.int8), tuple(classes))
