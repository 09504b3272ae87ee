"""Loads a migration file, and checks its operations against the graph before any is applied."""

import runpy
import traceback
from dataclasses import dataclass, fields
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from statepin.errors import StatepinError, suggestion
from statepin.migrate import AddField, ConvertField, DropField, MoveClass, Operation, RenameField, RenameNode
from statepin.store.address import without_passwords
from statepin.store.migrate.target import Target

_KINDS = (AddField, ConvertField, DropField, MoveClass, RenameField, RenameNode)


@dataclass(frozen=True)
class Script:
    """A migration, which a store knows by its file's name."""

    name: str
    operations: tuple[Operation, ...]

    @property
    def digest(self) -> str:
        """Changes with the operations' names and order, but not with their values or functions."""
        return sha256("\n".join(map(label_of, self.operations)).encode(errors="replace")).hexdigest()[:16]

    @property
    def is_repeatable(self) -> bool:
        """Whether applying it twice is the same as applying it once."""
        renames = [each for each in self.operations if isinstance(each, RenameField | RenameNode | MoveClass)]
        reused = {each.old for each in renames} & {
            *(each.new for each in renames),
            *(each.name for each in self.operations if isinstance(each, AddField)),
        }
        return not (reused or any(isinstance(each, ConvertField) for each in self.operations))


def label_of(operation: Operation) -> str:
    """Spells an operation by its names alone."""
    names = [
        getattr(operation, each.name) for each in fields(operation) if each.name in ("name", "old", "new")
    ]
    within = f" within {operation.within}" if operation.within else ""
    return f"{type(operation).__name__}({', '.join(names)}){within}"


def load_script(path: str) -> Script:
    """Runs a migration file, and returns what it lists."""
    if not Path(path).is_file():
        raise StatepinError(f"{path}: no such file")
    try:
        operations = runpy.run_path(path, run_name="migration").get("operations")
    except (Exception, SystemExit) as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == path]
        cause = str(error) if isinstance(error, StatepinError) else f"{type(error).__name__}: {error}"
        place = f"{path}:{lines[-1]}" if lines else path
        raise StatepinError(f"{place}: {without_passwords(cause, cause.split())}") from error
    if not isinstance(operations, list | tuple):
        raise StatepinError(f"{path} must set `operations` to a list")
    for number, operation in enumerate(operations, 1):
        if problem := _malformed(operation):
            raise StatepinError(f"{path}: operation {number} {problem}")
    return Script(Path(path).stem, tuple(operations))


def _malformed(operation: object) -> str:
    if not isinstance(operation, _KINDS):
        return f"is a {type(operation).__name__}, and none of {', '.join(each.__name__ for each in _KINDS)}"
    for name in ("name", "old", "new"):
        given = getattr(operation, name, name)
        if not isinstance(given, str) or "" in given.split("."):
            return f"needs a name for `{name}`"
    if not isinstance(operation.within, str):
        return "needs a node's name for `within`"
    if isinstance(operation, MoveClass) and not ("." in operation.old and "." in operation.new):
        return "needs each class with its module, as in app.models.Finding"
    if isinstance(operation, RenameField) and operation.new.rpartition(".")[0] not in (
        "",
        operation.old.rpartition(".")[0],
    ):
        return "can't move a field to another class: use ConvertField on what holds them"
    return (
        "needs a function" if isinstance(operation, ConvertField) and not callable(operation.convert) else ""
    )


def check_against(script: Script, target: Target) -> None:
    """Raises if an operation leads to a name that the graph doesn't have."""
    for position, operation in enumerate(script.operations):
        later = script.operations[position + 1 :]
        path = renamed_path(later, tuple(filter(None, operation.within.split("/"))))
        if path and path[0] not in target.nodes and not target.is_functional:
            problem = f'the graph has no node "{path[0]}"{suggestion(path[0], target.nodes)}'
        elif isinstance(operation, MoveClass):
            problem = _unimportable(operation.new)
        else:
            inner = target.at(path)
            problem = _unknown_name(operation, later, inner) if inner else ""
        if problem:
            raise StatepinError(f"{label_of(operation)}: {problem}")


def renamed_path(operations: tuple[Operation, ...], path: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the nodes that lead to a subgraph, as some operations leave their names."""
    for each in operations:
        around = tuple(filter(None, each.within.split("/")))
        if isinstance(each, RenameNode) and path[: len(around) + 1] == (*around, each.old):
            path = (*around, each.new, *path[len(around) + 1 :])
    return path


def _unknown_name(operation: Operation, later: tuple[Operation, ...], target: Target) -> str:
    changed = {getattr(each, "old", None) or (isinstance(each, DropField) and each.name) for each in later}
    if isinstance(operation, RenameNode):
        name, known, kind = operation.new, target.nodes, "node"
    elif isinstance(operation, RenameField):
        name, known, kind = (operation.old if "." in operation.old else operation.new), target.fields, "field"
    elif isinstance(operation, AddField | ConvertField):
        name, known, kind = operation.name, target.fields, "field"
    else:
        return ""
    name = name.partition(".")[0] if kind == "field" else name
    return (
        ""
        if name in known or name in changed
        else f'the graph has no {kind} "{name}"{suggestion(name, known)}'
    )


def _unimportable(dotted: str) -> str:
    module, _, name = dotted.rpartition(".")
    try:
        getattr(import_module(module), name)
    except Exception as error:
        return f"{dotted} can't be imported: {type(error).__name__}: {error}"
    return ""
