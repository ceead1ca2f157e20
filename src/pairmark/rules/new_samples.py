"""Reading a model's features and covariates out of new data, and refusing data it cannot score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairmark.adjust.coding import Category, Numeric, Term, code_covariates, refuse_unseen_levels
from pairmark.adjust.residuals import Residuals, usable_values
from pairmark.arrays import Floats
from pairmark.cohort.covariates import as_covariates
from pairmark.cohort.table import feature_values
from pairmark.errors import InputError
from pairmark.names import examples, match_names
from pairmark.rules.model import PairModel

_COHORT_SIZE = 10
_OTHER_SCALE = (
    "An adjusted rule subtracts values fitted on the training scale, so its answers would be wrong here. "
    "Put the data on that scale, or train with the adjustment 'weight', whose rule does not depend on one."
)


@dataclass(frozen=True)
class NewSamples:
    """What the model's pairs compare, and the features that the data lacks altogether."""

    compared: Floats
    absent: list[str]


def read_new_samples(model: PairModel, table: pd.DataFrame) -> NewSamples:
    """Match columns by name. A pair with an absent feature abstains; losing most pairs is an error."""
    found = match_names(model.features, table.columns)
    present = np.array([name in found for name in model.features])
    absent = [name for name in model.features if name not in found]
    for rule in model.rules:
        lost = int((~(present[rule.higher] & present[rule.lower])).sum())
        if 2 * lost > len(rule):
            raise InputError(
                f"{lost} of the rule's {len(rule)} pairs cannot vote, because the data has no feature named "
                f"{examples(absent)}. Its own names look like {examples(table.columns, 3)}."
            )
    values = np.full((len(table), len(model.features)), np.nan)
    values[:, present] = feature_values(table, list(found.values()))
    if model.residuals is None:
        return NewSamples(values, absent)
    matrix = code_new_covariates(model.residuals.terms, table)
    if model.ranges is not None:
        _refuse_other_scale(model.features, usable_values(values, model.residuals.shared, None), model.ranges)
    return NewSamples(model.residuals.apply(values, matrix), absent)


def code_new_covariates(terms: tuple[Term, ...], table: pd.DataFrame) -> Floats:
    """Coded covariates, with NaN for a sample that lacks one."""
    found = match_names([term.name for term in terms], table.columns)
    if lacking := [term.name for term in terms if term.name not in found]:
        raise InputError(
            f"The model is adjusted for the covariate {examples(lacking)}, which the data lacks. "
            "Add it, for example in a samples file."
        )
    categorical = [found[term.name] for term in terms if isinstance(term, Category)]
    covariates = as_covariates(table, list(found.values()), categorical)
    refuse_unseen_levels(terms, covariates)
    coded = code_covariates(terms, covariates)
    for term, values in zip(terms, covariates.values.T):
        if isinstance(term, Numeric) and len(known := values[~np.isnan(values)]):
            limit = 8 if len(known) >= _COHORT_SIZE else 30
            if abs(np.median(known) - term.mean) > limit * term.scale:
                raise InputError(
                    f"The covariate {term.name!r} is on another scale: about {np.median(known):.4g} here, "
                    f"against {term.mean:.4g} (SD {term.scale:.2g}) in training. Check its unit."
                )
    return coded


def training_ranges(values: Floats, residuals: Residuals) -> Floats:
    """Features x the 1st, 50th and 99th percentiles of the usable raw values."""
    return _percentiles(usable_values(values, residuals.shared, None), [1, 50, 99])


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
