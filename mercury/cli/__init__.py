"""The `mercury` command."""

from mercury.cli.main import main

__all__ = ["main"]
