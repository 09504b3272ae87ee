"""Finds the graphs inside a graph: those that are a node, and those that a node runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from statepin.analysis.frameworks.graphs import compiled_graphs
from statepin.analysis.frameworks.langgraph import RUNNING
from statepin.analysis.frameworks.langgraph.choices import forwarded
from statepin.analysis.nodes.updates import read_update
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Attribute, Call, Collection, Subscript, Value
from statepin.model.graph import Graph, Subgraph
from statepin.model.schema import Schema, Storage


def as_node(outer: Graph, view: Schema, inner: Graph) -> Subgraph:
    """Describes a compiled graph that is added as a node."""
    given = [each.name for each in (inner.input or inner.state).fields if view.field(each.name)]
    return Subgraph(inner, _paired(filter(outer.field, _outputs(inner))), _paired(given))


def invoked(
    resolver: Resolver, outer: Graph, view: Schema, updates: Iterable[Value], calls: Iterable[Call]
) -> Iterator[Subgraph]:
    """Yields the graphs that a node runs, each with the keys of its result that go into its updates."""
    taken: dict[Call, set[str]] = defaultdict(set, {call: set() for call in calls if call.method in RUNNING})
    for update in [read_update(resolver, each) for each in updates]:
        for key, value, _ in update.entries:
            for run in _runs_indexed_by(resolver, value, key):
                taken[run].add(key)
        for whole in update.unknown:
            if isinstance(whole, Call) and _is_run(whole):
                taken[whole] |= {field.name for field in outer.fields} - {key for key, _, _ in update.entries}
    for run, keys in taken.items():
        receiver = run.callee.base if isinstance(run.callee, Attribute) else None
        for inner in compiled_graphs(resolver, receiver):
            passed = forwarded(resolver, run.arguments.value(0, "input"), view)
            given = [each.name for each in (inner.input or inner.state).fields if each.name in passed]
            returned = [key for key in _outputs(inner) if outer.field(key) and key in keys]
            pauses = any(map(inner.pauses_inside, inner.nodes))
            yield Subgraph(inner, _paired(returned), _paired(given), run.site.location, pauses=pauses)


def _runs_indexed_by(resolver: Resolver, value: Value, key: str) -> Iterator[Call]:
    """The invocations whose `result[key]` or `result.get(key)` the value is, or has unpacked into it."""
    options = list(resolver.options(value))
    for option in options[:]:
        items = option.items if isinstance(option, Collection) else []
        options += [each for item in items if item.unpacked for each in resolver.options(item.value)]
    for option in options:
        if isinstance(option, Subscript):
            result, name = option.base, resolver.string(option.key.value)
        elif isinstance(option, Call) and isinstance(option.callee, Attribute) and option.method == "get":
            result, name = option.callee.base, resolver.string(option.arguments.value(0))
        else:
            continue
        if name == key:
            yield from (each for each in resolver.options(result) if isinstance(each, Call) and _is_run(each))


def _is_run(call: Call) -> bool:
    return call.method in ("invoke", "ainvoke")


def _outputs(graph: Graph) -> list[str]:
    return [each.name for each in (graph.output or graph.state).fields if each.storage is not Storage.MANAGED]


def _paired(names: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((name, name) for name in names)
