"""A compiled graph as one node of another."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic

from .chain import Middleware
from .context import Scope
from .dispatch import Dispatch, Suspending, Update
from .engine import run_frame
from .errors import ConflictingProjectionForms
from .frames import Frame
from .nodes import Graph, Node
from .projection import ChildT, FieldNameMatching, ParentT, ProjectionStrategy
from .state import State


@dataclass(frozen=True)
class SubgraphNode(Node[ParentT], Generic[ParentT, ChildT]):
    name: str
    compiled: Graph[ChildT]
    projection: ProjectionStrategy[ParentT, ChildT] = field(default_factory=FieldNameMatching)
    middleware: tuple[Middleware, ...] = ()
    subgraph_identity: str | None = None
    is_step: ClassVar[bool] = False

    async def execute(self, dispatch: Dispatch, frame: Frame, state: ParentT) -> Update:
        graph, scope = self.compiled, dispatch.scope
        with dispatch.calls.begin(state) as call:
            child = self._frame_for(call, frame, scope, state)
            inner = scope.descend(frame, self.name, graph, call=call, identity=self.subgraph_identity)
            if call and not scope.concurrent:
                # A resume would repeat the earlier calls, and ask their questions again without end.
                inner.obstacle_to_suspending = (
                    f"in a later call that middleware makes to subgraph {self.name!r}"
                )
            try:
                frame.child = child
                final: Any = await run_frame(graph, child, inner)
            except Suspending:
                # Another call may have begun meanwhile.
                frame.child = child
                raise
        return self.projection.project_out(final, state, graph.state_cls)

    def _frame_for(self, call: str, parent: Frame, scope: Scope, state: ParentT) -> Frame:
        """The frame that this call had reached before a resume, or else a new one."""
        restored = parent.restored_child
        if restored is not None and restored.call == call:
            parent.restored_child = None
            return restored
        if parent.child is not None and scope.journal is not None:
            path = (*scope.place.path_to(self.name), call)
            scope.journal.fan_outs.forget(path, awaiting_too=not scope.instance)
        return self.compiled.first_frame(self.projection.project_in(state, self.compiled.state_cls), call)

    def subgraphs(self) -> Iterable[Graph[Any]]:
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
