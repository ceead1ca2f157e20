"""Testing a panel against random features, and against the covariates alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pairmark.adjust.residuals import TRANSFORMS
from pairmark.analyses.baseline.arms import Design, run_arms
from pairmark.analyses.baseline.cohorts import two_cohorts
from pairmark.analyses.baseline.panels import NamedPanel, match_panels
from pairmark.analyses.baseline.plan import MAIN_COVARIATES, ArmPlan
from pairmark.analyses.baseline.tables import BaselineTables
from pairmark.analyses.record import analysis, cohort_record
from pairmark.cohort.cohort import Cohort, prepare_cohort
from pairmark.cohort.covariates import Covariates
from pairmark.cohort.splits import checked_partition
from pairmark.cohort.table import as_table, find_columns
from pairmark.errors import InputError
from pairmark.evaluation.random_panels import MATCHES, informative_pool
from pairmark.learners.choice import choose_learner, describe_learner
from pairmark.learners.fold import Features
from pairmark.learners.protocol import Learner
from pairmark.learners.regression import SIGNATURES, Signature
from pairmark.measures.resampling import MOST_BOOTSTRAPS
from pairmark.memory import require_memory
from pairmark.omissions import LeftOut
from pairmark.parallel import Progress, Workers
from pairmark.results.baseline import Baseline
from pairmark.settings import as_list, require_choice, require_count

_PERMUTATIONS = 199


@analysis
def baseline(
    X: Any,
    y: Any,
    *,
    panel: Any,
    origin: str,
    covariates: Any = None,
    draws: int = 1000,
    learner: Any = "linear",
    holdout: float | None = None,
    bootstraps: int = 1000,
    folds: int = 5,
    permutations: int | None = None,
    covariate_sets: Mapping[str, Any] | None = None,
    reference: float | Mapping[str, float] | None = None,
    match: Any = (),
    pool: Any = None,
    exclude_panel: bool = True,
    signature: str | None = None,
    known: Any = None,
    metagene: Any = None,
    components: int = 0,
    all_features: bool = True,
    size_curve: bool = True,
    test: Any = None,
    transform: str = "auto",
    groups: Any = None,
    categorical: Any = None,
    case: Any = None,
    control: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Baseline:
    """Ask whether a panel has any signal, beats random panels of its size, and adds to the covariates.

    Parameters
    ----------
    panel : list of names, {name: weight}, or {panel name: either of those}
        Several panels are tested in one run, with false-discovery control.
    origin : {"independent", "this-data"}
        Whether the panel was chosen without these samples. If not, what is tested is choosing a
        panel of its size inside each training fold.
    learner : str, Boosting, Forest, Flaml or a scikit-learn classifier
        One of "linear", "logistic", "lasso", "forest", "boosting", "ktsp" and "flaml".
    holdout : float, optional
        Hold out this share once, instead of cross-validating over `folds`.
    permutations : int, optional
        Shuffles for the test of any signal: by default 199, or `draws` if that is fewer.
    covariate_sets : {name: list of columns}, optional
        Further covariates-only arms.
    reference : float or {name: float}, optional
        Published results to draw beside the arms.
    match : list of {"abundance", "variance", "missingness", "correlation"}
        Draw random panels that resemble the panel in these ways.
    pool : list of names, optional
        Draw random panels from these features only.
    exclude_panel : bool
        Keep the panel's members out of the random panels.
    signature : {"weights", "mean", "pc1"}, optional
        Score every panel by a fixed formula instead of a learner. "weights" if the panel has weights.
    known : {name: panel}, optional
        Known signatures, as further controls.
    metagene, components : list of names, int
        Regress the median of these features, or this many principal components, out of every feature.
    all_features, size_curve : bool
        Run the arms of all features, and random panels of many sizes.
    test : (X, y), optional
        Train on all of `X`, and test on this other cohort.

    The other parameters are those of `pairmark.compare` and `KTSPClassifier`.
    """
    workers, table = Workers.create(n_jobs, progress), as_table(X)
    reselect = require_choice("The panel's origin", origin, ("independent", "this-data")) == "this-data"
    sets = {MAIN_COVARIATES: covariates} | {f"covariates ({name})": own for name, own in (covariate_sets or {}).items()}
    sets = {name: find_columns(table, own, "covariate") for name, own in sets.items() if as_list(own)}
    every_covariate = list(dict.fromkeys(name for own in sets.values() for name in own))
    coding = {"categorical": categorical, "groups": groups, "case": case, "control": control}
    if test is None:
        cohort = prepare_cohort(table, y, covariates=every_covariate, **coding)
        partition = checked_partition(cohort.outcome, cohort.subjects, folds, holdout, random_state)
    else:
        cohort, partition = two_cohorts(table, y, test, every_covariate, **coding)
    panels, left_out = match_panels(panel, cohort.features)
    controls = _matched(known, cohort, "known signature", left_out)
    model = _learner(learner, signature, panels + controls, cohort, reselect, random_state)
    features = Features(
        cohort.values,
        _covariate_sets(cohort, sets),
        cohort.subjects,
        # Given weights apply to the values as they are.
        "none"
        if model.name == "weights" and transform == "auto"
        else require_choice("transform", transform, TRANSFORMS),
        _columns(metagene, cohort, "metagene", left_out),
        require_count("The number of components", components, 0, min(50, min(cohort.values.shape) // 2)),
    )
    require_memory(features.memory_needed(workers.count), "This baseline", "Use fewer features or --jobs.")
    draws = require_count("The number of draws", draws, 1, 100_000)
    drawable, flat = informative_pool(cohort.values, cohort.features, _columns(pool, cohort, "pool", left_out))
    plan = ArmPlan(
        features,
        drawable,
        reselect,
        # Members picked on these samples are the pool's best, so removing them would handicap random panels.
        exclude_panel and not reselect,
        [require_choice("A match", name, MATCHES) for name in as_list(match)],
        draws,
        min(draws, _PERMUTATIONS) if permutations is None else require_count("permutations", permutations, 0, 100_000),
        all_features and not isinstance(model, Signature),
        size_curve,
        random_state,
    )
    bootstraps = require_count("The number of bootstraps", bootstraps, 0, MOST_BOOTSTRAPS)
    design = Design(features, cohort.outcome, partition, model, bootstraps, plan.permutations, random_state)
    references = _references(reference)
    arms = plan.arms(panels, controls)
    tables = BaselineTables(design, plan, arms, run_arms(design, arms, workers), cohort.features)
    settings = _settings(design, plan) | {"origin": origin, "external": test is not None, "holdout": holdout}
    record = cohort_record(cohort, settings | {"covariates": sets.get(MAIN_COVARIATES, [])}, random_state, workers)
    record["left_out"] += left_out + flat
    return Baseline(
        **record,
        summary=tables.summary("held_out"),
        training=tables.summary("training"),
        draws=tables.draws(),
        tests=tables.tests(panels),
        members=pd.concat([each.member_table() for each in panels], ignore_index=True),
        size_curve=tables.size_curve(),
        curves=tables.curves(panels[0].name) if len(panels) == 1 else pd.DataFrame(),
        known=tables.known(),
        references=references,
    )


def _covariate_sets(cohort: Cohort, sets: dict[str, list[str]]) -> dict[str, Covariates]:
    return {name: cohort.covariates.select(own) for name, own in sets.items()}


def _matched(panels: Any, cohort: Cohort, what: str, left_out: list[LeftOut]) -> list[NamedPanel]:
    if panels is None:
        return []
    matched, omitted = match_panels(panels, cohort.features, what)
    left_out += omitted
    return matched


def _columns(names: Any, cohort: Cohort, what: str, left_out: list[LeftOut]) -> np.ndarray | None:
    matched = _matched(names, cohort, what, left_out)
    return np.unique(np.concatenate([each.columns for each in matched])) if matched else None


def _learner(
    learner: Any, signature: str | None, panels: list[NamedPanel], cohort: Cohort, reselect: bool, seed: int
) -> Learner:
    if signature is None and panels[0].weights is not None and learner == "linear":
        signature = "weights"
    if signature is None:
        return choose_learner(learner, cohort.outcome.is_survival, seed)
    require_choice("The signature", signature, SIGNATURES)
    if learner != "linear":
        raise InputError("A fixed signature takes the place of a learner. Give one or the other.")
    if signature == "weights" and (bare := [each.name for each in panels if each.weights is None]):
        raise InputError(f"The signature 'weights' needs a weight for each member, and {bare[0]!r} has none.")
    if reselect and signature != "pc1":
        raise InputError("Weights and signs chosen on this data cannot be repeated inside folds. Use a learner or pc1.")
    return Signature(signature)


def _references(reference: float | Mapping[str, float] | None) -> dict[str, float]:
    named = reference if isinstance(reference, Mapping) else {} if reference is None else {"published": reference}
    if wrong := [value for value in named.values() if not 0 <= value <= 1]:
        raise InputError(f"A reference AUROC or C must be between 0 and 1, not {wrong[0]!r}.")
    return {str(name): float(value) for name, value in named.items()}


def _settings(design: Design, plan: ArmPlan) -> dict[str, Any]:
    features = design.features
    return {
        "learner": design.learner.name,
        "learner_settings": describe_learner(design.learner),
        "folds": design.partition.tested,
        "draws": plan.draws,
        "bootstraps": design.bootstraps,
        "permutations": plan.permutations,
        "match": plan.match,
        "exclude_panel": plan.exclude_panel,
        "transform": features.transform,
        "metagene": 0 if features.metagene is None else len(features.metagene),
        "components": features.components,
        "covariate_sets": {name: list(own.names) for name, own in features.covariates.items()},
    }
