"""Reduces a model to the snapshot that a lock stores."""

from collections import Counter
from collections.abc import Iterable, Mapping

from statepin.evolution.lock.snapshot import (
    Snapshot,
    StoredClass,
    StoredField,
    StoredGraph,
    StoredNode,
    StoredReplay,
)
from statepin.evolution.lock.spelling import DEEPEST, UNKNOWN, class_type, is_literal, literal
from statepin.model.graph import Graph
from statepin.model.migrations import Chains
from statepin.model.project import Model
from statepin.model.replay import replays
from statepin.model.resume import Encoding
from statepin.model.saving import Serializer
from statepin.model.schema import Field, Schema, SchemaKind, Storage, VersionFault
from statepin.model.traversal import grouped, reach
from statepin.model.types import ANY, Type, TypeKind, union
from statepin.model.unchecked import Unresolved


def capture(model: Model) -> Snapshot:
    """Returns the snapshot of every graph whose stored state a resume may load."""
    ids = graph_ids(model)
    graphs = [capture_graph(graph, ids) for graph in resumed_graphs(model)]
    hidden = [place_of(site) for site in model.unresolved if site.hides_graph]
    return Snapshot(tuple(sorted(graphs, key=lambda graph: graph.id)), tuple(sorted(hidden)))


def resumed_graphs(model: Model) -> list[Graph]:
    """Lists the graphs whose stored state a resume may load."""
    uses = grouped(
        (graph.key, inner) for graph in model.graphs for node in graph.nodes for inner in node.subgraphs
    )
    nested = {inner.graph.key for subgraphs in uses.values() for inner in subgraphs}
    keys = reach(
        (graph.key for graph in model.graphs if graph.outermost or graph.key not in nested),
        lambda key: [inner.graph.key for inner in uses.get(key, ()) if not inner.restarts],
    )
    return [graph for graph in model.graphs if graph.saved and graph.key in keys]


def place_of(graph: Graph | Unresolved) -> str:
    """Returns `path:name`, by which a lock knows a graph."""
    return f"{graph.location.path}:{graph.name}"


def graph_ids(model: Model) -> dict[str, str]:
    """Maps each graph's key to its id in a snapshot."""
    graphs = sorted(model.graphs, key=lambda graph: (not graph.saved, graph.state.name, graph.location))
    return _numbered((graph.key, place_of(graph)) for graph in graphs)


def stored_name(schema: Schema) -> str:
    """Returns `module:qualified.name`, by which a lock knows a class."""
    return f"{schema.module}:{schema.qualified_name or schema.name}"


def class_names(graph: Graph) -> dict[str, str]:
    """Maps the key of each class that a graph's fields name to its name in a snapshot."""
    classes = sorted(graph.classes, key=lambda schema: sorted(field.name for field in schema.fields))
    return _numbered((schema.key, stored_name(schema)) for schema in classes)


def capture_graph(graph: Graph, ids: Mapping[str, str] | None = None) -> StoredGraph:
    """Returns one graph's snapshot. `ids` is from `graph_ids`."""
    ids = ids or {}
    names = class_names(graph)
    state = StoredClass(
        stored_name(graph.state),
        graph.state.kind,
        _fields([field for field in graph.fields if field.storage is not Storage.MANAGED], names),
        complete=graph.all_keys_known and graph.state.complete,
    )
    classes = [_class(schema, names) for schema in graph.classes]
    version = saved_version(graph)
    steps = {(step.source, step.target) for step in graph.migrations}
    migrations = sorted(
        (source, target) for source, target in steps if source is not None and target is not None
    )
    # Stored threads may have any version that the migrations bring up to date.
    earlier = Chains((step for step in graph.migrations if step.known), version).distances.keys() - {version}
    return StoredGraph(
        ids.get(graph.key, place_of(graph)),
        graph.framework.name,
        state,
        tuple(sorted(classes, key=lambda each: each.name)),
        _nodes(graph, ids),
        graph.all_nodes_known,
        is_pickled(graph),
        version,
        tuple(sorted(each for each in earlier if each is not None)),
        tuple(migrations),
        sole_serializer(graph),
        _replays(graph),
        tuple(sorted(graph.pauses_before)),
        tuple(sorted(graph.pauses_after)),
    )


def saved_version(graph: Graph) -> str | None:
    """Returns the version that a graph's checkpoints carry, or None if that can't be told."""
    declared = graph.state.version
    return "" if declared and declared.fault is VersionFault.FIELD else graph.version


def is_pickled(graph: Graph) -> bool:
    """Tells whether a graph is saved as pickles. An unresolved store with migrations isn't."""
    return any(
        each.serializer is Serializer.PICKLE and (each.resolved or not graph.migrations)
        for each in graph.checkpointers
    )


