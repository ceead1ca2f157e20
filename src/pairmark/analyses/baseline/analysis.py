"""The steps of a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pairmark.analyses.baseline.plan import ArmPlan
from pairmark.analyses.baseline.tables import BaselineTables
from pairmark.arrays import Floats, Ints
from pairmark.cohort.cohort import Cohort, prepare_cohort
from pairmark.cohort.description import Analysed, cohort_digests
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.panels import NamedPanel, PanelFinder
from pairmark.cohort.second_cohort import two_cohorts
from pairmark.cohort.table import as_table, find_columns
from pairmark.errors import InputError
from pairmark.evaluation.cross_validation import Arm, Validated, cross_validate
from pairmark.evaluation.null_tests import Draws, NullTest, permutation_test, random_feature_test
from pairmark.evaluation.random_panels import informative_pool
from pairmark.learners.choice import choose_learner, describe_learner
from pairmark.learners.fold import Fold, folds_of
from pairmark.learners.protocol import Learner
from pairmark.learners.regression import Signature
from pairmark.learners.scaling import Scaling, memory_needed
from pairmark.memory import require_memory
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.results.baseline import ArmKey, Baseline, Scoring
from pairmark.specs.analyses import BaselineSpec
from pairmark.specs.option import require_count

_PERMUTATIONS = 199
_PERMUTATIONS_TOGETHER = 25


@single_threaded_blas
def baseline(X: ArrayLike, y: ArrayLike, spec: BaselineSpec) -> Baseline:
    workers, table, seed = Workers.create(spec), as_table(X), spec.random_state
    named_sets = {"": spec.covariates, **(spec.covariate_sets or {})}
    sets = {
        name: tuple(found) for name, given in named_sets.items() if (found := find_columns(table, given, "covariate"))
    }
    every_covariate = replace(spec, covariates=[name for names in sets.values() for name in names])
    cohort = prepare_cohort(table, y, every_covariate) if spec.test is None else two_cohorts(table, y, every_covariate)
    partitions = cohort.sampling.partitions(cohort.outcome, spec.folds, seed, holdout=spec.holdout)
    references = _references(spec.reference)

    finder = PanelFinder(cohort.features.names)
    panels = finder.panels(() if spec.panel is None else spec.panel, "panel")
    known = finder.panels(spec.known, "known signature")
    learner = _learner(spec, panels, known, cohort, shares=True)
    scaling = _scaling(spec, learner, cohort, finder.columns(spec.metagene, "metagene"))
    pool, flat = informative_pool(cohort.features, finder.columns(spec.pool, "pool"))
    require_memory(memory_needed(cohort.features, workers.count), "This baseline", "Use fewer features or jobs.")

    plan = ArmPlan(
        spec, cohort, learner, sets, pool, cohort.sampling.resamples(partitions[0].parts, spec.bootstraps, seed)
    )
    folds, arms = folds_of(cohort, partitions, workers, seed, scaling), plan.arms(panels, known)
    validated = cross_validate(arms, folds, workers, "Testing panels")
    against_random = _against_random(plan, panels, validated, folds)
    permutations = min(spec.draws, _PERMUTATIONS) if spec.permutations is None else spec.permutations
    # A permuted panel is fitted to a few features, which is not worth the products of all.
    unshared = replace(plan, learner=_learner(spec, panels, known, cohort, shares=False))
    signals = _any_signal(unshared, panels, validated, folds, permutations)

    tables = BaselineTables(plan, arms, validated, not partitions[0].is_holdout)
    analysed = Analysed.of(cohort, seed, partitions, spec.holdout)
    metagene = 0 if scaling.metagene is None else len(scaling.metagene)
    scoring = Scoring(
        learner.name, describe_learner(learner), plan.covariates, metagene, permutations, plan.excludes_panel
    )
    return Baseline(
        settings=spec.settings() | analysed.settings() | vars(scoring) | {"covariate_sets": sets},
        spec=spec.without_data(),
        analysed=analysed,
        scoring=scoring,
        left_out=(*cohort.left_out, *finder.left_out, *flat),
        notes=cohort.notes,
        inputs=cohort_digests(cohort, workers),
        random_tests={
            key.panel: test for key, test in against_random.items() if key.with_covariates == bool(plan.covariates)
        },
        summary=tables.summary(held_out=True),
        training=tables.summary(held_out=False),
        draws=tables.draws(),
        tests=tables.tests(panels, against_random, signals),
        members=pd.concat([panel.member_table() for panel in panels], ignore_index=True),
        size_curve=tables.size_curve(),
        curves=tables.curves(folds) if len(panels) == 1 else pd.DataFrame(),
        known=tables.known(),
        references=references,
    )


def _against_random(
    plan: ArmPlan, panels: list[NamedPanel], validated: Mapping[ArmKey, Validated], folds: list[Fold]
) -> dict[ArmKey, NullTest]:
    """Keyed by the random arm, whose draws are the test's first."""
    metric, draws = plan.cohort.outcome.metric, plan.spec.draws
    tested = {ArmKey("random", beside, panel.name): panel for panel in panels for beside in plan.with_covariates}

    def measure(drawn: dict[ArmKey, Ints]) -> dict[ArmKey, Floats]:
        arms = {key: Arm(plan.learner, plan.panels_like(tested[key], key, columns)) for key, columns in drawn.items()}
        return {
            key: found.mean(metric)
            for key, found in cross_validate(arms, folds, folds[0].workers, "Drawing on").items()
        }

    return random_feature_test(
        {key: float(validated[key._replace(kind=plan.tested)].mean(metric)[0]) for key in tested},
        {key: plan.random_panels(panel) for key, panel in tested.items()},
        measure,
        Draws(draws, draws),
        {key: validated[key].mean(metric) for key in tested},
    )


