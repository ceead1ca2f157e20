"""Finding a pair rule, and checking it in every way that could show it to be spurious."""

from typing import Any

import numpy as np
import pandas as pd

from pairmark.adjust.weights import effective_sample_size
from pairmark.analyses.compare.comparators import COMPARATORS
from pairmark.analyses.compare.folds import JOINT, Plan
from pairmark.analyses.compare.steps import comparison_fields, cross_validate, model_keys, repeated_partitions
from pairmark.analyses.compare.tables import CrossValidation
from pairmark.analyses.discover.audit import feature_audit, top_pair_views, vote_association
from pairmark.analyses.discover.nulls import against_random_features, leak_control, permutation_p
from pairmark.analyses.record import analysis
from pairmark.analyses.risk_groups import risk_group_tables
from pairmark.cohort.cohort import Cohort, prepare_cohort
from pairmark.cohort.likelihood import logistic
from pairmark.evaluation.curves import GRID, calibration_table, net_benefit
from pairmark.evaluation.intervals import CROSS_VALIDATION_INFLATION, Estimate
from pairmark.evaluation.measures import main_measure
from pairmark.omissions import LeftOut
from pairmark.parallel import Progress, Workers
from pairmark.results.discovery import Discovery
from pairmark.rules.options import ADJUSTMENTS, PairOptions, pair_options
from pairmark.rules.training import Fit, NothingToCompareError, Training, contrasts_of, require_scan_memory
from pairmark.scan.ranks import rank_samples
from pairmark.settings import as_list, require_choice, require_count

_REPEATS, _FEWEST_REPEATS = 10, 2
_COMPARISONS_ALLOWED = 1e11
_COVARIATES_ONLY = ("covariates", "none")


@analysis
def discover(
    X: Any,
    y: Any,
    *,
    covariates: Any = None,
    adjust: str | None = None,
    folds: int = 5,
    repeats: int | None = None,
    permutations: int = 199,
    draws: int = 199,
    compare: Any = (),
    groups: Any = None,
    sites: Any = None,
    categorical: Any = None,
    case: Any = None,
    control: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **rule_settings: Any,
) -> Discovery:
    """Find the best pair rule, cross-validate it beside the other adjustments, and audit it.

    Parameters
    ----------
    adjust : {"residual", "weight", "center", "none"}, optional
        The adjustment of the rule that is kept and tested, with `KTSPClassifier`'s default.
    repeats : int, optional
        By default 10, and fewer on very wide data.
    permutations, draws : int
        Shuffles of the outcome, and random sets of features. 0 skips that test.
    compare : list of {"lasso", "forest"}
        Also cross-validate these, on raw and residual features.

    The other parameters are those of `pairmark.compare`.
    """
    workers = Workers.create(n_jobs, progress)
    cohort = prepare_cohort(
        X, y, covariates=covariates, categorical=categorical, groups=groups, sites=sites, case=case, control=control
    )
    options = pair_options(cohort, adjust=adjust, **rule_settings)
    permutations = require_count("The number of permutations", permutations, 0, 100_000)
    draws = require_count("The number of draws", draws, 0, 100_000)
    comparators = list(dict.fromkeys(require_choice("A comparator", name, COMPARATORS) for name in as_list(compare)))
    require_scan_memory(cohort, options.adjusted("center"), workers.count)
    raw_ranks = rank_samples(cohort.values, workers)
    training = Training(cohort, None, workers, raw_ranks)
    repeats, notes = _affordable_repeats(cohort) if repeats is None else (repeats, [])
    partitions = repeated_partitions(training, folds, repeats, random_state)

    fits, unusable = _fit_every_adjustment(training, options, notes)
    chosen = fits[options.adjust]
    keys = [*model_keys(["tsp", "ktsp"], list(fits), False), (JOINT, options.adjust)]
    keys += model_keys(comparators, [name for name in fits if name in ("none", "residual")], cohort.outcome.is_survival)
    plan = Plan(cohort, options, keys, partitions, raw_ranks, random_state)
    validation = cross_validate(plan, workers)
    random_test, random_draws = against_random_features(validation, len(chosen.columns), draws, workers)

    # Without covariates the joint model is only the rule's calibration, not a model of its own.
    shown = [key for key in validation.keys if cohort.covariates or key[0] != JOINT]
    drawn = [key for key in shown if key in (_COVARIATES_ONLY, ("ktsp", options.adjust), (JOINT, options.adjust))]
    fields = comparison_fields(validation, training, fits, shown, drawn)
    log_offset = next((fit.model.residuals.log_offset for fit in fits.values() if fit.model.residuals), None)
    fields["settings"] |= {"permutations": permutations, "draws": draws, "log_offset": log_offset}
    fields["left_out"] += unusable
    fields["notes"] += notes
    margins = {adjustment: validation.held_out_scores(("ktsp", adjustment)) for adjustment in fits}
    weights = [training.weights(options, contrast) for contrast in contrasts_of(cohort.outcome, options.multiclass)]
    return Discovery(
        **fields,
        **_risk_tables(validation, training, margins[options.adjust]),
        rule=chosen.model,
        pairs=_pair_table(fits, options.adjust, fields["pair_frequency"]),
        permutation_p=permutation_p(training, options, permutations, random_state),
        random_test=random_test,
        random_draws=random_draws,
        gain=_gain(validation),
        leak_control=leak_control(plan, int(np.clip(4 * repeats, 20, 100)), workers),
        effective_sample_size=min(map(effective_sample_size, weights)),
        audit=feature_audit(training, fits, log_offset),
        vote_association=vote_association(cohort, margins),
        views=top_pair_views(cohort, fits, options.adjust, log_offset),
        votes=chosen.model.votes(chosen.compared(cohort, np.arange(len(cohort)))),
        vote_classes=cohort.outcome.codes,
    )


