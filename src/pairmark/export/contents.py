"""What every export holds: the computation, the rule in words, and made-up samples to check it on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pairmark._version import __version__
from pairmark.adjust.terms import Category
from pairmark.arrays import Floats
from pairmark.cohort.labels import label_text
from pairmark.export.computation import TOTAL, program_of
from pairmark.export.formula import Program
from pairmark.randomness import generator
from pairmark.rules.linear import Linear
from pairmark.rules.model import PairModel
from pairmark.rules.new_samples import calls_of, code_new_covariates, with_low_gaps
from pairmark.rules.ratios import Ratios
from pairmark.rules.words import class_name, pair_sentences, requirement, summary

RESEARCH_ONLY = "For research use only. It has not been validated for diagnosis or treatment."
_CHECKS = 6
_COUNTS = 2_000_000


@dataclass(frozen=True)
class Contents:
    program: Program
    title: str
    words: list[str]
    pairs: list[str]
    checks: list[list[float | str | None]]
    """Made-up samples x inputs."""
    scores: list[float]
    predictions: list[str]
    counted: int | None

    @classmethod
    def of(cls, model: PairModel) -> Contents:
        checks, compared = _made_up(model)
        calls, program = calls_of(replace(model, line=None), checks.index, compared), program_of(model)
        cells = checks[[each.name for each in program.inputs]].astype(object)
        return cls(
            program,
            "A pairmark rule for "
            + ("a measurement" if model.line else " or ".join(map(class_name, model.labels[::-1]))),
            _words(model),
            pair_sentences(model),
            [
                [None if pd.isna(cell) else "<LOD" if cell == -np.inf else cell for cell in row]
                for row in cells.to_numpy().tolist()
            ],
            calls["margin"].tolist(),
            list(map(label_text, calls["prediction"])),
            model.counted_features,
        )


def _words(model: PairModel) -> list[str]:
    gaps = (
        "A blank is not detected, as is <LOD or ND,"
        if model.gaps_are_low
        else "A blank is a gap. <LOD or ND is not detected,"
    )
    low = "and is lower than any value."
    if model.residuals is not None:
        low = "and counts as a gap too, as does a value that over a tenth of the training samples shared."
    elif model.kind == "linear":
        low = "and counts as about the lowest value of training."
    elif model.kind == "ratios":
        low = "and, like a zero that is not a logarithm, puts a ratio at its bound. If both are, it is at its middle."
    words = [summary(model), f"{gaps} {low} A sample with nothing to compare gets no call.", requirement(model)]
    if len(model.rules) > 1:
        words.append("The score is the lead of the best class over the next.")
    else:
        words.append(f"The score is the rule's margin, and its threshold is {model.threshold:.10g}.")
    if (decision := model.decision) and decision.target:
        words.append(f"That was set for {decision.target} in the training samples.")
    if decision and decision.prevalence is not None:
        words.append(f"Risks hold where {100 * decision.prevalence:.3g}% of those tested are cases.")
    if model.counted_features:
        words.append(
            f"Give raw counts, and as “{TOTAL}” the sample's sum over all {model.counted_features:,} features."
        )
    return [*words, f"Written by pairmark {__version__}."]


def _made_up(model: PairModel) -> tuple[pd.DataFrame, Floats]:
    """Samples with ties, a gap and a non-detect, and the same as the rule compares them."""
    random = generator(0, "check rows")
    values = _plausible(model, random.normal(size=(_CHECKS, len(model.features))))
    values = np.vectorize(lambda value: float(f"{value:.4g}"))(
        values * (_COUNTS / 1e6 if model.counted_features else 1)
    )
    values[-3, model.rules[0].lower[0]] = values[-3, model.rules[0].higher[0]]
    values[-2, 0], values[-1, -1] = np.nan, -np.inf
    table = pd.DataFrame(values.copy(), columns=model.features)
    with_low_gaps(model, values)
    if model.counted_features:
        table[TOTAL], values = _COUNTS, values / (_COUNTS / 1e6)
    if model.residuals is None:
        return table, values
    for term in model.residuals.terms.covariates:
        if isinstance(term, Category):
            table[term.name] = random.choice(term.levels, _CHECKS).tolist()
        else:
            table[term.name] = [float(f"{value:.4g}") for value in random.normal(term.mean, term.scale, _CHECKS)]
    return table, model.residuals.apply(values, code_new_covariates(model.residuals.terms, table))


def _plausible(model: PairModel, noise: Floats) -> Floats:
    """Samples x features, on the scale that the model expects."""
    rule = model.rules[0]
    if model.ranges is not None:
        return np.array([np.interp(each, [-2.3, 0, 2.3], span) for each, span in zip(noise.T, model.ranges)]).T
    if isinstance(rule, Linear):
        values = rule.means + noise * rule.spreads
        return values if rule.log_offset is None else np.maximum(np.exp(values) - rule.log_offset, 0)
    if isinstance(rule, Ratios):
        places = np.eye(len(model.features))
        logs = np.linalg.lstsq(places[rule.higher] - places[rule.lower], (rule.low + rule.high) / 2)[0]
        logs = logs + 10 + noise * np.median(rule.high - rule.low) / 4
        return np.asarray(logs if rule.is_logged else 2**logs)
    return np.asarray(100 * np.exp(noise))
