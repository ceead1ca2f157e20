"""Testing each outcome's own panel against random ones."""

from collections.abc import Mapping

import numpy as np

from pairmark.analyses.sweep.folder import PanelRow
from pairmark.analyses.sweep.pieces import GivenPanels, Job
from pairmark.analyses.sweep.runners import Runner
from pairmark.arrays import Floats, Ints
from pairmark.cohort.panels import NamedPanel
from pairmark.evaluation.bootstrap import Bootstrapped
from pairmark.evaluation.null_tests import Draws, random_feature_test
from pairmark.evaluation.random_panels import RandomPanels


def judge_named_panels(job: Job, panels: Mapping[int, NamedPanel], most_draws: int, run: Runner) -> list[PanelRow]:
    """One row per panel, from panels keyed by their outcome's row in the job."""
    places = {
        outcome: (group, place) for group, members in enumerate(job.groups) for place, outcome in enumerate(members)
    }

    def measure(drawn: dict[int, Ints]) -> dict[int, Floats]:
        # Fold by fold, as a worker keeps one ready.
        work = sorted((places[outcome][0], fold, outcome) for outcome in drawn for fold in range(job.partition.tested))
        answers: dict[int, Bootstrapped] = {}
        given = [GivenPanels(group, fold, places[outcome][1], drawn[outcome]) for group, fold, outcome in work]
        run(given, answers.__setitem__, "Testing named panels")
        by_fold: dict[int, list[Floats]] = {outcome: [] for outcome in drawn}
        for number, (_, _, outcome) in enumerate(work):
            by_fold[outcome].append(answers[number].points.ravel())
        return {outcome: np.mean(aurocs, axis=0)[:, None] for outcome, aurocs in by_fold.items()}

    draws = Draws(0, most_draws, len(panels))
    observed = measure({outcome: panel.columns[None] for outcome, panel in panels.items()})
    random = {
        outcome: RandomPanels(job.cohort, panel.columns, job.pool, draws.most, job.seed)
        for outcome, panel in panels.items()
    }
    tests = random_feature_test({outcome: observed[outcome][0] for outcome in panels}, random, measure, draws)
    return [
        PanelRow(
            outcome=panels[outcome].name,
            size=len(panels[outcome].columns),
            auroc=test.observed,
            auroc_random=float(test.null.mean()),
            draws=test.draws,
            p_value=test.p_value,
        )
        for outcome, test in tests.items()
    ]
