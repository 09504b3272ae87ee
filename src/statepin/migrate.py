"""The operations that a file for `statepin store migrate` lists, in the order that they are applied.

A field's name may be a path into nested classes, such as `order.lines.note`. A path steps through lists by
itself, and `*` stands for each value of a dict. `within` names the node that runs a subgraph, with slashes
between the nodes of nested ones.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NoReturn

from statepin.errors import StatepinError

__all__ = [
    "AddField",
    "ConvertField",
    "DropField",
    "MoveClass",
    "Operation",
    "RenameField",
    "RenameNode",
    "fill_in",
]


@dataclass(frozen=True)
class Operation:
    """One change to stored threads."""

    _: KW_ONLY
    within: str = ""


@dataclass(frozen=True)
class AddField(Operation):
    """Gives a field a value wherever it has none."""

    name: str
    value: Any


@dataclass(frozen=True)
class RenameField(Operation):
    """Moves a field's values to a new name. For a nested field, `new` need only be the last part."""

    old: str
    new: str


@dataclass(frozen=True)
class ConvertField(Operation):
    """Replaces each stored value of a field, and each update to it, with what a function makes of it."""

    name: str
    convert: Callable[[Any], Any]


@dataclass(frozen=True)
class DropField(Operation):
    """Removes a field and its values."""

    name: str


@dataclass(frozen=True)
class MoveClass(Operation):
    """Changes the dotted name under which a class's instances are stored. It covers subgraphs too."""

    old: str
    new: str


@dataclass(frozen=True)
class RenameNode(Operation):
    """Renames a node, and keeps its pauses, answers, results and subgraph."""

    old: str
    new: str


def fill_in(question: str) -> NoReturn:
    """Stands in a draft for what only you know, and keeps the file from running until it is replaced."""
    raise StatepinError(f"replace fill_in(...) with {question}")
