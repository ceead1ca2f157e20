"""Opening files: size limits, gzip, text encodings, and what to say when a file is damaged."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeGuard

from pairmark.errors import InputError
from pairmark.memory import require_memory

MAX_TEXT_BYTES = 32 * 10**9
MAX_WHOLE_BYTES = 4 * 10**9
MAX_LINE_CHARACTERS = 64 * 10**6
MAX_CELLS = 4 * 10**9
_HEAD_BYTES = 2**22
_SIGNATURES = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    rb"PAR1": "parquet",
    rb"\x89HDF": "h5ad",
    rb"\$FL[23]": "SPSS",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00": "Stata",
    rb"\x00{12}\xc2\xea\x81\x60": "SAS",
    rb"HEADER RECORD\*{7}LIB": "SAS transport",
}
_R_SIGNATURE = rb"RD[XAB][23]\n|[XB]\n\x00|A\n[23]\n\d{6}\n"
_COMPRESSIONS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}


def is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def damaged(name: str, kind: str, cause: object) -> InputError:
    return InputError(
        f"{name} cannot be read as {kind}; it may be cut off or damaged ({str(cause).strip()[:200]}). "
        "Download or export it again."
    )


@contextmanager
def reading(name: str, kind: str, *failures: type[Exception]) -> Iterator[None]:
    """Report a failure to read, decompress or split the file, or one of a parser's `failures`, as the file's fault.

    Where a parser can raise anything, pass `Exception` and keep everything but its calls out of the block.
    """
    failures += (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error)
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{name} may not be read. Check its permissions, or close it elsewhere.") from error
    except UnicodeError as error:
        raise InputError(f"{name} is damaged or mixes text encodings. Save it again as UTF-8.") from error
    except MemoryError as error:
        raise InputError(f"{name} does not fit in memory. Use a larger machine or fewer columns.") from error
    except failures as error:
        raise damaged(name, kind, error) from error


def file_kind(path: Path) -> str:
    """What the file's first bytes say it is, since names are often wrong (text saved as .xls)."""
    with reading(path.name, "a file"):
        if not path.exists():
            raise InputError(f"There is no file {path}. Check the path and its spelling.")
        if not path.is_file():
            raise InputError(f"{path} is a folder or a stream, not a file. Name the data file itself.")
        with path.open("rb") as stream:
            start = stream.read(32)
        with _expanded(path) as content:
            if re.match(_R_SIGNATURE, content.read(32)):
                return "r"
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    return next((kind for signature, kind in _SIGNATURES.items() if re.match(signature, start)), "text")


def _expanded(path: Path) -> io.BufferedIOBase:
    with path.open("rb") as stream:
        start = stream.read(5)
    for mark, opener in _COMPRESSIONS.items():
        if start.startswith(mark):
            return opener(path)
    return path.open("rb")


def whole_bytes(path: Path) -> bytes:
    """The content, expanded if it is compressed."""
    blocks, size = [], 0
    with reading(path.name, "a file"), _expanded(path) as stream:
        while block := stream.read(8 * _HEAD_BYTES):
            size += len(block)
            check_expanded_size(path.name, size, MAX_WHOLE_BYTES)
            require_memory(4 * size, f"Reading {path.name}", "Use a larger machine.")
            blocks.append(block)
    return b"".join(blocks)


def check_expanded_size(name: str, size: float, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} expands to more than the limit of {limit / 1e9:g} GB. Split the file.")


def check_cells(name: str, cells: float, bytes_per_cell: int = 16) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{name} holds about {cells:,.0f} values; the limit is {MAX_CELLS:,}. Split it.")
    require_memory(cells * bytes_per_cell, f"Reading {name}", "Use a larger machine or fewer columns.")


@dataclass(frozen=True)
class Text:
    """Text that can be read more than once. `size` is in bytes, and an estimate for gzip."""

    name: str
    open_bytes: Callable[[], IO[bytes] | gzip.GzipFile]
    encoding: str
    head: str
    size: float

    def open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open_bytes(), encoding=self.encoding)

    def lines(self) -> list[str]:
        """Every line, for formats that are read whole."""
        check_expanded_size(self.name, self.size, MAX_WHOLE_BYTES)
        require_memory(4 * self.size, f"Reading {self.name}", "Use a larger machine.")
        blocks, size = [], 0
        with reading(self.name, "text"), self.open() as stream:
            while block := stream.read(_HEAD_BYTES):
                size += len(block)
                check_expanded_size(self.name, size, MAX_WHOLE_BYTES)
                blocks.append(block)
        return "".join(blocks).split("\n")

    def marker(self, lines: list[str], *starts: str) -> int:
        """Where the line that a format requires is."""
        for number, line in enumerate(lines):
            if line.startswith(starts):
                return number
        raise InputError(f"{self.name} has no line {starts[0]}, so it may be cut off. Download it again.")

    def section(self, lines: list[str], start: int, stop: int) -> Text:
        """Some of the lines, as a text of their own."""
        content = "\n".join(lines[start:stop]).encode()
        return Text(self.name, lambda: io.BytesIO(content), "utf-8", "", len(content))


def open_text(path: Path) -> Text:
    from charset_normalizer import from_bytes

    zipped = file_kind(path) == "gzip"
    with reading(path.name, "gzip" if zipped else "text"), path.open("rb") as raw:
        head = (gzip.GzipFile(fileobj=raw) if zipped else raw).read(_HEAD_BYTES)
        size = path.stat().st_size * len(head) / max(raw.tell(), 1)
    check_expanded_size(path.name, size, MAX_TEXT_BYTES)
    if len(head) == _HEAD_BYTES:
        head = head.rstrip(bytes(range(128, 256)))  # the cut may have split a character
    matches = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Its ranking is tuned for prose, and puts cp1252 above valid UTF-8 for a table of numbers.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252, nor another format that pairmark reads. "
            "Export it again as CSV in UTF-8."
        )
    if not str(match).strip("\ufeff \t\r\n"):
        raise InputError(f"{path.name} is empty. Download or export it again.")
    encoding = "utf-8-sig" if "utf_8" in match.could_be_from_charset else match.encoding
    return Text(path.name, lambda: gzip.open(path) if zipped else path.open("rb"), encoding, str(match), size)
