"""A methods paragraph with the run's own settings, and the works it cites."""

from functools import singledispatch
from typing import Any

from pairmark._version import __version__
from pairmark.results.base import Result
from pairmark.results.baseline import Baseline
from pairmark.results.comparison import Comparison
from pairmark.results.discovery import Discovery
from pairmark.results.prediction import Prediction
from pairmark.results.reproduction import CaseStudies, PairSimulations
from pairmark.results.sweep import Sweep

_WORKS = {
    "Kwan et al. 2023": (
        "Kwan B, Fuhrer T, Montemayor D, et al. (2023). A generalized covariate-adjusted top-scoring pair algorithm "
        "with applications to diabetic kidney disease stage classification in the Chronic Renal Insufficiency Cohort "
        "(CRIC) Study. BMC Bioinformatics 24:57. doi:10.1186/s12859-023-05171-w"
    ),
    "Ellis et al. 2024": (
        "Ellis RJ, et al. (2024). Random feature baselines provide distributional performance and feature selection "
        "benchmarks for clinical and 'omic machine learning."
    ),
    "Tan et al. 2005": (
        "Tan AC, Naiman DQ, Xu L, Winslow RL, Geman D (2005). Simple decision rules for classifying human cancers "
        "from gene expression profiles. Bioinformatics 21:3896-3904."
    ),
    "Venet et al. 2011": (
        "Venet D, Dumont JE, Detours V (2011). Most random gene expression signatures are significantly associated "
        "with breast cancer outcome. PLoS Computational Biology 7:e1002240."
    ),
}
_LEARNERS = {
    "linear": "ridge regression with unpenalised covariates, averaged over penalties by their restricted likelihood",
    "logistic": "ridge logistic regression, with the penalty set on the training samples",
    "weights": "the sum of the features times their given weights, with its sign and slope learned in training",
    "mean": "the signed mean of the standardised features, with its sign and slope learned in training",
    "pc1": "the features' first principal component (Venet et al. 2011), with its sign and slope learned in training",
}


def methods_text(result: Result) -> tuple[str, list[str]]:
    """The paragraph, and its references."""
    text = " ".join(filter(None, [*_sentences(result), f"The analysis used pairmark {__version__}."]))
    return text, [reference for name, reference in _WORKS.items() if name in text]


def _listed(names: list[Any]) -> str:
    words = [f"{name:,}" if isinstance(name, int) else str(name) for name in names]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _data(settings: dict[str, Any]) -> str:
    covariates = f", with the covariates {_listed(settings['covariates'])}" if settings["covariates"] else ""
    classes = settings.get("classes", [])
    contrast = (
        f" ({classes[1]} as cases, {classes[0]} as controls)" if len(classes) == 2 and not settings["survival"] else ""
    )
    return f"We analysed {settings['samples']:,} samples{contrast} and {settings['features']:,} features{covariates}."


def _splits(settings: dict[str, Any]) -> str:
    if settings.get("external"):
        design = "a second cohort"
    elif settings.get("sites"):
        design = f"leave-one-site-out cross-validation over {len(settings['sites'])} sites"
    elif settings.get("holdout"):
        design = f"a stratified {settings['holdout']:.0%} holdout"
    else:
        repeats = settings.get("repeats", 1)
        design = f"stratified {settings['folds']}-fold cross-validation" + f" repeated {repeats} times" * (repeats > 1)
    subjects = ", keeping each subject's samples together" * settings["by_subject"]
    return (
        f"Performance was measured by {design}{subjects} (seed {settings['seed']}), with every step fitted on "
        "training samples alone."
    )


def _adjustment(settings: dict[str, Any], adjust: str) -> str:
    weights = (
        "martingale residuals from a Cox model" if settings["survival"] else "overlap weights from a logistic model"
    )
    if adjust == "none" or (adjust == "weight" and not settings["covariates"]):
        return ""
    if adjust == "weight":
        return f"Pairs of raw values were scored with {weights} of the outcome on the covariates."
    logged = {"log": "logged ", "auto": "logged " * (settings.get("log_offset") is not None)}.get(
        settings["transform"], ""
    )
    details = " in the controls" * settings["controls_only"] + ", scaled to unit variance" * settings["scale"]
    if adjust == "center":
        return f"The {logged}features were centred{details}."
    text = (
        f"The {logged}features were replaced by their least-squares residuals on the covariates{details} (Kwan et al. "
        "2023)."
    )
    if not settings["guards"]:
        return text
    return (
        f"{text} To keep the covariates from re-entering, pairs were scored with {weights} of the covariates, "
        "continuous covariates entered as quadratic splines where the sample size allowed, values shared by over a "
        "tenth of the samples were treated as missing"
        + ", and skewed non-negative data was logged" * (settings["transform"] == "auto")
        + "."
    )


def _pair_rules(settings: dict[str, Any]) -> str:
    scope = "all pairs of features"
    if settings["candidates"]:
        scope = f"{settings['candidates']:,} candidate pairs"
    elif settings["filter_features"]:
        scope = f"all pairs of the {settings['filter_features']:,} features with the most extreme rank sums"
    criterion = "the Cox score statistic" if settings["survival"] else "the tau criterion"
    k = settings["k"]
    choice = f"k = {k[0]}" if len(k) == 1 else f"k chosen between {min(k)} and {max(k)} by {criterion}"
    classes = f", {settings['multiclass']}" * (len(settings["classes"]) > 2)
    return f"Top-scoring pair rules (k-TSP; Tan et al. 2005) were chosen among {scope}{classes}, with {choice}."


