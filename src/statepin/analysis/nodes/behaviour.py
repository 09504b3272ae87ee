"""Runs a node or a router on a symbolic state, and describes what it did."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from statepin.analysis.dataflow.provenance import KeyTracer
from statepin.analysis.dataflow.symbolic import AccessLog, StateValue
from statepin.analysis.nodes import accesses, pauses
from statepin.analysis.nodes.callees import dotted_name
from statepin.analysis.nodes.calls import call_sites
from statepin.analysis.nodes.events import Event, Returns, walk
from statepin.analysis.nodes.exact_types import exact_type
from statepin.analysis.nodes.exits import exits_of
from statepin.analysis.nodes.updates import default_writes, read_update, write_of
from statepin.analysis.resolve.parameters import open_parameters_in
from statepin.analysis.resolve.reasons import why_unknown
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context, Moment, Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Instance,
    Located,
    Mapping,
    Parameter,
    Subscript,
    Unknown,
    Value,
)
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.behaviour import Behaviour, Identity
from statepin.model.calls import CallSite
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import Schema, SchemaKind
from statepin.model.types import ANY, Type
from statepin.model.unchecked import Gap, Unresolved

_INJECTED = ("config", "runtime", "store", "writer")


def _as_first_argument(state: Located) -> Arguments:
    supplied = state._replace(value=Unknown("the framework supplies it"))
    return Arguments([state], dict.fromkeys(_INJECTED, supplied))


class NodeCall(NamedTuple):
    """How a framework calls a function with the state."""

    action: Located
    view: Schema
    """The schema that it is given the state as."""
    scope: Scope
    moment: Moment | None = None
    passing: Callable[[Located], Arguments] = _as_first_argument

    @property
    def by_attribute(self) -> bool:
        """Whether the state is an object, and not a mapping."""
        return self.view.kind in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS)


class SymbolicRun:
    """One call of a function with a symbolic state."""

    def __init__(self, schemas: SchemaReader, call: NodeCall) -> None:
        self.open_parameters: list[Parameter] = []
        """Those of the functions around it that its behaviour depends on. They are found by `behaviour`."""
        self._resolver = resolver = schemas.resolver
        self._schemas = schemas
        self._action, site = call.action.value, call.action.site
        self._log = AccessLog(resolver)
        self._events: list[Event] = []
        state = StateValue(self._log, site, by_attribute=call.by_attribute, cls=schemas.definition(call.view))
        context = Context(moment=call.moment, events=self._events)
        outer_trace, resolver.trace = resolver.trace, []
        resolver.begin_task()
        self._site, self._abandoned_before = site, len(resolver.abandoned)
        with _to_any_depth(resolver):
            made = Call(self._action, call.passing(Located(state, site)), site, context, call.scope)
            self.results = resolver.options(made)
        self._trace, resolver.trace = resolver.trace, outer_trace
        self.returns = Returns(self._events, self._trace)

    def behaviour(
        self,
        graph: Graph,
        updates: Sequence[Value] = (),
        to_parent: Iterable[Value] = (),
        returned: Iterable[Value] = (),
    ) -> Behaviour:
        """Describes the run, given its results: updates of its own graph and its parent, and any others."""
        resolver, tracer = self._resolver, KeyTracer()
        with _to_any_depth(resolver):
            own = [read_update(resolver, value) for value in updates]
            parents = [read_update(resolver, value) for value in to_parent]
        arguments = {site for update in own + parents for site in update.arguments}
        writes = [
            write_of(self._schemas, graph, key, value, entry, tracer)._replace(
                to_parent=group is parents, is_argument=entry.site in arguments
            )
            for group in (own, parents)
            for key, value, entry in dict.fromkeys(each for update in group for each in update.entries)
        ]
        for update in updates:
            if isinstance(update, Instance) and update.call and (schema := self._schemas.read(update.of)):
                writes += default_writes(graph, schema, update.call)
        if any(write.value.identity is not Identity.UNKNOWN for write in writes):
            # A look-up in a table gives any of its rows, with no trace of the key that picked one.
            picked_by = tracer.keys_behind(
                [each.key.value for each in self._trace if isinstance(each, Subscript)]
            )
            writes = [
                write._replace(value=write.value._replace(sources=write.value.sources | picked_by))
                for write in writes
            ]
        values = [value for update in own + parents for _, value, _ in update.entries]
        unknown = [each for update in own + parents for each in update.unknown]
        for value in (*self.results, *unknown, *self._log.unknown_keys):
            self.open_parameters += open_parameters_in(resolver, value)
        for value in values:
            given = value.callee if isinstance(value, Call) else value
            if isinstance(given, Parameter) and given.is_open:
                self.open_parameters.append(given)
        behaviour = Behaviour(
            reads=tuple(dict.fromkeys(accesses.reads(self._log, self._trace))),
            writes=tuple(dict.fromkeys(writes)),
            state_returns=tuple(dict.fromkeys(each for update in own for each in update.states)),
            mutations=tuple(dict.fromkeys(accesses.mutations(self._log, graph, [*values, *returned], own))),
            reads_unknown=bool(self._log.escapes) or resolver.exhausted,
            writes_unknown=bool(unknown) or resolver.exhausted,
            item_reads=tuple(dict.fromkeys(accesses.item_reads(self._trace))),
            exits=exits_of(resolver.only(self._action)),
            gaps=tuple(dict.fromkeys(self._gaps(unknown))),
        )
        return behaviour._replace(calls=self.call_sites(graph))

    def odd_results(self, graph: Graph) -> tuple[tuple[Type, Location], ...]:
        """Describes each result that is sure to be given, and seen to be no mapping."""
        found, pausing = [], graph.framework.pausing
        never_returns = pausing.completion_keyword and any(
            dotted_name(self._resolver, each.callee) in pausing.functions for each in self.calls
        )
        for result in () if never_returns else self.results:
            # What no `return` gives is yielded, or else the None of a function that has none.
            site = self.returns.site_of(result) or (
                self._site if self._resolver.constants(result) == [None] else None
            )
            is_odd = (
                site and not isinstance(result, Mapping | StateValue) and self.returns.is_sure(result, result)
            )
            exact = exact_type(self._schemas, graph.framework.chat, result) if is_odd else ANY
            found += [(exact, site.location)] if site and exact != ANY else []
        return tuple(found)

    def call_sites(self, graph: Graph) -> tuple[CallSite, ...]:
        """Describes the calls that were made, once those that bear on a pause have been followed too."""
        resolver, pausing = self._resolver, graph.framework.pausing
        resolver.begin_task()
        with _to_any_depth(resolver):
            pauses.follow_to_pauses(resolver, pausing, self._events)
        return tuple(dict.fromkeys(call_sites(resolver, pausing, self._events)))

    @property
    def calls(self) -> list[Call]:
        """Every call that was made, in the functions that were followed too."""
        return [each for each, _ in walk(self._events) if isinstance(each, Call)]

    def follow_calls(self) -> None:
        """Follows each call of the project's functions, whether or not it bears on the state."""
        pauses.follow_calls(self._resolver, self._events)

    def _gaps(self, unknown: list[Value]) -> Iterator[Unresolved]:
        resolver = self._resolver
        if resolver.exhausted:
            yield Unresolved(self._site.location, "it takes too many steps to follow", Gap.BOUND)
            return
        for site in resolver.abandoned[self._abandoned_before :]:
            yield Unresolved(site.location, f"{site.code} lies too many calls deep to follow", Gap.BOUND)
        # What another graph gives back is known from that graph.
        for value in (each for each in unknown if each.result_uses is None):
            site = value.site if isinstance(value, Call | Subscript) else self._site
            reason = f"the keys of an update aren't known: {why_unknown(resolver, value)}"
            yield Unresolved(site.location, reason, Gap.UPDATE)


@contextmanager
def _to_any_depth(resolver: Resolver) -> Iterator[None]:
    was_reading, resolver.reading_result = resolver.reading_result, True
    yield
    resolver.reading_result = was_reading


def combined(parts: Sequence[Behaviour]) -> Behaviour:
    """Returns the behaviour of one node that calls several functions."""
    return Behaviour(
        reads=tuple(each for part in parts for each in part.reads),
        writes=tuple(each for part in parts for each in part.writes),
        state_returns=tuple(each for part in parts for each in part.state_returns),
        mutations=tuple(each for part in parts for each in part.mutations),
        calls=tuple(each for part in parts for each in part.calls),
        reads_unknown=any(part.reads_unknown for part in parts),
        destinations=tuple(each for part in parts for each in part.destinations),
        gaps=tuple(each for part in parts for each in part.gaps),
        writes_unknown=any(part.writes_unknown for part in parts),
    )
