"""Runs a node or a router on a stand-in state, and says what it did."""

from collections.abc import Callable, Iterable, Sequence

from statepin.analysis.dataflow.provenance import keys_behind
from statepin.analysis.dataflow.symbolic import AccessLog, StateValue
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.nodes import touches
from statepin.analysis.nodes.exits import exits_of
from statepin.analysis.nodes.updates import default_writes, read_update, write_of
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import Arguments, Call, Instance, Located, Subscript, Unknown, Value
from statepin.model.behaviour import Behaviour, Identity
from statepin.model.graph import Graph
from statepin.model.schema import Schema, SchemaKind

_INJECTED = ("config", "runtime", "store", "writer")


def _as_first_argument(state: Located) -> Arguments:
    supplied = state._replace(value=Unknown("the framework supplies it"))
    return Arguments([state], dict.fromkeys(_INJECTED, supplied))


class SymbolicCall:
    """One call of a function with the state."""

    def __init__(
        self,
        adapter: Adapter,
        action: Located,
        view: Schema,
        scope: Scope,
        context: Context,
        passing: Callable[[Located], Arguments] = _as_first_argument,
    ) -> None:
        self._resolver = resolver = adapter.resolver
        self._adapter = adapter
        self._action = action.value
        self._log = AccessLog(resolver)
        by_attribute = view.kind in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS)
        state = StateValue(
            self._log, action.site, by_attribute=by_attribute, cls=adapter.schemas.definition(view)
        )
        arguments = passing(Located(state, action.site))
        outer_trace, resolver.trace = resolver.trace, []
        resolver.begin_task()
        self.results = resolver.options(
            Call(action.value, arguments, action.site, Context(moment=context.moment), scope)
        )
        self._trace, resolver.trace = resolver.trace, outer_trace

    def behaviour(
        self, graph: Graph, updates: Sequence[Value] = (), to_parent: Iterable[Value] = ()
    ) -> Behaviour:
        """The updates are those of its results that go to its own graph."""
        resolver = self._resolver
        own = [read_update(resolver, value) for value in updates]
        parents = [read_update(resolver, value) for value in to_parent]
        writes = [
            write_of(self._adapter, graph, key, value, entry, to_parent=group is parents)
            for group in (own, parents)
            for update in group
            for key, value, entry in update.entries
        ]
        for update in updates:
            if (
                isinstance(update, Instance)
                and update.call
                and (schema := self._adapter.schemas.read(update.of))
            ):
                writes += default_writes(graph, schema, update.call)
        values = [value for update in own + parents for _, value, _ in update.entries]
        if any(write.identity is not Identity.UNKNOWN for write in writes):
            # A look-up in a table gives any of its rows, with no trace of the key that picked one.
            picked_by = keys_behind(
                resolver, [each.key.value for each in self._trace if isinstance(each, Subscript)]
            )
            writes = [write._replace(sources=write.sources | picked_by) for write in writes]
        return Behaviour(
            reads=tuple(dict.fromkeys(touches.reads(self._log))),
            writes=tuple(dict.fromkeys(writes)),
            state_returns=tuple(dict.fromkeys(each for update in own for each in update.states)),
            mutations=tuple(dict.fromkeys(touches.mutations(self._log, graph, values))),
            reads_unknown=bool(self._log.escapes) or resolver.exhausted,
            writes_unknown=any(update.unknown for update in own + parents) or resolver.exhausted,
            item_reads=tuple(dict.fromkeys(touches.item_reads(self._trace))),
            exits=exits_of(resolver.only(self._action)),
        )


def reducer_kinds(graph: Graph) -> frozenset[tuple[str, str]]:
    """The part of a graph that decides how its nodes' updates are read."""
    return frozenset((field.name, field.reducer.kind) for field in graph.fields if field.reducer)


def combined(parts: Sequence[Behaviour]) -> Behaviour:
    """The behaviour of one node that calls several functions."""
    return Behaviour(
        reads=tuple(each for part in parts for each in part.reads),
        writes=tuple(each for part in parts for each in part.writes),
        state_returns=tuple(each for part in parts for each in part.state_returns),
        mutations=tuple(each for part in parts for each in part.mutations),
        reads_unknown=any(part.reads_unknown for part in parts),
        writes_unknown=any(part.writes_unknown for part in parts),
    )
