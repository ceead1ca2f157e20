"""Reading a model's features and covariates out of new data, and refusing data it cannot score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.adjust.residuals import Residuals, usable_values
from pairmark.adjust.terms import Category, Numeric, Terms
from pairmark.arrays import Bools, Floats
from pairmark.cohort.counts import depths
from pairmark.cohort.covariates import as_covariates
from pairmark.cohort.table import feature_values
from pairmark.errors import InputError
from pairmark.names import examples, match_names
from pairmark.rules.linear import Linear
from pairmark.rules.model import NO_CALL, PairModel
from pairmark.rules.ratios import Ratios

_COHORT_SIZE = 10
_OFF_ROUND_NUMBERS = 1 / np.pi
_OTHER_SCALE = (
    "An adjusted rule subtracts values fitted on the training scale, so its answers would be wrong here. "
    "Put the data on that scale, or train with the adjustment 'weight', whose rule does not depend on one."
)


@dataclass(frozen=True)
class NewSamples:
    """What the model's pairs compare, and the features that the data lacks altogether."""

    compared: Floats
    absent: list[str]
    doubt: str = ""
    """Why the scale of the data does not seem to suit a rule of ratios or a panel."""


def read_new_samples(model: PairModel, table: pd.DataFrame) -> NewSamples:
    """Match columns by name. A pair with an absent feature abstains; losing most pairs is an error."""
    found = match_names(model.features, table.columns)
    present = np.array([name in found for name in model.features])
    values = np.full((len(table), len(model.features)), np.nan)
    values[:, present] = feature_values(table, list(found.values()))
    with_low_gaps(model, values, present)
    zero_filled = _zero_filled(model, values)
    values[:, zero_filled] = np.nan
    _require_most_pairs(model, present, zero_filled, table.columns)
    absent = [name for name, lost in zip(model.features, ~present | zero_filled) if lost]
    if model.counted_features is not None:
        values /= _depths(model.spec.covariates, model.counted_features, table)
    if model.residuals is None:
        return NewSamples(values, absent, _doubt_of_scale(model, values))
    matrix = code_new_covariates(model.residuals.terms, table)
    if model.ranges is not None:
        _refuse_other_scale(model.features, usable_values(values, model.residuals.shared, None), model.ranges)
    return NewSamples(model.residuals.apply(values, matrix), absent)


def calls_of(model: PairModel, ids: pd.Index, compared: Floats) -> pd.DataFrame:
    """The table of predictions."""
    votes = model.votes(compared)
    voting, margins = np.count_nonzero(votes, axis=1), model.margins(compared)
    called = np.array([*model.labels, NO_CALL], dtype=object)[np.where(voting, model.calls(compared), -1)]
    columns: dict[str, object] = {"sample_id": ids, "prediction": called, "margin": margins, "pairs_voting": voting}
    if model.line is not None:
        columns["prediction"] = np.where(voting, model.line[0] + model.line[1] * margins, np.nan)
    if model.decision and (risks := model.decision.risks(margins)) is not None:
        columns["risk"] = np.where(voting, risks, np.nan)
    if margins.ndim == 1:
        columns |= {"votes_for": (votes > 0).sum(axis=1), "votes_against": (votes < 0).sum(axis=1)}
        return pd.DataFrame(columns | {"tied": (votes.sum(axis=1) == 0) & (voting > 0) & (model.kind == "vote")})
    runner_up, best = np.sort(margins, axis=1)[:, -2:].T
    columns |= {"margin": best - runner_up, "tied": (best - runner_up < 2e-6) & (voting > 0)}
    return pd.DataFrame(columns | {f"support_{label}": support for label, support in zip(model.classes, margins.T)})


def with_low_gaps(model: PairModel, values: Floats, present: Bools | bool = True) -> None:
    """In place. A sample with no value at all stays empty."""
    if model.gaps_are_low:
        values[np.isnan(values) & present & ~np.isnan(values).all(axis=1, keepdims=True)] = -np.inf


def _doubt_of_scale(model: PairModel, values: Floats) -> str:
    rule = model.rules[0]
    if isinstance(rule, Linear) and len(values):
        judged = (rule.spreads > 0) & np.isfinite(values).any(axis=0)
        distances = np.abs(rule.deviations(values))[:, judged] / rule.spreads[judged]
        if judged.any() and np.median(distances) > (3 if len(values) >= _COHORT_SIZE else 10):
            return "The data is on a different scale from the panel's training data. Put it on that scale."
    if not isinstance(rule, Ratios) or not len(values):
        return ""
    ratios, reach = rule.log_ratios(values), (rule.high - rule.low) / 2
    # Bounds say little of a ratio that often has a zero.
    judged = np.isfinite(ratios).all(axis=0) & (reach > 0) & (rule.evidence["voting"] > 0.9)
    if model.detected is not None:
        judged &= np.minimum(model.detected[rule.higher], model.detected[rule.lower]) > 0.9
    ratios = (ratios - rule.low - reach)[:, judged] / reach[judged]
    is_cohort, is_negative = len(values) >= _COHORT_SIZE, np.isfinite(values) & (values < 0)
    differs = not rule.is_logged and is_cohort and bool(is_negative.mean() > 0.4)
    if judged.sum() >= 3:
        differs |= bool(np.median(np.abs(ratios)) > (4 if is_cohort else 10))
        differs |= is_cohort and bool(0 < np.median(ratios.std(axis=0)) < 0.15)
    if not differs:
        return ""
    return (
        "The ratios are on a different scale from those of training, whose features were "
        f"{'logarithms' if rule.is_logged else 'not logged'}. Put the data on that scale, or train a rule of points, "
        "which does not depend on one."
    )


