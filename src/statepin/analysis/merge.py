"""Merges the variants of each graph, from every file's summary, into one model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from statepin.analysis.gaps import gaps_in
from statepin.analysis.summary import FileSummary, GraphVariant
from statepin.model.graph import Edge, Graph, Node
from statepin.model.project import Model
from statepin.model.schema import Field
from statepin.model.traversal import grouped, reach
from statepin.model.uses import Checkpointer, GraphCall, Migration

Conditional = TypeVar("Conditional", Node, Edge, Migration, Checkpointer)
Part = TypeVar("Part")


def merge(summaries: Sequence[FileSummary], *, assume_checkpointed: bool) -> Model:
    """Returns the model. A part that only some variants have is marked as one more branch."""
    absorbed = {key for summary in summaries for key in summary.absorbed}
    variants = [each for summary in summaries for each in summary.variants]
    by_key = grouped((each.graph.key, each) for each in variants if each.graph.key not in absorbed)
    graphs = _with_annotated_uses(
        [_one_graph(each) for each in by_key.values() if any(one.whole for one in each)]
    )
    graphs = _linked(_with_inherited_savers(graphs), assume_checkpointed)
    declared = {graph.location for graph in graphs}
    settled = {each.graph.location for group in by_key.values() for each in group if not each.provisional}
    unresolved = {
        each.location: each
        for summary in summaries
        for each in summary.unresolved
        if not (
            each.awaits_caller and (each.graph in declared if each.hides_graph else each.graph in settled)
        )
    }
    unresolved |= {each.location: each for graph in graphs for each in gaps_in(graph)}
    state_classes = _unique(schema for summary in summaries for schema in summary.state_classes)
    return Model(
        graphs=tuple(sorted(graphs, key=lambda graph: (graph.location, graph.key))),
        state_classes=tuple(sorted(state_classes, key=lambda schema: schema.key)),
        unresolved=tuple(unresolved[location] for location in sorted(unresolved)),
    )


def _unique(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Compares only parts at the same place, which is far cheaper than hashing them whole."""
    kept: dict[object, list[Part]] = defaultdict(list)
    ordered = []
    for part in parts:
        alike = kept[_place_of(part)]
        if part not in alike:
            alike.append(part)
            ordered.append(part)
    return tuple(ordered)


def _place_of(part: object) -> object:
    return getattr(part, "location", None), getattr(part, "name", None), getattr(part, "target", None)


def _one_graph(variants: list[GraphVariant]) -> Graph:
    whole = [each.graph for each in variants if each.whole]
    settled = [each.graph for each in variants if not each.provisional] or whole
    fullest = max(settled, key=lambda graph: (len(graph.nodes), len(graph.fields), graph.name != "<module>"))
    by_fullness = (fullest, *settled)
    fields: dict[str, Field] = {}
    for field in (field for graph in by_fullness for field in graph.fields):
        fields.setdefault(field.name, field)
    shapes = _distinct([(_unique(graph.nodes), _unique(graph.edges)) for graph in settled])
    setups = _distinct(list(_setups(variants, settled, fullest)))
    every = [each.graph for each in variants]
    return replace(
        fullest,
        fields=tuple(fields.values()),
        schemas=_unique(schema for graph in by_fullness for schema in graph.schemas),
        classes=_unique(schema for graph in by_fullness for schema in graph.classes),
        nodes=_combined(fullest.key, [nodes for nodes, _ in shapes]),
        edges=_combined(fullest.key, [edges for _, edges in shapes]),
        routers=_unique(router for graph in settled for router in graph.routers),
        migrations=_combined(f"{fullest.key} store", [migrations for migrations, _ in setups]),
        checkpointers=_combined(f"{fullest.key} store", [checkpointers for _, checkpointers in setups]),
        invocations=_unique(each for graph in every for each in graph.invocations),
        calls=_unique(each for graph in every for each in graph.calls),
        result_reads=tuple(dict.fromkeys(each for graph in every for each in graph.result_reads)),
        pauses_before=frozenset(name for graph in every for name in graph.pauses_before),
        pauses_after=frozenset(name for graph in every for name in graph.pauses_after),
        compiled=any(graph.compiled for graph in settled),
        all_keys_known=all(graph.all_keys_known for graph in settled),
        all_nodes_known=all(graph.all_nodes_known for graph in settled),
    )


def _setups(
    variants: list[GraphVariant], settled: list[Graph], fullest: Graph
) -> Iterator[tuple[tuple[Migration, ...], tuple[Checkpointer, ...]]]:
    """Each way that the graph is saved. A parameter says nothing once a caller is seen to fill it."""
    known = {each for graph in settled for each in graph.migrations}
    is_filled = any(each.resolved for variant in variants for each in variant.graph.checkpointers)
    for graph, _, is_whole in variants:
        migrations = _unique(each for each in (graph if is_whole else fullest).migrations if each in known)
        checkpointers = _unique(each for each in graph.checkpointers if each.resolved or not is_filled)
        if migrations or checkpointers:
            yield migrations, checkpointers


