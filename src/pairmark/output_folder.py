"""Putting a result in a folder, so that it holds one whole result and the user's own files are safe.

New files are written aside, and only then swapped in by renames, under a lock. The run record goes out
first and comes in last, so a folder that has one is whole. The swap is journalled: if the process is
killed in that instant, the next run puts the earlier result back.
"""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from pairmark.errors import InputError
from pairmark.files import LOCK, write_atomically
from pairmark.names import examples

RECORD = "run.json"
_INCOMING, _OUTGOING, _JOURNAL = ".incoming", ".outgoing", ".swap.json"


def require_room(folder: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a folder that cannot or must not be written."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Results cannot be written to {folder}: {existing} is not a writable folder. Change --out.")
    if (folder / _JOURNAL).exists():
        with FileLock(folder / LOCK):
            _recover(folder)
    if (folder / RECORD).exists() and not force:
        raise InputError(f"{folder} already holds a result. Choose another --out, or add --force to replace it.")
    earlier = {(folder / name).resolve() for name in _earlier_files(folder)}
    if needed := [path for path in inputs if path.resolve() in earlier]:
        raise InputError(f"Replacing the result in {folder} would delete the input {needed[0]}. Choose another --out.")


def replace_result(folder: Path, files: dict[str, bytes], force: bool) -> None:
    """Write `files`, which include the run record, in place of any earlier result."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK):
            try:
                _swap(folder, files, force)
            finally:
                _recover(folder)
    except BaseException:
        if is_new and [path.name for path in folder.iterdir()] in ([], [LOCK]):
            shutil.rmtree(folder)
        raise


def _swap(folder: Path, files: dict[str, bytes], force: bool) -> None:
    _recover(folder)
    require_room(folder, force)
    earlier = _earlier_files(folder)
    if foreign := [name for name in files if name not in earlier and (folder / name).exists()]:
        raise InputError(f"{folder} has {examples(foreign)}, which pairmark did not write. Choose another --out.")
    for name, content in files.items():
        (folder / _INCOMING / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _INCOMING / name, content)
    arriving = sorted(files, key=lambda name: name == RECORD)
    write_atomically(folder / _JOURNAL, json.dumps(arriving).encode())
    _move(earlier, folder, folder / _OUTGOING)
    _move(arriving, folder / _INCOMING, folder)


def _recover(folder: Path) -> None:
    """Undo a swap that did not finish, and clear away what any swap left."""
    incoming, outgoing, journal = folder / _INCOMING, folder / _OUTGOING, folder / _JOURNAL
    if journal.exists() and (incoming / RECORD).exists():
        _move(
            [name for name in _safe_names(json.loads(journal.read_bytes())) if not (incoming / name).exists()],
            folder,
            incoming,
        )
        displaced = [path.relative_to(outgoing).as_posix() for path in outgoing.rglob("*") if path.is_file()]
        _move(sorted(displaced, key=lambda name: name == RECORD), outgoing, folder)
    journal.unlink(missing_ok=True)
    for leftover in (incoming, outgoing):
        shutil.rmtree(leftover, ignore_errors=True)


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            (source / name).replace(target / name)


def _earlier_files(folder: Path) -> list[str]:
    """The earlier result's files, its record first. A record that is not pairmark's lists nothing."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        return [RECORD, *_safe_names(record["files"])] if "pairmark" in record["versions"] else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _safe_names(names: list[str]) -> list[str]:
    """A list read from disk must not reach outside the folder."""
    return [name for name in names if Path(name).name and not Path(name).is_absolute() and ".." not in Path(name).parts]
