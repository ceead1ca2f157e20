"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

import psutil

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
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{usable / 1e9:,.1f} GB. {remedy}"
        )
