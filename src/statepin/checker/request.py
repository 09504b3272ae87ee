"""Defines what the user asked a check to do, beyond the settings."""

from typing import NamedTuple


class Request(NamedTuple):
    """The command line's choice of rules and of baseline."""

    select: tuple[str, ...] | None = None
    """Replaces all that the settings say about which rules run."""
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    against: str | None = None
    """A git revision to compare with."""
