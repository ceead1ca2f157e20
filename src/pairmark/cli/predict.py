"""pairmark predict"""

from pathlib import Path

from pairmark.cli.options import Reading, Running, Target
from pairmark.cli.terminal import Shown

_MOST_CALLS_PRINTED = 10


def predict(
    model: Path,
    features: Path,
    /,
    *,
    out: Path,
    bootstraps: int = 1000,
    target: Target | None = None,
    reading: Reading | None = None,
    running: Running | None = None,
    terminal: Shown,
) -> None:
    """Apply a model to new samples, and with an outcome, validate it on them.

    Parameters
    ----------
    model
        A model.json from discover.
    features
        The table of measurements. It needs only the model's own features.
    out
        The folder for the results.
    bootstraps
        Resamples for the intervals.
    """
    from pairmark.analyses.predict import optional_covariates
    from pairmark.analyses.predict import predict as analyse
    from pairmark.cli.invocation import Invocation, outcome_columns, outcome_of, with_columns
    from pairmark.rules.model_file import read_model

    target, running = target or Target(), running or Running()
    outcomes, rule = outcome_columns(target, required=False), read_model(model)
    invocation = Invocation(terminal, out, running, model)
    study = invocation.read(
        features, reading or Reading(), [*outcomes, *rule.covariates, target.subject], rule.features
    )
    result = analyse(
        rule,
        with_columns(study, [*rule.covariates, *optional_covariates(rule, study.samples.columns), target.subject]),
        outcome_of(study, target, needs_case=False) if outcomes else None,
        groups=target.subject,
        case=target.case,
        control=target.control,
        bootstraps=bootstraps,
        random_state=running.seed,
        n_jobs=running.jobs,
    )
    invocation.save(result)
    if len(result.predictions) <= _MOST_CALLS_PRINTED:
        calls = result.predictions[["sample_id", "prediction", "margin", "pairs_voting"]].round(2)
        terminal.table([list(calls.columns), *calls.itertuples(index=False)])
    invocation.close(result)
