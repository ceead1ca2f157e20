"""A simulated stand-in for the baseline paper's UK Biobank proteomics cohort, whose data is not public."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pairmark.arrays import Floats, Ints
from pairmark.parallel import spans
from pairmark.randomness import generator

_FACTORS = 40
_FEWEST_CASES, _MEDIAN_CASES, _MOST_CASES, _PEOPLE = 51, 422, 22_410, 52_956
_CASE_STUDIES = {"dementia": (1454, 11), "hip fracture": (692, 18)}


@dataclass(frozen=True)
class Biobank:
    """Simulated people. `X` has the proteins and the `demographics` columns."""

    X: pd.DataFrame
    demographics: list[str]
    outcomes: pd.DataFrame
    case_studies: pd.DataFrame
    panels: dict[str, list[str]]
    """The proteins planted in each case study."""


def simulate_biobank(
    people: int = _PEOPLE,
    proteins: int = 2923,
    outcomes: int = 607,
    at_risk_varies: bool = False,
    random_state: int = 0,
) -> Biobank:
    """Correlated proteins with missing values, and outcomes with 51 to 22,410 cases (median 422) at full size.

    With `at_risk_varies`, a tenth of the outcomes are restricted to one sex, and each outcome leaves
    out its own prevalent cases: a quarter of those who have it.

    Parameters
    ----------
    people, proteins, outcomes
        The size of the cohort. The defaults are the paper's.
    at_risk_varies
        Whether some people are not at risk of some outcomes, which are then blank.
    random_state
        The same number gives the same study.

    Returns
    -------
    Biobank
        The proteins and demographics, the outcomes, and two case studies with planted panels.

    Examples
    --------
    >>> import pairmark as pm
    >>> pm.datasets.simulate_biobank(people=2000, proteins=60, outcomes=8).outcomes.shape
    (2000, 8)
    """
    random = generator(random_state, "biobank")
    age, is_male = random.normal(size=people), random.random(people) < 0.46
    apoe4, education, site = (
        random.binomial(2, 0.15, people),
        random.normal(size=people),
        random.integers(22, size=people),
    )
    hidden = np.vstack([age, is_male - 0.46, random.normal(size=(_FACTORS, people))]).astype(np.float32)
    loadings = random.normal(size=(proteins, len(hidden))) * np.r_[0.15, 0.3, 0.4 / np.sqrt(np.arange(_FACTORS) + 1)]
    values = np.empty((proteins, people))
    for span in spans(proteins, 64):
        noise = random.standard_normal((span.stop - span.start, people), np.float32)
        values[span] = loadings[span].astype(np.float32) @ hidden + noise

    def liability(strength: float, markers: Ints, marker_strength: float) -> Floats:
        mixture = random.normal(size=_FACTORS) / np.sqrt(np.arange(_FACTORS) + 1) / 2
        specific = random.choice([-1, 1], len(markers)) @ values[markers] / np.sqrt(len(markers))
        systematic: Floats = strength * (mixture.astype(np.float32) @ hidden[2:]) + marker_strength * specific
        return systematic + random.normal(size=people)

    status = np.empty((outcomes, people), np.float32)
    for number, count in enumerate(_case_counts(outcomes, people, random)):
        risk = liability(random.uniform(0, 0.5), random.choice(proteins, 5), random.uniform(0, 0.3))
        risk += random.normal(0.15, 0.15) * age + random.normal(0, 0.2) * is_male
        eligible = is_male == (number % 40 == 9) if at_risk_varies and number % 10 == 9 else np.ones(people, bool)
        status[number] = np.where(
            eligible, _highest(np.where(eligible, risk, -np.inf), min(count, eligible.sum() // 2)), np.nan
        )
        if at_risk_varies:
            status[number, (status[number] == 1) & (random.random(people) < 0.25)] = np.nan

    names = np.array([f"protein_{number + 1}" for number in range(proteins)])
    known_risks = {"dementia": 0.65 * age + 0.6 * apoe4 - 0.1 * education, "hip fracture": 0.25 * age - 0.25 * is_male}
    markers = {
        name: random.choice(proteins, min(size, proteins // 4), replace=False)
        for name, (_, size) in _CASE_STUDIES.items()
    }
    studies = {
        name: _highest(known_risks[name] + liability(0.3, markers[name], 0.4), max(count * people // _PEOPLE, 20))
        for name, (count, _) in _CASE_STUDIES.items()
    }
    for protein, share in zip(values, random.beta(1, 12, proteins)):
        protein[random.integers(people, size=int(share * people))] = np.nan
    ids = pd.Index([f"P{number + 1:06}" for number in range(people)], name="sample_id")
    demographics = {
        "age": (57 + 8 * age).round(1),
        "sex": np.where(is_male, "male", "female"),
        "apoe4": apoe4,
        "education": (14 + 3 * education).round(),
        "site": np.char.add("site ", (site + 1).astype(str)),
        "ethnicity": random.choice(["group A", "group B", "group C"], people, p=[0.93, 0.04, 0.03]),
    }
    table = pd.DataFrame(values.T, ids, names, copy=False)
    for name, column in demographics.items():
        table[name] = column
    return Biobank(
        table,
        list(demographics),
        pd.DataFrame(status.T, ids, [f"outcome_{number + 1}" for number in range(outcomes)]),
        pd.DataFrame(studies, ids),
        {name: names[planted].tolist() for name, planted in markers.items()},
    )


def _highest(risk: Floats, count: int) -> Ints:
    return np.where(risk >= np.partition(risk, -count)[-count], 1, 0)


def _case_counts(outcomes: int, people: int, random: np.random.Generator) -> Ints:
    """Log-uniform below the median and log-normal above it, which follows the paper's counts closely."""
    places = np.linspace(0, 1, outcomes) if outcomes > 1 else np.array([0.5])
    lower = _FEWEST_CASES * (_MEDIAN_CASES / _FEWEST_CASES) ** (2 * places)
    upper = _MEDIAN_CASES * (_MOST_CASES / _MEDIAN_CASES) ** (ndtri(0.5 + np.abs(places - 0.5) * 0.994) / ndtri(0.997))
    counts = np.where(places < 0.5, lower, upper) * people / _PEOPLE
    return random.permutation(np.maximum(counts.round(), 15).astype(int))
