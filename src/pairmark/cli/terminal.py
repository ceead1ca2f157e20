"""Progress on standard error, and results on standard output. Names are printed as they are."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rich.console import Console

from pairmark.names import examples

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from pairmark.results.base import Result


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _printable(text: object) -> str:
    """Without control characters, and with escapes for whatever the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    cleaned = "".join(character if character.isprintable() or character == "\n" else " " for character in str(text))
    return cleaned.encode(encoding, "backslashreplace").decode(encoding)


def complain(message: str, status: int) -> int:
    _console(stderr=True).print(_printable(f"pairmark: {message.strip()}"))
    return status


class Terminal:
    """What a command shows while it runs, and afterwards."""

    def __init__(self, command: str) -> None:
        self.command = command
        self._out, self._errors = _console(), _console(stderr=True)
        self._bar: tuple[Progress, TaskID] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar[0].stop()
            self._bar = None

    def progress(self, step: str, done: int, total: int) -> None:
        """A bar on a terminal. In a log, one line per step, and per tenth of a long one."""
        if not self._errors.is_terminal:
            if not done or (total >= 200 and step == "Sweeping" and done * 10 // total > (done - 1) * 10 // total):
                self._errors.print(f"{step}: {done:,} of {total:,}" if done else f"{step}...")
            return
        if self._bar is None:
            from rich.progress import Progress

            bars = Progress(console=self._errors, transient=True)
            self._bar = bars, bars.add_task(step)
            bars.start()
        bars, task = self._bar
        if done:
            bars.update(task, completed=done)
        else:
            bars.reset(task, total=total, description=step)

    def say(self, text: object = "", style: str = "") -> None:
        self._clear()
        self._out.print(_printable(text), style=style)

    def table(self, rows: Iterable[Sequence[object]]) -> None:
        cells = [[str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells)]
        for row in cells:
            self.say("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())

    def show(self, result: Result, folder: Path, details: Callable[[], None] = lambda: None) -> None:
        """The title and any details, the answers, whatever undermines them, and what was left out."""
        self.say(result.title, "bold underline")
        details()
        for finding in result.findings():
            self.say(f"{finding.question} {finding.short_answer + '.' if finding.verdict else ''}".rstrip(), "bold")
            self.say(f"  {finding.answer}")
        for caution in result.cautions():
            self.say(f"Caution: {caution}", "yellow")
        for entry in result.left_out:
            which = f" ({examples(entry.names, 3)})" if entry.names else ""
            self.say(f"Left out {entry.count:,} {entry.what}: {entry.reason}{which}.", "dim")
        for note in result.notes:
            self.say(note, "dim")
        self.say(f"Report: {folder / 'report.html'}", "bold")
