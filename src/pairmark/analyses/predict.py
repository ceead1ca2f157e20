"""Applying a model to new samples, and judging scores where the outcome is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.binary import Binary, classes_of
from pairmark.cohort.cohort import Cohort, DesignLabels, Features, keep_complete
from pairmark.cohort.covariates import as_covariates
from pairmark.cohort.description import Analysed, digest
from pairmark.cohort.labels import PerSample, align, as_outcome, label_text
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.table import as_table
from pairmark.cohort.time_to_event import Survival
from pairmark.errors import InputError
from pairmark.evaluation.bootstrap import bootstrap_lanes
from pairmark.evaluation.curves import curve_table, ranking_curves
from pairmark.evaluation.intervals import Estimate, from_resamples
from pairmark.evaluation.risk_groups import risk_groups
from pairmark.learners.final_rule import pair_scores
from pairmark.learners.fold import Fold
from pairmark.measures.named import PAIR_PAPER_MEASURES
from pairmark.names import examples, fold, match_names
from pairmark.parallel import Workers, single_threaded_blas
from pairmark.plot.subjects import Votes
from pairmark.results.prediction import NO_CALL, Prediction
from pairmark.rules.model import PairModel
from pairmark.rules.model_file import model_settings
from pairmark.rules.new_samples import read_new_samples
from pairmark.specs.analyses import PredictSpec


@single_threaded_blas
def predict(model: PairModel, X: ArrayLike, y: ArrayLike | None, spec: PredictSpec) -> Prediction:
    workers = Workers.create(spec)
    table, labels = DesignLabels.pop(as_table(X), spec)
    samples = read_new_samples(model, table)
    votes, pairs = model.votes(samples.compared), model.pair_table()
    result = Prediction(
        settings=spec.settings() | {"samples": len(table), "model": model_settings(model), "seed": spec.random_state},
        inputs={"compared": digest(samples.compared, workers)},
        predictions=_calls(model, table.index, samples.compared, votes),
        pairs=pairs.assign(present=~pairs[["higher", "lower"]].isin(samples.absent).any(axis=1)),
        absent=samples.absent,
        votes=Votes(model, votes),
        bootstraps=spec.bootstraps,
    )
    if y is None:
        return result
    outcome = _as_model_outcome(model, align(y, table.index, "y"), spec)
    categorical = match_names(model.spec.categorical, table.columns).values()
    covariates = as_covariates(table, optional_covariates(model, table.columns), categorical)
    lacking: dict[str, Bools] = {
        "no outcome among the model's classes": outcome.codes < 0,
        "no pair could vote": np.count_nonzero(votes, axis=1) == 0,
    }
    kept, left_out = keep_complete(table.index, lacking | labels.lacking(covariates))
    features = Features(samples.compared[kept], list(model.features))
    cohort = Cohort(features, covariates.take(kept), outcome.take(kept), labels.sampling(kept))
    return _validated(replace(result, left_out=left_out), cohort, spec, workers)


@single_threaded_blas
def bootstrap_metrics(y: ArrayLike, scores: ArrayLike, threshold: float | None, spec: PredictSpec) -> pd.DataFrame:
    values = np.asarray(scores, dtype=float)
    table = pd.DataFrame(index=scores.index if isinstance(scores, pd.Series) else range(len(values)))
    outcome = as_outcome(align(y, table.index, "y"), spec.case, spec.control)
    if not np.isfinite(values).all() or outcome.codes.min(initial=0) < 0 or len(outcome.classes) != 2:
        raise InputError("Every sample needs a finite score and an outcome, with two classes among them.")
    sampling = DesignLabels.pop(table, spec)[1].sampling(slice(None))
    resamples = sampling.resamples(np.zeros(len(values), np.intp), spec.bootstraps, spec.random_state)
    thresholds = None if threshold is None else np.array([float(threshold)])
    lanes = bootstrap_lanes(outcome, values[None], resamples, thresholds, Workers.create(spec))
    rows = [(name, *from_resamples(measured[:, 0], False, outcome.rarest)) for name, measured in lanes.items()]
    return pd.DataFrame(rows, columns=["metric", *Estimate._fields])


def optional_covariates(model: PairModel, available: pd.Index) -> list[str]:
    """Those of a survival rule's training covariates that are at hand, for adjusting its hazard ratios."""
    return list(match_names(model.spec.covariates, available).values()) if model.is_survival else []


def _calls(model: PairModel, ids: pd.Index, compared: Floats, votes: Ints) -> pd.DataFrame:
    voting, margins = np.count_nonzero(votes, axis=1), model.margins(compared)
    called = np.array([*model.labels, NO_CALL], dtype=object)[np.where(voting, model.calls(compared), -1)]
    columns: dict[str, object] = {"sample_id": ids, "prediction": called, "margin": margins, "pairs_voting": voting}
    if margins.ndim == 1:
        columns |= {"votes_for": (votes > 0).sum(axis=1), "votes_against": (votes < 0).sum(axis=1)}
        return pd.DataFrame(columns | {"tied": (votes.sum(axis=1) == 0) & (voting > 0)})
    runner_up, best = np.sort(margins, axis=1)[:, -2:].T
    columns |= {"margin": best - runner_up, "tied": (best - runner_up < 2e-6) & (voting > 0)}
    return pd.DataFrame(columns | {f"support_{label}": support for label, support in zip(model.classes, margins.T)})


