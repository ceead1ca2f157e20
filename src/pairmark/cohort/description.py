"""Describing who was analysed, and fingerprinting the numbers that went in."""

import hashlib

import numpy as np
import pandas as pd

from pairmark.cohort.cohort import Cohort
from pairmark.parallel import Workers, spans

_MOST_LEVELS_SHOWN = 12


def cohort_table(cohort: Cohort) -> pd.DataFrame:
    """The covariates by class: mean (SD) for numbers, and count (%) for levels."""
    outcome, covariates = cohort.outcome, cohort.covariates
    groups = [np.ones(len(cohort), bool), *(outcome.codes == code for code in range(len(outcome.classes)))]
    rows = [["Samples", *(f"{group.sum():,}" for group in groups)]]
    if cohort.subjects is not None:
        rows.append(["Subjects", *(f"{len(np.unique(cohort.subjects[group])):,}" for group in groups)])
    if outcome.time is not None:
        rows.append(["Follow-up time, mean (SD)", *(_mean_and_sd(outcome.time[group]) for group in groups)])
    for name, values, levels in zip(covariates.names, covariates.values.T, covariates.levels):
        present = np.unique(values)
        if levels is None and not set(present) <= {0, 1}:
            rows.append([f"{name}, mean (SD)", *(_mean_and_sd(values[group]) for group in groups)])
        elif len(present) > _MOST_LEVELS_SHOWN:
            rows.append([f"{name}, levels", *(str(len(np.unique(values[group]))) for group in groups)])
        else:
            for code in present.astype(int):
                label = f"{name} = {code if levels is None else levels[code]}, n (%)"
                rows.append([label, *(_count_and_share(values[group] == code) for group in groups)])
    return pd.DataFrame(rows, columns=["Characteristic", "Everyone", *map(str, outcome.classes)])


def _mean_and_sd(values: np.ndarray) -> str:
    return f"{values.mean():.4g} ({values.std(ddof=1):.3g})" if len(values) > 1 else ""


def _count_and_share(members: np.ndarray) -> str:
    return f"{members.sum():,} ({members.mean():.0%})" if len(members) else ""


def digest(matrix: np.ndarray, workers: Workers) -> str:
    """A SHA-256 of a matrix's shape and values, whatever its layout in memory."""

    def of_block(span: slice) -> bytes:
        return hashlib.sha256(np.ascontiguousarray(matrix[:, span].T).data).digest()

    blocks = workers.map(of_block, spans(matrix.shape[1], max(16, 2**19 // max(len(matrix), 1))))
    return hashlib.sha256(b"".join([repr(matrix.shape).encode(), *blocks])).hexdigest()


def cohort_digests(cohort: Cohort, workers: Workers) -> dict[str, str]:
    """Fingerprints of the analysed features, and of the outcome with the covariates."""
    outcome = cohort.outcome
    clinical = [outcome.codes, *([] if outcome.time is None else [outcome.time]), *cohort.covariates.values.T]
    return {"features": digest(cohort.values, workers), "clinical": digest(np.array(clinical, float).T, workers)}
