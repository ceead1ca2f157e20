"""pairmark baseline"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cyclopts import Group, Parameter

from pairmark.cli.learners import LearnerName, configured_learner, split_setting
from pairmark.cli.options import Adjusting, Names, Reading, Running, Target
from pairmark.cli.terminal import Shown
from pairmark.errors import InputError


@Parameter(name="*", group=Group("Panel", sort_key=0))
@dataclass(kw_only=True)
class PanelOptions:
    panel: Names = None
    """The panel's features."""
    panel_file: Path | None = None
    """A list of features, a table with a column of them, or a GMT file of several panels."""
    panel_column: str | None = None
    """The table's column of features."""
    weight_column: str | None = None
    """The table's column of weights, which makes the panel a fixed signature."""
    down: Names = None
    """Features that count against the score, which makes the panel a signed mean."""
    signature: Literal["weights", "mean", "pc1"] | None = None
    """Score panels by a fixed formula instead of a learner."""
    known: Path | None = None
    """A GMT file of known signatures, as further controls."""
    pool: Path | None = None
    """A list of the only features that random panels may use."""
    match: list[Literal["abundance", "variance", "missingness", "correlation"]] | None = None
    """Draw random panels that resemble the panel in these ways."""
    exclude_panel: bool = True
    """Keep the panel's members out of the random panels."""
    metagene: Path | None = None
    """A list of features whose median is regressed out of every feature."""
    components: int = 0
    """Leading principal components to regress out of every feature."""


def baseline(
    features: Path,
    /,
    *,
    out: Path,
    origin: Literal["independent", "this-data"],
    draws: int = 1000,
    learner: LearnerName = "linear",
    learner_option: Names = None,
    folds: int = 5,
    holdout: float | None = None,
    test_features: Path | None = None,
    test_samples: Path | None = None,
    bootstraps: int = 1000,
    permutations: int | None = None,
    covariate_set: Names = None,
    reference: Names = None,
    all_features: bool = True,
    size_curve: bool = True,
    panels: PanelOptions | None = None,
    target: Target | None = None,
    adjusting: Adjusting | None = None,
    reading: Reading | None = None,
    running: Running | None = None,
    terminal: Shown,
) -> None:
    """Test a panel against random features, and against the covariates alone.

    Parameters
    ----------
    features
        The table of measurements.
    out
        The folder for the results.
    origin
        Whether the panel was chosen without these samples, or on them. One chosen on them always looks good.
    draws
        Random panels.
    learner
        The model fitted to each panel.
    learner_option
        The learner's settings, such as trees=200 or early_stopping=true.
    folds
        Folds of cross-validation.
    holdout
        Hold out this share once instead, such as 0.2.
    test_features
        Test on this other cohort instead.
    test_samples
        The other cohort's table of samples.
    bootstraps
        Resamples for the intervals.
    permutations
        Shuffles of the outcome. By default 199.
    covariate_set
        Further covariates-only arms, each as "NAME=COLUMN,COLUMN".
    reference
        Published results to draw, each as a number or "NAME=NUMBER".
    all_features
        Run the arms of all features.
    size_curve
        Run random panels of many sizes.
    """
    from pairmark.analyses.baseline import baseline as analyse
    from pairmark.cli.invocation import (
        Invocation,
        model_arguments,
        outcome_columns,
        outcome_of,
        refuse_outcome_among,
        with_columns,
    )

    target, adjusting, reading, panels = (
        target or Target(),
        adjusting or Adjusting(),
        reading or Reading(),
        panels or PanelOptions(),
    )
    if bool(panels.panel or panels.down) == (panels.panel_file is not None):
        raise InputError("Give the panel either by name, with --panel, or in a --panel-file.")
    if test_samples is not None and test_features is None:
        raise InputError("--test-samples needs --test-features.")
    named_sets = (split_setting(text, "--covariate-set", "NAME=COLUMN,COLUMN") for text in covariate_set or [])
    sets = {name: [column.strip() for column in columns.split(",")] for name, columns in named_sets}
    outcomes, covariates = (
        outcome_columns(target),
        [*(adjusting.covariates or []), *(c for own in sets.values() for c in own)],
    )
    refuse_outcome_among(covariates, outcomes)
    model, references = configured_learner(learner, learner_option), dict(map(_reference, reference or []))
    invocation = Invocation(
        terminal, out, running or Running(), panels.panel_file, panels.known, panels.pool, panels.metagene
    )

    def cohort(path: Path, options: Reading) -> tuple[Any, Any]:
        study = invocation.read(path, options, [*outcomes, *covariates, target.subject])
        return with_columns(study, [*covariates, target.subject]), outcome_of(study, target)

    X, y = cohort(features, reading)
    result = analyse(
        X,
        y,
        origin=origin,
        draws=draws,
        learner=model,
        folds=folds,
        holdout=holdout,
        test=test_features and cohort(test_features, replace(reading, samples=test_samples)),
        bootstraps=bootstraps,
        permutations=permutations,
        covariate_sets=sets,
        reference=references,
        all_features=all_features,
        size_curve=size_curve,
        **_panel_arguments(panels, list(X.columns)),
        **model_arguments(adjusting, target),
        **invocation.arguments,
    )
    invocation.save(result, outcome=outcomes[-1])
    invocation.close(result)


def _reference(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name or f"published {value}", float(value)
    except ValueError:
        raise InputError(f"--reference is written 0.84 or NAME=0.84, not {text!r}.") from None


def _panel_arguments(options: PanelOptions, names: list[str]) -> dict[str, Any]:
    from pairmark.io import read_panels, split_names

    def listed(path: Path | None) -> Any:
        return path and read_panels(path, known=names)

    panel: Any
    if options.panel_file is not None:
        panel = read_panels(
            options.panel_file, column=options.panel_column, weight_column=options.weight_column, known=names
        )
    else:
        up, down = (split_names(typed or [], names) for typed in (options.panel, options.down))
        if both := set(up) & set(down):
            raise InputError(f"{min(both)!r} is in both --panel and --down.")
        panel = dict.fromkeys(up, 1.0) | dict.fromkeys(down, -1.0) if down else up
    return {
        "panel": panel,
        "signature": options.signature or ("mean" if options.down else None),
        "match": options.match,
        "exclude_panel": options.exclude_panel,
        "components": options.components,
        **{name: listed(getattr(options, name)) for name in ("known", "pool", "metagene")},
    }
