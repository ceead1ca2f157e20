"""What to look at before believing any result: the main axes of variation, the gaps, and each sample's total."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pairmark.arrays import Floats, Ints
from pairmark.cohort.cohort import Features
from pairmark.cohort.labels import label_text
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.scale import are_logged, logarithms
from pairmark.measures.correlation import centred_ranks, correlations
from pairmark.parallel import spans
from pairmark.wording import p_text

BATCH_NAME = re.compile(r"(.*[\W_])?(batch|plate|run ?day)(?![a-z]{3}).*", re.IGNORECASE)
MOST_SAMPLES, _MOST_FEATURES = 1500, 1000
_ALARM = 0.001
_POWER_STEPS = 12


class Grouping(NamedTuple):
    name: str
    codes: Ints
    labels: tuple[str, ...]

    @classmethod
    def of(cls, name: str, labels: pd.Series) -> Grouping:
        codes, found = pd.factorize(labels, sort=True)
        return cls(name, codes, tuple(map(str, found)))


@dataclass(frozen=True)
class FirstLook:
    """Of at most MOST_SAMPLES samples, evenly spread. The cautions are about all of them."""

    groupings: list[Grouping]
    components: Floats
    """2 x samples."""
    explained: Floats
    missing: Floats
    totals: Floats
    totals_name: str
    cautions: list[str]

    @classmethod
    def of(
        cls, features: Features, rows: Ints, outcome: Outcome | None, batches: list[Grouping], adjusted: set[str]
    ) -> FirstLook:
        """`rows` are in order of id. `adjusted` are the names of the `batches` that the analysis allows for."""
        is_logged = not features.are_counts and are_logged(features.values, rows, features.in_order)
        missing, totals = _gaps_and_totals(features.values, is_logged)
        totals = totals if features.depths is None else 1e6 * features.depths[:, 0]
        groupings, shown = list(batches), rows[:: -(-len(rows) // MOST_SAMPLES)]
        if outcome is not None:
            groupings.insert(0, Grouping("outcome", outcome.codes, tuple(map(label_text, outcome.classes))))
        columns = features.in_order[:: -(-len(features) // _MOST_FEATURES)]
        return cls(
            [each._replace(codes=each.codes[shown]) for each in groupings],
            *_components(logarithms(features.values[np.ix_(shown, columns)].astype(float), is_logged)),
            missing[shown],
            totals[shown],
            "Mean of the logs" if is_logged else "Total",
            [] if outcome is None else _cautions(outcome, missing, [b for b in batches if b.name not in adjusted]),
        )


def _gaps_and_totals(values: Floats, is_logged: bool) -> tuple[Floats, Floats]:
    seen, totals = np.zeros((2, len(values)))
    for span in spans(values.shape[1], 2**21 // len(values)):
        block = values[:, span]
        known = np.isfinite(block) & (is_logged | (block != 0))
        seen += known.sum(axis=1)
        totals += block.sum(axis=1, where=known, dtype=float)
    return 1 - seen / values.shape[1], totals / np.maximum(seen, 1) if is_logged else totals


def _components(logs: Floats) -> tuple[Floats, Floats]:
    """The first two principal components of the standardised features, and their shares of the variance."""
    lowest = np.min(logs, axis=0, where=np.isfinite(logs), initial=np.inf)
    table = np.ma.masked_invalid(np.where(np.isneginf(logs), lowest, logs))
    # Rounding gives a constant feature a tiny SD.
    varies = table.max(axis=0) > table.min(axis=0)
    scaled = np.ma.filled((table - table.mean(axis=0)) / table.std(axis=0) * varies, 0.0)
    # Subspace iteration from a fixed start, which is far quicker than a full decomposition.
    axes = np.cos(np.outer(np.arange(len(scaled)) + 1.0, np.sqrt(np.arange(2, 10))))
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(scaled @ (scaled.T @ axes))[0]
    turns, sizes, _ = np.linalg.svd(axes.T @ scaled, full_matrices=False)
    components, explained = np.zeros((2, len(scaled))), np.zeros(2)
    components[: len(sizes)] = (axes @ turns * sizes).T[:2]
    explained[: len(sizes)] = sizes[:2] ** 2 / max((scaled**2).sum(), 1e-12)
    return components, explained


def _cautions(outcome: Outcome, missing: Floats, batches: list[Grouping]) -> list[str]:
    known = np.flatnonzero(outcome.codes >= 0)
    outcome = outcome.take(known)
    residuals = np.array(
        [outcome.target(n).risk_model(np.empty((0, len(known)))).residuals for n in range(outcome.targets)]
    )
    cautions = [
        f"The outcome follows the column {batch.name} ({p_text(p)}), so a difference between batches could pass for a "
        "biomarker. Name it as a covariate, or as the site."
        for batch in batches
        if (p := _differs_by_group(residuals, batch.codes[known])) < _ALARM
    ]
    strength = np.nan_to_num(correlations(centred_ranks(missing[known], outcome.blocks), residuals))
    if (p := len(residuals) * float(chdtrc(1, len(known) * (strength**2).max()))) < _ALARM:
        cautions.append(
            f"The outcome follows how many values a sample lacks ({p_text(p)}). That can be biology, or a difference "
            "in how the samples were stored or run, and a rule cannot tell which."
        )
    return cautions


def _differs_by_group(residuals: Floats, groups: Ints) -> float:
    """Pearson's test for classes, and its like for the other outcomes."""
    codes = np.unique(groups, return_inverse=True)[1]
    between = np.array([(np.bincount(codes, each) ** 2 / np.bincount(codes)).sum() for each in residuals])
    statistic = (len(codes) - 1) * (between / np.maximum((residuals**2).sum(axis=1), 1e-12)).max()
    return float(len(residuals) * chdtrc(codes.max(), statistic)) if codes.max() else 1.0
