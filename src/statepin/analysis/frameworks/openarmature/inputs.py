"""Works out which classes a graph's input may be an instance of."""

from collections.abc import Iterator

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import invocation
from statepin.analysis.frameworks.openarmature import STARTING
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Attribute, Call, Instance, Located, Narrowed, Value
from statepin.model.graph import Graph
from statepin.model.location import Branches, Location, exclusive
from statepin.model.schema import Schema
from statepin.model.uses import Invocation


def input_of(call: Call) -> Located | None:
    """Returns the state that a call starts a run with, if it starts one."""
    return call.arguments.get(0, "initial_state") if call.method in STARTING else None


def payload_of(call: Call) -> Located | None:
    """What a call gives to a suspended run, to lay over its state."""
    if call.method == "resume":
        return call.arguments.get(1, "signal_payload")
    return call.arguments.keywords.get("signal_payload") if call.method == "invoke" else None


def read_payload(adapter: Adapter, graph: Graph, call: Call, given: Located) -> Invocation:
    """A payload names fields, and its own class doesn't matter. Any of them may be a subgraph's."""
    found = invocation(adapter, given, call)
    is_mapping_for_this_graph = graph.all_nodes_known and not graph.nesting_nodes and not found.instances
    return Invocation(
        found.location, keys=found.keys if is_mapping_for_this_graph else (), filled=found.filled
    )


def read_invocation(adapter: Adapter, builder: Builder, call: Call, given: Located) -> Invocation:
    """Reads a run's input, leaving out the instances that are meant for another graph."""
    found = invocation(adapter, given, call)
    instances = {each.key: each for each in (*found.instances, *_results(adapter, given.value))}
    own = _declared(adapter, builder)
    if own and instances.keys() - {own.key}:
        # Code that has a graph for an instance's own class at hand most likely sends it there.
        rivals = {
            each.key
            for rival in _rivals(adapter, builder, call, given)
            if (each := _declared(adapter, rival))
        }
        instances = {key: each for key, each in instances.items() if key == own.key or key not in rivals}
    origins = [(key, place) for key, place in _origins(adapter, given) if own and key != own.key]
    return found._replace(
        instances=tuple(instances.values()),
        origins=tuple(origins),
        unknown="" if instances else found.unknown,
    )


def _origins(adapter: Adapter, given: Located) -> Iterator[tuple[str, Location]]:
    for option in adapter.resolver.options(given.value):
        if not isinstance(option, Instance) or not option.call or given.site.contains(option.call.site):
            continue
        if schema := adapter.schemas.read(option.of):
            yield schema.key, option.call.site.location


def _results(adapter: Adapter, given: Value) -> Iterator[Schema]:
    """The classes of the graphs whose result the value may be."""
    # A result has no instance that a test could be judged on.
    for option in () if isinstance(given, Narrowed) else adapter.resolver.options(given):
        for call in _calls_that_return(adapter.resolver, option):
            declared = [_declared(adapter, each) for each in _receivers(adapter.resolver, call)]
            if len(declared) == 1 and declared[0]:
                yield declared[0]


def _calls_that_return(resolver: Resolver, value: Value) -> list[Call]:
    """The calls whose final state a value may be: their result itself, or the `state` of their outcome."""
    if isinstance(value, Attribute) and value.name == "state":
        calls = [each for each in resolver.options(value.base) if isinstance(each, Call)]
        return [call for call in calls if call.method in ("invoke_for_outcome", "resume")]
    return [value] if isinstance(value, Call) and value.method == "invoke" else []


def _rivals(adapter: Adapter, own: Builder, call: Call, given: Located) -> Iterator[Builder]:
    """The graphs that may get the input instead: from the same call, or from one in another branch."""
    for builder in _receivers(adapter.resolver, call):
        # Where a branch builds one graph or the other, each gets the input in its turn.
        if not exclusive(_when_built(builder), _when_built(own)):
            yield builder
    for builder in list(adapter.discoveries.builders):
        for _, other in (use for compiled in builder.compiled for use in compiled.uses):
            passed = input_of(other)
            if passed and passed.value is given.value and exclusive(other.context.when, call.context.when):
                yield builder


def _when_built(builder: Builder) -> Branches:
    return builder.declaration.context.when if builder.declaration else frozenset()


def _receivers(resolver: Resolver, call: Call) -> list[Builder]:
    options = resolver.options(call.callee.base) if isinstance(call.callee, Attribute) else ()
    return [each.builder for each in options if isinstance(each, Compiled)]


def _declared(adapter: Adapter, builder: Builder) -> Schema | None:
    state = adapter.resolver.only(builder.state.value) if builder.state else None
    return builder.adapter.schemas.read(state) if state else None
