"""`python -m pairmark`."""

from pairmark.cli import main

main()