def _distinct(
    variants: list[tuple[tuple[Conditional, ...], tuple[Part, ...]]],
) -> list[tuple[tuple[Conditional, ...], tuple[Part, ...]]]:
    """Leaves out each variant that another includes, such as a builder seen before its last steps."""
    kept: list[tuple[tuple[Conditional, ...], tuple[Part, ...]]] = []
    for variant in sorted(variants, key=lambda each: -len(each[0]) - len(each[1])):
        if not any(_includes(other[0], variant[0]) and _includes(other[1], variant[1]) for other in kept):
            kept.append(variant)
    return kept


def _includes(whole: tuple[Part, ...], some: tuple[Part, ...]) -> bool:
    return whole == some or len(_unique((*whole, *some))) == len(whole)


def _combined(choice: str, variants: list[tuple[Conditional, ...]]) -> tuple[Conditional, ...]:
    """A part that only some variants have is marked with its variant, as if that were one more branch."""
    if len(variants) < 2:
        return variants[0] if variants else ()
    places = [grouped((part.location, part) for part in variant) for variant in variants]
    parts = []
    for arm, variant in enumerate(variants):
        for part in variant:
            is_shared = all(part in other.get(part.location, ()) for other in places)
            parts.append(part if is_shared else part._replace(when=part.when | {(choice, arm)}))
    return _unique(parts)


def _with_annotated_uses(graphs: list[Graph]) -> list[Graph]:
    """A graph that is known only from an annotation gives its invocations to a real one with its state."""
    real = {graph.state.key: graph for graph in reversed(graphs) if not graph.fragment}
    merged = {graph.key: graph for graph in graphs if not graph.fragment or graph.prebuilt}
    for graph in graphs:
        if graph.key not in merged and (graph.invocations or graph.checkpointers):
            host = merged.get(real.setdefault(graph.state.key, graph).key, graph)
            seen = {
                each.location for other in merged.values() for each in other.invocations if each.instances
            }
            fresh = [each for each in graph.invocations if each.location not in seen]
            merged[host.key] = replace(host, invocations=_unique([*host.invocations, *fresh]))
    return list(merged.values())


def _with_inherited_savers(graphs: list[Graph]) -> list[Graph]:
    """A graph that is called in a step of another inherits its saver and thread, so its own say nothing."""
    behaviours = [each.behaviour for graph in graphs for each in graph.steps]
    behaviours += [tool.behaviour for graph in graphs for tool in graph.tools]
    # Graphs share the behaviours of their common nodes, which make thousands of calls.
    made = [call for calls in {id(each.calls): each.calls for each in behaviours}.values() for call in calls]
    names = {callee.rpartition(".")[2] for callee in {call.callee for call in made}}
    names.update(tool.name for graph in graphs for tool in graph.tools)
    paths = {call.location.path for graph in graphs for call in graph.calls}
    ends = {call.location.end for call in made if call.location.path in paths}

    def as_made(call: GraphCall) -> GraphCall:
        is_outside = names.isdisjoint(call.functions) and call.location.end not in ends
        return call if is_outside else call._replace(savers=None)

    return [replace(graph, calls=tuple(map(as_made, graph.calls))) for graph in graphs]


def _implied(graph: Graph) -> Iterator[Checkpointer]:
    """A graph that pauses must be saved by someone."""
    for call in (call for node in graph.nodes for call in node.pauses):
        name = f"{call.callee.rpartition('.')[2]}()"
        yield Checkpointer(name, call.location, graph.framework.default_serializer)


def _linked(graphs: list[Graph], assume_checkpointed: bool) -> list[Graph]:
    """Gives subgraphs the stores of the graphs around them, and each node its subgraphs as merged."""
    by_key = {graph.key: graph for graph in graphs}
    parents: dict[str, list[str]] = defaultdict(list)
    for graph in graphs:
        for subgraph in (each for node in graph.nodes for each in node.subgraphs):
            parents[subgraph.graph.key].append(graph.key)
    linked: dict[str, Graph] = {}

    def link(graph: Graph) -> Graph:
        if graph.key not in linked:
            linked[graph.key] = graph = by_key.get(graph.key, graph)
            around = reach([graph.key], parents.__getitem__)
            stores = _unique(each for key in around if key in by_key for each in by_key[key].checkpointers)
            stores = (
                stores or tuple(each for key in around if key in by_key for each in _implied(by_key[key]))[:1]
            )
            if assume_checkpointed and not stores:
                stores = (Checkpointer("assume-checkpointed", None, graph.framework.default_serializer),)
            outermost = len(around) == 1 or bool(graph.invocations)
            linked[graph.key] = replace(graph.with_subgraphs(link), checkpointers=stores, outermost=outermost)
        return linked[graph.key]

    return [link(graph) for graph in graphs]
