"""The command line: a thin front over the workflows, and the only package that prints."""

from pairmark.cli.entry import main, run

__all__ = ["main", "run"]
