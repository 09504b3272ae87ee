"""Reads the calls that run or edit a compiled graph, and what their callers read in the results."""

from collections.abc import Iterator

from statepin.analysis.dataflow.provenance import names_in
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Compiled
from statepin.analysis.frameworks.graphs import invocation
from statepin.analysis.frameworks.langgraph import EDITING, LOOKING, RUNNING
from statepin.analysis.frameworks.langgraph.steps import is_call_of
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Element,
    Native,
    Subscript,
    Unknown,
    Value,
    alternatives,
)
from statepin.model.behaviour import Read
from statepin.model.uses import Invocation, ResultRead

_GIVING_A_STATE = ("invoke", "ainvoke")
_RESHAPING_OPTIONS = frozenset({"stream_mode", "output_keys", "version", "subgraphs"})


class StateSnapshot(Native):
    """What `get_state` gives."""

    followed = False

    def __init__(self, call: Call) -> None:
        self._values = Unknown("it is a saved state")
        self._values.result_uses = call.result_uses

    def attribute(self, access: Attribute) -> Value | None:
        return self._values if access.name == "values" else None


def watched_result(resolver: Resolver, method: str, call: Call) -> Value:
    """Returns what a graph's method gives, and has its uses recorded if it is a state."""
    is_plain = not call.arguments.unpacked and _RESHAPING_OPTIONS.isdisjoint(call.arguments.keywords)
    if method in (*_GIVING_A_STATE, *LOOKING) and is_plain:
        call.result_uses, resolver.has_results = [], True
    return StateSnapshot(call) if method in LOOKING else call


def invocations(adapter: Adapter, compiled: Compiled) -> Iterator[Invocation]:
    """Yields each input and each update that a graph is given."""
    resolver = adapter.resolver
    for method, call in compiled.uses:
        if method in EDITING and (given := call.arguments.get(1, "values", "supersteps")):
            updates = _bulk_values(resolver, given.value) if "bulk" in method else [given.value]
            for update in updates if _is_own_config(resolver, call.arguments.value(0, "config")) else ():
                yield invocation(adapter, given._replace(value=update), call)._replace(is_update=True)
        elif method in RUNNING and (given := call.arguments.get(0, "input", "inputs")):
            request = Element(given.value) if "batch" in method or "transform" in method else given.value
            is_command = isinstance(request, Call) and is_call_of(resolver, request, "Command")
            if isinstance(request, Call) and is_command:
                request = request.arguments.value(None, "update") or request
            yield invocation(adapter, given._replace(value=request), call)._replace(is_update=is_command)


def _bulk_values(resolver: Resolver, supersteps: Value) -> list[Value]:
    updates = [each for each in resolver.options(Element(Element(supersteps))) if isinstance(each, Call)]
    return [value for each in updates if (value := each.arguments.value(0, "values"))]


def _is_own_config(resolver: Resolver, config: Value | None) -> bool:
    """One that is taken from a snapshot's tasks, or names a namespace, leads to a subgraph's state."""
    return config is None or names_in(config).isdisjoint(("tasks", "checkpoint_ns"))


def result_reads(resolver: Resolver, compiled: Compiled) -> Iterator[ResultRead]:
    """Yields the keys that are read in a graph's results, until a result is changed or handed on."""
    for method, call in compiled.uses:
        is_own = method not in LOOKING or _is_own_config(resolver, call.arguments.value(0, "config"))
        for use in call.result_uses or () if is_own else ():
            if isinstance(use, Subscript):
                key, guarded = resolver.key(use.key.value), use.context.catches("KeyError", "LookupError")
            elif isinstance(use, Call) and use.method == "get" and _is_on_result(use):
                key, guarded = resolver.key(use.arguments.value(0)), True
            else:
                break
            if key is not None:
                guarded = guarded or any(key in names_in(test) for test in use.context.tests)
                yield ResultRead(Read(key, use.site.location, guarded), method not in LOOKING)


def _is_on_result(use: Call) -> bool:
    """Whether a result is the receiver of a call, and not one of its arguments."""
    return all(option.result_uses is None for each in use.arguments.values() for option in alternatives(each))
