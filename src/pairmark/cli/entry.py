"""Where the command line starts. It loads no library before Ctrl-C is looked after."""

import gc
import sys
from collections.abc import Sequence

from pairmark.cli.interrupts import exit_cleanly_on_ctrl_c


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    from pairmark.cli.app import run_command

    return run_command(arguments)


def main() -> None:
    exit_cleanly_on_ctrl_c()
    # Imports and figures make millions of long-lived objects, which the default collector keeps rescanning.
    gc.set_threshold(200_000, 50, 50)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
