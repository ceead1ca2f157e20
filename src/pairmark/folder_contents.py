"""Telling which of an output folder's files are pairmark's, and which run they belong to."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RECORD = "run.json"
MANIFEST = "sweep.json"
PIECES = "pieces"

_PIECE = r"(group\d+-fold\d+-\w+-draw\d+-outcome\d+\.npz|panels\.json|shards\.txt)"


@dataclass(frozen=True)
class Contents:
    result: list[str]
    """The files of the finished result, its record first."""
    result_stamp: str | None
    sweep: list[str]
    """The files that a sweep resumes from, its manifest last."""
    sweep_stamp: str | None

    @classmethod
    def of(cls, folder: Path) -> Contents:
        """A record or a manifest that is not pairmark's lists nothing."""
        record, manifest = _read(folder / RECORD), _read(folder / MANIFEST)
        result, result_stamp, sweep, sweep_stamp = [], None, [], None
        if "pairmark_version" in manifest and "pieces" in manifest:
            sweep_stamp = stamp_of(manifest)
            pattern = re.compile(piece_prefix(sweep_stamp, manifest.get("format_version")) + _PIECE)
            sweep = [f"{PIECES}/{path.name}" for path in (folder / PIECES).glob("*") if pattern.fullmatch(path.name)]
            sweep.append(MANIFEST)
        try:
            if "pairmark" in record["versions"]:
                result = [RECORD, *safe_names(record["files"])]
                # The record of a sweep of format 1 has no stamp.
                result_stamp = record.get("sweep_stamp", sweep_stamp if record.get("analysis") == "sweep" else None)
        except KeyError, TypeError:
            pass
        return cls(result, result_stamp, sweep, sweep_stamp)

    def has_result_of(self, stamp: str | None) -> bool:
        return stamp is not None and stamp == self.result_stamp == self.sweep_stamp

    def replaced_by(self, stamp: str | None) -> list[str]:
        """What a new result takes the place of. A sweep keeps its own pieces."""
        return self.result + ([] if stamp == self.sweep_stamp else self.sweep)


def stamp_of(content: object) -> str:
    """A digest of what JSON holds, however it is laid out. A manifest's stands for its run's inputs and settings."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def piece_prefix(stamp: str, format_version: object) -> str:
    """Keeps a run from writing over pieces that another has left."""
    return "" if format_version == 1 else f"{stamp[:12]}-"


def safe_names(names: list[str]) -> list[str]:
    """A list read from disk must not reach outside the folder."""
    return [name for name in names if Path(name).name and not Path(name).is_absolute() and ".." not in Path(name).parts]


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError, RecursionError:
        return {}
    return content if isinstance(content, dict) else {}