def _affordable_repeats(cohort: Cohort) -> tuple[int, list[str]]:
    comparisons = len(cohort) * len(cohort.features) ** 2 / 2
    repeats = int(np.clip(_COMPARISONS_ALLOWED // comparisons, _FEWEST_REPEATS, _REPEATS))
    note = f"The data is very wide, so cross-validation was repeated {repeats} times, not {_REPEATS}. See --repeats."
    return repeats, [note] if repeats < _REPEATS and cohort.sites is None else []


def _fit_every_adjustment(
    training: Training, options: PairOptions, notes: list[str]
) -> tuple[dict[str, Fit], list[LeftOut]]:
    """The chosen adjustment must work. Another that cannot is noted and passed over."""
    chosen, unusable = training.fit_for_use(options)
    if max(rule.evidence["score"][0] for rule in chosen.model.rules) == 0:
        raise NothingToCompareError("No pair's order differs between the classes at all, so there is no rule to find.")
    fits = {}
    for name in ADJUSTMENTS:
        if name == options.adjust:
            fits[name] = chosen
        elif training.cohort.covariates or not options.adjusted(name).uses_covariates:
            try:
                fits[name] = training.fit_for_use(options.adjusted(name))[0]
            except NothingToCompareError as error:
                notes.append(f"The adjustment {name!r} is not shown. {error}")
    return fits, unusable


def _pair_table(fits: dict[str, Fit], chosen: str, frequency: pd.DataFrame) -> pd.DataFrame:
    """Every adjustment's pairs, the chosen one's first."""
    tables = []
    for adjustment in dict.fromkeys([chosen, *fits]):
        model = fits[adjustment].model
        table = model.pair_table()
        table.insert(0, "rank", np.concatenate([np.arange(len(rule)) + 1 for rule in model.rules]))
        table.insert(0, "adjustment", adjustment)
        tables.append(table)
    return pd.concat(tables).merge(frequency, how="left").fillna({"selected_in_folds": 0.0})


def _gain(validation: CrossValidation) -> Estimate:
    plan = validation.plan
    if not plan.cohort.covariates:
        return Estimate(np.nan, np.nan, np.nan)
    measure = main_measure(plan.cohort.outcome.is_survival)
    return validation.difference((JOINT, plan.options.adjust), _COVARIATES_ONLY, measure)


def _risk_tables(validation: CrossValidation, training: Training, margins: np.ndarray) -> dict[str, Any]:
    """Calibration and decision curves for two classes, and risk groups for survival, all from held-out rows."""
    outcome = training.outcome
    tables = {name: pd.DataFrame() for name in ("calibration", "net_benefit", "survival_curves", "hazard_ratios")}
    if outcome.is_survival:
        return tables | risk_group_tables(outcome, margins[0], training.basis, CROSS_VALIDATION_INFLATION)
    if outcome.is_multiclass:
        return tables
    is_case, joint = outcome.codes == 1, (JOINT, validation.plan.options.adjust)
    keys = {"Covariates only": _COVARIATES_ONLY, "Rule + covariates": joint} if training.covariates else {"Rule": joint}
    risks = {name: logistic(validation.held_out_scores(key)) for name, key in keys.items()}
    calibration = pd.concat([calibration_table(is_case, own).assign(model=name) for name, own in risks.items()])
    risks["Treat everyone"] = np.ones((1, len(is_case)))
    benefit = pd.DataFrame(
        {"threshold": GRID[1:-1], **{name: net_benefit(is_case, own) for name, own in risks.items()}}
    )
    return tables | {"calibration": calibration.reset_index(drop=True), "net_benefit": benefit}
