"""What was understood of a study, as labelled lines."""

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats
from pairmark.io.study import LAYOUTS, Study
from pairmark.names import examples

_MOST_VALUES = 2_000_000
_MOST_CLASSES = 10


def describe_study(study: Study) -> list[tuple[str, str]]:
    """Lines for the person who holds the data: unlike a report, they may quote sample ids."""
    values = study.features.to_numpy()
    # Evenly spaced samples show ties and scale well enough, and keep a large study quick.
    some = values[:: max(1, values.size // _MOST_VALUES)]
    constant = ~(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
    lines = [
        ("Format", study.format),
        ("Orientation", LAYOUTS[study.orientation]),
        ("Samples", f"{len(values):,}: {examples(study.features.index, 3)}"),
        ("Features", f"{values.shape[1]:,}: {examples(study.features.columns, 3)}"),
        ("Missing values", _share(np.isnan(values))),
        ("Non-detects", _share(np.isneginf(values))),
        ("Zeros", _share(values == 0)),
        ("Tied values", f"{_tied_share(some):.1%} equal another value in the same sample"),
        ("Constant features", f"{constant.sum():,}"),
        ("Apparent scale", _scale(some[np.isfinite(some)])),
    ]
    columns = [_describe_column(str(name), column) for name, column in study.samples.items()]
    lines.append(("Candidate outcomes", "; ".join(text for text, outcome, _ in columns if outcome) or "none"))
    lines.append(("Candidate covariates", "; ".join(text for text, _, usable in columns if usable) or "none"))
    for omitted in study.left_out:
        named = f": {examples(omitted.names)}" if omitted.names else ""
        lines.append(("Left out", f"{omitted.count:,} {omitted.what} ({omitted.reason}){named}"))
    return lines + [("Note", note) for note in study.notes[1:]]


def _share(marked: Bools) -> str:
    return f"{np.count_nonzero(marked):,} ({np.count_nonzero(marked) / marked.size:.1%})"


def _tied_share(values: Floats) -> float:
    ordered = np.sort(values, axis=1)
    equal = np.pad(ordered[:, 1:] == ordered[:, :-1], ((0, 0), (1, 1)))
    return float((equal[:, 1:] | equal[:, :-1]).sum() / max(1, (~np.isnan(values)).sum()))


def _scale(values: Floats) -> str:
    if not values.size:
        return "unknown"
    low, middle, high = values.min(), np.median(values), values.max()
    if low >= 0 and (values == values.round()).all():
        kind = "counts or whole-number intensities"
    elif high > 100 or (low >= 0 and high > 30 * middle > 0):
        kind = "linear"
    else:
        kind = "logarithmic or centred" if low < 0 else "logarithmic, or linear over a narrow range"
    return f"{kind} (from {low:.4g} to {high:.4g}, median {middle:.4g})"


def _describe_column(name: str, column: pd.Series) -> tuple[str, bool, bool]:
    """A summary, and whether the column could be an outcome or a covariate."""
    counts = column.value_counts()
    numeric = column.dtype.kind in "fiu"
    missing = f", {column.isna().sum():,} missing" if column.isna().any() else ""
    if 2 <= len(counts) <= _MOST_CLASSES and counts.max() > 1 and not (numeric and len(counts) > 5):
        classes = ", ".join(f"{f'{label:g}' if numeric else label}: {n:,}" for label, n in counts.items())
        return f"{name} ({classes}{missing})", True, True
    if numeric and len(counts) > 1:
        return f"{name} ({column.min():g} to {column.max():g}{missing})", False, True
    return f"{name} ({len(counts):,} labels{missing})", False, 2 <= len(counts) <= len(column) / 5
