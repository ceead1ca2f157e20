"""What the procedure finds when there is nothing to find: shuffled outcomes, shuffled and random features."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pairmark.adjust.flexibility import some_features
from pairmark.analyses.compared_models import ComparedModels
from pairmark.arrays import Floats, Ints
from pairmark.cohort.blocks import centre_within
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.likeness import tree_leaves
from pairmark.cohort.outcome import Contrast
from pairmark.evaluation.arms import Arm
from pairmark.evaluation.cross_validation import cross_validate
from pairmark.evaluation.intervals import Estimate, from_variance
from pairmark.evaluation.null_tests import Draws, NullTest, permuted_outcomes, random_feature_test
from pairmark.evaluation.random_panels import RandomPanels, informative_pool
from pairmark.learners.adjusted import adjusted_features
from pairmark.learners.fold import Fold
from pairmark.learners.pair_rules import PairRules
from pairmark.learners.protocol import Panels
from pairmark.measures.named import defined_mean, defined_variance
from pairmark.parallel import spans
from pairmark.randomness import generator
from pairmark.results.discovery import RandomSets
from pairmark.scan.search import WIDE
from pairmark.scan.shared import MOST_SAMPLES, TOGETHER

_TOP_PAIRS = (1, 3, 10)
"""A signal may lie in one strong pair or in many weak ones."""
_PEOPLE_PER_LEAF = 6
_MOST_LEAVES = 200


def any_signal(rules: PairRules, whole: Fold, permutations: int) -> NullTest | None:
    """The top scores among those with no signal (beyond the covariates, under adjustment).

    The test is of whichever stands out most, over the numbers of top pairs and over the rules.
    """
    if not permutations:
        return None
    contrasts = whole.outcome.contrasts(rules.spec.multiclass)
    shuffles = [_shuffle_of(rules, whole, contrast) for contrast in contrasts]
    tops = [k for k in _TOP_PAIRS if k <= max(rules.spec.k_choices)] if rules.spec.guards else [1]
    scores = np.empty((1 + permutations, len(contrasts), len(tops)))
    is_wide = len(whole.cohort.features) >= WIDE
    # Short passes are worth sharing out among the threads, but many samples make each outcome large.
    at_once = TOGETHER if is_wide or len(whole.cohort) > MOST_SAMPLES else 4 * TOGETHER
    report, whole = whole.workers.report, replace(whole, workers=replace(whole.workers, progress=None))
    for rows in spans(len(scores), at_once):
        report("Permuting outcomes", rows.start, len(scores))
        for place, (contrast, shuffle) in enumerate(zip(contrasts, shuffles)):
            # The real outcome comes first.
            numbers = range(max(rows.start - 1, 0), rows.stop - 1)
            folds = [
                whole.relabelled(each) for each in permuted_outcomes(whole.cohort.outcome, shuffle, numbers, whole.seed)
            ]
            found = rules.top_scores(folds if rows.start else [whole, *folds], contrast, tops[-1])
            scores[rows, place] = np.column_stack([found[:, :k].sum(axis=1) for k in tops])
        test = _standing_out(scores[: rows.stop].reshape(rows.stop, -1))
        # Where a scan is slow, the first pass can settle that there is no signal.
        if is_wide and not rows.start and test.is_settled:
            break
    report("Permuting outcomes", len(scores), len(scores))
    return test


def _standing_out(scores: Floats) -> NullTest:
    standardised = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9)
    return NullTest(standardised.max(axis=1, keepdims=True), len(scores) - 1)


def _shuffle_of(rules: PairRules, whole: Fold, contrast: Contrast) -> Callable[[np.random.Generator], Ints]:
    """Draws, for each sample, the sample whose outcome it takes. Only the contrast's two sides are shuffled."""
    cohort, sides = whole.cohort, whole.outcome.versus(contrast)
    rows, covariates = np.flatnonzero(sides.codes >= 0), cohort.covariates.names if rules.uses_covariates else ()
    risks = whole.risk_model(contrast, covariates).scores(whole.basis(covariates).train)
    shuffler = cohort.sampling.take(rows).shuffler(sides.take(rows), risks=risks[rows])

    def donors(random: np.random.Generator) -> Ints:
        everyone = np.arange(len(cohort))
        everyone[rows] = rows[shuffler.donors(random)]
        return everyone

    return donors


