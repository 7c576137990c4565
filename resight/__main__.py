"""Runs the command line as `python -m resight`."""

from resight.cli import main

main()
