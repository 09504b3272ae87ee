"""Applies a migration's operations to the names and values of one graph or subgraph."""

from collections.abc import Callable, Iterator, Set
from functools import partial
from typing import TypeVar

from statepin.migrate import AddField, ConvertField, DropField, MoveClass, Operation, RenameField, RenameNode
from statepin.store import packed
from statepin.store.formats.langgraph_tasks import is_state
from statepin.store.migrate import edits
from statepin.store.migrate.converting import Converter, encoded
from statepin.store.migrate.outcome import Refusal
from statepin.store.migrate.script import Script, renamed_path
from statepin.store.migrate.target import Target
from statepin.store.task_ids import BRANCH, JOIN, join_channel

Key = TypeVar("Key", str, bytes)

_FIELD_OPERATIONS = (AddField, ConvertField, DropField, RenameField)


class GraphOperations:
    """The operations for the graph at some path of one thread."""

    def __init__(self, script: Script, path: tuple[str, ...], uses: set[int]) -> None:
        """The position of each operation that changes something is added to `uses`."""
        self.path = renamed_path(script.operations, path)
        self.target: Target | None = None
        self._uses = uses
        self._operations = dict(_applying_to(script.operations, path))
        self._converters = {
            at: Converter(each) for at, each in self._operations.items() if isinstance(each, ConvertField)
        }
        self._defaults = {
            at: encoded(each.value, each.name)
            for at, each in self._operations.items()
            if isinstance(each, AddField)
        }
        self._channels: dict[str, str | None] = {}

    def node(self, name: str) -> str:
        """Returns a node's new name."""
        return self._new_node(name, self._uses)

    def former_names(self, name: str) -> set[str]:
        """Returns what a node may have been called."""
        olds = (each.old for each in self._operations.values() if isinstance(each, RenameNode))
        return {name, *(old for old in olds if self._new_node(old, set()) == name)}

    def _new_node(self, name: str, uses: set[int]) -> str:
        for position, each in self._operations.items():
            if isinstance(each, RenameNode) and each.old == name:
                name = each.new
                uses.add(position)
        return name

    def field(self, name: str) -> str | None:
        """Returns a field's new name, or None if it is dropped."""
        for each in self._operations.values():
            if isinstance(each, DropField) and each.name == name:
                return None
            if isinstance(each, RenameField) and each.old == name:
                name = each.new
        return name

    def channel(self, name: str) -> str | None:
        """Returns any channel's new name, or None if it is dropped."""
        if name not in self._channels:
            self._channels[name] = self.field(name) if is_state(name) else self._signal(name)
        return self._channels[name]

    def state(
        self, values: dict[str, bytes], *, adding: Set[str] | None, as_update: bool = False
    ) -> dict[str, bytes]:
        """Migrates some fields. Only those in `adding` may be added, or any if it is None."""
        for position, operation in self._operations.items():
            before = values
            if isinstance(operation, MoveClass):
                values = {
                    name: edits.with_class_moved(data, operation.old, operation.new)
                    for name, data in values.items()
                }
            elif isinstance(operation, _FIELD_OPERATIONS):
                values = self._fields(position, operation, values, adding, as_update)
            if position not in self._uses and values != before:
                self._uses.add(position)
        return values

    def other_value(self, data: bytes) -> bytes:
        """Migrates a value that is no field, such as an answer or a task's result."""
        for position, operation in self._operations.items():
            if isinstance(operation, MoveClass):
                before, data = data, edits.with_class_moved(data, operation.old, operation.new)
                self._uses.update([position] if data != before else [])
        return data

    def _signal(self, name: str) -> str | None:
        if name.startswith(BRANCH):
            return BRANCH + self.node(name.removeprefix(BRANCH))
        if not name.startswith(JOIN):
            return name
        joined, _, node = name.removeprefix(JOIN).rpartition(":")
        sources, node = [self.node(each) for each in joined.split("+")], self.node(node)
        # The same nodes in another order are the same join.
        joins = [
            each
            for each in (self.target.triggers.get(node, []) if self.target else [])
            if each.startswith(JOIN)
        ]
        alike = (
            each for each in joins if {*each.removeprefix(JOIN).rpartition(":")[0].split("+")} == {*sources}
        )
        return next(alike, join_channel(sources, node))

    def _fields(
        self,
        position: int,
        operation: AddField | ConvertField | DropField | RenameField,
        values: dict[str, bytes],
        adding: Set[str] | None,
        as_update: bool,
    ) -> dict[str, bytes]:
        *holders, name = (operation.old if isinstance(operation, RenameField) else operation.name).split(".")
        if holders:
            if holders[0] not in values:
                return values
            edit = partial(self._edit, position, operation, packed.pack(name), packed.pack, False)
            return values | {holders[0]: edits.at_path(values[holders[0]], holders[1:], edit)}
        if isinstance(operation, AddField) and adding is not None and name not in adding:
            return values
        return self._edit(position, operation, name, str, as_update, values)

    def _edit(
        self,
        position: int,
        operation: Operation,
        key: Key,
        spell: Callable[[str], Key],
        as_update: bool,
        values: dict[Key, bytes],
    ) -> dict[Key, bytes]:
        if isinstance(operation, AddField):
            return values if key in values else values | {key: self._defaults[position]}
        if key not in values:
            return values
        if isinstance(operation, ConvertField):
            return values | {key: self._converted(position, operation, values[key], as_update)}
        if not isinstance(operation, RenameField):
            return {name: data for name, data in values.items() if name != key}
        new = spell(operation.new.rpartition(".")[2])
        if new in values:
            raise Refusal(f"it holds both `{operation.old}` and `{operation.new}`: drop one of them first")
        return {new if name == key else name: data for name, data in values.items()}

    def _converted(self, position: int, operation: ConvertField, data: bytes, as_update: bool) -> bytes:
        converter, name = self._converters[position], operation.name
        for at, later in self._operations.items():
            name = (
                later.new if at > position and isinstance(later, RenameField) and later.old == name else name
            )
        if not as_update or (self.target and not self.target.reduces(name)):
            return converter.whole(data)
        is_declared_so = self.target is not None and self.target.holds_a_list(name)
        return converter.update(
            data, to_a_list=is_declared_so if converter.saw_a_list is None else converter.saw_a_list
        )


def _applying_to(operations: tuple[Operation, ...], path: tuple[str, ...]) -> Iterator[tuple[int, Operation]]:
    """`within` may use the nodes' names as they are at its place in the list, or at the end."""
    last = renamed_path(operations, path)
    for position, operation in enumerate(operations):
        within = tuple(filter(None, operation.within.split("/")))
        paths = (renamed_path(operations[:position], path), last)
        if any(
            (each[: len(within)] if isinstance(operation, MoveClass) else each) == within for each in paths
        ):
            yield position, operation
