"""Applying a model to new samples, and validating it where their outcome is known."""

import os
from typing import Any

import numpy as np
import pandas as pd

from pairmark.adjust.coding import fit_coding
from pairmark.adjust.weights import unadjusted_weights
from pairmark.analyses.record import analysis
from pairmark.analyses.risk_groups import risk_group_tables
from pairmark.cohort.cohort import Cohort, keep_complete, lacking_values, pop_labels
from pairmark.cohort.covariates import as_covariates
from pairmark.cohort.description import cohort_table, digest
from pairmark.cohort.outcome import Outcome, align, as_outcome, label_text
from pairmark.cohort.table import as_table
from pairmark.errors import InputError
from pairmark.evaluation.bootstrap import bootstrap_lanes
from pairmark.evaluation.curves import curve_table, ranking_curves
from pairmark.evaluation.intervals import Estimate, from_resamples
from pairmark.evaluation.measures import PAIR_PAPER_MEASURES, HeldOut, defined_mean
from pairmark.evaluation.time_to_event import log_rank
from pairmark.learners.protocol import Targets
from pairmark.measures.resampling import MOST_BOOTSTRAPS, Resamples
from pairmark.names import examples, fold, match_names
from pairmark.parallel import Workers
from pairmark.results.prediction import NO_CALL, Prediction
from pairmark.rules.model import PairModel, called_classes
from pairmark.rules.model_file import read_model
from pairmark.rules.new_samples import read_new_samples
from pairmark.settings import require_count


