"""The steps of a comparison, which `discover` shares."""

from typing import Any

import numpy as np
import pandas as pd

from pairmark.analyses.compare.comparators import COMPARATORS, fit_comparator, prepared_fold
from pairmark.analyses.compare.folds import Key, Plan, score_fold
from pairmark.analyses.compare.tables import CrossValidation, overlap_table
from pairmark.analyses.record import cohort_record
from pairmark.cohort.splits import Partition, by_site, checked_partition
from pairmark.errors import InputError
from pairmark.parallel import Workers
from pairmark.rules.training import Fit, Training
from pairmark.settings import require_count

_TOP_FEATURES = 20


def repeated_partitions(training: Training, folds: int, repeats: int, seed: int) -> list[Partition]:
    """Stratified folds, repeated; or where sites are given, each site left out once."""
    cohort = training.cohort
    if cohort.sites is not None:
        return [by_site(cohort.outcome, cohort.sites, cohort.subjects)]
    count = require_count("The number of repeats", repeats, 1, 10_000)
    return [checked_partition(cohort.outcome, cohort.subjects, folds, None, seed, repeat) for repeat in range(count)]


def model_keys(models: list[str], adjustments: list[str], is_survival: bool) -> list[Key]:
    """Each model under each adjustment that is defined for it. Weights belong to the pair scan alone."""
    comparators = [model for model in models if model in COMPARATORS]
    if comparators and (is_survival or adjustments == ["weight"]):
        raise InputError(f"{comparators[0]!r} needs an outcome of classes, and raw, centred or residual features.")
    keys = [(model, adjustment) for adjustment in adjustments for model in models]
    return [(model, adjustment) for model, adjustment in keys if adjustment != "weight" or model not in COMPARATORS]


def cross_validate(plan: Plan, workers: Workers) -> CrossValidation:
    places = [(repeat, fold) for repeat, partition in enumerate(plan.partitions) for fold in range(partition.tested)]
    folds = workers.map(lambda place: score_fold(plan, *place, workers.serial()), places, "Cross-validating")
    return CrossValidation(plan, folds)


def top_features(plan: Plan, training: Training, fits: dict[str, Fit]) -> pd.DataFrame:
    """Each model's leading features when it is fitted to every sample."""
    everyone, nobody = np.arange(len(plan.cohort)), np.arange(0)

    def leading(key: Key) -> list[str]:
        model, adjustment = key
        if model not in COMPARATORS:
            rule = fits[adjustment].model
            pairs = (rule.top_pairs_only() if model == "tsp" else rule).pair_table()
            return list(dict.fromkeys(pairs[["higher", "lower"]].to_numpy().ravel()))
        fold = prepared_fold(training, plan.options.adjusted(adjustment), everyone, nobody)
        importances = fit_comparator(model, fold, training.outcome, plan.seed, ()).importances
        order = np.argsort(-importances, kind="stable")[: min(_TOP_FEATURES, np.count_nonzero(importances))]
        return [plan.cohort.features[column] for column in order]

    keys = [key for key in plan.keys if "+" not in key[0]]
    rows = [(*key, rank, name) for key in keys for rank, name in enumerate(leading(key), start=1)]
    return pd.DataFrame(rows, columns=["model", "adjustment", "rank", "feature"])


def comparison_fields(
    validation: CrossValidation, training: Training, fits: dict[str, Fit], shown: list[Key], drawn: list[Key]
) -> dict[str, Any]:
    """What a `Comparison` holds, with tables for the keys `shown` and curves for those `drawn`."""
    plan = validation.plan
    leaders = top_features(plan, training, fits)
    pair_frequency, feature_frequency = validation.frequencies()
    settings = {
        **plan.options.described(),
        "folds": plan.partitions[0].tested,
        "repeats": len(plan.partitions),
        "sites": None if plan.cohort.sites is None else [str(site) for site in plan.cohort.sites.categories],
        "models": list(dict.fromkeys(model for model, _ in plan.keys)),
        "adjustments": list(dict.fromkeys(adjustment for _, adjustment in plan.keys)),
    }
    return cohort_record(plan.cohort, settings, plan.seed, training.workers) | {
        "summary": validation.summary(shown),
        "folds": validation.fold_table(shown),
        "differences": validation.differences(shown),
        "pair_frequency": pair_frequency,
        "feature_frequency": feature_frequency,
        "top_features": leaders,
        "overlap": overlap_table(leaders),
        "per_class": validation.per_class(shown),
        "confusion": validation.confusion(shown),
        "curves": validation.curves(drawn),
    }
