"""One model's score and call for each sample, when that sample was held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.binary import Binary
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.outcome import Concordant, Outcome
from pairmark.evaluation.cross_validation import Validated
from pairmark.evaluation.intervals import Estimate, from_variance
from pairmark.measures.named import defined_mean
from pairmark.rules.decision import line_through
from pairmark.rules.model import RISK_GROUPS

_REPEATS_FOR_VARIANCE = 3


class Split(NamedTuple):
    """Rows from which something more can be learned about the score, and the rows to try that on."""

    repeat: int
    train: Ints
    test: Ints
    unseen: Floats
    """The training rows' scores, none of which saw its own outcome."""


@dataclass(frozen=True)
class HeldOut:
    cohort: Cohort
    folds: Ints
    """Repeats x samples: the fold in which each was held out, or -1."""
    scores: Floats
    """Repeats x targets x samples."""
    calls: Ints
    is_learned: bool
    """Whether the samples that are scored also taught the score, by cross-validation."""
    splits: Sequence[Split] = ()
    line: tuple[float, float] | None = None
    """A fixed model's own way from score to a continuous outcome."""

    @classmethod
    def of(cls, validated: Validated, is_learned: bool, scale: float = 1.0) -> HeldOut:
        """`scale` puts the folds' scores in the units of the saved model's."""
        cohort, scores = validated.places[0].cohort, validated.held_out_scores()
        folds, calls, splits = np.full(scores.shape[::2], -1), np.zeros(scores.shape[::2], np.intp), []
        for fold, measured in zip(validated.places, validated.folds):
            train, test = fold.partition.rows(fold.index)
            scored = scores[fold.repeat][:, test]
            folds[fold.repeat, test] = fold.index
            calls[fold.repeat, test] = scored.argmax(axis=0) if len(scored) > 1 else scored[0] > measured.threshold
            if measured.unseen is not None:
                splits.append(Split(fold.repeat, train, test, scale * measured.unseen[0, 0]))
        return cls(cohort, folds, scale * scores, calls, is_learned, splits)

    @cached_property
    def is_tested(self) -> Bools:
        return np.asarray(self.folds[0] >= 0)

    @property
    def inflation(self) -> float:
        """Of a sampling variance. Repeating the split averages away most of what learning adds."""
        return 1 + 1 / len(self.scores) if self.is_learned else 1

    @cached_property
    def estimates(self) -> Floats:
        """Repeats x samples: a continuous outcome as predicted, in its own unit."""
        if self.line is not None:
            return np.asarray(self.line[0] + self.line[1] * self.scores[:, 0])
        estimates = np.full(self.calls.shape, np.nan)
        for repeat, train, test, unseen in self.splits:
            intercept, slope = line_through(unseen, self.cohort.outcome.numbers[0][train])
            estimates[repeat, test] = intercept + slope * self.scores[repeat, 0, test]
        return estimates

    def r_squared(self, rows: Ints) -> Estimate:
        """The share of the outcome's variance that the estimates explain. Below 0, its mean would do better."""
        values = self.cohort.outcome.numbers[0][rows]
        errors, spreads = ((self.estimates[:, rows] - values) ** 2).mean(axis=0), (values - values.mean()) ** 2
        if not spreads.any():
            return Estimate.undefined()
        left = errors.sum() / spreads.sum()
        moved = np.bincount(self.cohort.sampling.take(rows).units(len(rows)), errors - left * spreads) / spreads.sum()
        return from_variance(1 - left, self.inflation * moved @ moved, np.inf, None).within(-np.inf, 1)

    def table(self) -> pd.DataFrame:
        outcome, (repeats, rows) = self.cohort.outcome, np.nonzero(self.folds >= 0)
        scores, calls = self.scores[repeats, :, rows], self.calls[repeats, rows]
        labels = outcome.classes if isinstance(outcome, Binary) else RISK_GROUPS
        columns = {
            "sample_id": self.cohort.extras.index[rows],
            "repeat": repeats + 1,
            "fold": self.folds[repeats, rows] + 1,
            "outcome": np.array(outcome.classes, dtype=object)[outcome.codes[rows]],
            "score": scores.max(axis=1),
            "prediction": np.array(labels, dtype=object)[calls],
        }
        if outcome.kind == "continuous":
            columns |= {"outcome": outcome.numbers[0][rows], "prediction": self.estimates[repeats, rows]}
        if outcome.kind == "survival":
            columns["time"] = outcome.numbers[0][rows]
        if outcome.targets > 1:
            columns |= {f"score_{label}": each for label, each in zip(labels, scores.T)}
        if (sites := self.cohort.sampling.sites) is not None:
            columns["site"] = np.array(self.cohort.sampling.site_names, dtype=object)[sites[rows]]
        return pd.DataFrame(columns).infer_objects()

    def ranking(self, rows: Ints, scores: Floats, other: Floats | None = None) -> tuple[float, float]:
        """AUROC or C of repeats x targets x samples among `rows`, or its lead over `other`'s, and its variance.

        Each repeat's folds are pooled, since a fold has too few of a subgroup. The variance is DeLong's.
        """
        outcome, sampling = self.cohort.outcome.take(rows), self.cohort.sampling.take(rows)
        sides = [(1, scores[..., rows])] + ([] if other is None else [(-1, other[..., rows])])
        if any(np.isnan(each).any() for _, each in sides):
            return np.nan, np.nan
        estimate = sum(sign * float(defined_mean(outcome.rank(each).ravel())) for sign, each in sides)
        variances = []
        for repeat in range(min(len(scores), _REPEATS_FOR_VARIANCE)):
            moved = np.sum([sign * defined_mean(outcome.influences(each[repeat])) for sign, each in sides], axis=0)
            # Both sides of a comparison are in one matched set, which must count it once.
            by_unit = np.bincount(
                sampling.units(len(rows)),
                moved / (2 if sampling.sets is not None and isinstance(outcome, Concordant) else 1),
            )
            variances.append(by_unit @ by_unit)
        return estimate, float(np.mean(variances))

    def measures(self, rows: Ints) -> tuple[Outcome, dict[str, Estimate]]:
        """Some samples' outcome, and how well they were ranked and called."""
        outcome, (estimate, variance) = self.cohort.outcome.take(rows), self.ranking(rows, self.scores)
        found = {
            outcome.metric: from_variance(estimate, self.inflation * variance, np.inf, outcome.interval_size).within(
                -1, 1
            )
        }
        if outcome.kind == "continuous":
            found["r_squared"] = self.r_squared(rows)
        if isinstance(outcome, Binary):
            called, truth = self.calls[:, rows], np.broadcast_to(outcome.codes, (len(self.calls), len(rows)))
            among: dict[str, Bools] = {"accuracy": truth >= 0}
            if outcome.targets == 1:
                among |= {"sensitivity": truth == 1, "specificity": truth == 0, "ppv": called == 1, "npv": called == 0}
            units = self.cohort.sampling.take(rows).units(len(rows))
            found |= {name: self._share(called == truth, counted, units) for name, counted in among.items()}
        return outcome, found

    def _share(self, right: Bools, counted: Bools, units: Ints) -> Estimate:
        if not counted.any():
            return Estimate.undefined()
        share, size = float(right[counted].mean()), counted.sum() / len(counted)
        by_unit = np.array([np.bincount(units, each) for each in (right - share) * counted / size])
        variance = self.inflation * float((by_unit**2).sum(axis=1).mean())
        return from_variance(share, variance, np.inf, max(round(size), 1))
