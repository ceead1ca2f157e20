"""The kinds of array that functions take and return. Shapes are given where they are used."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
"""Double precision, except that a biobank's features and scores are single."""
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]
type Rows = Ints | Bools | slice
"""Anything that picks samples."""
