"""Repeated cross-validation of pair rules and their comparators on shared folds."""

from typing import Any

from pairmark.analyses.compare.comparators import COMPARATORS
from pairmark.analyses.compare.folds import MODELS, Plan
from pairmark.analyses.compare.steps import comparison_fields, cross_validate, model_keys, repeated_partitions
from pairmark.analyses.record import analysis
from pairmark.cohort.cohort import prepare_cohort
from pairmark.errors import InputError
from pairmark.parallel import Progress, Workers
from pairmark.results.comparison import Comparison
from pairmark.rules.options import pair_options, require_adjustment
from pairmark.rules.training import Training, require_scan_memory
from pairmark.scan.ranks import rank_samples
from pairmark.settings import as_list, require_choice


@analysis
def compare(
    X: Any,
    y: Any,
    *,
    covariates: Any = None,
    models: Any = ("tsp", "ktsp"),
    adjust: Any = None,
    folds: int = 5,
    repeats: int = 100,
    groups: Any = None,
    sites: Any = None,
    categorical: Any = None,
    case: Any = None,
    control: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **rule_settings: Any,
) -> Comparison:
    """Cross-validate each model under each adjustment, refitting everything in every fold.

    Parameters
    ----------
    X, y
        Samples x (features and covariates), and their classes or `survival(time, event)`.
    models : list of {"tsp", "ktsp", "ktsp+covariates", "lasso", "forest"}
        With covariates, a covariates-only model is always added.
    adjust : list of {"none", "center", "residual", "weight"}, optional
        By default "none", and with covariates also the estimator's default adjustment.
    groups : array or column name, optional
        Subjects. Their samples stay in one fold.
    sites : array or column name, optional
        Leave each site out in turn, instead of `folds` and `repeats`.
    case, control : label or list of labels, optional
        The classes to contrast. Samples with other labels are left out.
    **rule_settings
        `k`, `guards`, `transform` and the rest, as in `KTSPClassifier`.
    """
    workers = Workers.create(n_jobs, progress)
    cohort = prepare_cohort(
        X, y, covariates=covariates, categorical=categorical, groups=groups, sites=sites, case=case, control=control
    )
    options = pair_options(cohort, **rule_settings)
    require_scan_memory(cohort, options, workers.count)
    chosen = dict.fromkeys(require_adjustment(cohort, name) for name in as_list(adjust) or ["none", options.adjust])
    named = [require_choice("A model", name, (*MODELS, "covariates")) for name in as_list(models)]
    keys = model_keys([n for n in dict.fromkeys(named) if n != "covariates"], list(chosen), cohort.outcome.is_survival)
    if not keys:
        raise InputError("Name at least one model to compare.")
    paired = dict.fromkeys(adjustment for model, adjustment in keys if model not in COMPARATORS)
    raw_ranks = rank_samples(cohort.values, workers) if {"none", "weight"} & set(paired) else None
    training = Training(cohort, None, workers, raw_ranks)
    plan = Plan(
        cohort, options, keys, repeated_partitions(training, folds, repeats, random_state), raw_ranks, random_state
    )
    fitted = {adjustment: training.fit_for_use(options.adjusted(adjustment)) for adjustment in paired}
    validation = cross_validate(plan, workers)
    fits = {adjustment: fit for adjustment, (fit, _) in fitted.items()}
    drawn = [key for key in validation.keys if key[0] != "tsp" and not key[0].endswith("_prevalence")]
    result = Comparison(**comparison_fields(validation, training, fits, validation.keys, drawn))
    result.left_out += dict.fromkeys(entry for _, unusable in fitted.values() for entry in unusable)
    return result
