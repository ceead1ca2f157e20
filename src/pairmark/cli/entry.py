"""Where the command line starts. It loads no library before Ctrl-C is looked after."""

import gc
import sys
from collections.abc import Sequence

from pairmark.cli.interrupts import exit_cleanly_on_ctrl_c


def run(arguments: Sequence[str], may_fork: bool = False) -> int:
    """Run one command, and return its exit status."""
    from pairmark.cli.app import run_command

    return run_command(arguments, may_fork)


def main() -> None:
    exit_cleanly_on_ctrl_c()
    # Imports and figures make millions of long-lived objects, which the default collector keeps rescanning.
    gc.set_threshold(200_000, 50, 50)
    # macOS's own libraries do not survive a fork, and Windows has none.
    status = run(sys.argv[1:], may_fork=sys.platform == "linux")
    gc.freeze()
    sys.exit(status)
