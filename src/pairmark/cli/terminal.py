"""Progress on standard error, and results on standard output. Names are printed as they are."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

from cyclopts import Parameter
from rich.console import Console

if TYPE_CHECKING:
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
        self.credit = ""
        """Whose data the command runs on, for its reports."""
        self._out, self._errors = _console(), _console(stderr=True)
        self._bars: Any = None
        self._task: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def _clear(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None

    def progress(self, step: str, done: int, total: int) -> None:
        """A bar on a terminal. In a log, one line per step, and per tenth of a long one."""
        if not self._errors.is_terminal:
            if not done or (total >= 200 and step == "Sweeping" and done * 10 // total > (done - 1) * 10 // total):
                self._errors.print(f"{step}: {done:,} of {total:,}" if done else f"{step}...")
            return
        if self._bars is None:
            from rich.progress import Progress

            self._bars = Progress(console=self._errors, transient=True)
            self._task = self._bars.add_task(step)
            self._bars.start()
        if done:
            self._bars.update(self._task, completed=done)
        else:
            self._bars.reset(self._task, total=total, description=step)

    def say(self, text: object = "", style: str = "") -> None:
        self._clear()
        self._out.print(_printable(text), style=style)

    def table(self, rows: Iterable[Sequence[object]]) -> None:
        cells = [[str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells)]
        for row in cells:
            self.say("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())

    def findings(self, result: "Result") -> None:
        """The answers, then whatever undermines them, then what was left out."""
        from pairmark.names import examples

        for finding in result.findings():
            self.say(f"{finding.question} {finding.verdict + '.' if finding.verdict else ''}".rstrip(), "bold")
            self.say(f"  {finding.answer}")
        for caution in result.cautions():
            self.say(f"Caution: {caution}", "yellow")
        for entry in result.left_out:
            which = f" ({examples(entry.names, 3)})" if entry.names else ""
            self.say(f"Left out {entry.count:,} {entry.what}: {entry.reason}{which}.", "dim")
        for note in result.notes:
            self.say(note, "dim")


Shown = Annotated[Terminal, Parameter(parse=False)]
"""The parameter through which a command is given its terminal."""