def _learner(settings: dict[str, Any]) -> str:
    ridge_cox = settings.get("survival") and settings["learner"] in ("linear", "logistic")
    learner = "ridge Cox regression" if ridge_cox else _LEARNERS.get(settings["learner"], settings["learner_settings"])
    return f"Each panel was scored by {learner}."


@singledispatch
def _sentences(result: Result) -> list[str]:
    raise NotImplementedError


def _comparison(settings: dict[str, Any], adjustments: list[str]) -> list[str]:
    models = settings["models"]
    return [
        _data(settings),
        _pair_rules(settings),
        *(_adjustment(settings, adjust) for adjust in adjustments),
        "LASSO's penalty minimised ten-fold misclassification." * ("lasso" in models),
        "Random forests had 500 trees." * ("forest" in models),
        _splits(settings),
        "Measures were averaged over folds, with 95% intervals from twice the between-fold variance of that mean, "
        "less the variance that repeating removes.",
    ]


@_sentences.register
def _(result: Comparison) -> list[str]:
    return _comparison(result.settings, result.settings["adjustments"])


@_sentences.register
def _(result: Discovery) -> list[str]:
    settings, test = result.settings, result.random_test
    within = " among people of similar covariate risk" * (
        result.adjust in ("residual", "weight") and bool(settings["covariates"])
    )
    return [
        *_comparison(settings, [result.adjust]),
        f"The top score was tested by {settings['permutations']:,} permutations of the outcome{within}."
        * bool(settings["permutations"]),
        f"The procedure was repeated on {test['draws']:,} random sets of {test['size']} features (Ellis et al. 2024)."
        if test
        else "",
        "The gain over the covariates was estimated by nested cross-validation." * bool(settings["covariates"]),
    ]


@_sentences.register
def _(result: Prediction) -> list[str]:
    settings = result.settings
    text = (
        f"A fixed rule of {len(result.pairs)} top-scoring pairs (Tan et al. 2005) was applied to "
        f"{settings['samples']:,} samples."
    )
    if "bootstraps" not in settings:
        return [text]
    unit = "subjects" if settings["by_subject"] else "samples"
    return [text, f"Intervals are 95% percentiles of {settings['bootstraps']:,} bootstrap resamples of {unit}."]


@_sentences.register
def _(result: Baseline) -> list[str]:
    settings, tests = result.settings, result.tests
    subject = (
        f"The panel's {tests['size'].iloc[0]} features were" if len(tests) == 1 else f"Each of {len(tests)} panels was"
    )
    if settings["origin"] == "this-data":
        subject = (
            "As the panel was chosen on these samples, as many features were chosen again in each training fold, by "
            "their correlation with the outcome, and were"
        )
    matched = f", matched on {_listed(settings['match'])}" if settings["match"] else ""
    removed = [f"a metagene of {settings['metagene']} features"] * bool(settings["metagene"])
    removed += [f"{settings['components']} principal components"] * bool(settings["components"])
    holdout = settings["external"] or settings["holdout"]
    return [
        _data(settings),
        f"Every feature was first adjusted for {_listed(removed)} (Venet et al. 2011)." if removed else "",
        f"{subject} compared with {tests['draws'].max():,} random panels of the same size{matched} (Ellis et al. 2024)"
        + ", with the covariates in every model of that test" * bool(settings["covariates"])
        + ".",
        _learner(settings),
        _splits(settings),
        f"Any signal was tested by {settings['permutations']:,} permutations of the outcome."
        * bool(settings["permutations"]),
        "Thresholds maximised Youden's J on the training samples." * (not settings["survival"]),
        f"The 95% intervals come from {settings['bootstraps']:,} bootstrap resamples"
        + (" (percentiles)." if holdout else ", with their variance doubled to allow for training variability."),
        "False discovery rates follow Benjamini and Hochberg." * (len(tests) > 1),
    ]


@_sentences.register
def _(result: Sweep) -> list[str]:
    settings = result.settings
    return [
        _data(settings),
        f"For each of {result.summary['outcome'].nunique():,} outcomes, {settings['draws']:,} random panels of each "
        f"of {_listed(settings['sizes'])} features were compared with all features (Ellis et al. 2024), among the "
        "people at risk.",
        _learner(settings),
        "Outcomes that excluded only a small share of people shared the features' covariance and scaling."
        * settings["shared_covariance"],
        _splits(settings),
        f"Paired differences have 95% intervals from {settings['bootstraps']:,} bootstrap resamples, and "
        "Benjamini-Hochberg q-values across outcomes within each size.",
    ]


@_sentences.register
def _(result: CaseStudies) -> list[str]:
    return [
        "All data was simulated.",
        *(f"For {name}: " + " ".join(filter(None, _sentences(study))) for name, study in result.studies.items()),
    ]


@_sentences.register
def _(result: PairSimulations) -> list[str]:
    settings = result.settings
    return [
        f"The two simulation studies of Kwan et al. 2023 were run with 200 samples: the first {settings['runs']:,} "
        f"times, and the second {settings['runs_per_correlation']} times at each correlation from -1 to 1. X3 and X4 "
        "were drawn given a provisional class independent of the covariate, and the outcome from its posterior."
    ]
