"""Describes where a step asks a run to go next, and what a framework makes of that."""

from enum import StrEnum
from typing import NamedTuple, TypeAlias

from statepin.model.location import Branches, Location

Label: TypeAlias = str | int | float | bool | None


class Via(StrEnum):
    """How a destination is asked for."""

    RESULT = "result"
    """A router returns its label."""
    GOTO = "goto"
    SEND = "send"
    PARENT = "parent"
    """A goto or a send that is addressed to the graph around this one."""
    JUMP = "jump"
    """An agent's hook names a part of the agent's loop."""
    COMMAND = "command"
    """A router returns a whole command, which only a node may do."""


class Destination(NamedTuple):
    """One place that a step may ask to go to."""

    via: Via
    location: Location
    label: Label = None
    known: bool = True
    """False if the label couldn't be told."""
    sure: bool = True
    """False if a test on the way may keep this label from being given."""
    when: Branches = frozenset()
    literal: Location | None = None
    """The label, if it is written out there."""
    behind: frozenset[str] = frozenset()
    """The state keys that the tests on the way to a router's `return` depend on."""


class Routing(NamedTuple):
    """What a framework does with a graph's routes."""

    ignores_unknown_nodes: bool = False
    """Whether a route to a node that doesn't exist ends the run quietly. If not, it raises."""
    refuses_unreachable_nodes: bool = True
    """Whether compiling fails for a node that no edge could reach, taking a router to reach any."""
    parent_argument: str = ""
    """What addresses a command to the parent graph, as it is written."""
    command_class: tuple[str, str] = ("", "")
    """Its module and name."""
