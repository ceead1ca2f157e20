"""pairmark discover"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pairmark.cli.options import Adjusting, Flag, Reading, Running, Target
from pairmark.cli.terminal import Shown, Terminal

if TYPE_CHECKING:
    from pairmark.results.discovery import Discovery

_MOST_PAIRS_PRINTED = 12


def discover(
    features: Path,
    /,
    *,
    out: Path,
    adjust: Literal["residual", "weight", "center", "none"] | None = None,
    k: list[int] | None = None,
    folds: int = 5,
    repeats: int | None = None,
    site: str | None = None,
    permutations: int = 199,
    draws: int = 199,
    compare: list[Literal["lasso", "forest"]] | None = None,
    guards: bool = True,
    scale: Flag = False,
    controls_only: Flag = False,
    filter_features: int | None = None,
    candidates: Path | None = None,
    multiclass: Literal["one-vs-rest", "one-vs-one"] = "one-vs-rest",
    target: Target | None = None,
    adjusting: Adjusting | None = None,
    reading: Reading | None = None,
    running: Running | None = None,
    terminal: Shown,
) -> None:
    """Find the best "A > B" rules beyond the covariates, test them, and save a model.

    Parameters
    ----------
    features
        The table of measurements.
    out
        The folder for the results.
    adjust
        The adjustment of the saved rule. With covariates, residual (weight for survival); else none.
    k
        The number of pairs, or several to choose from. By default 2 to 10.
    folds
        Folds of cross-validation.
    repeats
        Repeats of cross-validation. By default 10, and fewer on very wide data.
    site
        A column of sites, each left out in turn instead of random folds.
    permutations
        Shuffles of the outcome. 0 skips the test.
    draws
        Random sets of features. 0 skips the test.
    compare
        Also cross-validate these models.
    guards
        --no-guards gives plain residuals as published, which can put the covariates back in.
    scale
        Scale residuals to unit variance.
    controls_only
        Fit the residuals' regressions on the controls alone.
    filter_features
        Scan only this many features, chosen by rank sum in each fold.
    candidates
        A two-column table of the only pairs to scan.
    multiclass
        How rules are formed for more than two classes.
    """
    from pairmark.analyses.discover import discover as analyse
    from pairmark.cli.invocation import (
        Invocation,
        model_arguments,
        outcome_columns,
        outcome_of,
        refuse_outcome_among,
        with_columns,
    )
    from pairmark.io import read_pairs

    target, adjusting = target or Target(), adjusting or Adjusting()
    outcomes, covariates = outcome_columns(target), adjusting.covariates or []
    refuse_outcome_among(covariates, outcomes)
    invocation = Invocation(terminal, out, running or Running(), candidates)
    study = invocation.read(features, reading or Reading(), [*outcomes, *covariates, target.subject, site])
    result = analyse(
        with_columns(study, [*covariates, target.subject, site]),
        outcome_of(study, target),
        adjust=adjust,
        k=k or "auto",
        folds=folds,
        repeats=repeats,
        sites=site,
        permutations=permutations,
        draws=draws,
        compare=compare,
        guards=guards,
        scale=scale,
        controls_only=controls_only,
        filter_features=filter_features,
        candidates=candidates and read_pairs(candidates, study.features.columns),
        multiclass=multiclass,
        **model_arguments(adjusting, target),
        **invocation.arguments,
    )
    invocation.save(result, outcome=outcomes[-1])
    show_rule(terminal, result)
    invocation.close(result)


def show_rule(terminal: Terminal, result: "Discovery") -> None:
    """The rule in words, and the adjustments side by side."""
    from pairmark.evaluation.measures import main_measure
    from pairmark.results.base import MEASURE_NAMES
    from pairmark.results.comparison import model_name
    from pairmark.results.discovery import pair_sentences

    sentences = pair_sentences(result.rule)
    terminal.say(f"The rule (--adjust {result.adjust}). Each pair votes, and the majority wins:", "bold")
    for number, sentence in enumerate(sentences[:_MOST_PAIRS_PRINTED], start=1):
        terminal.say(f"  {number}. {sentence}")
    if len(sentences) > _MOST_PAIRS_PRINTED:
        terminal.say(f"  ... and {len(sentences) - _MOST_PAIRS_PRINTED} more, in pairs.csv.")
    terminal.say(f"  {result.requirement()}")
    metrics = [
        main_measure(result.is_survival, adjusted)
        for adjusted in (False, True)[: 1 + bool(result.settings["covariates"])]
    ]
    tops = result.pairs.drop_duplicates("adjustment").set_index("adjustment")
    rows = [["", *(MEASURE_NAMES[metric] for metric in metrics), "Top pair"]]
    for model, adjustment in dict.fromkeys(zip(result.summary["model"], result.summary["adjustment"])):
        if model in ("covariates", "ktsp", "lasso", "forest"):
            top = f"{tops['higher'][adjustment]} > {tops['lower'][adjustment]}" if model == "ktsp" else ""
            rows.append(
                [
                    model_name(model, adjustment),
                    *(f"{result.estimate(model, adjustment, m).estimate:.2f}" for m in metrics),
                    top,
                ]
            )
    terminal.say("Held out, side by side:", "bold")
    terminal.table(rows)
