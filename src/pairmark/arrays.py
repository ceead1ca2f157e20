"""The kinds of array that functions take and return. Shapes are given where they are used."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
"""Double precision, except that a biobank's features and scores are single."""
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = Ints | Bools | slice
"""Anything that picks samples."""