def _as_model_outcome(model: PairModel, y: PerSample, spec: PredictSpec) -> Outcome:
    """`y` in the model's own coding. Which label is which is never guessed."""
    outcome = as_outcome(y, spec.case, spec.control)
    if isinstance(outcome, Survival) != model.is_survival:
        needed = "times and events" if model.is_survival else "an outcome of classes"
        raise InputError(f"This model is validated with {needed}.")
    if model.is_survival:
        return outcome
    if spec.case is not None:
        if fold(outcome.classes[1]) == fold(label_text(model.classes[0])):
            raise InputError(f"{outcome.classes[1]!r} is the model's control, so it cannot be the case. Name no case.")
        if len(model.classes) > 2:
            raise InputError("Only a model of two classes has a case. Spell the labels as the model does.")
        return classes_of(outcome.codes, model.classes)
    # A class that was merged from several labels is named "A or B".
    names = [label_text(label) for label in model.classes]
    codes = {part: code for code, name in enumerate(names) for part in name.split(" or ")}
    codes |= {name: code for code, name in enumerate(names)}
    found = [label_text(label) for label in outcome.classes]
    known = match_names(found, codes)
    recoded = np.array([*(codes[known[label]] if label in known else -1 for label in found), -1])
    if len(set(recoded) - {-1}) < min(2, len(found)):
        raise InputError(
            f"The outcome's labels ({examples(found)}) are not the model's classes ({examples(names)}). "
            "Say which label is the case with --case (case= in Python)."
        )
    return classes_of(recoded[outcome.codes], model.classes)


def _validated(result: Prediction, cohort: Cohort, spec: PredictSpec, workers: Workers) -> Prediction:
    model, outcome, compared = result.votes.model, cohort.outcome, cohort.features.values
    present = [count for count in outcome.counts[list(outcome.needed)].tolist() if count]
    if len(present) < min(2, len(outcome.needed)):
        found = "no events" if model.is_survival else "fewer than two classes"
        raise InputError(f"The samples that got a call have {found}, so performance is undefined. Omit the outcome.")
    scores = model.decisions(compared).reshape(len(cohort), -1).T
    resamples = cohort.sampling.resamples(np.zeros(len(cohort), np.intp), spec.bootstraps, spec.random_state)
    lanes = bootstrap_lanes(outcome, scores, resamples, None, workers)
    if isinstance(outcome, Binary):
        called = classes_of(model.calls(compared), outcome.classes)
        calls = bootstrap_lanes(outcome, called.status.astype(float), resamples, np.full(outcome.targets, 0.5), workers)
        lanes |= {name: calls[name] for name in PAIR_PAPER_MEASURES}
        result = _with_classes(result, outcome, called, scores, lanes)
    if isinstance(outcome, Survival):
        basis = Fold.whole(cohort, workers).basis(cohort.covariates.names).train
        result = replace(result, risk_groups=risk_groups(outcome, scores[0], basis))
    overall = outcome.overall(lanes)
    summary = [
        ("ktsp", model.spec.adjust, name, *from_resamples(v, False, min(present))) for name, v in overall.items()
    ]
    return replace(
        result,
        analysed=Analysed.of(cohort, spec.random_state),
        votes=Votes(model, model.votes(compared), outcome.codes),
        pairs=result.pairs.join(_directions(model, cohort)),
        summary=pd.DataFrame(summary, columns=["model", "adjustment", "metric", *Estimate._fields]),
    )


def _with_classes(
    result: Prediction, outcome: Binary, called: Binary, scores: Floats, lanes: dict[str, Floats]
) -> Prediction:
    classes, counts = outcome.classes, outcome.confusion(called.codes)
    cells = [(classes[true], classes[call], count) for (true, call), count in np.ndenumerate(counts)]
    result = replace(result, confusion=pd.DataFrame(cells, columns=["true", "called", "samples"]))
    if outcome.targets == 1:
        return replace(result, curves=curve_table({"k-TSP": ranking_curves(outcome.codes == 1, scores[0])}))
    rows = [
        (label, name, *from_resamples(values[:, code], False, max(int(outcome.counts[code]), 1)))
        for code, label in enumerate(classes)
        for name, values in lanes.items()
    ]
    return replace(result, per_class=pd.DataFrame(rows, columns=["class", "metric", *Estimate._fields]))


def _directions(model: PairModel, cohort: Cohort) -> pd.DataFrame:
    """Each pair's unadjusted score here, signed so that a positive one agrees with training."""
    scores: list[float] = []
    for rule in model.rules:
        weights, votes = cohort.outcome.versus(rule.contrast).plain_weights(), rule.votes(cohort.features.values)
        scores += np.where(votes.any(axis=0) & weights.any(), pair_scores(votes, weights), np.nan).tolist()
    here = pd.Series(scores)
    return pd.DataFrame({"score_here": here, "kept_direction": (here > 0).astype("boolean").where(here.notna())})
