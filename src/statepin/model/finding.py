"""What statepin tells its user."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from statepin.model.location import Location


class Severity(StrEnum):
    ERROR = "error"
    """Data is lost, or a run fails."""
    WARNING = "warning"
    """Data may be lost, or a run may fail."""


class Edit(NamedTuple):
    location: Location
    text: str


class Fix(NamedTuple):
    title: str
    edits: tuple[Edit, ...]
    safe: bool
    """False if it changes what is stored or returned."""
    imports: tuple[tuple[str, str], ...] = ()
    """Each module and name that the edited file must import."""


class Related(NamedTuple):
    location: Location
    message: str


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    location: Location
    message: str
    help: str
    related: tuple[Related, ...] = ()
    fix: Fix | None = None


class Problem(NamedTuple):
    """A file that statepin couldn't check."""

    path: str
    message: str
    line: int = 0
    """0 if the cause isn't on one line."""
    cell: int = 0