def _zero_filled(model: PairModel, values: Floats) -> Bools:
    """Features that are 0 throughout, as when tables were merged, where training makes that implausible."""
    detected = model.detected
    if detected is None:
        # A feature is not 0 at least as often as it reads higher than its partner.
        detected = np.zeros(len(model.features))
        for rule in model.rules:
            shares = np.array([rule.evidence["holds_in_cases"], rule.evidence["holds_in_controls"]])
            for places, wins in ((rule.higher, shares), (rule.lower, 1 - shares)):
                detected[places] = np.maximum(detected[places], wins.min(axis=0) - (1 - rule.evidence["voting"]) / 2)
    zeros = (values == 0).sum(axis=0)
    all_zero = (zeros > 0) & (zeros == (~np.isnan(values)).sum(axis=0))
    # However seldom training saw a zero, a few samples may have one by nature.
    return np.asarray(all_zero & ((1 - np.minimum(detected, 0.7)) ** zeros < 0.01))


def _require_most_pairs(model: PairModel, present: Bools, zero_filled: Bools, columns: pd.Index) -> None:
    names, usable = np.array(model.features, dtype=object), present & ~zero_filled
    for rule in model.rules:
        lost = int((~(usable[rule.higher] & usable[rule.lower])).sum())
        if 2 * lost <= len(rule):
            continue
        message = f"{lost} of the rule's {len(rule)} pairs cannot vote."
        if not present.all():
            message += f" The data has no feature named {examples(names[~present])}."
            message += f" Its own names look like {examples(columns, 3)}."
        if zero_filled.any():
            message += (
                f" Zero in every sample, unlike in training, and so counted as absent: {examples(names[zero_filled])}."
            )
        raise InputError(message)


def _depths(covariates: Sequence[object], expected: int, table: pd.DataFrame) -> Floats:
    counts = table.drop(columns=match_names(covariates, table.columns).values()).select_dtypes("number")
    if not 0.9 * expected <= counts.shape[1] <= 1.1 * expected:
        raise InputError(
            f"The model compares counts per million of a sample's total over {expected:,} features, and the data has "
            f"{counts.shape[1]:,}. Give the whole table of counts, or train with the adjustment 'weight'."
        )
    return depths(counts.to_numpy(float))


def code_new_covariates(terms: Terms, table: pd.DataFrame) -> Floats:
    """Coded covariates, with NaN for a sample that lacks one."""
    found = match_names(terms.names, table.columns)
    if lacking := [term.name for term in terms.covariates if term.name not in found]:
        raise InputError(
            f"The model is adjusted for the covariate {examples(lacking)}, which the data lacks. "
            "Add it, for example in a samples file."
        )
    categorical = [found[term.name] for term in terms.covariates if isinstance(term, Category)]
    covariates = as_covariates(table, list(found.values()), categorical)
    terms.refuse_unseen_levels(covariates)
    coded = terms.columns(covariates)
    for term, values in zip(terms.covariates, covariates.values.T):
        if isinstance(term, Numeric) and len(known := values[~np.isnan(values)]):
            limit = 8 if len(known) >= _COHORT_SIZE else 30
            if abs(np.median(known) - term.mean) > limit * term.scale:
                raise InputError(
                    f"The covariate {term.name!r} is on another scale: about {np.median(known):.4g} here, "
                    f"against {term.mean:.4g} (SD {term.scale:.2g}) in training. Check its unit."
                )
    return coded


def training_ranges(values: Floats, residuals: Residuals) -> Floats:
    """Features x about the 1st, 50th and 99th percentiles of the usable raw values.

    They are stored, so each is moved to a coarse grid on which nobody's own value lies.
    """
    ranges = _percentiles(usable_values(values, residuals.shared, None), [1, 50, 99])
    nearest_edge = np.min(np.diff(ranges), axis=1, keepdims=True, initial=np.inf, where=np.diff(ranges) > 0)
    widths = np.where(np.isfinite(nearest_edge), nearest_edge, np.abs(ranges[:, 1:2]) + 1)
    steps = 2 ** np.floor(np.log2(widths / 4))
    return np.asarray((np.round(ranges / steps - _OFF_ROUND_NUMBERS) + _OFF_ROUND_NUMBERS) * steps)


def _percentiles(values: Floats, percents: list[int]) -> Floats:
    ordered = np.sort(values, axis=0)
    counts = (~np.isnan(values)).sum(axis=0)
    places = np.outer(np.maximum(counts - 1, 0), percents) / 100
    below, above = (np.take_along_axis(ordered.T, side(places).astype(int), axis=1) for side in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)


def _refuse_other_scale(features: tuple[str, ...], values: Floats, ranges: Floats) -> None:
    if not len(values):
        return
    low, middle, high = ranges.T
    new_low, new_middle, new_high = _percentiles(values, [10, 50, 90]).T
    judged = np.flatnonzero(~np.isnan(new_middle) & (low < middle) & (middle < high))
    if not len(judged):
        return
    # 1 is the edge of the training range, on whichever side the new values lie.
    distance = np.abs(new_middle - middle)[judged] / np.where(new_middle > middle, high - middle, middle - low)[judged]
    if len(values) >= _COHORT_SIZE:
        spread = np.median((new_high - new_low)[judged] / (high - low)[judged])
        differs = np.median(distance) > 1 or spread > 3 or 0 < spread < 0.005
    else:
        # A few samples can be unusual by nature, so it takes more to doubt them.
        differs = (np.median(distance) > 3 and distance.min() > 1) or (len(judged) >= 6 and distance.min() > 1)
    if differs:
        worst = judged[distance.argmax()]
        raise InputError(
            f"The data is on a different scale from the model's training data: {features[worst]!r} is about "
            f"{new_middle[worst]:.4g} here, against {low[worst]:.4g} to {high[worst]:.4g} in training. " + _OTHER_SCALE
        )
