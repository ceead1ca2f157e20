"""What the procedure finds when there is nothing to find: shuffled outcomes, shuffled and random features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pairmark.analyses.compare.folds import FoldSplit, Plan
from pairmark.analyses.compare.tables import CrossValidation
from pairmark.cohort.splits import stratified
from pairmark.evaluation.intervals import Estimate, exceedance_p, from_variance
from pairmark.evaluation.measures import defined_mean, defined_variance, main_measure
from pairmark.evaluation.permutation import Shuffler
from pairmark.evaluation.random_panels import distinct_panels
from pairmark.parallel import Workers
from pairmark.randomness import generator
from pairmark.rules.options import PairOptions
from pairmark.rules.training import Contrast, NothingToCompareError, Prepared, Training, contrasts_of


def permutation_p(training: Training, options: PairOptions, permutations: int, seed: int) -> float:
    """The chance of a top score this high with no signal (beyond the covariates, under adjustment).

    With several rules, the smallest p-value is multiplied by their number.
    """
    if not permutations:
        return np.nan
    prepared, contrasts = training.prepare(options), contrasts_of(training.outcome, options.multiclass)
    p_values = [_contrast_p(training, prepared, options, contrast, permutations, seed) for contrast in contrasts]
    return min(1.0, min(p_values) * len(contrasts))


def _contrast_p(
    training: Training, prepared: Prepared, options: PairOptions, contrast: Contrast, permutations: int, seed: int
) -> float:
    sides = training.outcome.versus(*contrast)
    rows, subjects = np.flatnonzero(sides.codes >= 0), training.cohort.subjects
    shuffler = Shuffler(sides.take(rows), None if subjects is None else subjects[rows])
    risks = (
        training.risk_model(contrast).scores(training.basis) if options.uses_covariates else np.zeros(len(sides.codes))
    )
    blocks = shuffler.blocks_by_risk(risks[rows])

    def top_score(labelled: Training) -> float:
        own = labelled.prepare(options) if options.controls_only and options.uses_residuals else prepared
        weights = labelled.weights(options, contrast).astype(float)
        score = labelled.scan(own, options, weights.astype(np.int64), 1).scores[0]
        # In units of its own noise, as each permutation refits the weights and so changes their spread.
        return float(score * np.abs(weights).sum() / max(np.linalg.norm(weights), 1))

    def permuted(permutation: int) -> float:
        donors = np.arange(len(sides.codes))
        donors[rows] = rows[shuffler.donors(blocks, generator(seed, "permutation", permutation))]
        return top_score(training.relabelled(training.outcome.take(donors)))

    null = training.workers.map(permuted, range(permutations), "Permuting outcomes")
    return exceedance_p(top_score(training), np.array(null))


def leak_control(plan: Plan, shuffles: int, workers: Workers) -> Estimate:
    """Held-out AUROC or C when the features belong to other people. It should be 0.5.

    Each shuffle is tested on one fold, so the results are independent and their mean has a plain t interval.
    """
    cohort, folds = plan.cohort, max(2, min(5, plan.cohort.outcome.rarest))

    def shuffled_score(shuffle: int) -> float:
        random = generator(plan.seed, "leak control", shuffle)
        # Moving the outcome and covariates together is the same as moving the features, without the copy.
        order = random.permutation(len(cohort))
        subjects = None if cohort.subjects is None else cohort.subjects[order]
        shuffled = replace(cohort, outcome=cohort.outcome.take(order), covariates=cohort.covariates.take(order))
        rows = stratified(shuffled.outcome, subjects, folds, random).rows(0)
        split = FoldSplit(shuffled, *rows, plan.raw_ranks, workers.serial())
        measured = split.held_out.ranking(split.decisions(*split.rule(plan.options)))
        return float(defined_mean(measured[main_measure(cohort.outcome.is_survival)]))

    scores = np.array(workers.map(shuffled_score, range(shuffles), "Leak control"))
    count = max(int(np.isfinite(scores).sum()), 1)
    return from_variance(float(defined_mean(scores)), float(defined_variance(scores)) / count, count - 1, None)


def against_random_features(
    validation: CrossValidation, size: int, draws: int, workers: Workers
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Run the whole procedure on random sets of `size` features, on the first repeat's folds."""
    plan = validation.plan
    cohort, partition = plan.cohort, plan.partitions[0]
    if not draws or size >= len(cohort.features):
        return {}, pd.DataFrame()
    sets = np.sort(distinct_panels(np.arange(len(cohort.features)), size, draws, plan.seed), axis=1)
    options = replace(plan.options, filter_features=None, candidates=None)
    folds = workers.map(
        lambda fold: _score_sets(
            FoldSplit(cohort, *partition.rows(fold), plan.raw_ranks, workers.serial()), options, sets
        ),
        range(partition.tested),
        "Trying random features",
    )
    table = pd.concat(folds).groupby(level=0).mean()
    plain, metric = (
        main_measure(cohort.outcome.is_survival, adjusted) for adjusted in (False, bool(cohort.covariates))
    )
    observed = {name: float(defined_mean(validation.grids["ktsp", options.adjust][name][0])) for name in table}
    p_values = {name: exceedance_p(observed[name], table[name].to_numpy()) for name in table}
    test = {"metric": metric, "size": size, "draws": len(sets), "observed": observed[metric]}
    test |= {"median": float(np.median(table[metric])), "p_value": p_values[metric], "plain_p_value": p_values[plain]}
    return test, table.rename_axis("draw").reset_index().assign(draw=table.index + 1)


def _score_sets(split: FoldSplit, options: PairOptions, sets: np.ndarray) -> pd.DataFrame:
    """Residuals are fitted feature by feature, and ranks keep each pair's order, so all sets share them."""
    training, cohort = split.training, split.cohort
    prepared = training.prepare(options)
    new = prepared.adjusted(cohort, split.test)
    usable = np.isin(cohort.by_name, prepared.columns)
    rows = []
    for places in sets:
        try:
            fit = training.fit(
                options, replace(prepared, residuals=None, columns=cohort.by_name[places[usable[places]]])
            )
            decisions = split.decisions(fit.model, new[:, fit.columns])
        except NothingToCompareError:
            decisions = split.decisions(None, new)
        rows.append({name: float(defined_mean(each)) for name, each in split.held_out.ranking(decisions).items()})
    return pd.DataFrame(rows)
