"""The pair paper's simulation: one pair that follows a covariate, and one that follows the outcome."""

import numpy as np
import pandas as pd

from pairmark.arrays import Floats, Ints
from pairmark.cohort.likelihood import logistic
from pairmark.randomness import generator

_SINGULAR = 1e-9


def simulate_two_pairs(
    samples: int = 200, correlation: float = 0.0, random_state: int = 0
) -> tuple[pd.DataFrame, Ints]:
    """X1 to X4 with the covariate Z, and the outcome.

    X3 and X4 are drawn given a provisional class that is independent of Z, and the outcome from its
    posterior given them and Z. That is the reading under which the paper's scores come out.

    Parameters
    ----------
    samples
        The size of the study.
    correlation
        Between the two features of each pair, within a group, from -1 to 1.
    random_state
        The same number gives the same study.

    Returns
    -------
    X : DataFrame
        X1 and X2 follow Z alone. X3 and X4 follow the outcome.
    y : ndarray
        1 for a case, and 0 for a control.

    Examples
    --------
    >>> import pairmark as pm
    >>> X, y = pm.datasets.simulate_two_pairs()
    >>> sorted(pm.KTSPClassifier(k=1, covariates=["Z"]).fit(X, y).pairs_.loc[0, ["higher", "lower"]])
    ['X3', 'X4']
    """
    random = generator(random_state, "two pairs")
    covariate, provisional = random.integers(0, 2, (2, samples))

    def pair(group: Ints, mean: float, variance: float) -> Floats:
        shared, opposed = random.normal(size=(2, samples)) * np.sqrt(
            variance * np.array([[1 + correlation], [1 - correlation]]) / 2
        )
        return np.array([mean * group + shared + opposed, mean * (1 - group) + shared - opposed])

    confounded, independent = pair(covariate, 5, 2), pair(provisional, 2.5, 3)
    # The likelihood ratio depends on X3 - X4 alone. At a correlation of 1 that difference gives the class away.
    evidence = 2.5 * (independent[0] - independent[1]) / (3 * max(1 - correlation, _SINGULAR))
    prior = np.log(0.95 / 0.05) * (2 * covariate - 1)
    outcome = (random.random(samples) < logistic(prior + evidence)).astype(int)
    return pd.DataFrame({**dict(zip(["X1", "X2", "X3", "X4"], [*confounded, *independent])), "Z": covariate}), outcome
