"""Names what a call calls."""

from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Definition,
    External,
    Function,
    Global,
    Hinted,
    Imported,
    Instance,
    Module,
    Partial,
    Value,
    alternatives,
)

_UNKNOWN = "?"
_LONGEST_CHAIN = 8


def task_started_by(call: Call) -> str:
    """Returns the name of the task that a call starts, or nothing."""
    functions = [each for each in alternatives(call.callee) if isinstance(each, Function)]
    return next((each.original.definition.name for each in functions if "task" in each.marks), "")


def dotted_name(resolver: Resolver, value: Value, depth: int = _LONGEST_CHAIN) -> str:
    """Names a value by how it was made, with no file opened and no call followed."""
    if isinstance(value, Global | Imported):
        resolver.options(value)
    for each in (*alternatives(value), value) if depth else ():
        match each:
            case External() | Module():
                return each.name
            case Function() | Class():
                return _qualified(resolver, each.scope, each.definition.name)
            case Definition():
                return _qualified(resolver, each.scope, each.statement.name)
            case Instance():
                return f"{dotted_name(resolver, each.of, depth - 1)}()"
            case Partial(callee=inner) | Hinted(value=inner):
                return dotted_name(resolver, inner, depth - 1)
            case Attribute():
                return f"{dotted_name(resolver, each.base, depth - 1)}.{each.name}"
            case Call():
                return f"{dotted_name(resolver, each.callee, depth - 1)}()"
    return _UNKNOWN


def _qualified(resolver: Resolver, scope: Scope, name: str) -> str:
    return f"{resolver.roots.module_name(scope.file.path)}.{scope.qualify(name)}"
