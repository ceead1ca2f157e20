"""Writing a result's tables, figures, report and run record."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from pairmark._version import __version__
from pairmark.output_folder import RECORD, replace_result, require_room
from pairmark.report.page import report_files
from pairmark.report.tables import csv_bytes
from pairmark.results.base import Result

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "matplotlib")


def save_result(result: Result, folder: Path, force: bool) -> Path:
    """Everything is made in memory first, so a failure to draw leaves no partial output."""
    require_room(folder, force)
    files = {f"{name}.csv": csv_bytes(table) for name, table in result.tables().items() if len(table)}
    files |= result.attachments() | report_files(result)
    record = {
        "analysis": result.kind,
        "command": result.command,
        "simulated": result.simulated,
        "seed": result.settings.get("seed"),
        "settings": result.settings,
        "versions": {"pairmark": __version__, "python": platform.python_version()}
        | {n: version(n) for n in _LIBRARIES},
        "input_hashes": result.inputs,
        "findings": [finding._asdict() for finding in result.findings()],
        "cautions": result.cautions(),
        "notes": result.notes,
        "left_out": [asdict(entry) for entry in result.left_out],
        "files": sorted(files),
    }
    files[RECORD] = (json.dumps(record, indent=2, ensure_ascii=False, default=_plain) + "\n").encode()
    replace_result(folder, files, force)
    return folder / "report.html"


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
