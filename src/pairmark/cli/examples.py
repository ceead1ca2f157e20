"""pairmark demo, and pairmark reproduce"""

from pathlib import Path
from typing import Literal

from pairmark.cli.baseline import PanelOptions, baseline
from pairmark.cli.discover import discover, show_rule
from pairmark.cli.learners import LearnerName
from pairmark.cli.options import Adjusting, Flag, Reading, Running, Target
from pairmark.cli.terminal import Shown

_ESTABLISHED_MARKERS = ["tau", "p_tau", "Ab_42"]


def demo(*, out: Path = Path("pairmark-demo"), running: Running | None = None, terminal: Shown) -> None:
    """Answer both questions on a real dementia cohort that ships with pairmark.

    Parameters
    ----------
    out
        The folder for the results. The test of the panel goes in its subfolder baseline.
    """
    from pairmark.datasets.dementia import CREDIT, dementia_files
    from pairmark.output_folder import require_room

    running, (proteins, clinical) = running or Running(), dementia_files()
    target, adjusting = Target(outcome="diagnosis", case=["Impaired"]), Adjusting(covariates=["age", "sex", "apoe"])
    require_room(out / "baseline", running.force)
    terminal.credit = CREDIT
    terminal.say("1. Which rules find cognitive impairment beyond age, sex and APOE, without tau or amyloid?\n", "bold")
    without = Reading(samples=clinical, exclude=_ESTABLISHED_MARKERS)
    discover(proteins, out=out, target=target, adjusting=adjusting, reading=without, running=running, terminal=terminal)
    terminal.say("\n2. Are tau, p-tau and amyloid better than any three proteins?\n", "bold")
    baseline(
        proteins,
        out=out / "baseline",
        origin="independent",
        panels=PanelOptions(panel=_ESTABLISHED_MARKERS),
        target=target,
        adjusting=adjusting,
        reading=Reading(samples=clinical),
        running=running,
        terminal=terminal,
    )


def reproduce(
    study: Literal["pair-simulations", "pair-cohort", "case-studies", "sweep"],
    /,
    *,
    out: Path,
    quick: Flag = False,
    repeats: int | None = None,
    learner: LearnerName = "linear",
    running: Running | None = None,
    terminal: Shown,
) -> None:
    """Run an analysis from the two papers. Their cohorts are not public, so all data is simulated.

    Parameters
    ----------
    study
        Which analysis.
    out
        The folder for the results.
    quick
        A much smaller version, which takes seconds.
    repeats
        Repeats of cross-validation for pair-cohort. By default 10; the paper used 100.
    learner
        The model for case-studies and sweep. The paper used flaml and boosting.
    """
    from pairmark.analyses import reproduce as papers
    from pairmark.cli.invocation import Invocation
    from pairmark.results.base import Result

    invocation = Invocation(terminal, out, running or Running(), resumes=study == "sweep")
    result: Result
    if study == "pair-simulations":
        result = papers.pair_simulations(quick, **invocation.arguments)
    elif study == "pair-cohort":
        result = discovery = papers.pair_cohort(quick, repeats, **invocation.arguments)
    elif study == "case-studies":
        result = papers.case_studies(quick, learner, **invocation.arguments)
    else:
        result = papers.outcome_sweep(quick, learner, out, **invocation.arguments)
    result.simulated = True
    invocation.record(notes=["All data is simulated, so these numbers say nothing about any real cohort."])
    invocation.save(result)
    if study == "pair-cohort":
        show_rule(terminal, discovery)
    invocation.close(result)
