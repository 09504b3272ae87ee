"""Finds the `return` statements of a node's function."""

from statepin.analysis.resolve.values import Function, Partial, Value
from statepin.model.location import Location
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span


def exits_of(action: Value | None) -> tuple[Location, ...]:
    """Returns the value of each `return`, leaving out those that are seen to update nothing."""
    function = action.callee if isinstance(action, Partial) else action
    if not isinstance(function, Function):
        return ()
    file, body = function.original.scope.file, function.original.definition.body
    values = [each.value for each in ir.exits(body)]
    return tuple(Span(file, each.start, each.end).location for each in values if each and not _is_empty(each))


def _is_empty(node: ir.Expression) -> bool:
    if isinstance(node, ir.DictDisplay):
        return not node.pairs
    return isinstance(node, ir.Constant) and node.value is None
