import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from pairmark.cohort.likeness import tree_leaves


@pytest.mark.parametrize("most_leaves", [7, 200])
@pytest.mark.parametrize("seed", range(4))
def test_the_leaves_are_those_of_scikit_learns_tree(seed, most_leaves):
    random = np.random.default_rng(seed)
    predictors = np.column_stack([random.integers(top, size=300) for top in (2, 1000, 2, 9)]).astype(float)
    targets = random.normal(size=(300, 20)) + np.sin(predictors) @ random.normal(size=(4, 20))
    tree = DecisionTreeRegressor(min_samples_leaf=6, max_leaf_nodes=most_leaves, random_state=0)
    expected = tree.fit(predictors, targets).apply(predictors)
    assert np.array_equal(pd.factorize(tree_leaves(predictors, targets, 6, most_leaves))[0], pd.factorize(expected)[0])