def against_random(rules: PairRules, compared: ComparedModels, whole: Fold, size: int, draws: int) -> RandomSets | None:
    """Run the whole procedure on random sets of `size` features, on the rule's own folds."""
    if not draws:
        return None
    cohort, real = whole.cohort, compared.validated[rules.model]
    pool = informative_pool(cohort.features, usable=adjusted_features(whole, rules.spec, rules.adjust).usable)[0]
    if size >= len(pool):
        return RandomSets(size, len(pool), {})
    unrestricted = replace(rules, spec=replace(rules.spec, filter_features=None), candidates=None)

    def measure(drawn: dict[str, Ints]) -> dict[str, Floats]:
        arm = Arm(unrestricted, Panels(next(iter(drawn.values()))), at_equal_covariates=bool(cohort.covariates))
        validated = cross_validate({"random": arm}, compared.folds, whole.workers, "Trying random features")["random"]
        return {name: validated.by_repeat(name) for name in drawn}

    observed = {name: real.by_repeat(name)[0] for name in real.folds[0].ranking}
    # The rule's features change from fold to fold, so no one set is its own.
    panels = dict.fromkeys(observed, RandomPanels(cohort, np.full(size, -1), pool, draws, whole.seed))
    return RandomSets(size, len(pool), random_feature_test(observed, panels, measure, Draws(draws, draws)))


def leak_control(rules: PairRules, whole: Fold, shuffles: int) -> Estimate:
    """The held-out measure when each person has the features of another with like covariates. It should be chance.

    The features then still follow the covariates, in whatever way they do, and say nothing more about the outcome.
    Rules on raw values may follow the covariates by design, so they are judged at equal covariates.
    """
    cohort, folds, likeness = whole.cohort, [], _like_covariates(whole.cohort)
    for shuffle in range(shuffles):
        random = generator(whole.seed, "leak control", shuffle)
        # Moving all else together is the same as moving the features, without the copy.
        order = _swap_within(
            likeness, cohort.sampling.units(len(cohort)), cohort.sampling.in_order(whole.train), random
        )
        outcome, sampling = cohort.outcome.take(order), cohort.sampling.take(order)
        shuffled = replace(cohort, outcome=outcome, covariates=cohort.covariates.take(order), sampling=sampling)
        partition = sampling.stratify(outcome.strata, random, max(2, min(5, outcome.rarest)))
        folds.append(Fold(shuffled, partition, 0, whole.workers, repeat=shuffle))
    adjusted = bool(cohort.covariates) and rules.adjust != "residual"
    arm = Arm(rules, Panels.of_first(len(cohort.features)), at_equal_covariates=adjusted)
    validated = cross_validate({"leak": arm}, folds, whole.workers, "Leak control")["leak"]
    scores = validated.by_repeat(cohort.outcome.adjusted_metric if adjusted else cohort.outcome.metric)[0]
    count = max(int(np.isfinite(scores).sum()), 1)
    return from_variance(float(defined_mean(scores)), float(defined_variance(scores)) / count, count - 1, None).within(
        cohort.outcome.worst, 1
    )


def _like_covariates(cohort: Cohort) -> Ints:
    """The leaves of a tree that predicts the features from the covariates, and owes nothing to the covariate model."""
    rows, leaves = cohort.sampling.in_order(np.arange(len(cohort))), np.zeros(len(cohort), np.intp)
    predictors = cohort.covariates.indicators()
    if cohort.sampling.sites is not None:
        predictors[" site"] = cohort.sampling.sites
    # Less the classes' means, or the leaves would gather people by their outcome.
    features = centre_within(some_features(cohort.features, rows), cohort.outcome.codes[rows])
    if predictors.shape[1] and len(features):
        smallest = _PEOPLE_PER_LEAF * len(cohort) // (cohort.sampling.units(len(cohort)).max() + 1)
        leaves[rows] = tree_leaves(predictors.to_numpy(float)[rows], features.T, smallest, _MOST_LEAVES)
    return leaves


def _swap_within(groups: Ints, units: Ints, rows: Ints, random: np.random.Generator) -> Ints:
    """For each sample, another of its group, and not of its own subject or set."""
    rows = rows[np.argsort(random.permutation(units.max() + 1)[units[rows]], kind="stable")]
    partners = np.empty(len(rows), np.intp)
    for group in np.unique(groups):
        members = rows[groups[rows] == group]
        partners[members] = np.roll(members, len(members) // 2)
    return partners
