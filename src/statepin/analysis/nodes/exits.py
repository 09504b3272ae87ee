"""What shows in a function's source, without running it."""

from collections.abc import Iterable, Iterator

from statepin.analysis.resolve.values import Class, Function, Partial, Value
from statepin.model.location import Location
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span


def source_of(defined: Function | Class) -> str:
    return defined.scope.file.text[defined.definition.start : defined.definition.end]


def exits_of(action: Value | None) -> tuple[Location, ...]:
    """The value of each `return`, leaving out those that are seen to update nothing."""
    function = action.callee if isinstance(action, Partial) else action
    if not isinstance(function, Function):
        return ()
    file, body = function.original.scope.file, function.original.definition.body
    sites = [Span(file, value.start, value.end) for value in _returned(body)]
    return tuple(site.location for site in sites if site.text not in ("{}", "None"))


def _returned(body: Iterable[ir.Statement]) -> Iterator[ir.Expression]:
    for statement in body:
        match statement:
            case ir.Leave(kind="return") if statement.value:
                yield statement.value
            case ir.Branch():
                for _, arm in statement.arms:
                    yield from _returned(arm)
            case ir.Loop():
                yield from _returned(statement.body)
            case ir.Try():
                for block in (statement.body, *statement.handlers, statement.otherwise, statement.final):
                    yield from _returned(block)
