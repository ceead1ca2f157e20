"""Describing who was analysed, and fingerprinting the numbers that went in."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from pairmark.arrays import Bools, Floats, Ints
from pairmark.cohort.cohort import Cohort
from pairmark.cohort.continuous import Continuous
from pairmark.cohort.covariates import FEWEST_DESCRIBED
from pairmark.cohort.first_look import FirstLook, Grouping
from pairmark.cohort.labels import label_text
from pairmark.cohort.outcome import Outcome
from pairmark.cohort.sampling import Partition
from pairmark.cohort.time_to_event import Survival
from pairmark.names import fold
from pairmark.parallel import Workers, spans
from pairmark.wording import number_text

_MOST_LEVELS_SHOWN = 12


@dataclass(frozen=True)
class Splits:
    """How samples were held out."""

    seed: int
    folds: int = 1
    repeats: int = 1
    holdout: float | None = None
    sites: tuple[str, ...] = ()
    external: bool = False
    by_subject: bool = False
    matched: bool = False


@dataclass(frozen=True)
class Analysed:
    """What a result remembers of its cohort."""

    features: int
    covariates: tuple[str, ...]
    outcome: Outcome
    splits: Splits
    table: pd.DataFrame
    counts: bool = False
    coding: dict[str, str] = field(default_factory=dict)
    """How each covariate entered the model of all the samples, in words."""

    @classmethod
    def of(
        cls, cohort: Cohort, seed: int, partitions: Sequence[Partition] = (), holdout: float | None = None
    ) -> Analysed:
        sampling = cohort.sampling
        splits = Splits(
            seed,
            partitions[0].tested if partitions else 1,
            max(len(partitions), 1),
            holdout,
            sampling.site_names,
            sampling.is_test is not None,
            sampling.subjects is not None,
            sampling.sets is not None,
        )
        return cls(
            len(cohort.features),
            cohort.covariates.names,
            cohort.outcome,
            splits,
            _cohort_table(cohort),
            cohort.features.are_counts,
        )

    @property
    def samples(self) -> int:
        return len(self.outcome.codes)

    def tables(self) -> dict[str, pd.DataFrame]:
        coding = pd.DataFrame(self.coding.items(), columns=["Covariate", "Entered the model as"])
        return {"The analysed samples": self.table} | ({"How the covariates were coded": coding} if self.coding else {})

    def settings(self) -> dict[str, object]:
        sizes = {"samples": self.samples, "features": self.features, "classes": list(map(str, self.outcome.classes))}
        return sizes | asdict(self.splits) | {"coding": self.coding}


def first_look_at(cohort: Cohort, site_column: str, batch: str | None) -> FirstLook:
    sampling, batches = cohort.sampling, []
    if sampling.sites is not None:
        batches.append(Grouping(site_column, sampling.sites, sampling.site_names))
    if batch and fold(batch) != fold(site_column):
        batches.append(Grouping.of(batch, cohort.extras[batch].astype(object).map(label_text, na_action="ignore")))
    allowed_for = {
        each.name for each in batches if fold(each.name) in map(fold, (site_column, *cohort.covariates.names))
    }
    return FirstLook.of(
        cohort.features, sampling.in_order(np.arange(len(cohort))), cohort.outcome, batches, allowed_for
    )


def _cohort_table(cohort: Cohort) -> pd.DataFrame:
    """The covariates by class: mean (SD) for numbers, and count (%) for levels."""
    outcome, covariates = cohort.outcome, cohort.covariates
    groups = [np.ones(len(cohort), bool), *(outcome.codes == code for code in range(len(outcome.classes)))]
    rows = [["Samples", *(f"{group.sum():,}" for group in groups)]]
    if (subjects := cohort.sampling.subjects) is not None:
        rows.append(["Subjects", *(f"{len(np.unique(subjects[group])):,}" for group in groups)])
    if (sets := cohort.sampling.sets) is not None:
        rows.append(["Matched sets", *(f"{len(np.unique(sets[group])):,}" for group in groups)])
    if isinstance(outcome, Survival):
        rows.append(["Follow-up time, mean (SD)", *(_mean_and_sd(outcome.time[0, group]) for group in groups)])
    if isinstance(outcome, Continuous):
        rows.append(["Outcome, mean (SD)", *(_mean_and_sd(outcome.values[0, group]) for group in groups)])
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
    return pd.DataFrame(rows, columns=["Characteristic", "Everyone", *map(label_text, outcome.classes)])


def _mean_and_sd(values: Floats) -> str:
    if len(values) < FEWEST_DESCRIBED or (values != np.median(values)).sum() == 1:
        return ""
    return f"{number_text(float(values.mean()))} ({number_text(float(values.std(ddof=1)))})"


def _count_and_share(members: Bools) -> str:
    return f"{members.sum():,} ({members.mean():.0%})" if len(members) else ""


def digest(matrix: Floats | Ints, workers: Workers) -> str:
    """A SHA-256 of a matrix's shape and values, whatever its layout in memory."""

    def of_block(span: slice) -> bytes:
        return hashlib.sha256(np.ascontiguousarray(matrix[:, span].T).data).digest()

    blocks = workers.map(of_block, spans(matrix.shape[1], max(16, 2**19 // max(len(matrix), 1))))
    return hashlib.sha256(b"".join([repr(matrix.shape).encode(), *blocks])).hexdigest()


def cohort_digests(cohort: Cohort, workers: Workers) -> dict[str, str]:
    """Fingerprints of the analysed features, and of the outcome with the covariates."""
    clinical = [*cohort.outcome.columns, *cohort.covariates.values.T]
    return {
        "features": digest(cohort.features.values, workers),
        "clinical": digest(np.array(clinical, float).T, workers),
    }
