"""Defines places in the source, and the branches that lead to them."""

from typing import NamedTuple, TypeAlias


class Location(NamedTuple):
    """A span of source. Lines and columns count from 1, columns in characters, and the end is exclusive."""

    path: str
    """Relative to the project root, with forward slashes."""
    cell: int
    """The notebook cell, counted from 1, or 0 in a plain file."""
    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def start(self) -> "Location":
        """The empty span where it starts."""
        return self._replace(end_line=self.line, end_column=self.column)

    @property
    def end(self) -> "Location":
        """The empty span where it ends."""
        return self._replace(line=self.end_line, column=self.end_column)


Branches: TypeAlias = frozenset[tuple[str, int]]
"""The choices that must be made to reach some code: for each branching statement, the arm taken."""


def exclusive(one: Branches, other: Branches) -> bool:
    """Tells whether two places are on different arms of a branch, so that no run reaches both."""
    arms = dict(one)
    return any(arms.get(choice, arm) != arm for choice, arm in other)


def together(one: Branches, other: Branches) -> bool:
    """Tells whether a run that reaches one of two places is sure to reach the other."""
    return one <= other or other <= one
