"""The steps of a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pairmark.analyses import clinical
from pairmark.analyses.baseline import use
from pairmark.analyses.baseline.model import panel_model
from pairmark.analyses.baseline.plan import MOST_COMPARED, ArmPlan
from pairmark.analyses.baseline.tables import BaselineTables
from pairmark.arrays import Floats, Ints
from pairmark.cohort.cohort import Cohort, prepare_cohort
from pairmark.cohort.description import Analysed, cohort_digests, first_look_at
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.panels import NamedPanel, PanelFinder
from pairmark.cohort.second_cohort import two_cohorts
from pairmark.cohort.table import as_table, find_columns
from pairmark.errors import InputError
from pairmark.evaluation.arms import Arm
from pairmark.evaluation.cross_validation import Validated, cross_validate
from pairmark.evaluation.gain import GainTest, gain_test, tested_rows
from pairmark.evaluation.held_out import HeldOut
from pairmark.evaluation.null_tests import Draws, NullTest, permutation_test, random_feature_test
from pairmark.evaluation.random_panels import informative_pool
from pairmark.learners.choice import choose_learner, describe_learner
from pairmark.learners.fold import Fold, folds_of
from pairmark.learners.protocol import Learner
from pairmark.learners.regression import Signature
from pairmark.learners.scaling import Scaling, memory_needed
from pairmark.learners.selected import describe_selector
from pairmark.memory import require_memory
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.results.baseline import ArmKey, Baseline, PanelChecks, Scoring
from pairmark.results.clinical import ClinicalTables
from pairmark.specs.analyses import BaselineSpec
from pairmark.specs.option import require_count

_PERMUTATIONS = 199
_PERMUTATIONS_TOGETHER = 25
_REPEATS, _FEWEST_REPEATS, _SLOW_REPEATS = 10, 3, 2
_SAMPLES_OVER_REPEATS = 4000


@single_threaded_blas
def baseline(X: ArrayLike, y: ArrayLike, spec: BaselineSpec) -> Baseline:
    workers, table, seed = Workers.create(spec), as_table(X), spec.random_state
    named_sets = {"": spec.covariates, **(spec.covariate_sets or {})}
    sets = {
        name: tuple(found) for name, given in named_sets.items() if (found := find_columns(table, given, "covariate"))
    }
    every_covariate = replace(spec, covariates=[name for names in sets.values() for name in names])
    cohort = prepare_cohort(table, y, every_covariate) if spec.test is None else two_cohorts(table, y, every_covariate)
    references = _references(spec.reference)
    clinical.check_options(spec, cohort.outcome)

    finder = PanelFinder(cohort.features.names, spec.min_found, cohort.left_out)
    panels = finder.panels(() if spec.panel is None else spec.panel, "panel")
    use.check_markers(spec, panels)
    known = finder.panels(spec.known, "known signature")
    learner = _learner(spec, panels, known, cohort, shares=True)
    scaling = _scaling(spec, learner, cohort, finder.columns(spec.metagene, "metagene"))
    pool, flat = informative_pool(cohort.features, finder.columns(spec.pool, "pool"))
    require_memory(memory_needed(cohort.features, workers.count), "This baseline", "Use fewer features or jobs.")

    selector = describe_selector(spec.selector, cohort.outcome)
    partitions = cohort.sampling.partitions(
        cohort.outcome, spec.folds, seed, _repeats(spec, cohort, learner), spec.holdout
    )

    resamples = cohort.sampling.resamples(partitions[0].parts, spec.bootstraps, seed)
    plan = ArmPlan(spec, cohort, learner, sets, pool, resamples, Draws(spec.draws, spec.draws, len(panels)))
    folds, arms = folds_of(cohort, partitions, workers, seed, scaling), plan.arms(panels, known)
    first = cross_validate(arms, folds[: partitions[0].tested], workers, "Testing panels")
    later = cross_validate(plan.later_arms(arms), folds[partitions[0].tested :], workers, "Repeating the split")
    validated = {key: found.followed_by(later.get(key)) for key, found in first.items()}

    against_random = _against_random(plan, panels, validated, folds)
    permutations = min(spec.draws, _PERMUTATIONS) if spec.permutations is None else spec.permutations
    # A permuted panel is fitted to a few features, which is not worth the products of all.
    unshared = replace(plan, learner=_learner(spec, panels, known, cohort, shares=False))
    signals = _any_signal(unshared, panels, validated, folds, permutations)

    tested = tested_rows(Fold.whole(cohort, workers, seed), partitions[0])
    gains = {panel.name: _gain_test(plan, panel, validated, tested) for panel in panels}

    tables = BaselineTables(plan, arms, validated, not partitions[0].is_holdout)
    analysed = Analysed.of(cohort, seed, partitions, spec.holdout)
    trained = folds[0] if partitions[0].is_holdout else tested
    analysed = replace(analysed, coding=trained.coded(plan.covariates).coding.terms.described())
    is_learned = _is_learned(plan, folds[0])
    held_out = {
        panel.name: HeldOut.of(validated[ArmKey(plan.tested, False, panel.name)], is_learned)
        for panel in (panels if len(panels) <= MOST_COMPARED else [])
    }
    uses = {name: use.panel_use(plan, each) for name, each in held_out.items()}
    lone = held_out[panels[0].name] if len(panels) == 1 else None
    model = None
    if lone:
        everyone = folds[0] if partitions[0].is_holdout else Fold.whole(cohort, workers, seed, scaling)
        model = panel_model(unshared, panels[0], everyone, uses[panels[0].name][1])
        model = model and replace(model, line=clinical.line_of(use.taught(lone)))
    metagene = 0 if scaling.metagene is None else len(scaling.metagene)
    scoring = Scoring(
        learner.name,
        describe_learner(learner),
        plan.covariates,
        metagene,
        permutations,
        selector,
        is_learned,
    )
    return Baseline(
        settings=spec.settings() | analysed.settings() | vars(scoring) | {"covariate_sets": sets},
        spec=spec.without_data(),
        analysed=analysed,
        scoring=scoring,
        left_out=(*cohort.left_out, *finder.left_out, *flat),
        notes=cohort.notes,
        inputs=cohort_digests(cohort, workers),
        first_look=first_look_at(cohort, spec.site_column, spec.batch),
        checks={
            panel.name: PanelChecks(signals[panel.name], against_random[panel.name], gains[panel.name])
            for panel in panels
        },
        summary=tables.summary(held_out=True),
        training=tables.summary(held_out=False),
        draws=tables.draws(),
        tests=tables.tests(panels, signals, against_random, gains),
        differences=tables.differences(panels),
        clinical=ClinicalTables.of_panels({name: each for name, (each, _) in uses.items()}),
        rule=model,
        risks=use.panel_calibration(lone, spec.prevalence) if lone and cohort.has_curves else None,
        risk_groups=use.panel_risk_groups(lone, tested, plan.covariates) if lone else None,
        members=pd.concat([panel.member_table() for panel in panels], ignore_index=True),
        size_curve=tables.size_curve(),
        curves=tables.curves() if len(panels) == 1 else pd.DataFrame(),
        known=tables.known(),
        references=references,
    )


def _repeats(spec: BaselineSpec, cohort: Cohort, learner: Learner) -> int:
    """The luck of a split matters less as the cohort grows."""
    if spec.repeats is not None:
        return spec.repeats
    if cohort.features.is_large and len(cohort) > _SAMPLES_OVER_REPEATS:
        return 1
    if not learner.is_batched:
        return _SLOW_REPEATS
    return int(np.clip(_SAMPLES_OVER_REPEATS // len(cohort), _FEWEST_REPEATS, _REPEATS))


def _against_random(
    plan: ArmPlan, panels: list[NamedPanel], validated: Mapping[ArmKey, Validated], folds: list[Fold]
) -> dict[str, NullTest]:
    """The random arms' draws are the test's first."""
    metric, by_name = plan.cohort.outcome.metric, {panel.name: panel for panel in panels}
    keys = {name: ArmKey("random", bool(plan.covariates), name) for name in by_name}

    def measure(drawn: dict[str, Ints]) -> dict[str, Floats]:
        arms = {
            name: Arm(plan.learner, plan.panels_like(by_name[name], keys[name], columns))
            for name, columns in drawn.items()
        }
        return {
            name: found.by_repeat(metric)
            for name, found in cross_validate(arms, folds, folds[0].workers, "Drawing on").items()
        }

    return random_feature_test(
        {name: validated[key._replace(kind=plan.tested)].by_repeat(metric)[0] for name, key in keys.items()},
        {name: plan.random_panels(panel) for name, panel in by_name.items()},
        measure,
        plan.draws,
        {name: validated[key].by_repeat(metric) for name, key in keys.items()},
    )


def _any_signal(
    plan: ArmPlan, panels: list[NamedPanel], validated: Mapping[ArmKey, Validated], folds: list[Fold], permutations: int
) -> dict[str, NullTest]:
    """On the first few repeats, and without the covariates."""
    outcome, keys = plan.cohort.outcome, {panel.name: ArmKey(plan.tested, False, panel.name) for panel in panels}
    tested = {panel.name: Arm(plan.tested_learner, plan.panels_like(panel, keys[panel.name])) for panel in panels}
    folds = [fold for fold in folds if fold.repeat < _FEWEST_REPEATS]
    # Shuffling within the parts of a lone split keeps its folds exactly as stratified as the real ones.
    shuffler = plan.cohort.sampling.shuffler(outcome, None if folds[-1].repeat else folds[0].partition.parts)

    def measure(names: Sequence[str], batches: list[Outcome]) -> dict[str, Floats]:
        arms = {(name, n): replace(tested[name], outcome=batch) for n, batch in enumerate(batches) for name in names}
        found = cross_validate(arms, folds, folds[0].workers, "Permuting outcomes")
        return {
            name: np.concatenate(
                [found[name, n].by_repeat(outcome.metric, outcome.targets) for n in range(len(batches))]
            )
            for name in names
        }

    return permutation_test(
        {name: validated[key].by_repeat(outcome.metric)[0, :_FEWEST_REPEATS] for name, key in keys.items()},
        outcome,
        shuffler.donors,
        measure,
        Draws(permutations, permutations, len(panels)),
        plan.spec.random_state,
        _PERMUTATIONS_TOGETHER if plan.learner.is_batched else 1,
    )


def _is_learned(plan: ArmPlan, fold: Fold) -> bool:
    """Whether the samples that are scored also taught the score."""
    return not fold.partition.is_holdout and not plan.is_fixed


def _gain_test(plan: ArmPlan, panel: NamedPanel, validated: Mapping[ArmKey, Validated], tested: Fold) -> GainTest:
    if not plan.covariates:
        return GainTest()
    found = validated[ArmKey(plan.tested, not plan.is_fixed, panel.name)]
    alone = None if plan.is_fixed else validated[ArmKey("covariates")].held_out_scores(centred=True)
    return gain_test(
        tested, plan.covariates, found.held_out_scores(centred=True), _is_learned(plan, found.places[0]), alone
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
            spec.learner,
            cohort.outcome,
            shares and (spec.all_features or drawn >= len(cohort.features) ** 2),
            spec.transform,
        )
    if spec.learner != "linear":
        raise InputError("A fixed signature takes the place of a learner. Give one or the other.")
    if signature == "weights" and (bare := [panel.name for panel in panels + known if panel.weights is None]):
        raise InputError(f"The signature 'weights' needs a weight for each member, and {bare[0]!r} has none.")
    if spec.origin == "this-data" and signature != "pc1":
        raise InputError("Weights and signs chosen on this data cannot be repeated inside folds. Use a learner or pc1.")
    return Signature(signature, several_classes=cohort.outcome.targets > 1)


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
        raise InputError(f"A reference result must be between 0 and 1, not {wrong[0]!r}.")
    return {str(name): float(value) for name, value in named.items()}
