"""Survival in the groups that a rule calls higher and lower risk."""

import numpy as np
import pandas as pd

from pairmark.cohort.outcome import Outcome
from pairmark.evaluation.intervals import Estimate
from pairmark.evaluation.time_to_event import hazard_ratio, kaplan_meier
from pairmark.rules.model import RISK_GROUPS


def risk_group_tables(
    outcome: Outcome, margins: np.ndarray, basis: np.ndarray, inflation: float = 1.0
) -> dict[str, pd.DataFrame]:
    """Kaplan-Meier curves, and hazard ratios alone and given the covariates' `basis`."""
    higher = margins > 0
    groups = {name: members for name, members in zip(RISK_GROUPS, (~higher, higher)) if members.any()}
    curves = pd.concat([kaplan_meier(outcome, members).assign(group=name) for name, members in groups.items()])
    exposures = {"per SD of the margin": margins / (margins.std() or 1), "higher against lower risk": higher * 1.0}
    ratios = [
        (name, bool(known.shape[1]), *hazard_ratio(outcome, exposure, known, inflation))
        for known in ([basis[:, :0], basis] if basis.shape[1] else [basis])
        for name, exposure in exposures.items()
    ]
    return {
        "survival_curves": curves.reset_index(drop=True),
        "hazard_ratios": pd.DataFrame(ratios, columns=["exposure", "given_covariates", *Estimate._fields]),
    }
