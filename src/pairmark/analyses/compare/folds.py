"""Fitting every model of a comparison on one fold's training rows, and scoring its held-out rows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pairmark.adjust.weights import fit_risk_model
from pairmark.analyses.compare.comparators import COMPARATORS, fit_comparator, prepared_fold
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.likelihood import logistic
from pairmark.cohort.splits import Partition, stratified
from pairmark.evaluation.measures import HeldOut
from pairmark.parallel import Workers
from pairmark.randomness import generator
from pairmark.rules.model import PairModel, called_classes
from pairmark.rules.options import PairOptions
from pairmark.rules.training import NothingToCompareError, Training, contrasts_of
from pairmark.scan.ranks import Ranks

JOINT = "ktsp+covariates"
MODELS = ("tsp", "ktsp", JOINT, *COMPARATORS)
_INNER_FOLDS = 3

Key = tuple[str, str]
"""A model and an adjustment."""


@dataclass(frozen=True)
class Plan:
    """What to cross-validate. `raw_ranks` are the whole cohort's, for the rules that use raw values."""

    cohort: Cohort
    options: PairOptions
    keys: list[Key]
    partitions: list[Partition]
    raw_ranks: Ranks | None
    seed: int


@dataclass
class FoldScores:
    """One fold's held-out results, by model and adjustment."""

    repeat: int
    fold: int
    rows: np.ndarray
    scores: dict[Key, np.ndarray] = field(default_factory=dict)
    overall: dict[Key, dict[str, float]] = field(default_factory=dict)
    by_class: dict[Key, dict[str, np.ndarray]] = field(default_factory=dict)
    confusion: dict[Key, np.ndarray] = field(default_factory=dict)
    rules: dict[str, PairModel] = field(default_factory=dict)


class FoldSplit:
    """One fold's training rows, and the means to judge scores on its held-out rows."""

    def __init__(
        self, cohort: Cohort, train: np.ndarray, test: np.ndarray, ranks: Ranks | None, workers: Workers
    ) -> None:
        self.cohort, self.train, self.test, self._ranks = cohort, train, test, ranks
        self.training = Training(cohort, train, workers, ranks)

    @cached_property
    def basis(self) -> np.ndarray:
        return self.training.basis_of(self.test)

    @cached_property
    def held_out(self) -> HeldOut:
        risks = None
        if self.cohort.covariates:
            models = map(self.training.risk_model, contrasts_of(self.cohort.outcome))
            risks = np.column_stack([model.scores(self.basis) for model in models])
        return HeldOut(self.cohort.outcome.take(self.test), risks)

    def rule(self, options: PairOptions) -> tuple[PairModel | None, np.ndarray]:
        """The fold's rule and what it compares in the held-out rows. A fold may have no usable pair."""
        try:
            fit = self.training.fit(options)
        except NothingToCompareError:
            return None, np.empty((len(self.test), 0))
        return fit.model, fit.compared(self.cohort, self.test)

    def decisions(self, model: PairModel | None, compared: np.ndarray) -> np.ndarray:
        """Margins as shares of the votes, so that rules with different k are on one scale."""
        outcome = self.cohort.outcome
        if model is None:
            return np.zeros((len(compared), len(outcome.classes)) if outcome.is_multiclass else len(compared))
        return model.decisions(compared) / (1 if outcome.is_multiclass else len(model.rules[0]))

    def joint_scores(self, options: PairOptions, decisions: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Held-out log odds (samples x scored classes) from the covariates and the rule's margin together.

        A rule fits its own training rows too well to show its worth, so the margin's coefficient is
        learned from a cross-validation inside the training rows.
        """
        cohort, training = self.cohort, self.training
        subjects = None if cohort.subjects is None else cohort.subjects[self.train]
        partition = stratified(training.outcome, subjects, _INNER_FOLDS, random)
        margins = np.zeros((len(self.train), *decisions.shape[1:]))
        for fold in range(_INNER_FOLDS):
            inner, held = partition.rows(fold)
            if len(held) and training.outcome.take(inner).rarest and len(inner) > training.design.rank + 2:
                split = FoldSplit(cohort, self.train[inner], self.train[held], self._ranks, training.workers)
                margins[held] = split.decisions(*split.rule(options))
        columns = []
        for contrast, seen, new in zip(contrasts_of(cohort.outcome), _columns(margins), _columns(decisions)):
            model = fit_risk_model(np.column_stack([training.basis, seen]), training.outcome.versus(*contrast))
            columns.append(model.scores(np.column_stack([self.basis, new])))
        return np.column_stack(columns)

    def calls(self, risks: np.ndarray, at_prevalence: bool) -> np.ndarray:
        """Classes from samples x scored classes of risks, cut at a half or at the training prevalence."""
        counts = self.training.outcome.counts
        if not self.cohort.outcome.is_multiclass:
            risks = np.column_stack([1 - risks[:, 0], risks[:, 0]])
        return (risks / (np.maximum(counts, 1) if at_prevalence else 1)).argmax(axis=1)


def _columns(scores: np.ndarray) -> np.ndarray:
    return scores.reshape(len(scores), -1).T


def score_fold(plan: Plan, repeat: int, fold: int, workers: Workers) -> FoldScores:
    """Everything is refitted here, on this fold's training rows."""
    split = FoldSplit(plan.cohort, *plan.partitions[repeat].rows(fold), plan.raw_ranks, workers)
    result, held_out = FoldScores(repeat, fold, split.test), split.held_out

    def record(key: Key, scores: np.ndarray, called: np.ndarray) -> None:
        scores = scores if plan.cohort.outcome.is_multiclass else scores.ravel()
        result.scores[key], result.confusion[key] = scores, held_out.confusion(called)
        result.by_class[key] = held_out.by_class(scores, called)
        result.overall[key] = held_out.overall(result.by_class[key], called)

    def record_log_odds(key: Key, log_odds: np.ndarray) -> None:
        record(key, log_odds, split.calls(logistic(log_odds), at_prevalence=True))

    if held_out.covariate_scores is not None:
        record_log_odds(("covariates", "none"), held_out.covariate_scores)
    for adjustment in dict.fromkeys(adjustment for _, adjustment in plan.keys):
        options = plan.options.adjusted(adjustment)
        wanted = [model for model, own in plan.keys if own == adjustment]
        if set(wanted) - set(COMPARATORS):
            rule, compared = split.rule(options)
            decisions = split.decisions(rule, compared)
            if rule is not None:
                result.rules[adjustment] = rule
            if "tsp" in wanted:
                top = split.decisions(rule and rule.top_pairs_only(), compared)
                record(("tsp", adjustment), top, called_classes(top))
            if "ktsp" in wanted:
                record(("ktsp", adjustment), decisions, called_classes(decisions))
            if JOINT in wanted:
                random = generator(plan.seed, "inner folds", repeat, fold)
                record_log_odds((JOINT, adjustment), split.joint_scores(options, decisions, random))
        if comparators := [model for model in wanted if model in COMPARATORS]:
            prepared = prepared_fold(split.training, options, split.train, split.test)
            for model in comparators:
                risks = fit_comparator(model, prepared, split.training.outcome, plan.seed, (repeat, fold)).risks
                record((model, adjustment), risks, split.calls(risks, at_prevalence=False))
                record((f"{model}_prevalence", adjustment), risks, split.calls(risks, at_prevalence=True))
    return result
