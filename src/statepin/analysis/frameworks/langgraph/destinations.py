"""Lists where a router, a node, a tool or a hook asks to go, as it is written."""

from collections.abc import Iterable, Iterator

from statepin.analysis.dataflow.provenance import inputs_of, members
from statepin.analysis.dataflow.symbolic import FieldValue
from statepin.analysis.frameworks.langgraph.steps import is_call_of
from statepin.analysis.nodes.behaviour import SymbolicRun
from statepin.analysis.nodes.destinations import labels_in
from statepin.analysis.nodes.updates import read_update
from statepin.analysis.resolve import containers
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Collection, Located, Operation, Value, either
from statepin.model.location import Branches
from statepin.model.routing import Destination, Via
from statepin.source.syntax.source_file import Span


def routed(resolver: Resolver, run: SymbolicRun, router: Span) -> tuple[Destination, ...]:
    """Returns the destinations of a router."""
    found: list[Destination] = []
    for result in run.results:
        given = Located(result, run.returns.site_of(result) or router)
        targets = _targets(resolver, run, Via.RESULT, given, frozenset())
        is_doubtful = _asks_for_tool_calls_twice(resolver, run, result)
        found += [each._replace(sure=False) for each in targets] if is_doubtful else targets
    return _distinct(found)


def _asks_for_tool_calls_twice(resolver: Resolver, run: SymbolicRun, result: Value) -> bool:
    """After `tools_condition` has answered, one arm of a test for tool calls is never taken."""
    returned = run.returns.exit_of(result)
    *earlier, last = returned.context.tests if returned and returned.context.tests else (result,)
    parts = (part for test in earlier for part in inputs_of(resolver, test, follow=False))
    asked = last.operands[0].value if isinstance(last, Operation) and last.operator == "not" else last
    is_on_a_message = isinstance(asked, FieldValue) and asked.is_part
    return is_on_a_message and any(resolver.called_name(part).endswith(".tools_condition") for part in parts)


def commanded(resolver: Resolver, run: SymbolicRun) -> tuple[Destination, ...]:
    """Returns the destinations of the commands and sends that a node or a tool returns."""
    found: list[Destination] = []
    for made in (each for result in run.results for each in members(resolver, result)):
        if isinstance(made, Call) and is_call_of(resolver, made, "Send"):
            found += _targets(resolver, run, Via.GOTO, Located(made, made.site), made.context.when)
        elif isinstance(made, Call) and is_call_of(resolver, made, "Command"):
            graph, goto = made.arguments.value(None, "graph"), made.arguments.get(None, "goto")
            via = Via.GOTO if graph is None or resolver.constants(graph) == [None] else Via.PARENT
            found += _targets(resolver, run, via, goto, made.context.when) if goto else ()
            if made.arguments.unpacked:
                found.append(Destination(via, made.site.location, known=False))
    # A goto of None or of nothing asks for no node.
    return _distinct(each for each in found if each.label or not each.known)


def jumped(resolver: Resolver, run: SymbolicRun, updates: Iterable[Value]) -> tuple[Destination, ...]:
    """Returns the jumps in the updates of an agent's hook."""
    entries = [each for update in updates for each in read_update(resolver, update).entries]
    jumps = [(Located(value, entry.site), entry.when) for key, value, entry in entries if key == "jump_to"]
    found = (
        each for given, when in jumps for each in labels_in(resolver, run.returns, Via.JUMP, given, when)
    )
    return _distinct(each for each in found if each.label)


def _targets(
    resolver: Resolver, run: SymbolicRun, via: Via, given: Located, when: Branches, depth: int = 2
) -> Iterator[Destination]:
    labels = []
    for option in resolver.options(given.value):
        if isinstance(option, Collection) and depth:
            for item in containers.flattened(resolver, option):
                yield from _targets(resolver, run, via, Located(item.value, item.site), when, depth - 1)
        elif isinstance(option, Call) and is_call_of(resolver, option, "Send"):
            node = option.arguments.get(0, "node") or Located(option, option.site)
            yield from labels_in(resolver, run.returns, via if via is Via.PARENT else Via.SEND, node, when)
        elif isinstance(option, Call) and is_call_of(resolver, option, "Command") and via is Via.RESULT:
            yield Destination(Via.COMMAND, option.site.location, when=option.context.when)
        else:
            labels.append(option)
    if labels:
        yield from labels_in(resolver, run.returns, via, given._replace(value=either(labels)), when)


def _distinct(found: Iterable[Destination]) -> tuple[Destination, ...]:
    return tuple(dict.fromkeys(found))