@analysis
def predict(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    case: Any = None,
    control: Any = None,
    bootstraps: int = 1000,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Prediction:
    """Call each sample of `X` with a fitted `KTSPClassifier` or a model file, and given `y`, validate it.

    `y` is matched to the model's classes by label. Where this cohort spells them differently, `case` and
    `control` say which labels are which. Intervals come from resampling, by `groups` if given.
    """
    rule: PairModel = read_model(model) if isinstance(model, str | os.PathLike) else getattr(model, "model_", model)
    if not isinstance(rule, PairModel):
        raise InputError("The model must be a fitted KTSPClassifier or the path of a model file.")
    workers = Workers.create(n_jobs)
    table, subjects = pop_labels(as_table(X), groups, "The subjects", None)
    samples = read_new_samples(rule, table)
    votes, decisions = rule.votes(samples.compared), rule.decisions(samples.compared)
    pairs = rule.pair_table()
    result = Prediction(
        settings={"samples": len(table), "model": rule.settings, "survival": rule.is_survival, "seed": random_state},
        inputs={"compared": digest(samples.compared, workers)},
        rule=rule,
        predictions=_calls(rule, table.index, votes, rule.margins(samples.compared), decisions),
        pairs=pairs.assign(present=~pairs[["higher", "lower"]].isin(samples.absent).any(axis=1)),
        absent=samples.absent,
        votes=votes,
    )
    if y is not None:
        outcome = _as_model_outcome(rule, align(y, table.index, "y"), case, control)
        categorical = match_names(rule.settings.get("categorical") or [], table.columns).values()
        covariates = as_covariates(table, optional_covariates(rule, table.columns), categorical)
        lacking: dict[str, Any] = {
            "no outcome among the model's classes": outcome.codes < 0,
            "no pair could vote": ~votes.any(axis=1),
        }
        kept, left_out = keep_complete(table.index, lacking | lacking_values(covariates, subject=subjects))
        coded = None if subjects is None else pd.factorize(subjects[kept])[0]
        cohort = Cohort(samples.compared[kept], list(rule.features), covariates.take(kept), outcome.take(kept), coded)
        count = require_count("The number of bootstraps", bootstraps, 0, MOST_BOOTSTRAPS)
        result.left_out += left_out
        result.settings |= {"bootstraps": count, "by_subject": coded is not None}
        _validate(result, cohort, Resamples(np.zeros(len(cohort), np.intp), coded, count, random_state), workers)
    return result


def optional_covariates(rule: PairModel, available: pd.Index) -> list[str]:
    """Those of a survival rule's training covariates that are at hand, for adjusting its hazard ratios."""
    wanted = rule.settings.get("covariates") or [] if rule.is_survival else []
    return list(match_names(wanted, available).values())


def _calls(
    rule: PairModel, ids: pd.Index, votes: np.ndarray, margins: np.ndarray, decisions: np.ndarray
) -> pd.DataFrame:
    voting = np.count_nonzero(votes, axis=1)
    called = np.array([*rule.labels, NO_CALL], dtype=object)[np.where(voting, called_classes(decisions), -1)]
    columns: dict[str, Any] = {"sample_id": ids, "prediction": called, "margin": margins, "pairs_voting": voting}
    if margins.ndim == 1:
        columns |= {"votes_for": (votes > 0).sum(axis=1), "votes_against": (votes < 0).sum(axis=1)}
        return pd.DataFrame(columns | {"tied": (votes.sum(axis=1) == 0) & (voting > 0)})
    runner_up, best = np.sort(margins, axis=1)[:, -2:].T
    columns |= {"margin": best - runner_up, "tied": (best - runner_up < 2e-6) & (voting > 0)}
    return pd.DataFrame(columns | {f"support_{label}": own for label, own in zip(rule.classes, margins.T)})


def _as_model_outcome(rule: PairModel, y: Any, case: Any, control: Any) -> Outcome:
    """`y` in the model's own coding. Which label is which is never guessed."""
    outcome = as_outcome(y, case, control)
    if outcome.is_survival != rule.is_survival:
        needed = "--time and --event" if rule.is_survival else "an --outcome of classes"
        raise InputError(f"This model is validated with {needed}.")
    if case is not None and fold(outcome.classes[1]) == fold(label_text(rule.classes[0])):
        raise InputError(
            f"{outcome.classes[1]!r} is the model's control, so it cannot be the --case. Leave --case out."
        )
    if outcome.is_survival or (case is not None and len(rule.classes) == 2):
        return Outcome(outcome.codes, rule.classes, outcome.time)
    if case is not None:
        raise InputError("--case applies to models of two classes. Spell the labels as the model does.")
    # A class that was merged from several labels is named "A or B".
    names = [label_text(label) for label in rule.classes]
    codes = {part: code for code, name in enumerate(names) for part in name.split(" or ")}
    codes |= {name: code for code, name in enumerate(names)}
    found = [label_text(label) for label in outcome.classes]
    known = match_names(found, codes)
    recoded = np.array([*(codes[known[label]] if label in known else -1 for label in found), -1])
    if len(set(recoded) - {-1}) < min(2, len(found)):
        raise InputError(
            f"The outcome's labels ({examples(found)}) are not the model's classes ({examples(names)}). "
            "Say which label is the case with --case."
        )
    return Outcome(recoded[outcome.codes], rule.classes)


def _validate(result: Prediction, cohort: Cohort, resamples: Resamples, workers: Workers) -> None:
    rule, outcome = result.rule, cohort.outcome
    present = outcome.counts[1:] if outcome.is_survival else outcome.counts
    if np.count_nonzero(present) < (1 if outcome.is_survival else 2):
        found = "no events" if outcome.is_survival else "fewer than two classes"
        raise InputError(f"The samples that got a call have {found}, so performance is undefined. Omit the outcome.")
    decisions, result.votes = rule.decisions(cohort.values), rule.votes(cohort.values)
    result.vote_classes, result.cohort = outcome.codes, cohort_table(cohort)
    result.pairs = result.pairs.join(_directions(rule, cohort))
    lanes, rarest = _measure(outcome, decisions, resamples, workers), int(present[present > 0].min())
    overall = {name: defined_mean(values) for name, values in lanes.items()}
    if outcome.is_multiclass:
        # Each wrong call is an error for two classes.
        overall["accuracy"] = 1 - (1 - lanes["accuracy"]).sum(axis=0) / 2
        overall["balanced_accuracy"] = overall["sensitivity"]
        rows = [
            (label, name, *from_resamples(values[code], False, max(int(outcome.counts[code]), 1)))
            for code, label in enumerate(outcome.classes)
            for name, values in lanes.items()
        ]
        result.per_class = pd.DataFrame(rows, columns=["class", "metric", *Estimate._fields])
    summary = [("ktsp", rule.settings.get("adjust"), n, *from_resamples(v, False, rarest)) for n, v in overall.items()]
    result.summary = pd.DataFrame(summary, columns=["model", "adjustment", "metric", *Estimate._fields])
    if outcome.is_survival:
        design = fit_coding(cohort.covariates)
        tables = risk_group_tables(outcome, decisions, design.basis(design.matrix(cohort.covariates)))
        result.survival_curves, result.hazard_ratios = tables["survival_curves"], tables["hazard_ratios"]
        result.log_rank_p = log_rank(outcome, decisions > 0)[1]
        return
    counts = HeldOut(outcome, None).confusion(called_classes(decisions))
    cells = [(rule.classes[true], rule.classes[called], count) for (true, called), count in np.ndenumerate(counts)]
    result.confusion = pd.DataFrame(cells, columns=["true", "called", "samples"])
    if not outcome.is_multiclass:
        result.curves = curve_table({"k-TSP": ranking_curves(outcome.codes == 1, decisions)})


def _measure(outcome: Outcome, decisions: np.ndarray, resamples: Resamples, workers: Workers) -> dict[str, np.ndarray]:
    targets = Targets.of([outcome])
    lanes = bootstrap_lanes(decisions.reshape(len(decisions), -1).T, targets, resamples, None, workers)
    if outcome.is_survival:
        return lanes
    called = Targets.of([Outcome(called_classes(decisions), outcome.classes)]).status.astype(float)
    calls = bootstrap_lanes(called, targets, resamples, np.full(len(called), 0.5), workers)
    return lanes | {name: calls[name] for name in PAIR_PAPER_MEASURES}


def _directions(rule: PairModel, cohort: Cohort) -> pd.DataFrame:
    """Each pair's unadjusted score here, signed so that a positive one agrees with training."""
    scores: list[float] = []
    voted: list[bool] = []
    for each in rule.rules:
        weights, votes = unadjusted_weights(cohort.outcome.versus(each.case, each.control)), each.votes(cohort.values)
        scores += (weights @ votes / max(np.abs(weights).sum(), 1)).tolist()
        voted += (np.count_nonzero(votes, axis=0) * weights.any() > 0).tolist()
    table = pd.DataFrame({"score_here": scores}).where(pd.Series(voted), axis=0)
    return table.assign(kept_direction=(table["score_here"] > 0).astype("boolean").where(voted))
