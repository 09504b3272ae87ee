"""Declaring a graph, and checking it."""

import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Generic, Literal, Self

from ..checkpoint.migration import MigrationRegistry, StateMigration
from ..checkpoint.protocol import Checkpointer
from .chain import Middleware
from .compiled import CompiledGraph
from .diagnostics import ProjectionReducerRoundTrip
from .edges import ConditionalEdge, EndSentinel, StaticEdge
from .errors import DanglingEdge, MultipleOutgoingEdges, NoDeclaredEntry, UnreachableNode
from .fan_out import ConcurrencyResolver, CountResolver, FanOutConfig, FanOutNode
from .merging import reducers_of
from .nodes import FunctionNode, Node
from .parallel_branches import BranchSpec, ParallelBranchesNode
from .projection import ChildT, FieldNameMatching, ProjectionStrategy
from .state import State, StateT
from .subgraph import SubgraphNode


class GraphBuilder(Generic[StateT]):
    """`state_cls` is the declared class: every checkpoint carries its `schema_version`."""

    def __init__(self, state_cls: type[StateT]) -> None:
        if not (isinstance(state_cls, type) and issubclass(state_cls, State)):
            raise TypeError(
                f"a graph's state must be a subclass of statepin_runtime.State, got {state_cls!r}"
            )
        self.state_cls = state_cls
        self._nodes: dict[str, Node[StateT]] = {}
        self._edges: list[StaticEdge | ConditionalEdge[StateT]] = []
        self._entry: str | None = None
        self._middleware: list[Middleware] = []
        self._checkpointer: Checkpointer | None = None
        self._migrations = MigrationRegistry()

    def add_node(
        self,
        name: str,
        fn: Callable[[StateT], Awaitable[Mapping[str, Any]]],
        *,
        middleware: Iterable[Middleware] | None = None,
    ) -> Self:
        return self._add(FunctionNode(name, fn, tuple(middleware or ())))

    def add_subgraph_node(
        self,
        name: str,
        compiled: CompiledGraph[ChildT],
        projection: ProjectionStrategy[StateT, ChildT] | None = None,
        *,
        middleware: Iterable[Middleware] | None = None,
    ) -> Self:
        chosen = FieldNameMatching[StateT, ChildT]() if projection is None else projection
        return self._add(SubgraphNode(name, compiled, chosen, tuple(middleware or ())))

    def add_fan_out_node(
        self,
        name: str,
        *,
        subgraph: CompiledGraph[ChildT],
        collect_field: str,
        target_field: str,
        items_field: str | None = None,
        item_field: str | None = None,
        count: int | CountResolver | None = None,
        concurrency: int | ConcurrencyResolver | None = 10,
        error_policy: str = "fail_fast",
        on_empty: str = "raise",
        count_field: str | None = None,
        inputs: Mapping[str, str] | None = None,
        extra_outputs: Mapping[str, str] | None = None,
        instance_middleware: Iterable[Middleware] | None = None,
        errors_field: str | None = None,
        middleware: Iterable[Middleware] | None = None,
        subgraph_identity: str | None = None,
    ) -> Self:
        config = FanOutConfig(
            subgraph=subgraph,
            collect_field=collect_field,
            target_field=target_field,
            items_field=items_field,
            item_field=item_field,
            count=count,
            concurrency=concurrency,
            error_policy=_one_of(name, "error_policy", error_policy, "fail_fast", "collect"),
            on_empty=_one_of(name, "on_empty", on_empty, "raise", "noop"),
            count_field=count_field,
            inputs=dict(inputs or {}),
            extra_outputs=dict(extra_outputs or {}),
            instance_middleware=tuple(instance_middleware or ()),
            errors_field=errors_field,
            subgraph_identity=subgraph_identity,
        )
        return self._add_checked(FanOutNode[StateT, ChildT](name, config, tuple(middleware or ())))

    def add_parallel_branches_node(
        self,
        name: str,
        *,
        branches: Mapping[str, BranchSpec[Any]],
        error_policy: Literal["fail_fast", "collect"] = "fail_fast",
        errors_field: str | None = None,
        middleware: Iterable[Middleware] | None = None,
    ) -> Self:
        policy = _one_of(name, "error_policy", error_policy, "fail_fast", "collect")
        layers = tuple(middleware or ())
        return self._add_checked(ParallelBranchesNode(name, dict(branches), policy, errors_field, layers))

    def add_middleware(self, middleware: Middleware) -> Self:
        """Wrap every node of this graph, outside the node's own middleware."""
        self._middleware.append(middleware)
        return self

    def add_edge(self, source: str, target: str | EndSentinel) -> Self:
        self._edges.append(StaticEdge(source, target))
        return self

    def add_conditional_edge(self, source: str, fn: Callable[[StateT], str | EndSentinel]) -> Self:
        self._edges.append(ConditionalEdge(source, fn))
        return self

    def set_entry(self, name: str) -> Self:
        self._entry = name
        return self

    def with_checkpointer(self, checkpointer: Checkpointer) -> Self:
        self._checkpointer = checkpointer
        return self

    def with_state_migration(self, from_version: str, to_version: str, migrate: Callable[[Any], Any]) -> Self:
        """`migrate` takes the saved state as a dict of JSON values, and returns the next version's."""
        return self.with_state_migrations(StateMigration(from_version, to_version, migrate))

    def with_state_migrations(self, *migrations: StateMigration) -> Self:
        self._migrations = MigrationRegistry([*self._migrations, *migrations])
        return self

    def compile(self) -> CompiledGraph[StateT]:
        reducers = reducers_of(self.state_cls)
        round_trips = {name: sorted(node.check(self.state_cls)) for name, node in self._nodes.items()}
        if self._entry is None:
            raise NoDeclaredEntry
        edges = self._checked_edges(self._entry)
        for migration in self._migrations:
            self._migrations.resolve_chain(migration.from_version, self.state_cls.schema_version)

        # Warnings come last, so that a filter which raises them can't hide a real error.
        for name, fields in round_trips.items():
            for field in fields:
                if field in reducers and reducers[field].round_trip_idempotent is False:
                    reducer = reducers[field].name
                    warning = ProjectionReducerRoundTrip(
                        field_name=field, reducer_name=reducer, node_name=name
                    )
                    warnings.warn(warning, stacklevel=2)
        graph = CompiledGraph(
            self.state_cls, self._entry, self._nodes, edges, reducers, self._middleware, self._migrations
        )
        graph.attach_checkpointer(self._checkpointer)
        return graph

    def _add(self, node: Node[StateT]) -> Self:
        if node.name in self._nodes:
            raise ValueError(f"node {node.name!r} is already declared")
        for inner in node.subgraphs():
            if not isinstance(inner, CompiledGraph):
                raise TypeError(f"node {node.name!r} needs a compiled graph, got {type(inner).__name__}")
        self._nodes[node.name] = node
        return self

    def _add_checked(self, node: Node[StateT]) -> Self:
        """Fail on the line that declares the node, rather than at `compile()`."""
        self._add(node)
        try:
            node.check(self.state_cls)
        except Exception:
            del self._nodes[node.name]
            raise
        return self

    def _checked_edges(self, entry: str) -> dict[str, StaticEdge | ConditionalEdge[StateT]]:
        if entry not in self._nodes:
            raise DanglingEdge("<entry>", entry)
        edges: dict[str, StaticEdge | ConditionalEdge[StateT]] = {}
        for edge in self._edges:
            target = edge.target if isinstance(edge, StaticEdge) else None
            ends = (
                [edge.source] if target is None or isinstance(target, EndSentinel) else [edge.source, target]
            )
            if any(end not in self._nodes for end in ends):
                raise DanglingEdge(edge.source, str(target or "<conditional>"))
            if edges.setdefault(edge.source, edge) is not edge:
                raise MultipleOutgoingEdges(edge.source)

        reached: set[str] = set()
        name: str | EndSentinel = entry
        while isinstance(name, str) and name not in reached:
            reached.add(name)
            outgoing = edges.get(name)
            if isinstance(outgoing, ConditionalEdge):
                # It may lead to any node.
                return edges
            name = outgoing.target if outgoing else name
        for name in self._nodes:
            if name not in reached:
                raise UnreachableNode(name)
        return edges


def _one_of(node_name: str, option: str, value: str, *choices: str) -> Any:
    if value not in choices:
        raise ValueError(f"node {node_name!r}: {option} must be one of {choices}, got {value!r}")
    return value
