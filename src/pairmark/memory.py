"""Memory: refusing a job that cannot fit before it starts, and allocating for vector loops."""

import math
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from pairmark.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_memory() -> int:
    """Bytes this process may use: the machine's memory, or its container's limit if that is lower."""
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    total = int(psutil.virtual_memory().total)
    return min(total, int(limit)) if limit.isdigit() else total


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Raise if `job` needs more bytes than this machine has."""
    # No machine that runs Python lacks this much, and small fits should not pay for the look-up.
    if needed > 2**28 and needed > (usable := usable_memory()):
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this machine has {usable / 1e9:,.1f} GB. {remedy}"
        )


def aligned_empty[Number: np.generic](shape: tuple[int, ...], dtype: np.dtype[Number]) -> NDArray[Number]:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + 64, dtype)
    start = -spare.__array_interface__["data"][0] % 64 // dtype.itemsize
    return spare[start : start + size].reshape(shape)
