"""pairmark sweep, and pairmark assemble"""

from pathlib import Path

from pairmark.cli.learners import LearnerName, configured_learner
from pairmark.cli.options import Adjusting, Flag, Names, OutcomeOptions, Reading, Running
from pairmark.cli.terminal import Shown


def sweep(
    features: Path,
    /,
    *,
    out: Path,
    outcome_options: OutcomeOptions,
    sizes: list[int] | None = None,
    draws: int = 100,
    folds: int = 5,
    holdout: float | None = None,
    bootstraps: int = 100,
    learner: LearnerName = "linear",
    learner_option: Names = None,
    subject: str | None = None,
    panel_file: Path | None = None,
    panel_draws: int = 999,
    exact: Flag = False,
    dry_run: Flag = False,
    scheduler: str | None = None,
    shard: str | None = None,
    adjusting: Adjusting | None = None,
    reading: Reading | None = None,
    running: Running | None = None,
    terminal: Shown,
) -> None:
    """Compare random panels with all the features, for many outcomes. Run it again to resume.

    Parameters
    ----------
    features
        The table of measurements.
    out
        The folder for the results and the finished pieces.
    sizes
        Sizes of random panels. By default 5, 50, 100, 500 and 1000, as far as the features allow.
    draws
        Random panels of each size.
    folds
        Folds of cross-validation.
    holdout
        Hold out this share once instead, such as the paper's 0.2.
    bootstraps
        Resamples for the intervals.
    learner
        The model fitted to each panel.
    learner_option
        The learner's settings, such as early_stopping=true.
    subject
        The column of people's ids, where someone has several samples.
    panel_file
        A GMT file of panels named after their outcomes, chosen without these samples.
    panel_draws
        The most random panels to test a named one against.
    exact
        Fit every pattern of people at risk by itself, even in a large cohort. This can be very slow.
    dry_run
        Only show the eligible outcomes, and the estimated time and memory.
    scheduler
        The address of a Dask scheduler.
    shard
        Run one share of the work, as I/N with I from 1 to N. The last shard to finish writes the result.
    """
    from pairmark.analyses.sweep import sweep as analyse
    from pairmark.cli.invocation import Invocation, with_columns
    from pairmark.cli.sweep_outcomes import read_outcomes
    from pairmark.io import read_panels

    adjusting, model = adjusting or Adjusting(), configured_learner(learner, learner_option)
    invocation = Invocation(terminal, out, running or Running(), outcome_options.outcomes, panel_file, resumes=True)
    clinical = [*(adjusting.covariates or []), subject]
    study, outcomes, subgroups = read_outcomes(invocation, features, reading or Reading(), outcome_options, clinical)
    result = analyse(
        with_columns(study, clinical),
        outcomes,
        sizes=sizes,
        draws=draws,
        folds=folds,
        holdout=holdout,
        bootstraps=bootstraps,
        learner=model,
        subgroups=subgroups,
        groups=subject,
        panels=read_panels(panel_file, known=study.features.columns) if panel_file else None,
        panel_draws=panel_draws,
        exact=exact,
        dry_run=dry_run,
        out=out,
        report=False,
        scheduler=scheduler,
        shard=shard,
        **vars(adjusting),
        **invocation.arguments,
    )
    if dry_run:
        terminal.table([list(result.outcomes.columns), *result.outcomes.itertuples(index=False)])
        terminal.say(result, "bold")
    elif result is None:
        from pairmark.analyses.sweep.folder import FolderStore

        terminal.say(f"Shard {shard} is done. The sweep is not: {FolderStore(out).unfinished() or 'run assemble'}.")
    else:
        invocation.save(result)
        invocation.close(result)


def assemble(folder: Path, /, *, running: Running | None = None, terminal: Shown) -> None:
    """Write a sweep's tables and report from its finished pieces, or name the shards that are missing.

    Parameters
    ----------
    folder
        The sweep's --out.
    """
    from pairmark.analyses.sweep import load_sweep
    from pairmark.cli.invocation import Invocation
    from pairmark.output_folder import RECORD

    result, running = load_sweep(folder), running or Running()
    invocation = Invocation(terminal, folder, running, resumes=True)
    # A result that the sweep wrote itself also records how the files were read, so it is kept.
    if running.force or not (folder / RECORD).exists():
        invocation.save(result)
    invocation.close(result)
