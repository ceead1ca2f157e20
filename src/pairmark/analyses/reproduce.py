"""The two papers' analyses, on simulated data: their own cohorts are not public."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairmark.adjust.coding import fit_coding
from pairmark.adjust.residuals import fit_residuals
from pairmark.adjust.weights import unadjusted_weights
from pairmark.analyses.baseline import baseline
from pairmark.analyses.discover import discover
from pairmark.analyses.sweep import sweep
from pairmark.cohort.covariates import Covariates
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.table import without_columns
from pairmark.datasets import KIDNEY_COVARIATES, simulate_biobank, simulate_kidney_cohort, simulate_two_pairs
from pairmark.parallel import Workers
from pairmark.randomness import generator
from pairmark.results.discovery import Discovery, PairView
from pairmark.results.reproduction import CaseStudies, PairSimulations
from pairmark.results.sweep import Sweep
from pairmark.scan.ranks import rank_samples

_PAIR_SCORES = [("X1, X2", "raw"), ("X1, X2", "residual"), ("X3, X4", "raw"), ("X3, X4", "residual")]
_PAPER_SCORES = [0.64, 0.07, 0.38, 0.33]
_CASE_STUDIES: dict[str, dict[str, Any]] = {
    "dementia": {
        "covariates": ["age", "sex", "apoe4", "education"],
        "covariate_sets": {"no age": ["sex", "apoe4", "education"]},
        "reference": {"Guo, real panel": 0.84, "Guo, real panel + demographics": 0.91},
    },
    "hip fracture": {"covariates": ["sex", "site", "ethnicity"], "reference": {"Austin, real model": 0.765}},
}
_QUICK_BIOBANK: dict[str, Any] = {"people": 4000, "proteins": 200}


def _two_pair_run(correlation: float, seed: int) -> tuple[list[float], list[np.ndarray], np.ndarray]:
    """The four scores of `_PAIR_SCORES`, the values behind each, and the outcome."""
    table, outcome = simulate_two_pairs(correlation=correlation, random_state=seed)
    raw, covariates = np.hsplit(table.to_numpy(dtype=float), [4])
    coded = Covariates(("Z",), covariates, (None,))
    design = fit_coding(coded, splines=False)
    residuals = fit_residuals(raw, design, design.matrix(coded), guards=False)[1]
    values = [raw[:, :2], residuals[:, :2], raw[:, 2:], residuals[:, 2:]]
    weights = unadjusted_weights(Outcome(outcome, (0, 1)))
    votes = rank_samples(np.hstack(values), Workers()).votes(np.arange(0, 8, 2), np.arange(1, 8, 2))
    return (np.abs(weights @ votes) / np.abs(weights).sum()).tolist(), values, outcome


def _two_pair_summary(correlation: float, seeds: np.ndarray) -> pd.DataFrame:
    scores = np.array([_two_pair_run(correlation, seed)[0] for seed in seeds.tolist()])
    low, high = np.percentile(scores, [2.5, 97.5], axis=0)
    return pd.DataFrame(_PAIR_SCORES, columns=["pair", "values"]).assign(
        estimate=scores.mean(axis=0), low=low, high=high
    )


def pair_simulations(quick: bool, random_state: int, n_jobs: int | None, progress: Any) -> PairSimulations:
    """Both of the pair paper's simulation studies."""
    runs, each = (400, 4) if quick else (2000, 40)
    grid = np.linspace(-1, 1, 201).round(2)
    seeds = generator(random_state, "runs").integers(2**62, size=runs + each * len(grid))
    second = Workers(1, progress).map(
        lambda item: _two_pair_summary(*item).assign(correlation=item[0]),
        zip(grid, seeds[runs:].reshape(-1, each)),
        "Simulating",
    )
    scores, values, outcome = _two_pair_run(0.0, int(seeds[0]))
    views = {
        f"{pair}, {kind}": PairView(f"{kind}: score {score:.2f}", pair[:2], pair[-2:], own, outcome, ("Y = 0", "Y = 1"))
        for (pair, kind), score, own in zip(_PAIR_SCORES, scores, values)
    }
    return PairSimulations(
        settings={"runs": runs, "runs_per_correlation": each, "seed": random_state},
        summary=_two_pair_summary(0.0, seeds[:runs]).assign(paper=_PAPER_SCORES),
        by_correlation=pd.concat(second, ignore_index=True),
        views=views,
    )


def pair_cohort(quick: bool, repeats: int | None, random_state: int, **run: Any) -> Discovery:
    """The pair paper's application, with LASSO and the forest unless `quick`."""
    X, y = simulate_kidney_cohort(random_state)
    labels = y.map({True: "advanced", False: "early"})
    compared = [] if quick else ["lasso", "forest"]
    return discover(
        X,
        labels,
        case="advanced",
        covariates=KIDNEY_COVARIATES,
        compare=compared,
        repeats=repeats,
        random_state=random_state,
        **run,
    )


def case_studies(quick: bool, learner: str, random_state: int, **run: Any) -> CaseStudies:
    """The baseline paper's Tables 1 and 2: an 80/20 split, 100 random panels and 10,000 bootstraps."""
    biobank = simulate_biobank(**(_QUICK_BIOBANK if quick else {}), outcomes=1, random_state=random_state)
    studies = {}
    for name, design in _CASE_STUDIES.items():
        X = without_columns(biobank.X, set(biobank.demographics) - set(design["covariates"]))
        studies[name] = baseline(
            X,
            biobank.case_studies[name],
            panel=biobank.panels[name],
            origin="independent",
            holdout=0.2,
            draws=100,
            bootstraps=200 if quick else 10_000,
            learner=learner,
            random_state=random_state,
            **design,
            **run,
        )
    return CaseStudies(settings={"seed": random_state, **{n: s.settings for n, s in studies.items()}}, studies=studies)


def outcome_sweep(quick: bool, learner: str, out: Path, random_state: int, **run: Any) -> Sweep:
    """The baseline paper's sweep: 607 outcomes, five sizes, 100 draws and 100 bootstraps of a 20% test set."""
    biobank = simulate_biobank(
        **(_QUICK_BIOBANK if quick else {}), outcomes=40 if quick else 607, random_state=random_state
    )
    result: Sweep = sweep(
        without_columns(biobank.X, set(biobank.demographics) - {"age", "sex"}),
        biobank.outcomes,
        covariates=["age", "sex"],
        draws=10 if quick else 100,
        holdout=0.2,
        learner=learner,
        out=out,
        report=False,
        random_state=random_state,
        **run,
    )
    return result
