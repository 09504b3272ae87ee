"""Asks the imported graph what a migrated thread must fit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin

from statepin.store.formats.langgraph_tasks import INPUT, is_state


class Target:
    """A compiled LangGraph graph, or an entrypoint."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self.triggers: dict[str, list[str]] = {
            name: list(node.triggers) for name, node in compiled.nodes.items()
        }
        """For each node, the channels that start it."""
        self.nodes = [name for name in self.triggers if name != INPUT]
        self.fields = [name for name in compiled.channels if is_state(name)]
        self.is_functional = not hasattr(compiled, "builder")
        self.entry = next(name for name, triggers in self.triggers.items() if INPUT in triggers)
        """The node that takes the input."""

    def at(self, path: Sequence[str]) -> "Target | None":
        """Returns the subgraph that some nodes lead to. None if it is made or found only as they run."""
        if not path:
            return self
        inner = self._subgraphs.get(path[0])
        return inner and inner.at(path[1:])

    def has_channel(self, name: str) -> bool:
        """Tells whether it has a channel of any kind."""
        return name in self.compiled.channels

    def input_fields(self, node: str) -> set[str]:
        """Returns the keys of the schema that a node takes."""
        spec = None if self.is_functional else self.compiled.builder.nodes.get(node)
        return set(self.compiled.builder.schemas.get(spec.input_schema, ())) if spec else set()

    def reduces(self, field: str) -> bool:
        """Tells whether a write to a field is an update, and not its whole value."""
        channel = self.compiled.channels.get(field)
        return hasattr(channel, "operator") or hasattr(channel, "reducer")

    def holds_a_list(self, field: str) -> bool:
        """Tells whether a field is declared as a list."""
        declared = getattr(self.compiled.channels.get(field), "ValueType", None)
        while get_origin(declared) in (Annotated, Required, NotRequired):
            declared = get_args(declared)[0]
        return (get_origin(declared) or declared) in (list, Sequence)

    @cached_property
    def _subgraphs(self) -> dict[str, "Target"]:
        return {
            name: Target(inner) for name, inner in self.compiled.get_subgraphs() if hasattr(inner, "nodes")
        }
