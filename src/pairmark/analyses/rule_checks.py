"""What the procedure finds when there is nothing to find: shuffled outcomes, shuffled and random features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pairmark.analyses.compared_models import ComparedModels
from pairmark.arrays import Floats, Ints
from pairmark.cohort.outcome import Contrast, Outcome
from pairmark.evaluation.cross_validation import Arm, cross_validate
from pairmark.evaluation.intervals import Estimate, from_variance
from pairmark.evaluation.null_tests import Draws, NullTest, permutation_test, random_feature_test
from pairmark.evaluation.random_panels import RandomPanels, informative_pool
from pairmark.learners.fold import Fold
from pairmark.learners.pair_rules import PairRules
from pairmark.learners.protocol import Panels
from pairmark.measures.named import defined_mean, defined_variance
from pairmark.randomness import generator
from pairmark.results.discovery import RandomSets
from pairmark.wording import Model


def any_signal(rules: PairRules, whole: Fold, permutations: int) -> NullTest | None:
    """The top score among those with no signal (beyond the covariates, under adjustment).

    With several rules, each is shuffled within its own two sides, and the test is of their largest score.
    """
    if not permutations:
        return None
    contrasts = whole.outcome.contrasts(rules.spec.multiclass)
    tests = [_top_score_test(rules, whole, contrast, permutations) for contrast in contrasts]
    return NullTest(max(test.observed for test in tests), np.max([test.null for test in tests], axis=0), permutations)


def _top_score_test(rules: PairRules, whole: Fold, contrast: Contrast, permutations: int) -> NullTest:
    cohort, sides = whole.cohort, whole.outcome.versus(contrast)
    rows, covariates = np.flatnonzero(sides.codes >= 0), cohort.covariates.names if rules.uses_covariates else ()
    risks = whole.risk_model(contrast, covariates).scores(whole.basis(covariates).train)
    shuffler = cohort.sampling.take(rows).shuffler(sides.take(rows), risks=risks[rows])

    def donors(random: np.random.Generator) -> Ints:
        everyone = np.arange(len(cohort))
        everyone[rows] = rows[shuffler.donors(random)]
        return everyone

    def top_score(fold: Fold) -> float:
        training = rules.training(fold, contrast, np.arange(len(cohort.features))[None])
        weights = training.weights.astype(float)
        # In units of its own noise, as each permutation refits the weights and so changes their spread.
        return float(
            training.scan(training.weights, 1).scores[0, 0] * np.abs(weights).sum() / max(np.linalg.norm(weights), 1)
        )

    def measure(keys: Sequence[Contrast], outcomes: list[Outcome]) -> dict[Contrast, Floats]:
        alone = replace(whole, workers=whole.workers.serial())
        scores = whole.workers.map(lambda outcome: top_score(alone.relabelled(outcome)), outcomes, "Permuting outcomes")
        return {contrast: np.array(scores)}

    observed = {contrast: top_score(whole)}
    return permutation_test(observed, cohort.outcome, donors, measure, Draws(permutations, permutations), whole.seed)[
        contrast
    ]


def leak_control(rules: PairRules, whole: Fold, shuffles: int) -> Estimate:
    """Held-out AUROC or C when the features belong to other people. It should be 0.5.

    Each shuffle is tested on one fold, so the results are independent and their mean has a plain t interval.
    """
    cohort, folds = whole.cohort, []
    for shuffle in range(shuffles):
        random = generator(whole.seed, "leak control", shuffle)
        # Moving all else together is the same as moving the features, without the copy.
        order = random.permutation(len(cohort))
        outcome, sampling = cohort.outcome.take(order), cohort.sampling.take(order)
        shuffled = replace(cohort, outcome=outcome, covariates=cohort.covariates.take(order), sampling=sampling)
        partition = sampling.stratify(outcome.strata, random, max(2, min(5, outcome.rarest)))
        folds.append(Fold(shuffled, partition, 0, whole.workers))
    arm = Arm(rules, Panels.of_first(len(cohort.features)))
    validated = cross_validate({"leak": arm}, folds, whole.workers, "Leak control")["leak"]
    scores = defined_mean(validated.by_fold(cohort.outcome.metric)[:, 0], axis=1)
    count = max(int(np.isfinite(scores).sum()), 1)
    return from_variance(float(defined_mean(scores)), float(defined_variance(scores)) / count, count - 1, None)


def against_random(rules: PairRules, compared: ComparedModels, size: int, draws: int) -> RandomSets | None:
    """Run the whole procedure on random sets of `size` features, on the first repeat's folds."""
    folds = [fold for fold in compared.folds if fold.repeat == 0]
    cohort, seed = folds[0].cohort, folds[0].seed
    pool = informative_pool(cohort.features)[0]
    pool = pool[np.argsort(cohort.features.name_ranks[pool])]
    if not draws or size >= len(pool):
        return None
    unrestricted = replace(rules, spec=replace(rules.spec, filter_features=None), candidates=None)
    grids = compared.grids[Model("ktsp", rules.adjust)]
    observed = {
        name: float(defined_mean(grids[name][0]))
        for name in (cohort.outcome.metric, cohort.outcome.adjusted_metric)
        if name in grids
    }

    def measure(drawn: dict[str, Ints]) -> dict[str, Floats]:
        arm = Arm(unrestricted, Panels(next(iter(drawn.values()))), at_equal_covariates=bool(cohort.covariates))
        validated = cross_validate({"random": arm}, folds, folds[0].workers, "Trying random features")["random"]
        return {name: validated.mean(name) for name in drawn}

    panels = RandomPanels(cohort.features, np.arange(size), pool, draws, seed)
    return RandomSets(
        size, random_feature_test(observed, dict.fromkeys(observed, panels), measure, Draws(draws, draws))
    )
