"""pairmark inspect"""

from pathlib import Path

from pairmark.cli.options import Reading, Running
from pairmark.cli.terminal import Shown


def inspect(
    features: Path, /, *, reading: Reading | None = None, running: Running | None = None, terminal: Shown
) -> None:
    """Show what pairmark understands of a study's files.

    Parameters
    ----------
    features
        The table of measurements.
    """
    from pairmark.io import describe_study, read_study

    terminal.table(describe_study(read_study(features, **(reading or Reading()).arguments())))