def _any_signal(
    plan: ArmPlan, panels: list[NamedPanel], validated: Mapping[ArmKey, Validated], folds: list[Fold], permutations: int
) -> dict[str, NullTest]:
    """Outcomes are shuffled within each part, which keeps the folds exactly as stratified as the real ones."""
    outcome, keys = plan.cohort.outcome, {panel.name: ArmKey(plan.tested, False, panel.name) for panel in panels}
    tested = {panel.name: Arm(plan.tested_learner, plan.panels_like(panel, keys[panel.name])) for panel in panels}

    def measure(names: Sequence[str], batches: list[Outcome]) -> dict[str, Floats]:
        arms = {(name, n): replace(tested[name], outcome=batch) for name in names for n, batch in enumerate(batches)}
        found = cross_validate(arms, folds, folds[0].workers, "Permuting outcomes")
        return {
            name: np.concatenate([found[name, n].mean_by_outcome(outcome) for n in range(len(batches))])
            for name in names
        }

    return permutation_test(
        {name: float(validated[key].mean(outcome.metric)[0]) for name, key in keys.items()},
        outcome,
        plan.cohort.sampling.shuffler(outcome, folds[0].partition.parts).donors,
        measure,
        Draws(permutations, permutations),
        plan.spec.random_state,
        _PERMUTATIONS_TOGETHER if plan.learner.is_batched else 1,
    )


def _learner(
    spec: BaselineSpec, panels: list[NamedPanel], known: list[NamedPanel], cohort: Cohort, shares: bool
) -> Learner:
    signature = spec.signature
    if signature is None and panels[0].weights is not None and spec.learner == "linear":
        signature = "weights"
    if signature is None:
        drawn = spec.draws * sum(len(panel.columns) ** 2 for panel in panels)
        return choose_learner(
            spec.learner, cohort.outcome, shares and (spec.all_features or drawn >= len(cohort.features) ** 2)
        )
    if spec.learner != "linear":
        raise InputError("A fixed signature takes the place of a learner. Give one or the other.")
    if signature == "weights" and (bare := [panel.name for panel in panels + known if panel.weights is None]):
        raise InputError(f"The signature 'weights' needs a weight for each member, and {bare[0]!r} has none.")
    if spec.origin == "this-data" and signature != "pc1":
        raise InputError("Weights and signs chosen on this data cannot be repeated inside folds. Use a learner or pc1.")
    return Signature(signature)


def _scaling(spec: BaselineSpec, learner: Learner, cohort: Cohort, metagene: Ints | None) -> Scaling:
    components = require_count("components", spec.components, 0, min(cohort.features.values.shape) // 2)
    # Given weights apply to the values as they are.
    return Scaling(
        "none" if learner.name == "weights" and spec.transform == "auto" else spec.transform, metagene, components
    )


def _references(reference: float | Mapping[str, float] | None) -> dict[str, float]:
    if reference is None:
        return {}
    named = reference if isinstance(reference, Mapping) else {"published": reference}
    if wrong := [value for value in named.values() if not 0 <= value <= 1]:
        raise InputError(f"A reference AUROC or C must be between 0 and 1, not {wrong[0]!r}.")
    return {str(name): float(value) for name, value in named.items()}
