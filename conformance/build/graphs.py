"""Compiled graphs, through the engine's public builder."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from conformance.build.bodies import Body
from conformance.build.crashes import abort_after_instance
from conformance.build.edges import add_edge
from conformance.build.middleware import build_middleware, build_wrapper
from conformance.build.migrations import build_migration
from conformance.build.observers import attach_observers
from conformance.build.state import state_class
from conformance.errors import InvalidFixture
from conformance.format.base import look_up
from conformance.format.graph import Branch, FanOut, FieldRead, FieldSpec, GraphSpec, NodeSpec, QueueChunk
from conformance.format.queries import fan_outs
from conformance.harness import Harness
from statepin_runtime.checkpoint import Checkpointer
from statepin_runtime.graph import (
    BranchSpec,
    CompiledGraph,
    DeclaredSameName,
    ExplicitMapping,
    GraphBuilder,
    State,
)
from statepin_runtime.graph.middleware import Middleware, NextCall


def deploy(harness: Harness, store: Checkpointer | None) -> None:
    """Compile the case's graphs, and make the outermost the one that the harness runs."""
    case, assembler = harness.case, _Assembler(harness)
    subgraphs = {name: assembler.subgraph(name) for name in case.subgraphs}
    builder = assembler.builder(None, case.graph)
    if store is not None:
        builder.with_checkpointer(store)
    for spec in case.migrations:
        builder.with_state_migration(spec.from_version, spec.to_version, build_migration(harness, spec))
    harness.graph = builder.compile()
    attach_observers(harness, subgraphs)


class _Assembler:
    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._compiled: dict[str, CompiledGraph[Any]] = {}
        self._entered: set[str] = set()

    def subgraph(self, name: str) -> CompiledGraph[Any]:
        if name not in self._compiled:
            spec = look_up(self._harness.case.subgraphs, name, "subgraph")
            if name in self._entered:
                raise InvalidFixture(f"subgraph {name} contains itself")
            self._entered.add(name)
            self._compiled[name] = self.builder(name, spec).compile()
        return self._compiled[name]

    def builder(self, subgraph_name: str | None, spec: GraphSpec) -> GraphBuilder[Any]:
        harness = self._harness
        over_this = [each for each in fan_outs(harness.case).values() if each.subgraph == subgraph_name]
        item_fields = [each.item_field for each in over_this if each.item_field]
        builder = GraphBuilder(self._state_class(subgraph_name, spec, item_fields))
        for middleware in build_middleware(harness, spec.middleware.per_graph):
            builder.add_middleware(middleware)
        for name, node in spec.nodes.items():
            chain = build_middleware(harness, [*spec.middleware.per_node.get(name, []), *node.middleware])
            chain += [build_wrapper(harness, each) for each in node.wrap_with_middleware]
            if node.written_order:
                body = Body(harness, name, node, next(iter(item_fields), None), subgraph_name is None)
                builder.add_node(name, body, middleware=chain)
                continue
            if subgraph_name is None:
                chain.append(self._note_entry(name))
            self._add_composite(builder, name, node, chain)
        for edge in spec.edges:
            add_edge(builder, edge)
        if spec.entry is not None:
            builder.set_entry(spec.entry)
        return builder

    def _state_class(self, name: str | None, spec: GraphSpec, item_fields: list[str]) -> type[State]:
        """Public fixtures use fields that they never declare: as an item_field, and to route on."""
        routed_on = [edge.condition.field for edge in spec.edges if isinstance(edge.condition, FieldRead)]
        implied = [] if self._harness.case.expected_compile_error else [*item_fields, *routed_on]
        fields = {field: FieldSpec(type="any", default=None) for field in implied} | spec.state.fields
        return state_class(name or "Outer", spec.state.model_copy(update={"fields": fields}))

    def _note_entry(self, name: str) -> Middleware:
        async def note(state: State, next_: NextCall) -> Mapping[str, Any]:
            self._harness.run.execution_order.append(name)
            return await next_(state)

        return note

    def _add_composite(
        self, builder: GraphBuilder[Any], name: str, node: NodeSpec, chain: list[Middleware]
    ) -> None:
        if node.fan_out:
            self._add_fan_out(builder, name, node.fan_out, chain)
        elif spec := node.parallel_branches:
            builder.add_parallel_branches_node(
                name,
                branches={branch: self._branch(branch, written) for branch, written in spec.branches.items()},
                error_policy=spec.error_policy,
                errors_field=spec.errors_field,
                middleware=chain,
            )
        else:
            builder.add_subgraph_node(
                name, self.subgraph(str(node.subgraph)), _projection(node), middleware=chain
            )

    def _add_fan_out(
        self, builder: GraphBuilder[Any], name: str, spec: FanOut, chain: list[Middleware]
    ) -> None:
        if spec.abort_after_instance is not None:
            chain = [*chain, abort_after_instance(self._harness, name, spec.abort_after_instance)]
        of_the_runner = {"subgraph", "instance_middleware", "concurrent_mode", "abort_after_instance"}
        options = {key: _resolver(getattr(spec, key)) for key in spec.model_fields_set - of_the_runner}
        if spec.concurrent_mode == "serial":
            options["concurrency"] = 1
        builder.add_fan_out_node(
            name,
            subgraph=self.subgraph(spec.subgraph),
            instance_middleware=build_middleware(self._harness, spec.instance_middleware),
            middleware=chain,
            **options,
        )

    def _branch(self, name: str, spec: Branch) -> BranchSpec[Any]:
        return BranchSpec(
            subgraph=self.subgraph(spec.subgraph) if spec.subgraph else None,
            call=Body(self._harness, name, spec.call) if spec.call else None,
            when=_is_set(spec.when.field) if spec.when else None,
            inputs=spec.inputs,
            outputs=spec.outputs,
            middleware=tuple(build_middleware(self._harness, spec.middleware)),
        )


def _projection(node: NodeSpec) -> DeclaredSameName[Any, Any] | ExplicitMapping[Any, Any] | None:
    maps = node.given("inputs", "outputs")
    if not node.given("projects_in", "projects_out"):
        return ExplicitMapping(inputs=node.inputs, outputs=node.outputs) if maps else None
    declared = DeclaredSameName[Any, Any](
        in_fields=node.projects_in or (), out_fields=node.projects_out or ()
    )
    # The engine takes one projection, so both forms at once are one object that declares both.
    vars(declared).update({name: getattr(node, name) for name in maps})
    return declared


def _resolver(option: object) -> Any:
    if isinstance(option, FieldRead):
        return attrgetter(option.field)
    if isinstance(option, QueueChunk):
        return lambda state: max(1, len(getattr(state, option.field)) // option.chunk_size)
    return option


def _is_set(field: str) -> Callable[[State], bool]:
    return lambda state: bool(getattr(state, field))
