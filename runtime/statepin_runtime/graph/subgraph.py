"""A compiled graph as one node of another."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from .context import Frame
from .dispatch import Dispatch, Update
from .engine import run_frame
from .errors import ConflictingProjectionForms
from .middleware._core import Middleware
from .nodes import Node
from .projection import ChildT, FieldNameMatching, ParentT, ProjectionStrategy
from .state import State

if TYPE_CHECKING:
    from .compiled import CompiledGraph


@dataclass(frozen=True)
class SubgraphNode(Node[ParentT], Generic[ParentT, ChildT]):
    name: str
    compiled: CompiledGraph[ChildT]
    projection: ProjectionStrategy[ParentT, ChildT] = field(default_factory=FieldNameMatching)
    middleware: tuple[Middleware, ...] = ()
    subgraph_identity: str | None = None
    is_step: ClassVar[bool] = False

    async def execute(self, dispatch: Dispatch, frame: Frame, state: ParentT) -> Update:
        graph, scope = self.compiled, dispatch.scope
        child = frame.child
        if child is not None and child.restored:
            child.restored = False
        else:
            if child is not None and scope.journal is not None:
                scope.journal.fan_outs.forget_under(scope, self.name)
            first_state = self.projection.project_in(state, graph.state_cls)
            child = frame.child = Frame(graph, first_state, graph.entry)
        inner_scope = scope.descend(frame, self.name, graph, identity=self.subgraph_identity)
        final: Any = await run_frame(child, inner_scope)
        return self.projection.project_out(final, state, graph.state_cls)

    def subgraphs(self) -> Iterable[CompiledGraph[Any]]:
        return (self.compiled,)

    def check(self, parent: type[State]) -> Iterable[str]:
        projection: Any = self.projection

        def declares(*names: str) -> bool:
            return any(getattr(projection, name, None) for name in names)

        if declares("in_fields", "out_fields") and declares("inputs", "outputs"):
            raise ConflictingProjectionForms(node_name=self.name)
        if hasattr(projection, "validate"):
            projection.validate(parent, self.compiled.state_cls)
        return set(getattr(projection, "round_tripped_parent_fields", set)())
