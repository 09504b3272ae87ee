"""Defines what statepin reports: findings, their fixes, and files that couldn't be checked."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from statepin.model.location import Location


class Severity(StrEnum):
    """How sure a finding's harm is."""

    ERROR = "error"
    """Its consequence can be pointed at: a run that fails, or a reader that gets the wrong value."""
    WARNING = "warning"
    """The fault is there, and its harm depends on what can't be seen."""


class Edit(NamedTuple):
    """A span of source, and the text that replaces it."""

    location: Location
    text: str
    word: str = ""
    """If given, only this word is replaced, and it must stand in the span exactly once."""


class Fix(NamedTuple):
    """The edits that repair one finding."""

    title: str
    edits: tuple[Edit, ...]
    safe: bool
    """False if it changes what is stored or returned."""
    imports: tuple[tuple[str, str], ...] = ()
    """Each module and name that the edited file must import."""


class Related(NamedTuple):
    """Another place that bears on a finding, with a note on why."""

    location: Location
    message: str


class Cause(NamedTuple):
    """What some findings of one rule have in common, so that they are shown as one."""

    key: Hashable
    subject: str = ""
    """What this finding alone is about, such as a key."""
    message: str = ""
    """The message for several subjects, with `{}` where they are listed."""
    help: str = ""


@dataclass(frozen=True)
class Finding:
    """One fault that a rule found, with what will happen and how to mend it."""

    rule: str
    severity: Severity
    location: Location
    message: str
    help: str
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    cause: Cause | None = None


class Problem(NamedTuple):
    """A file that statepin couldn't check."""

    path: str
    message: str
    line: int = 0
    """0 if the cause isn't on one line."""
    cell: int = 0
