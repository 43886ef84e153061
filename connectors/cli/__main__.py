"""`python -m connectors.cli` is the `demur` command."""

from connectors.cli import launch

launch()
