"""The one way kernels are compiled."""

from collections.abc import Callable, Sequence
from typing import Any

import numba


def kernel[**P, R](function: Callable[P, R], *, reorder_sums: bool = False) -> Callable[P, R]:
    """Compile on first use, serial and without the GIL, so that plain threads and forks are safe."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    if reorder_sums:
        options["fastmath"] = {"reassoc", "contract", "nsz"}
    try:
        compiled: Callable[P, R] = numba.njit(function, cache=True, **options)
    except RuntimeError:
        # No folder is writable, as in a read-only container image: compile in each process instead.
        compiled = numba.njit(function, **options)
    return compiled


def summing_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A kernel whose floating-point sums may be reordered, which lets dot products vectorise."""
    return kernel(function, reorder_sums=True)


def array_data(context: Any, builder: Any, signature: Any, arrays: Sequence[Any]) -> list[Any]:
    """Inside an intrinsic, pointers to the values of its first arguments."""
    return [context.make_array(kind)(context, builder, value).data for kind, value in zip(signature.args, arrays)]
