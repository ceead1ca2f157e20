"""A simulated stand-in for the pair paper's CRIC sample, whose data is not public."""

import numpy as np
import pandas as pd

from pairmark.randomness import generator

KIDNEY_COVARIATES = [
    "age",
    "race",
    "sex",
    "smoked",
    "bmi",
    "hba1c",
    "arterial_pressure",
    "urine_albumin",
    "serum_creatinine",
    "ace_or_arb",
]
_SAMPLES, _IONS, _ADVANCED = 977, 698, 200


def simulate_kidney_cohort(random_state: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """977 people x 698 logged ions and `KIDNEY_COVARIATES`, and whether each is one of 200 advanced cases.

    `confounded_a` and `confounded_b` follow albumin and creatinine and nothing else. `independent_a`
    and `independent_b` follow the outcome, more weakly. A tenth of the other ions follow the covariates a little.

    Parameters
    ----------
    random_state
        The same number gives the same study.

    Returns
    -------
    X : DataFrame
        The ions and the ten covariates.
    y : Series
        Named `advanced`.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_kidney_cohort()
    >>> X.shape, int(y.sum())
    ((977, 708), 200)
    """
    random = generator(random_state, "kidney")
    albumin, creatinine, age, pressure = random.normal(size=(4, _SAMPLES))
    creatinine = 0.3 * albumin + np.sqrt(1 - 0.3**2) * creatinine
    severity = 1.0 * albumin + 1.6 * creatinine + 0.2 * age + random.logistic(size=_SAMPLES)
    advanced = severity >= np.sort(severity)[-_ADVANCED]
    ions = random.normal(size=(_SAMPLES, 12)) @ random.normal(0, 0.12, (12, _IONS)) + random.normal(
        size=(_SAMPLES, _IONS)
    )
    slopes = random.normal(0, 0.2, (3, _IONS)) * (random.random(_IONS) < 0.1)
    ions += np.column_stack([albumin, creatinine, age]) @ slopes + random.normal(0, 1.5, _IONS)
    ions[:, :4] = 0.8 * random.normal(size=(_SAMPLES, 4))
    ions[:, :2] += np.column_stack([0.9 * albumin + 0.4 * creatinine, -1.1 * creatinine]) - [0.3, -0.3]
    ions[:, 2:4] += 9 + 0.58 * np.outer(advanced - 0.5, [1, -1])
    names = [
        "confounded_a",
        "confounded_b",
        "independent_a",
        "independent_b",
        *(f"ion_{n}" for n in range(5, _IONS + 1)),
    ]
    covariates = [
        60 + 9 * age,
        random.choice(["Black", "White", "Other"], _SAMPLES, p=[0.42, 0.45, 0.13]),
        random.choice(["Female", "Male"], _SAMPLES, p=[0.44, 0.56]),
        random.random(_SAMPLES) < 0.57,
        random.normal(34, 7, _SAMPLES),
        random.normal(7.6, 1.5, _SAMPLES),
        90 + 13 * pressure,
        5 + 1.8 * albumin,
        1.9 + 0.4 * creatinine,
        random.random(_SAMPLES) < 0.8,
    ]
    table = pd.DataFrame(10 + ions, columns=names).assign(**dict(zip(KIDNEY_COVARIATES, covariates)))
    return table, pd.Series(advanced, name="advanced")
