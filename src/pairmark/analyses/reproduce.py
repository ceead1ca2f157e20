"""The two papers' analyses, on simulated data: their own cohorts are not public."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pairmark.adjust.coding import Coded, main_terms
from pairmark.adjust.residuals import fit_residuals
from pairmark.analyses.baseline.analysis import baseline
from pairmark.analyses.discover import discover
from pairmark.analyses.sweep.analysis import sweep
from pairmark.arrays import Floats, Ints
from pairmark.cohort.binary import classes_of
from pairmark.cohort.covariates import Covariates
from pairmark.datasets import KIDNEY_COVARIATES, Biobank, simulate_biobank, simulate_kidney_cohort, simulate_two_pairs
from pairmark.learners.boosting import Boosting
from pairmark.learners.final_rule import pair_scores
from pairmark.parallel import Workers
from pairmark.plot.subjects import PairView
from pairmark.randomness import generator
from pairmark.results.discovery import Discovery
from pairmark.results.reproduction import CaseStudies, PairSimulations
from pairmark.results.sweep import Sweep
from pairmark.scan.ranks import rank_samples
from pairmark.specs.analyses import BaselineSpec, DiscoverSpec, SweepSpec
from pairmark.specs.requests import ReproduceRequest

_PAIR_SCORES = [("X1, X2", "raw"), ("X1, X2", "residual"), ("X3, X4", "raw"), ("X3, X4", "residual")]
_PAPER_SCORES = [0.64, 0.07, 0.38, 0.33]
_CASE_STUDIES: dict[str, dict[str, object]] = {
    "dementia": {
        "covariates": ["age", "sex", "apoe4", "education"],
        "covariate_sets": {"no age": ["sex", "apoe4", "education"]},
        "reference": {"Guo, real panel": 0.84, "Guo, real panel + demographics": 0.91},
    },
    "hip fracture": {"covariates": ["sex", "site", "ethnicity"], "reference": {"Austin, real model": 0.765}},
}


def _two_pair_run(correlation: float, seed: int) -> tuple[list[float], list[Floats], Ints]:
    """The four scores of `_PAIR_SCORES`, the values behind each, and the outcome."""
    table, outcome = simulate_two_pairs(correlation=correlation, random_state=seed)
    raw, covariates = np.hsplit(table.to_numpy(dtype=float), [4])
    coded = Covariates(("Z",), covariates, (None,))
    residuals = fit_residuals(raw, *Coded.fit(main_terms(coded, splines=False), coded), guards=False)[1]
    values = [raw[:, :2], residuals[:, :2], raw[:, 2:], residuals[:, 2:]]
    weights = classes_of(outcome, (0, 1)).plain_weights()
    votes = rank_samples(np.hstack(values), Workers()).votes(np.arange(0, 8, 2), np.arange(1, 8, 2))
    return np.abs(pair_scores(votes, weights)).tolist(), values, outcome


def _two_pair_summary(correlation: float, seeds: Ints) -> pd.DataFrame:
    scores = np.array([_two_pair_run(correlation, seed)[0] for seed in seeds.tolist()])
    low, high = np.percentile(scores, [2.5, 97.5], axis=0)
    return pd.DataFrame(_PAIR_SCORES, columns=["pair", "values"]).assign(
        estimate=scores.mean(axis=0), low=low, high=high
    )


def pair_simulations(request: ReproduceRequest) -> PairSimulations:
    """Both of the pair paper's simulation studies."""
    runs, each = (400, 4) if request.quick else (2000, 40)
    grid = np.linspace(-1, 1, 201).round(2)
    seeds = generator(request.random_state, "runs").integers(2**62, size=runs + each * len(grid))
    second = replace(Workers.create(request), count=1).map(
        lambda item: _two_pair_summary(*item).assign(correlation=item[0]),
        zip(grid, seeds[runs:].reshape(-1, each)),
        "Simulating",
    )
    scores, values, outcome = _two_pair_run(0.0, int(seeds[0]))
    views = {
        f"{pair}, {kind}": PairView(
            f"{kind}: score {score:.2f}", pair[:2], pair[-2:], shown, outcome, ("Y = 0", "Y = 1")
        )
        for (pair, kind), score, shown in zip(_PAIR_SCORES, scores, values)
    }
    return PairSimulations(
        settings={"runs": runs, "runs_per_correlation": each, "seed": request.random_state},
        runs=runs,
        runs_per_correlation=each,
        summary=_two_pair_summary(0.0, seeds[:runs]).assign(paper=_PAPER_SCORES),
        by_correlation=pd.concat(second, ignore_index=True),
        views=views,
    )


def pair_cohort(request: ReproduceRequest) -> Discovery:
    """The pair paper's application, with LASSO and the forest unless it is to be quick."""
    X, y = simulate_kidney_cohort(request.random_state)
    compared = [] if request.quick else ["lasso", "forest"]
    spec = request.part(DiscoverSpec, case="advanced", covariates=KIDNEY_COVARIATES, compare=compared)
    return discover(X, y.map({True: "advanced", False: "early"}), spec)


def case_studies(request: ReproduceRequest) -> CaseStudies:
    """The baseline paper's Tables 1 and 2: an 80/20 split, 100 random panels and 10,000 bootstraps."""
    biobank, studies = _biobank(request, outcomes=1), {}
    design = {"origin": "independent", "holdout": 0.2, "draws": 100, "bootstraps": 200 if request.quick else 10_000}
    for name, options in _CASE_STUDIES.items():
        spec = request.part(BaselineSpec, learner=_learner(request), panel=biobank.panels[name], **design, **options)
        X = biobank.X.drop(columns=set(biobank.demographics) - set(spec.covariates))
        studies[name] = baseline(X, biobank.case_studies[name], spec)
    settings = {name: study.settings for name, study in studies.items()}
    return CaseStudies(settings={"seed": request.random_state, **settings}, studies=studies)


def outcome_sweep(request: ReproduceRequest) -> Sweep:
    """The baseline paper's sweep: 607 outcomes, five sizes, 100 draws and 100 bootstraps of a 20% test set."""
    biobank = _biobank(request, outcomes=40 if request.quick else 607)
    spec = request.part(
        SweepSpec, learner=_learner(request), covariates=["age", "sex"], draws=10 if request.quick else 100, holdout=0.2
    )
    result = sweep(biobank.X.drop(columns=set(biobank.demographics) - {"age", "sex"}), biobank.outcomes, spec)
    assert isinstance(result, Sweep)
    return result


def _learner(request: ReproduceRequest) -> object:
    return Boosting.as_published() if request.learner == "boosting" else request.learner


def _biobank(request: ReproduceRequest, outcomes: int) -> Biobank:
    if request.quick:
        return simulate_biobank(4000, 200, outcomes, random_state=request.random_state)
    return simulate_biobank(outcomes=outcomes, random_state=request.random_state)
