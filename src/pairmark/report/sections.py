"""What each kind of report shows, and how to read it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, singledispatch
from typing import Any

import pandas as pd

from pairmark import plot
from pairmark.report.figures import Drawing
from pairmark.report.tables import Table, measures_table, plain_table
from pairmark.results.base import Result
from pairmark.results.baseline import Baseline
from pairmark.results.comparison import ADJUSTMENT_NAMES, Comparison
from pairmark.results.discovery import Discovery
from pairmark.results.prediction import Prediction
from pairmark.results.reproduction import CaseStudies, PairSimulations
from pairmark.results.sweep import Sweep


@dataclass(frozen=True)
class Section:
    title: str
    reading: str
    drawings: list[Drawing] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def _drawn(
    result: Result, function: Callable[..., Any], caption: str, data: Any = (0,), tag: str = "", **options: Any
) -> list[Drawing]:
    """A figure, unless the `data` behind it is empty."""
    name = "_".join(filter(None, [function.__name__, tag])).replace(" ", "_")
    return [Drawing(name, caption, partial(function, result, **options))] if len(data) else []


def sections(result: Result) -> list[Section]:
    """The sections that have something to show."""
    kept = [Section(s.title, s.reading, s.drawings, [t for t in s.tables if t.rows]) for s in _sections(result)]
    return [section for section in kept if section.drawings or section.tables]


@singledispatch
def _sections(result: Result) -> list[Section]:
    raise NotImplementedError


def _curves(result: Any) -> list[Drawing]:
    return [
        *_drawn(result, plot.roc, "ROC curves", result.curves),
        *_drawn(result, plot.precision_recall, "Precision and recall", result.curves),
    ]


def _risk_groups(result: Any, reading: str) -> Section:
    drawings = _drawn(result, plot.kaplan_meier, "Kaplan-Meier curves with 95% bands", result.survival_curves)
    return Section("Risk groups", reading, drawings, [plain_table("Hazard ratios", result.hazard_ratios)])


def _performance(result: Comparison) -> Section:
    return Section(
        "Held-out performance",
        "Everything was refitted in each fold, and every model saw the same folds. “At equal covariates” compares "
        "cases with controls who are like them, so only that measure speaks of signal beyond the covariates. Lines "
        "are 95% intervals; boxes show only how the result varies with the split.",
        [
            *_drawn(result, plot.model_intervals, "Each model and adjustment, with 95% intervals"),
            *_curves(result),
            *_drawn(result, plot.measure_boxes, "Spread over the repeats", [0] * (not result.is_survival)),
            *_drawn(result, plot.confusion, "Held-out calls, averaged over the repeats", result.per_class),
        ],
        [
            measures_table("All measures, with 95% intervals", result.summary, ["model", "adjustment"], folded=True),
            measures_table(
                "Each class against the rest", result.per_class, ["model", "adjustment", "class"], folded=True
            ),
        ],
    )


def _stability(result: Comparison) -> Section:
    compared = result.top_features["model"].isin(["lasso", "forest"]).any()
    return Section(
        "Stability",
        "A pair that most folds choose is likely to come up again in another cohort. When many features carry the same "
        "signal, pairs can change while performance holds.",
        _drawn(result, plot.pair_stability, "The pairs chosen most often", result.pair_frequency),
        [
            plain_table("Pairs by share of folds", result.pair_frequency.groupby("adjustment").head(12), folded=True),
            plain_table("Each model's top features", result.top_features[: None if compared else 0], folded=True),
            plain_table("Top features that models share", result.overlap[: None if compared else 0], folded=True),
        ],
    )


@_sections.register
def _(result: Comparison) -> list[Section]:
    return [_performance(result), _stability(result)]


@_sections.register
def _(result: Discovery) -> list[Section]:
    chosen = result.pairs["adjustment"] == result.adjust
    pairs = result.pairs.drop(columns="voting")
    heatmaps = [
        drawing
        for name in dict.fromkeys(["none", result.adjust])
        for drawing in _drawn(
            result,
            plot.covariate_heatmap,
            f"Features of the {ADJUSTMENT_NAMES[name]} rule",
            result.audit,
            name,
            adjustment=name,
        )
    ]
    leak = f"With the features shuffled between people, the procedure scored {result.leak_control:.2f}; chance is 0.5."
    return [
        Section(
            "The pairs",
            "Each pair votes by which side of the diagonal a sample falls on, and the majority wins. Scores run from "
            "0 to 1 and come from the training samples, so they flatter. Assay units are relative: “higher” is about "
            "readings, not amounts.",
            [
                *_drawn(
                    result,
                    plot.pair_scatter,
                    "The top pair" + ", without and with adjustment" * (len(result.views) > 1),
                ),
                *_drawn(result, plot.vote_heatmap, "The votes on the analysed samples"),
            ],
            [
                plain_table("The rule's pairs", pairs[chosen].drop(columns="adjustment")),
                plain_table("The pairs under the other adjustments", pairs[~chosen], folded=True),
            ],
        ),
        _performance(result),
        _risk_groups(result, "Each person is grouped by a rule that was fitted without them, in the first repeat."),
        Section(
            "Against random features",
            "The whole procedure was run again on random sets of as many features as the rule has. A rule to the "
            "right of nearly all of them owes its performance to these particular features.",
            _drawn(result, plot.random_distribution, "The rule among random sets", result.random_draws),
        ),
        Section(
            "Confounding audit",
            "Features that follow the covariates closely may only restate them. Adjustment removes such links from the "
            f"training samples by construction, so judge it by the held-out votes. {leak}",
            heatmaps,
            [
                plain_table("Correlation of held-out votes with the covariates", result.vote_association, folded=True),
                plain_table("Correlation of features with the covariates", result.audit, folded=True),
            ],
        ),
        _stability(result),
        Section(
            "From votes to risks",
            "Votes are not risks, so these were calibrated inside each training fold. Points on the diagonal are well "
            "calibrated, and a higher net benefit is better. Both hold only for this cohort's share of cases.",
            [
                *_drawn(result, plot.calibration, "Calibration", result.calibration),
                *_drawn(result, plot.decision_curve, "Decision curves", result.net_benefit),
            ],
        ),
    ]


@_sections.register
def _(result: Prediction) -> list[Section]:
    return [
        Section(
            "The pairs",
            "Each pair votes by which of its two features reads higher. A pair with a missing feature abstains. The "
            "call for each sample is in predictions.csv.",
            _drawn(result, plot.vote_heatmap, "The votes on these samples", result.votes),
            [plain_table("The model's pairs", result.pairs.drop(columns=["unweighted_score", "voting"]))],
        ),
        Section(
            "Performance",
            "The model was not changed for these samples. Intervals come from resampling them, and mean something "
            "only if the model was not trained on them.",
            [*_curves(result), *_drawn(result, plot.confusion, "Calls by true class", result.confusion)],
            [
                measures_table("Measures, with 95% intervals", result.summary, ["model", "adjustment"]),
                measures_table("Each class against the rest", result.per_class, ["class"]),
            ],
        ),
        _risk_groups(result, "People are grouped by the sign of the rule's vote."),
    ]


def _baseline_sections(result: Baseline, tag: str = "") -> list[Section]:
    single, prefix = len(result.tests) == 1, f"{tag.capitalize()}: " if tag else ""
    keys = ["arm"] if single else ["panel", "arm"]
    shown = ["panel", "size", "estimate", "p_value", "selection_p_value", "q_value", "signal_q", "gain", "gain_q"]
    return [
        Section(
            prefix + "Every arm on the same splits",
            "Lines are 95% intervals for sampling error. Boxes show how random panels differ from each other: the "
            "median, the quartiles and the central 95%."
            if single
            else "Each panel is compared with random panels of its own size. The q-values allow for testing many.",
            _drawn(result, plot.arms if single else plot.panel_advantages, "Held-out performance", tag=tag),
            [
                plain_table(
                    "The panels", result.tests[shown][: 0 if single else None].dropna(axis=1, how="all"), sortable=True
                ),
                measures_table("Held-out samples, with 95% intervals", result.summary, keys, folded=not single),
                measures_table("Training samples, which flatter", result.training, keys, folded=True),
            ],
        ),
        Section(
            prefix + "Against random features",
            "A panel to the right of nearly all random ones owes its performance to these particular features. One "
            "among them may still predict well; other features would too.",
            [
                *_drawn(result, plot.random_distribution, "Random panels of the same size", [0] * single, tag),
                *_drawn(
                    result, plot.size_curve, "Random panels by size", result.size_curve[: None if single else 0], tag
                ),
            ],
            [
                plain_table("Known signatures", result.known, folded=True, sortable=True),
                plain_table(
                    "Members", result.members if single else result.members[~result.members["found"]], folded=True
                ),
            ],
        ),
        Section(prefix + "Curves", "Held-out curves, averaged over the folds.", [] if tag else _curves(result)),
    ]


@_sections.register
def _(result: Baseline) -> list[Section]:
    return _baseline_sections(result)


@_sections.register
def _(result: CaseStudies) -> list[Section]:
    return [section for name, study in result.studies.items() for section in _baseline_sections(study, name)]


def _outcome_table(result: Sweep) -> pd.DataFrame:
    """One row per outcome, with two columns per size."""
    by_size = {size: table.set_index("outcome") for size, table in result.summary.groupby("size")}
    first = next(iter(by_size.values()))
    columns = {"cases": first["cases"], "covariates": first["auroc_covariates"], "all features": first["auroc_all"]}
    for size, table in by_size.items():
        columns |= {f"{size:,} random": table["auroc"], f"q ({size:,})": table["q_value"]}
    return pd.DataFrame(columns).dropna(axis=1, how="all").reset_index()


@_sections.register
def _(result: Sweep) -> list[Section]:
    return [
        Section(
            "Random panels against all features",
            "Each point is an outcome; below the diagonal, random panels did better. Orange triangles differ beyond "
            "noise (q ≤ 0.05). Blue numbers count the outcomes in each region.",
            _drawn(result, plot.random_against_all, "Mean AUROC of random panels against that of all features"),
            [plain_table("Counts by size", result.overview), plain_table("The extremes", result.extremes, folded=True)],
        ),
        Section(
            "By number of cases",
            "Rare outcomes scatter widely by chance alone. Lines are one SD: between random panels, or over "
            "resamples for all features.",
            _drawn(result, plot.auroc_across_outcomes, "The smallest random panels beside all features"),
        ),
        Section(
            "Every outcome",
            "Held-out AUROC, and the q-value of each size's difference from all features. Click a heading to sort. The "
            "intervals are in summary.csv.",
            tables=[
                plain_table("Named panels", result.panels, sortable=True),
                plain_table("Outcomes", _outcome_table(result), sortable=True),
            ],
        ),
    ]


@_sections.register
def _(result: PairSimulations) -> list[Section]:
    return [
        Section(
            "A confounded pair and an independent one",
            "X1 and X2 follow the covariate, so their residuals no longer separate the classes. X3 and X4 follow the "
            "outcome, and keep their score.",
            _drawn(result, plot.pair_scatter, "One simulated run"),
            [plain_table("Scores over the runs: mean and central 95%", result.summary)],
        ),
        Section(
            "Correlation within a pair",
            "Whatever the correlation, residuals remove the confounded pair and leave the independent one.",
            _drawn(result, plot.score_against_correlation, "Mean score and central 95% over the runs"),
        ),
    ]
