"""Lists the calls that a node makes, in order, with the loops and handlers around each."""

from collections.abc import Iterable, Iterator

from statepin.analysis.dataflow.symbolic import FieldValue, StateValue
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Definition,
    External,
    Function,
    Global,
    Hinted,
    Imported,
    Instance,
    Mapping,
    Module,
    Partial,
    Value,
    alternatives,
)
from statepin.model.behaviour import CallSite, Handler
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import SourceFile, Span

_UNKNOWN = "?"
_LONGEST_CHAIN = 8
_IMPURE_BUILTINS = ("builtins.open", "builtins.print", "builtins.input", "builtins.exec", "builtins.eval")


def call_sites(resolver: Resolver, calls: Iterable[Call], depth: int = 0) -> Iterator[CallSite]:
    """Yields each call, followed by those that its function makes, if that was followed."""
    for call in calls:
        if not _is_on_own_data(call):
            name = _dotted_name(resolver, call.callee, _LONGEST_CHAIN)
            if not name.startswith("builtins.") or name.startswith(_IMPURE_BUILTINS):
                loops = tuple(loop.location for loop in call.context.loops)
                handlers = tuple(_handler(*each) for each in call.context.handlers)
                yield CallSite(
                    name, call.site.location, call.context.when, loops, handlers, depth, _task(call)
                )
        yield from call_sites(resolver, call.context.calls or (), depth + 1)


def _task(call: Call) -> str:
    functions = [each for each in alternatives(call.callee) if isinstance(each, Function)]
    return next((each.original.definition.name for each in functions if "task" in each.marks), "")


def _is_on_own_data(call: Call) -> bool:
    """Whether it is a method of the state, of a constant, or of a container that this run made."""
    receivers = alternatives(call.callee.base) if isinstance(call.callee, Attribute) else ()
    return any(
        isinstance(each, StateValue | FieldValue | Const)
        or (isinstance(each, Collection | Mapping) and each not in call.scope.module.names.values())
        for each in receivers
    )


def _handler(file: SourceFile, clause: ir.Except) -> Handler:
    raises = any(each.kind == "raise" for each in ir.exits(clause.body))
    return Handler(Span(file, clause.start, clause.end).location, clause.caught, raises)


def _dotted_name(resolver: Resolver, value: Value, depth: int) -> str:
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
                return f"{_dotted_name(resolver, each.of, depth - 1)}()"
            case Partial(callee=inner) | Hinted(value=inner):
                return _dotted_name(resolver, inner, depth - 1)
            case Attribute():
                return f"{_dotted_name(resolver, each.base, depth - 1)}.{each.name}"
            case Call():
                return f"{_dotted_name(resolver, each.callee, depth - 1)}()"
    return _UNKNOWN


def _qualified(resolver: Resolver, scope: Scope, name: str) -> str:
    return f"{resolver.roots.module_name(scope.file.path)}.{scope.qualify(name)}"
