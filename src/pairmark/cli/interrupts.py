"""Making Ctrl-C end a command with one message, at whatever moment it comes."""

import os
import signal
import sys
from types import FrameType

INTERRUPTED = 130
MESSAGE = "Interrupted. No result was left half written."
_SHOW_CURSOR = "\x1b[?25h"


def exit_cleanly_on_ctrl_c() -> None:
    """An import can swallow KeyboardInterrupt or turn it into another error, and a callback always swallows it."""
    report = sys.unraisablehook

    def on_unraisable(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            _exit_now()
        report(unraisable)

    # A shell that starts a command in the background has chosen to ignore the signal.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_ctrl_c)
        sys.unraisablehook = on_unraisable


def _on_ctrl_c(number: int, frame: FrameType | None) -> None:
    modules = set()
    while frame is not None:
        modules.add(frame.f_globals.get("__name__"))
        frame = frame.f_back
    if "importlib._bootstrap" in modules or "pairmark.cli.app" not in modules:
        _exit_now()
    raise KeyboardInterrupt


def _exit_now() -> None:
    """Safe, since every file is written aside and then renamed."""
    os.write(2, f"{_SHOW_CURSOR if os.isatty(2) else ''}pairmark: {MESSAGE}\n".encode())
    os._exit(INTERRUPTED)
