"""Checks every thread of a store against the graph that it belongs to."""

from collections.abc import Callable

from statepin.checker.workspace import Workspace
from statepin.errors import StatepinError
from statepin.model.graph import Graph
from statepin.store.formats.base import Store
from statepin.store.records import Obstacle, Status, Thread
from statepin.store.selection import ThreadSelection
from statepin.store.summary import Progress
from statepin.store.verify import matching
from statepin.store.verify.app.base import App
from statepin.store.verify.graph_verifier import GraphVerifier
from statepin.store.verify.verdict import MISSING_MIGRATION, Cause, Verification


def verify(
    store: Store,
    workspace: Workspace,
    *,
    selection: ThreadSelection,
    graph: str | None = None,
    app: App | None = None,
    unfinished_only: bool = False,
    progress: Progress = lambda done, total: None,
) -> Verification:
    """Works out what resuming each thread would do, from the source and from any imported app."""
    verification = Verification(store.database.name, imported=app is not None)
    verifier = _StoreVerifier(store, workspace, graph, app, verification)
    total = store.count()[0]
    for done, thread in enumerate(selection.of(store.threads(with_values=True)), start=1):
        progress(done, total)
        if thread.obstacle:
            verification.unreadable[thread.id, thread.obstacle] += 1
        elif thread.status is Status.SUPERSEDED:
            verification.superseded += 1
        elif unfinished_only and thread.status is Status.FINISHED:
            verification.left_out += 1
        elif graph is None and verifier.matches_none(thread):
            verification.unmatched.append(thread.id)
        elif unfinished_only and verifier.is_finished(thread):
            verification.left_out += 1
        else:
            try:
                verification.add(thread.id, verifier.is_finished(thread), verifier.causes(thread))
            except RecursionError:
                verification.unreadable[thread.id, Obstacle.TOO_DEEP] += 1
    return verification


class _StoreVerifier:
    """The verifiers of all the graphs that a store's threads may belong to."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        wanted: str | None,
        app: App | None,
        verification: Verification,
    ) -> None:
        if app is not None and app.framework.name != store.framework:
            raise StatepinError(
                f"--app names a graph of {app.framework.name}, but the store is {store.title}'s"
            )
        self._display: Callable[[str], str] = workspace.display
        self._verification = verification
        self._app = app
        graphs = matching.candidates(workspace.model(), store.framework, workspace.covers)
        if not graphs and app is None:
            raise _no_graph(store, workspace)
        if wanted is not None:
            graphs = [matching.pick(graphs, wanted, workspace.display)]
        elif app is not None:
            graphs = [graph for graph in graphs if app.may_be(graph)]
        self._graphs = matching.most_likely(graphs)
        self._verifiers = {graph.key: GraphVerifier(graph, workspace) for graph in self._graphs}
        self._live: GraphVerifier | None = None
        if app is not None:
            verification.graphs[app.name] = None
            # The imported graph knows the names that the source hides.
            if not graphs or not all(
                graph.all_nodes_known and graph.all_keys_known and not graph.prebuilt for graph in graphs
            ):
                self._live = GraphVerifier(app.outline(), workspace)

    def matches_none(self, thread: Thread) -> bool:
        graphs = [self._live.graph] if self._live else self._graphs
        return all(matching.is_unrelated(graph, thread) for graph in graphs)

    def is_finished(self, thread: Thread) -> bool:
        if self._live is not None:
            return self._live.is_finished(thread)
        return all(self._verifiers[graph.key].is_finished(thread) for graph in self._contenders(thread))

    def causes(self, thread: Thread) -> list[Cause]:
        causes = self._from_source(thread) if self._graphs else []
        if self._app is None:
            return causes
        if self._live is not None:
            told = {cause.message for cause in causes}
            causes += [cause for cause in self._live.causes(thread) if cause.message not in told]
        causes = [cause for cause in causes if not cause.in_loading and cause.rule != MISSING_MIGRATION]
        explained = {(cause.key, cause.effect) for cause in causes if cause.key}
        seen = self._app.dry_run(thread)
        return causes + [cause for cause in seen if (cause.key, cause.effect) not in explained]

    def _contenders(self, thread: Thread) -> list[Graph]:
        related = [
            graph for graph in self._graphs if not matching.is_unrelated(graph, thread)
        ] or self._graphs
        return related if len(related) == 1 else matching.contenders(related, thread)

    def _from_source(self, thread: Thread) -> list[Cause]:
        """Where several graphs may be the thread's, it doesn't matter which as long as they agree."""
        graphs = self._contenders(thread)
        verdicts = [self._verifiers[graph.key].causes(thread) for graph in graphs]
        if len({frozenset((cause.rule, cause.effect) for cause in causes) for causes in verdicts}) > 1:
            raise StatepinError(
                f'thread "{thread.id}" may belong to several graphs: pick one with --graph, from '
                + matching.graph_labels(graphs, self._display)
            )
        self._verification.graphs[matching.graph_labels(graphs[:1], self._display)] = None
        return verdicts[0]


def _no_graph(store: Store, workspace: Workspace) -> StatepinError:
    model = workspace.model()
    where = ", ".join(workspace.display(path) for path in workspace.within)
    hidden = [(each.path, each.message) for each in model.problems]
    hidden += [(each.location.path, each.reason) for each in model.unresolved if each.hides_graph]
    cause = f" ({workspace.display(hidden[0][0])}: {hidden[0][1]})" if hidden else ""
    return StatepinError(
        f"found no {store.title} graph in {where}{cause}: give its PATH, or --app module:attr"
    )
