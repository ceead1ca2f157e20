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
from pairmark.folder_contents import RECORD, Contents, safe_names
from pairmark.names import examples

_SWAP = ".pairmark-swap"
_INCOMING, _OUTGOING, _JOURNAL = f"{_SWAP}/incoming", f"{_SWAP}/outgoing", f"{_SWAP}/journal.json"


def require_room(
    folder: Path, force: bool, names: Iterable[str] = (), inputs: Iterable[Path] = (), stamp: str | None = None
) -> None:
    """Refuse, before any work, a folder in which files of these `names` cannot or must not be written.

    A sweep gives its `stamp`, and may then find its own files there.
    """
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Results cannot be written to {folder}: {existing} is not a writable folder. Change --out.")
    if (folder / _JOURNAL).exists():
        with FileLock(folder / LOCK):
            _recover(folder)
    _checked(folder, force, names, inputs, stamp)


def _checked(folder: Path, force: bool, names: Iterable[str], inputs: Iterable[Path], stamp: str | None) -> Contents:
    found, wanted = Contents.of(folder), [RECORD, *names]
    earlier = found.replaced_by(stamp)
    if earlier and not force and not found.has_result_of(stamp):
        held = "a result" if found.result else "a sweep"
        raise InputError(f"{folder} already holds {held}. Choose another --out, or add --force to replace it.")
    foreign = [name for name in wanted if name not in earlier and os.path.lexists(folder / name)]
    parents = {Path(name).parent.as_posix() for name in wanted}
    foreign += [name for name in parents if os.path.lexists(folder / name) and not (folder / name).is_dir()]
    foreign += [name for name in earlier if (folder / name).is_dir()]
    if foreign:
        raise InputError(f"{folder} has {examples(foreign)}, which pairmark did not write. Choose another --out.")
    replaced = {(folder / name).resolve() for name in earlier}
    if needed := [path for path in inputs if path.resolve() in replaced]:
        raise InputError(f"Replacing the result in {folder} would delete the input {needed[0]}. Choose another --out.")
    return found


def replace_result(folder: Path, files: dict[str, bytes], force: bool, stamp: str | None = None) -> None:
    """Write `files`, which include the run record, in place of any earlier result."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK):
            try:
                _recover(folder)
                found = _checked(folder, force, files, (), stamp)
                if found.has_result_of(stamp) and not force:
                    # The same sweep again. What is there may have been edited, so only what is missing is written.
                    _write({name: files[name] for name in files if not (folder / name).exists()}, folder)
                else:
                    _swap(folder, files, found.replaced_by(stamp))
            finally:
                _recover(folder)
    except BaseException:
        if is_new and [path.name for path in folder.iterdir()] in ([], [LOCK]):
            shutil.rmtree(folder)
        raise


def _write(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)


def _swap(folder: Path, files: dict[str, bytes], earlier: list[str]) -> None:
    _write(files, folder / _INCOMING)
    arriving = sorted(files, key=lambda name: name == RECORD)
    write_atomically(folder / _JOURNAL, json.dumps(arriving).encode())
    _move(earlier, folder, folder / _OUTGOING)
    _move(arriving, folder / _INCOMING, folder)


def _recover(folder: Path) -> None:
    """Undo a swap that did not finish, and clear away what any swap left."""
    incoming, outgoing, journal = folder / _INCOMING, folder / _OUTGOING, folder / _JOURNAL
    if journal.exists() and (incoming / RECORD).exists():
        arrived = [name for name in safe_names(json.loads(journal.read_bytes())) if not (incoming / name).exists()]
        _move(arrived, folder, incoming)
        displaced = [path.relative_to(outgoing).as_posix() for path in outgoing.rglob("*") if path.is_file()]
        _move(sorted(displaced, key=lambda name: name == RECORD), outgoing, folder)
    journal.unlink(missing_ok=True)
    shutil.rmtree(folder / _SWAP, ignore_errors=True)


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            (source / name).replace(target / name)
