"""The simulations behind each row of each table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pairmark as pm
from pairmark.datasets import DATA_KINDS
from validation import designs, studies
from validation.thresholds import achieved
from validation.verdicts import baseline_verdicts, discover_verdicts, rates

SCENES = {
    "n = 100, no signal": (100, 0.0, False),
    "n = 100, weak signal": (100, 0.7, False),
    "n = 100, confounded, weak signal": (100, 0.7, True),
    "n = 300, confounded, strong signal": (300, 1.2, True),
}


def leakage(kind: str) -> dict[str, float]:
    return {
        "Plain residuals": studies.held_out_auroc(kind, 50, guards=False),
        "Residual": studies.held_out_auroc(kind, 400, adjust="residual"),
        "Weight": studies.held_out_auroc(kind, 400, adjust="weight"),
        **{
            f"Planted pair found, {adjust}": studies.planted_found(kind, 50, adjust)
            for adjust in ("residual", "weight")
        },
    }


def shares(p_values: Any) -> dict[str, float]:
    return {f"p ≤ {level}": float(np.mean(p_values <= level + 1e-9)) for level in (0.05, 0.25, 0.5)}


def top_score(*arguments: Any) -> dict[str, float]:
    return shares(studies.top_score_p_values(*arguments))


def wide_top_score(runs: int) -> dict[str, float]:
    return shares(studies.wide_top_score_p_values(runs))


def panel(origin: str, signal: float, column: str) -> dict[str, float]:
    return shares(studies.panel_p_values(origin, 400, signal)[column])


def large_panel(runs: int) -> dict[str, float]:
    lean = {"draws": 39, "repeats": 1, "permutations": 0, "bootstraps": 0, **studies.LEAN}
    drawn = (designs.equal_features(np.random.default_rng(run)) for run in range(runs))
    return shares(
        np.array([pm.baseline(X, y, panel=X.columns[:30], origin="independent", **lean).p_value for X, y, _ in drawn])
    )


def noise(*design: Any) -> dict[str, float]:
    return {f"{size} features": studies.cost_of_noise(*design, size, 10) for size in (11, 100)}


TABLES: dict[str, dict[str, Callable[[], Any]]] = {
    "discover's verdicts on nulls": {
        name: partial(rates, discover_verdicts, design, 400) for name, design in designs.NULLS.items()
    },
    **{
        f"{rule.capitalize()} on nulls": {
            name: partial(rates, discover_verdicts, design, 100, repeats=3, rule=rule)
            for name, design in designs.NULLS.items()
        }
        for rule in ("points", "ratios")
    },
    "Continuous outcomes on nulls": {
        f"{name}, {rule}": partial(rates, discover_verdicts, design, 200, repeats=3, rule=rule)
        for name, design in designs.CONTINUOUS_NULLS.items()
        for rule in ("vote", "ratios")
    },
    "baseline's verdicts on nulls": {
        name: partial(rates, baseline_verdicts, design, 400, repeats=3)
        for name, design in list(designs.NULLS.items())[:11]
    },
    "discover's verdicts on signals": {
        name: partial(rates, discover_verdicts, design, 200) for name, design in designs.SIGNALS.items()
    },
    "A threshold for 90% sensitivity": {
        f"{rule}, n = {samples}, shift {shift}": partial(achieved, rule, 100, samples, shift)
        for rule in ("vote", "points", "ratios", "panel")
        for samples, shift in ((100, 1.2), (200, 0.8), (600, 0.5))
    },
    "Leakage": {kind: partial(leakage, kind) for kind in DATA_KINDS},
    "compare's coverage": {name: partial(studies.compare_coverage, *scene, 150) for name, scene in SCENES.items()},
    "baseline's coverage": {name: partial(studies.baseline_coverage, *scene, 200) for name, scene in SCENES.items()},
    "p-values": {
        "Top score, unadjusted": partial(top_score, "none", False, 400),
        "Top score, residual, no confounding": partial(top_score, "residual", False, 400),
        "Top score, residual, confounded": partial(top_score, "residual", True, 400),
        "Top score, weight, confounded": partial(top_score, "weight", True, 400),
        "Top score, residual, confounded, floored": partial(top_score, "residual", True, 400, 200, "floor"),
        "Top score, residual, confounded, n = 60": partial(top_score, "residual", True, 400, 60),
        "Top score, 2,000 features, n = 60, stopping early": partial(wide_top_score, 400),
        "Arbitrary panel against random": partial(panel, "independent", 0.2, "random"),
        "An arbitrary 30 of 100 features": partial(large_panel, 400),
        "Any signal, on noise": partial(panel, "independent", 0, "signal"),
        "Panel picked on noise, this-data": partial(panel, "this-data", 0, "random"),
    },
    "Noise beside the covariates": {
        "n = 100, half are cases": partial(noise, 100, 0.5),
        "n = 1,000, 20% cases": partial(noise, 1000, 0.2),
        "n = 10,000, 2% cases": partial(noise, 10_000, 0.02),
    },
    "A useless rule beside the covariates": {
        f"n = {n}": partial(studies.cost_of_a_useless_rule, 50, n) for n in (100, 200, 500)
    },
    "Shared covariance": {"52,956 x 2,923, 12 of 607 outcomes": partial(studies.sharing_error, 52_956, 2923, 607, 12)},
}
