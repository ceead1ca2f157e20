"""The settings of a pair rule, checked once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pairmark.adjust.residuals import TRANSFORMS
from pairmark.cohort.cohort import Cohort
from pairmark.errors import InputError
from pairmark.names import find_name, match_names
from pairmark.settings import as_list, require_choice, require_count

ADJUSTMENTS = ("none", "center", "residual", "weight")
MOST_PAIRS = 200


@dataclass(frozen=True)
class PairOptions:
    """See `KTSPClassifier` for what each setting means."""

    k: tuple[int, ...] = tuple(range(2, 11))
    adjust: str = "none"
    guards: bool = True
    transform: str = "auto"
    scale: bool = False
    controls_only: bool = False
    filter_features: int | None = None
    candidates: np.ndarray | None = None
    multiclass: str = "one-vs-rest"

    @property
    def uses_residuals(self) -> bool:
        return self.adjust in ("center", "residual")

    @property
    def uses_covariates(self) -> bool:
        return self.adjust in ("residual", "weight")

    @property
    def is_weighted(self) -> bool:
        return self.adjust == "weight" or (self.adjust == "residual" and self.guards)

    def adjusted(self, adjust: str) -> "PairOptions":
        return replace(self, adjust=adjust)

    def described(self) -> dict[str, Any]:
        """The settings as plain values, for run records and model files."""
        count = None if self.candidates is None else len(self.candidates)
        return {**vars(self), "k": list(self.k), "candidates": count}


def pair_options(
    cohort: Cohort,
    *,
    k: Any = "auto",
    adjust: str | None = None,
    guards: bool = True,
    transform: str = "auto",
    scale: bool = False,
    controls_only: bool = False,
    filter_features: int | None = None,
    candidates: Any = None,
    multiclass: str = "one-vs-rest",
) -> PairOptions:
    """Check the user's settings against the cohort, and fill in the defaults that depend on it."""
    if len(cohort.features) < 2:
        raise InputError(f"A pair needs two features, but the data has {len(cohort.features)} feature(s).")
    if adjust is None:
        adjust = "none" if not cohort.covariates else "weight" if cohort.outcome.is_survival else "residual"
    require_adjustment(cohort, adjust)
    if controls_only and (cohort.outcome.is_multiclass or cohort.outcome.is_survival):
        raise InputError("A fit on controls only needs an outcome with two classes.")
    choices = PairOptions.k if isinstance(k, str) and k == "auto" else as_list(k) or [k]
    return PairOptions(
        tuple(sorted({require_count('k, unless "auto",', choice, 1, MOST_PAIRS) for choice in choices})),
        adjust,
        bool(guards),
        require_choice("transform", transform, TRANSFORMS),
        bool(scale),
        bool(controls_only),
        None if filter_features is None else require_count("The filter's size", filter_features, 2, 10**7),
        None if candidates is None else _candidate_columns(candidates, cohort.features),
        require_choice("multiclass", multiclass, ("one-vs-rest", "one-vs-one")),
    )


def require_adjustment(cohort: Cohort, adjust: str) -> str:
    """A known adjustment, for which the cohort has what it needs."""
    if require_choice("adjust", adjust, ADJUSTMENTS) == "residual" and not cohort.covariates:
        raise InputError('Adjusting by residuals needs covariates. Name some, or use "center" or "none".')
    return adjust


def _candidate_columns(candidates: Any, features: list[str]) -> np.ndarray:
    listed = np.asarray(candidates, dtype=object)
    if listed.ndim != 2 or listed.shape[1] != 2 or not len(listed):
        raise InputError("Candidate pairs must be a list of (feature, feature).")
    places = {name: place for place, name in enumerate(features)}
    spelled = match_names(listed.ravel(), features)

    def place_of(name: Any) -> int:
        if str(name) not in spelled and isinstance(name, int | np.integer) and 0 <= name < len(features):
            return int(name)
        return places[spelled.get(str(name)) or find_name(name, features, "candidate feature", "the data")]

    columns = np.array([place_of(name) for name in listed.ravel()]).reshape(-1, 2)
    if (same := columns[:, 0] == columns[:, 1]).any():
        raise InputError(f"The candidate pair {features[columns[same][0, 0]]!r} names one feature twice.")
    return columns
