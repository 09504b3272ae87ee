"""Works out what resuming one thread on one graph would do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import dropwhile

from statepin.checker.workspace import Workspace
from statepin.evolution.diff.nodes import refuses_inner_state
from statepin.evolution.lock.capture import sole_serializer
from statepin.model.graph import START, Graph, Node
from statepin.model.resume import LostNode
from statepin.model.route import Route
from statepin.model.saving import Serializer, Shape
from statepin.store.records import FanOut, Status, StoredFrame, Thread
from statepin.store.verify.classes import ClassFinder
from statepin.store.verify.completed_nodes import completed_causes, has_ended
from statepin.store.verify.fan_outs import no_longer_a_fan_out, not_validated
from statepin.store.verify.matching import likeness
from statepin.store.verify.per_field import PerFieldVerifier
from statepin.store.verify.stored_tasks import TaskVerifier
from statepin.store.verify.values import ValueChecker
from statepin.store.verify.verdict import FIELD_RETYPED, NODE_CHANGED, Cause, Impact
from statepin.store.verify.versions import chain_from
from statepin.store.verify.waiting_nodes import is_lost, lost_node, waiting_causes
from statepin.store.verify.whole_state import whole_state_causes

_REMEMBERED_STOPS = 256


class GraphVerifier:
    """Checks threads against one graph and its subgraphs."""

    def __init__(self, graph: Graph, workspace: Workspace, outermost: Graph | None = None) -> None:
        self.graph = graph
        self._workspace = workspace
        self._outermost = outermost or graph
        self._resume = graph.framework.resume
        losses = [loss for _, rows in graph.framework.saving.losses for loss in rows]
        by_alias = any(loss.shape is Shape.ALIASED_MODEL for loss in losses)
        self._values = ValueChecker(graph, ClassFinder(workspace, graph), by_alias=by_alias)
        self._wrong_serializer = _wrong_serializer(graph)
        self._tasks = TaskVerifier(graph)
        self._inner: dict[int, GraphVerifier] = {}
        self._stop = lru_cache(_REMEMBERED_STOPS)(self._checks_at)

    def is_finished(self, thread: Thread) -> bool:
        """Tells whether a thread has ended, by the graph's edges if the store doesn't say."""
        if thread.status is Status.UNKNOWN:
            return has_ended(self.graph, thread.completed, thread.frames[0].values)
        return thread.status is Status.FINISHED

    def causes(self, thread: Thread) -> list[Cause]:
        """Lists all that would go wrong, or can't be decided, if a thread were resumed."""
        graph = self.graph
        causes = [self._wrong_serializer] if self._wrong_serializer else []
        for frame in thread.frames:
            verifier = self._verifier_at(frame, frame.path)
            if isinstance(verifier, GraphVerifier):
                entered = {
                    each.path[-1]
                    for each in thread.frames
                    if each.path[:-1] == frame.path and each.path and each.tasks
                }
                causes += [
                    inside(frame, cause) for cause in verifier._frame_causes(frame, frozenset(entered))
                ]
            elif verifier is not None:
                causes.append(verifier)
        if self._resume.lost_node is LostNode.RUNS_AGAIN:
            causes += completed_causes(graph, thread.completed, thread.frames[0].values)
        elif thread.completed and is_lost(graph, thread.completed[-1][0]):
            causes.append(lost_node(graph, thread.completed[-1][0]))
        for fan_out in thread.fan_outs:
            causes += self._fan_out_causes(fan_out)
        return causes

    def _fan_out_causes(self, fan_out: FanOut) -> Iterator[Cause]:
        around, name = fan_out.path[:-1], fan_out.path[-1]
        verifier = self._verifier_at(StoredFrame(around, {}), around)
        if isinstance(verifier, GraphVerifier) and refuses_inner_state(verifier.graph, name):
            place = verifier.graph.nodes_named(name)[0].location
            yield no_longer_a_fan_out(fan_out, place)
        elif fan_out.results:
            yield not_validated(fan_out)

    def _verifier_at(self, frame: StoredFrame, path: tuple[str, ...]) -> "GraphVerifier | Cause | None":
        """The verifier of the subgraph that a frame belongs to. None if the node around it is gone."""
        if not path:
            return self
        if is_lost(self.graph, path[0]):
            return None
        nodes = self.graph.nodes_named(path[0])
        graphs = [each.graph for node in nodes for each in node.subgraphs]
        if not graphs:
            return self._without_subgraph(path[0], nodes)
        inner = max(graphs, key=lambda each: likeness(each, Thread("", frames=(frame,))))
        if id(inner) not in self._inner:
            self._inner[id(inner)] = GraphVerifier(inner, self._workspace, self._outermost)
        # A task that invokes a graph is a part of the path too.
        tasks = {call.task for node in nodes for call in node.calls}
        return self._inner[id(inner)]._verifier_at(frame, tuple(dropwhile(tasks.__contains__, path[1:])))

    def _without_subgraph(self, name: str, nodes: Sequence[Node]) -> Cause:
        place = nodes[0].location if nodes else self.graph.location
        if refuses_inner_state(self.graph, name):
            message = f"it stopped inside `{name}`, which is no longer a subgraph, so the resume is refused"
            return Cause(NODE_CHANGED, Impact.FAILS, message, place)
        message = f"it holds the state of a subgraph of `{name}`, and none was found there"
        return Cause(NODE_CHANGED, Impact.UNDECIDED, message, place)

    def _frame_causes(self, frame: StoredFrame, entered: frozenset[str]) -> Iterator[Cause]:
        """`entered` are the nodes in whose subgraphs the thread stopped."""
        given = {task.node for task in frame.tasks if not task.done and not task.sent} - entered
        start = frozenset(task.node for task in frame.tasks) or frozenset({START})
        finished = start - {task.node for task in frame.tasks if not task.done} - {START}
        route, fields = self._stop(start, start - given, finished, frozenset(key for key, _ in frame.updates))
        if self._resume.lost_node is not LostNode.RUNS_AGAIN:
            yield from waiting_causes(self.graph, frame, route)
        if self._resume.stores_fields_apart:
            yield from fields.causes(frame)
            yield from self._tasks.causes(frame)
            return
        chain = chain_from(self._outermost if self._resume.migrates_subgraphs else self.graph, frame.version)
        if isinstance(chain, Cause):
            if not (frame.path and self._resume.migrates_subgraphs):
                yield chain
        else:
            yield from whole_state_causes(self.graph, self._values, frame.values, chain)

    def _checks_at(
        self,
        start: frozenset[str],
        stateless: frozenset[str],
        finished: frozenset[str],
        pending: frozenset[str],
    ) -> tuple[Route, PerFieldVerifier]:
        route = Route(self.graph, start, stateless, finished=finished, pending=pending)
        return route, PerFieldVerifier(self.graph, self._values, route)


def _wrong_serializer(graph: Graph) -> Cause | None:
    """A record that could be read is not a pickle, and a store that expects pickles takes nothing else."""
    if sole_serializer(graph) is not Serializer.PICKLE:
        return None
    store = graph.lasting_checkpointers[0]
    message = f"it is stored as JSON, but {store.name} is now set to read pickles"
    return Cause(FIELD_RETYPED, Impact.FAILS, message, store.location)


def inside(frame: StoredFrame, cause: Cause) -> Cause:
    """Adds to a cause's message the subgraph that it is in."""
    return (
        replace(cause, message=f"inside `{'/'.join(frame.path)}`, {cause.message}") if frame.path else cause
    )
