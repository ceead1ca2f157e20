"""The measures of a yes-or-no call, and averages in which an undefined measure is NaN, never zero."""

import numpy as np

from pairmark.arrays import Floats, Ints

PAIR_PAPER_MEASURES = ("accuracy", "sensitivity", "specificity", "balanced_accuracy", "ppv", "npv")
THRESHOLD_MEASURES = ("precision", "recall", "f1")


def from_confusion(
    hits: Floats | Ints, alarms: Floats | Ints, cases: Floats | Ints, controls: Floats | Ints
) -> dict[str, Floats]:
    """Every measure of a yes-or-no call, from true and false positives and the class sizes."""
    with np.errstate(divide="ignore", invalid="ignore"):
        # Among one class alone, a predictive value says only which class that is.
        has_both = np.where((cases > 0) & (controls > 0), 1, np.nan)
        sensitivity, specificity, ppv = hits / cases, 1 - alarms / controls, has_both * hits / (hits + alarms)
        return {
            "accuracy": (hits + controls - alarms) / (cases + controls),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "balanced_accuracy": (sensitivity + specificity) / 2,
            "ppv": ppv,
            "npv": has_both * (controls - alarms) / (cases + controls - hits - alarms),
            "precision": ppv,
            "recall": sensitivity,
            "f1": 2 * hits / (hits + alarms + cases),
        }


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Over the first axis, of what is not NaN."""
    shares = weights.reshape(-1, *[1] * (values.ndim - 1)) * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(values) * shares).sum(axis=0) / shares.sum(axis=0))


def defined_mean(values: Floats, axis: int = 0) -> Floats:
    """The mean of what is not NaN, and NaN, quietly, where nothing is."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(defined, values, 0).sum(axis=axis) / defined.sum(axis=axis))


def defined_variance(values: Floats, axis: int = 0) -> Floats:
    """The sample variance of what is not NaN."""
    count = (~np.isnan(values)).sum(axis=axis)
    squares = (values - np.expand_dims(defined_mean(values, axis), axis)) ** 2
    return np.asarray(defined_mean(squares, axis) * count / np.where(count > 1, count - 1, np.nan))
