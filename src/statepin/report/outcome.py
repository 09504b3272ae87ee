"""Defines a check's result as plain data, so that a cached one is printed without loading the model."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeAlias, TypedDict

Display: TypeAlias = Callable[[str], str]
"""Turns a path from the project root into the one to print."""


class Place(TypedDict):
    """A position in a file or in a notebook's cell."""

    path: str
    """As it is printed: from the working directory, with forward slashes."""
    cell: int | None
    line: int
    column: int


class Note(Place):
    """A message about a position."""

    message: str


class FindingEntry(Note):
    """A finding, with all that is needed to print it."""

    rule: str
    severity: str
    help: str
    end_line: int
    end_column: int
    related: list[Note]
    source: str | None
    """The line that it starts on."""
    fix: Literal["safe", "unsafe"] | None
    fail_on: str
    """The mildest severity that fails a check of its project."""


class Failure(TypedDict):
    """A file or folder that couldn't be checked."""

    path: str
    cell: int | None
    line: int | None
    message: str


class Outcome(TypedDict):
    """All that a check has to say."""

    findings: list[FindingEntry]
    problems: list[Failure]
    graphs: int
    hidden_graphs: int
    """How many graphs were seen, but couldn't be followed."""
    steps: int
    """How many nodes and tools there are."""
    followed_steps: int
    unchecked: int
    """How many places couldn't be followed."""
    notes: list[str]


def combine(outcomes: Iterable[Outcome]) -> Outcome:
    """Merges the outcomes of several projects, sorted by path and position."""
    parts = list(outcomes)
    findings = {_order(entry): entry for part in parts for entry in part["findings"]}
    problems = {(each["path"], each["message"]): each for part in parts for each in part["problems"]}
    return Outcome(
        findings=[findings[key] for key in sorted(findings)],
        problems=[problems[key] for key in sorted(problems)],
        graphs=sum(part["graphs"] for part in parts),
        hidden_graphs=sum(part["hidden_graphs"] for part in parts),
        steps=sum(part["steps"] for part in parts),
        followed_steps=sum(part["followed_steps"] for part in parts),
        unchecked=sum(part["unchecked"] for part in parts),
        notes=list(dict.fromkeys(note for part in parts for note in part["notes"])),
    )


def where(place: Place | Failure, column: int | None = None) -> str:
    """Writes a position as `app.py:3:5`, or `demo.ipynb:cell 2:3:5`."""
    parts = [place["path"], place["cell"] and f"cell {place['cell']}", place["line"], column]
    return ":".join(str(part) for part in parts if part)


def explanation(entry: FindingEntry) -> str:
    """Joins a finding's message, notes and help, for a format with one field of text."""
    lines = [f"{entry['message']}{in_cell(entry)}"]
    lines += [f"note: {note['message']}, at {where(note)}" for note in entry["related"]]
    return "\n".join([*lines, f"help: {entry['help']}"])


def in_cell(place: Place | Failure) -> str:
    """Puts a notebook position in words, for the formats that know only files and lines."""
    return f" (cell {place['cell']}, line {place['line']})" if place["cell"] else ""


def _order(entry: FindingEntry) -> tuple[str, int, int, int, str, str]:
    return entry["path"], entry["cell"] or 0, entry["line"], entry["column"], entry["rule"], entry["message"]
