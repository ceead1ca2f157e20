"""Writing a file so that it is either whole or untouched."""

import os
import uuid
from pathlib import Path

LOCK = ".lock"
"""Held in an output folder while its files are swapped."""


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside the target, flush to disk, then rename over it."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        partial.unlink(missing_ok=True)
