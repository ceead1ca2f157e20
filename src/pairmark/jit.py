"""The one way kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any], *, reorder_sums: bool = False) -> Callable[..., Any]:
    """Compile on first use, serial and without the GIL, so that plain threads and forks are safe."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    if reorder_sums:
        options["fastmath"] = {"reassoc", "contract", "nsz"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:
        # No folder is writable, as in a read-only container image: compile in each process instead.
        return numba.njit(function, **options)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose floating-point sums may be reordered, which lets dot products vectorise."""
    return kernel(function, reorder_sums=True)
