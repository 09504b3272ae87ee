"""Describes what a framework does with a checkpoint that older code saved."""

from enum import StrEnum
from typing import NamedTuple


class Encoding(StrEnum):
    """How a stored value becomes an object again."""

    TAGGED = "tagged"
    """An instance is stored with its class's name and rebuilt by calling that class. If that fails, the
    plain data is handed on."""
    PLAIN = "plain"
    """Only data is stored, and validating the state class rebuilds every object."""
    OBJECTS = "objects"
    """Whole objects are restored by their classes' names, with no validation and no defaults."""


class LostNode(StrEnum):
    """What a thread does when a node that it refers to is gone."""

    ENDS = "ends"
    """One that waits at the node ends as if it were done."""
    FAILS = "fails"
    """One that waits at the node raises."""
    RUNS_AGAIN = "runs-again"
    """Threads record finished nodes only, so a finished node runs again under a new name."""


class Resume(NamedTuple):
    """How a framework loads a stored thread and carries on with it."""

    encoding: Encoding = Encoding.PLAIN
    """Of every serializer but pickle."""
    lost_node: LostNode = LostNode.FAILS
    stores_fields_apart: bool = False
    """Whether each field is stored alone once it is written, and each node's state is built from those that
    it declares. If not, the state is stored and loaded whole."""
    reducers_start_empty: bool = False
    """Whether a reducer's field that was never written holds what calling its type gives."""
    stale_names_stick: bool = False
    """Whether a thread that holds a name which the graph has lost can never pass a pause before a node."""
    migrates_subgraphs: bool = False
    """Whether the outermost graph's migrations are also given the stored states of its subgraphs."""
    entry_hooks: tuple[str, ...] = ()
    """The endings of the names of an agent's nodes that run only as a run begins."""
    wrapper_hooks: tuple[str, ...] = ()
    """Likewise for those that run around another node. A lock may list one, but no thread waits there."""
    loses_unbuilt_objects: bool = False
    """Whether a tagged object that can't be rebuilt, other than a pydantic model, loads as None."""
    is_migrated_in_store: bool = False
    """Whether `statepin store migrate` can rewrite its threads."""
    value_classes: frozenset[str] = frozenset()
    """Short names from the framework that are known to stand for classes, and for no builtin type."""
