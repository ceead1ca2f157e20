"""pairmark sweep, and pairmark assemble"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from cyclopts import Group, Parameter

from pairmark.cli.learners import LearnerName, configured_learner, split_setting
from pairmark.cli.options import Adjusting, Flag, Names, Reading, Running
from pairmark.cli.terminal import Shown
from pairmark.errors import InputError
from pairmark.names import examples, find_name, fold, match_names


@Parameter(name="*", group=Group("Outcomes", sort_key=0))
@dataclass(kw_only=True)
class OutcomeOptions:
    outcomes: Path
    """A table with one column per outcome: 1, 0 or blank for not at risk; or dates of diagnosis."""
    only: Names = None
    """Use only these outcomes. * matches anything."""
    subgroup: Names = None
    """Restrict outcomes to some people, each as "OUTCOME:COLUMN=VALUE". * matches anything in OUTCOME."""
    baseline_date: str | None = None
    """The column of dates when the samples were taken. It makes the outcomes dates."""
    censor_date: str | None = None
    """The column of dates when follow-up ended."""
    horizon: float | None = None
    """Count diagnoses within this many years."""
    keep_prevalent: Flag = False
    """Count people diagnosed before baseline as cases, as the paper did, instead of leaving them out."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first, where the dates leave it open."""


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
    from pairmark.cli.session import Session, with_columns
    from pairmark.io import read_panels

    adjusting, model = adjusting or Adjusting(), configured_learner(learner, learner_option)
    session = Session(terminal, out, running or Running(), outcome_options.outcomes, panel_file, resumes=True)
    clinical = [*(adjusting.covariates or []), subject]
    study, outcomes, subgroups = _read_outcomes(session, features, reading or Reading(), outcome_options, clinical)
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
        scheduler=scheduler,
        shard=shard,
        **vars(adjusting),
        **session.arguments,
    )
    if dry_run:
        terminal.table([list(result.outcomes.columns), *result.outcomes.itertuples(index=False)])
        terminal.say(result, "bold")
    elif result is None:
        from pairmark.analyses.sweep.folder import FolderStore

        terminal.say(f"Shard {shard} is done. The sweep is not: {FolderStore(out).unfinished() or 'run assemble'}.")
    else:
        session.save(result)
        session.close(result)


def assemble(folder: Path, /, *, running: Running | None = None, terminal: Shown) -> None:
    """Write a sweep's tables and report from its finished pieces, or name the shards that are missing.

    Parameters
    ----------
    folder
        The sweep's --out.
    """
    from pairmark.analyses.sweep import load_sweep
    from pairmark.cli.session import Session

    result = load_sweep(folder)
    session = Session(terminal, folder, running or Running())
    session.save(result)
    session.close(result)


def _matching(patterns: list[str], names: list[str]) -> list[str]:
    chosen = []
    for pattern in patterns:
        wild = [name for name in names if "*" in pattern and fnmatchcase(fold(name), fold(pattern).replace("[", "[[]"))]
        chosen += wild or [find_name(pattern, names, "outcome", "the outcomes file")]
    return list(dict.fromkeys(chosen))


def _read_outcomes(
    session: Any, features: Path, reading: Reading, options: OutcomeOptions, clinical: list[str | None]
) -> tuple[Any, Any, dict[str, Any]]:
    """The study, its outcomes as 1, 0 or blank, and the subgroups. Dates may be in either table."""
    from pairmark.cli.session import column
    from pairmark.io import read_sample_table

    restrictions = [_restriction(text) for text in options.subgroup or []]
    dates = [name for name in (options.baseline_date, options.censor_date) if name is not None]
    if options.baseline_date is None and (dates or options.horizon or options.keep_prevalent or options.date_order):
        raise InputError("Outcomes given as dates need --baseline-date.")
    study = session.read(features, reading, [*clinical, *(name for _, name, _ in restrictions)])
    table = read_sample_table(options.outcomes, ids=study.features.index, decimal=reading.decimal)
    listed = _listed_samples(session, table, study.features.index, options.outcomes)
    table = table.reindex(study.features.index)
    beside = match_names([*dates, *filter(None, clinical), *(name for _, name, _ in restrictions)], table.columns)
    moments = [table[beside[name]] if name in beside else column(study, name) for name in dates]
    names = [name for name in table.columns if name not in beside.values()]
    table = table[_matching(options.only, names) if options.only else names]
    subgroups: dict[str, Any] = {}
    for pattern, name, value in restrictions:
        members = _members(column(study, name), value)
        subgroups |= {own: subgroups.get(own, True) & members for own in _matching([pattern], list(table.columns))}
    if dates:
        # A blank date means never diagnosed, which is not known of someone who has no row.
        table = _from_dates(table, [moments[0].where(listed), *moments[1:]], options)
    return study, table, subgroups


def _restriction(text: str) -> tuple[str, str, str]:
    target, value = split_setting(text, "--subgroup", "OUTCOME:COLUMN=VALUE")
    pattern, _, name = target.rpartition(":")
    if not pattern:
        raise InputError(f"--subgroup is written OUTCOME:COLUMN=VALUE, not {text!r}.")
    return pattern.strip(), name.strip(), value


def _members(values: Any, wanted: str) -> Any:
    from pairmark.cohort.outcome import label_text

    labels = values.map(label_text, na_action="ignore")
    return (
        labels == find_name(wanted, list(labels.dropna().unique()), "value", f"the column {values.name!r}")
    ).to_numpy()


def _listed_samples(session: Any, table: Any, ids: Any, path: Path) -> Any:
    """Whether each sample has a row of outcomes. Ids on one side only are recorded."""
    from pairmark.omissions import LeftOut

    absent, extra = ids[~ids.isin(table.index)], table.index[~table.index.isin(ids)]
    if 2 * (len(ids) - len(absent)) < min(len(ids), len(table)):
        raise InputError(
            f"The ids in {path.name} ({examples(table.index, 3)}) are not the features' ({examples(ids, 3)})."
        )
    sides = {"not in the outcomes file": absent, "in the outcomes file only": extra}
    session.record(LeftOut("samples", reason, len(own), tuple(own)) for reason, own in sides.items() if len(own))
    return ids.isin(table.index)


def _from_dates(table: Any, moments: list[Any], options: OutcomeOptions) -> Any:
    import pandas as pd

    from pairmark.cohort.dated import outcomes_from_dates
    from pairmark.io import parse_dates

    day_first = None if options.date_order is None else options.date_order == "dmy"
    parsed = parse_dates(pd.concat([*moments, table], axis=1), day_first)
    start, end = parsed.iloc[:, 0], parsed.iloc[:, 1] if len(moments) > 1 else None
    return outcomes_from_dates(parsed.iloc[:, len(moments) :], start, end, options.horizon, options.keep_prevalent)
