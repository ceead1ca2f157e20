"""The folder that a sweep resumes from: a manifest, and one file per finished piece."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from lzma import LZMAError
from pathlib import Path
from typing import Literal, TypedDict

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from pairmark._version import __version__
from pairmark.analyses.sweep.pieces import Piece
from pairmark.arrays import Ints
from pairmark.errors import InputError
from pairmark.evaluation.bootstrap import Bootstrapped
from pairmark.files import LOCK, write_atomically
from pairmark.folder_contents import MANIFEST, PIECES, Contents, piece_prefix, stamp_of
from pairmark.names import examples
from pairmark.omissions import LeftOut
from pairmark.output_folder import require_room
from pairmark.results.sweep import SweepSettings

FORMAT_VERSION = 2
_ARRAYS = ("points", "variances", "sums", "counts")


class PanelRow(TypedDict):
    outcome: str
    size: int
    auroc: float
    auroc_random: float
    draws: int
    p_value: float


class Manifest(BaseModel):
    """All that is needed, with the pieces, to put the result together without the data."""

    format_version: Literal[1, 2] = 2
    pairmark_version: str = __version__
    settings: SweepSettings
    inputs: dict[str, str]
    outcomes: list[tuple[str, int, int, int]]
    """Each analysed outcome's name, cases, people at risk and held-out cases."""
    groups: list[list[int]]
    pieces: list[Piece]
    costs: list[float]
    left_out: list[LeftOut]

    def shard_of(self, shards: int) -> Ints:
        """Each piece's shard, from 1. Shards are consecutive runs of equal cost, so each prepares few folds."""
        costs = np.array(self.costs)
        return np.asarray(((np.cumsum(costs) - costs / 2) / costs.sum() * shards).astype(int) + 1)


class MemoryStore:
    """Holds finished pieces for a sweep that has no folder."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.stamp: str | None = None
        self._finished: dict[Piece, Bootstrapped] = {}
        self._panels: list[PanelRow] | None = None

    def has(self, piece: Piece) -> bool:
        return piece in self._finished

    def get(self, piece: Piece) -> Bootstrapped:
        return self._finished[piece]

    def put(self, piece: Piece, measured: Bootstrapped) -> None:
        self._finished[piece] = measured

    def get_panels(self) -> list[PanelRow] | None:
        return self._panels

    def put_panels(self, rows: list[PanelRow]) -> None:
        self._panels = rows


class FolderStore:
    """The same on disk. A file that is there is whole, and a damaged one or another run's counts as not done."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, _read_manifest(folder / MANIFEST)
        self.stamp = stamp_of(json.loads((folder / MANIFEST).read_bytes()))

    @classmethod
    def claim(cls, folder: Path, manifest: Manifest, force: bool, names: Sequence[str]) -> FolderStore:
        """Start a sweep that will write these `names`, or rejoin the one there if inputs and settings are the same."""
        require_room(folder, force, names, stamp=Contents.of(folder).sweep_stamp)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK):
            obstacle = _obstacle(_read_manifest(folder / MANIFEST), manifest) if (folder / MANIFEST).exists() else None
            if obstacle and not force:
                raise InputError(f"{folder} holds {obstacle} Choose another folder, or add --force to replace it.")
            if obstacle or not (folder / MANIFEST).exists():
                # The record goes first and the manifest last, so that nothing half removed passes for whole.
                for name in Contents.of(folder).replaced_by(None) if force else []:
                    (folder / name).unlink(missing_ok=True)
                write_atomically(folder / MANIFEST, manifest.model_dump_json().encode())
            (folder / PIECES).mkdir(exist_ok=True)
            return cls(folder)

    def _path(self, name: str) -> Path:
        return self.folder / PIECES / (piece_prefix(self.stamp, self.manifest.format_version) + name)

    def has(self, piece: Piece) -> bool:
        try:
            self.get(piece)
        # A flipped bit in an archive's header can be read as any unsupported feature, such as encryption.
        except OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, LZMAError:
            return False
        return True

    def get(self, piece: Piece) -> Bootstrapped:
        with zipfile.ZipFile(io.BytesIO(self._path(f"{piece.name}.npz").read_bytes())) as archive:
            if archive.comment != self._stamp_of(piece):
                raise ValueError(f"The piece {piece.name} belongs to another run.")
            # Reading a member whole checks its checksum, before NumPy trusts its header.
            return Bootstrapped(("auroc",), *(np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in _ARRAYS))

    def put(self, piece: Piece, measured: Bootstrapped) -> None:
        content = io.BytesIO()
        np.savez(content, **{name: getattr(measured, name) for name in _ARRAYS})
        with zipfile.ZipFile(content, "a") as archive:
            archive.comment = self._stamp_of(piece)
        write_atomically(self._path(f"{piece.name}.npz"), content.getvalue())

    def _stamp_of(self, content: object) -> bytes:
        """Binds a piece's place, or the panels' rows, to this run."""
        if self.manifest.format_version == 1:
            return b""
        return stamp_of([self.stamp, content]).encode()

    def get_panels(self) -> list[PanelRow] | None:
        try:
            stored = json.loads(self._path("panels.json").read_bytes())
            if self.manifest.format_version == 1:
                return list(stored)
            return list(stored["rows"]) if stored["stamp"].encode() == self._stamp_of(stored["rows"]) else None
        except OSError, ValueError, KeyError, TypeError:
            return None

    def put_panels(self, rows: list[PanelRow]) -> None:
        stored = {"rows": rows, "stamp": self._stamp_of(rows).decode()}
        write_atomically(self._path("panels.json"), json.dumps(stored).encode())

    def note_shards(self, shards: int) -> None:
        write_atomically(self._path("shards.txt"), str(shards).encode())

    def unfinished(self) -> str:
        """What is still to be done, in words, or nothing."""
        missing = np.array([not self.has(piece) for piece in self.manifest.pieces])
        if not missing.any():
            waiting = self.manifest.settings.panels and self.get_panels() is None
            return "the named panels are untested" if waiting else ""
        noted = self._path("shards.txt")
        if noted.exists() and (count := noted.read_text()).isdigit():
            shards = np.unique(self.manifest.shard_of(int(count))[missing])
            return "missing shard " + ", ".join(f"{shard}/{count}" for shard in shards)
        return f"{missing.sum():,} of {len(missing):,} pieces are missing"


Store = MemoryStore | FolderStore


def _obstacle(started: Manifest, wanted: Manifest) -> str | None:
    """Why the sweep that was started cannot be resumed as the one that is wanted."""
    if started.format_version < FORMAT_VERSION:
        return (
            "a sweep by pairmark 0.1.0, whose splits and covariate model differ from today's, so the two cannot be "
            "mixed. If it is finished, `pairmark assemble` and load_sweep still open it."
        )
    old, new = (each.settings.model_dump() | each.inputs for each in (started, wanted))
    if changed := [name for name, value in new.items() if old.get(name) != value]:
        return f"a sweep with other inputs or settings ({examples(changed)}). Restore them to resume it."
    return None


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise InputError(f"{path.parent} is not a sweep's folder: it has no {MANIFEST}.")
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format_version",) and isinstance(error.errors()[0]["input"], int):
            raise InputError(f"{path} has a newer format than version {FORMAT_VERSION}. Upgrade pairmark.") from error
        raise InputError(f"{path} is damaged: {error.errors()[0]['msg']}. Start again in another folder.") from error