def sole_serializer(graph: Graph) -> Serializer | None:
    """Returns the serializer that all of a graph's stores use, if they would refuse any other."""
    serializers = {each.serializer if each.resolved else None for each in graph.lasting_checkpointers}
    if graph.framework.resume.encoding is Encoding.PLAIN and serializers in (
        {Serializer.JSON},
        {Serializer.PICKLE},
    ):
        return serializers.pop()
    return None


def capture_type(annotation: Type, names: Mapping[str, str], depth: int = 0) -> Type:
    """Returns a type as a snapshot keeps it. `names` is from `class_names`."""
    kind = annotation.kind
    if kind is TypeKind.UNION:
        return union([capture_type(member, names, depth) for member in annotation.args])
    if kind is TypeKind.ANY:
        return ANY
    if kind is TypeKind.LITERAL:
        return Type(kind, literal(annotation.name)) if is_literal(annotation.name) else UNKNOWN
    if kind is TypeKind.UNKNOWN or depth == DEEPEST:
        return UNKNOWN
    args = tuple(capture_type(arg, names, depth + 1) for arg in annotation.args)
    if kind is TypeKind.CLASS:
        return class_type(names[annotation.key], args) if annotation.key in names else UNKNOWN
    return UNKNOWN if ":" in annotation.name else Type(kind, annotation.name, args)


def stored_field(field: Field, names: Mapping[str, str]) -> StoredField:
    """Returns a field as a snapshot keeps it. `names` is from `class_names`."""
    reducer = field.reducer.kind if field.reducer else None
    is_saved = field.storage is not Storage.UNSAVED
    return StoredField(field.name, capture_type(field.type, names), field.required, reducer, is_saved)


def _numbered(named: Iterable[tuple[str, str]]) -> dict[str, str]:
    seen: Counter[str] = Counter()
    names = {}
    for key, name in named:
        seen[name] += 1
        names[key] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return names


def _fields(fields: Iterable[Field], names: Mapping[str, str], sort: bool = True) -> tuple[StoredField, ...]:
    stored = [stored_field(field, names) for field in fields]
    return tuple(sorted(stored, key=lambda field: field.name) if sort else stored)


def _class(schema: Schema, names: Mapping[str, str]) -> StoredClass:
    values = [value for _, value in schema.members]
    bases = {each.name for each in schema.ancestors} | {
        name.rpartition(".")[2] for name in schema.foreign_bases
    }
    return StoredClass(
        names[schema.key],
        schema.kind,
        _fields(schema.fields, names, sort=schema.kind is not SchemaKind.NAMED_TUPLE),
        values=tuple(sorted({literal(value) for value in values if value is not None})),
        bases=tuple(sorted(bases - {"BaseModel", "Enum", "Generic", "NamedTuple", "TypedDict", "object"})),
        complete=schema.complete and None not in values,
    )


def _nodes(graph: Graph, ids: Mapping[str, str]) -> tuple[StoredNode, ...]:
    """Two branches of a factory may each add a node of one name."""
    inner: dict[str, set[str]] = {}
    for node in graph.lasting_nodes:
        keys = [
            subgraph.graph.key
            for subgraph in node.subgraphs
            if subgraph.graph.saved and not subgraph.restarts
        ]
        inner.setdefault(node.name, set()).update(ids[key] for key in keys if key in ids)
    deferred = {node.name for node in graph.nodes if node.deferred}
    joins = {name: sorted(graph.joins_into(name) or ()) if graph.all_nodes_known else [] for name in inner}
    tools = {name: tool_names(graph, name) if graph.tools and graph.pauses else () for name in inner}
    return tuple(
        StoredNode(name, name in deferred, tuple(sorted(inner[name])), tuple(joins[name]), tools[name])
        for name in sorted(inner)
    )


def tool_names(graph: Graph, node: str) -> tuple[str, ...]:
    """Returns the names of a node's tools, but for any that can't be told."""
    return tuple(sorted({tool.name for each in graph.nodes_named(node) for tool in each.tools} - {""}))


def _replays(graph: Graph) -> tuple[StoredReplay, ...]:
    stored = []
    for owner, found in sorted(grouped((each.owner, each) for each in replays(graph)).items()):
        questions = {tuple(call.question for call in chain) for each in found for chain in each.questions}
        tasks = {tuple(call.task for call in chain) for each in found for chain in each.saved_tasks}
        if questions or tasks:
            stored.append(StoredReplay(owner, tuple(sorted(questions)), tuple(sorted(tasks))))
    return tuple(stored)
