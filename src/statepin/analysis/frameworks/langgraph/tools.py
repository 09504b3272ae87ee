"""Tools and middleware's wrappers, which may be given the state, or update it with a `Command`."""

from collections.abc import Iterator
from functools import partial

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.langgraph.steps import is_call_of, outcomes
from statepin.analysis.nodes.behaviour import SymbolicCall, combined, reducer_kinds
from statepin.analysis.nodes.exits import source_of
from statepin.analysis.resolve.functions import unknown_arguments
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Collection,
    Const,
    Function,
    Located,
    Native,
    Operation,
    Unknown,
    Value,
    alternatives,
)
from statepin.model.behaviour import OPAQUE, Behaviour
from statepin.model.graph import Graph

_SIGNS = ("Command", "InjectedState", "ToolRuntime")


class StateHolder(Native):
    """A tool's runtime, or a wrapper's request."""

    followed = False

    def __init__(self, state: Value) -> None:
        self._state = state

    def attribute(self, access: Attribute) -> Value | None:
        return self._state if access.name == "state" else None


def tools_behaviour(adapter: Adapter, graph: Graph, tools: Value | None) -> Behaviour:
    """The model may call any of them, and there may be others, so the whole stays unknown."""
    parts = [OPAQUE]
    for tool in _stateful(adapter, tools):
        key = (graph.state.key, reducer_kinds(graph))
        run = partial(_behaviour_of, adapter, graph, tool)
        # A tool that a factory makes depends on the factory's arguments.
        parts.append(run() if tool.scope.parent else adapter.resolver.remembered(tool.site, key, run))
    return combined(parts)


def _behaviour_of(adapter: Adapter, graph: Graph, tool: Function) -> Behaviour:
    trial = SymbolicCall(
        adapter, Located(tool, tool.site), graph.state, tool.scope, Context(), partial(_injecting, tool)
    )
    behaviour = _commanded(adapter, graph, trial)
    is_plain = all(
        isinstance(each, Const | Operation) or is_call_of(adapter.resolver, each, "Command")
        for each in trial.results
    )
    if not is_plain or behaviour.writes_unknown or behaviour.state_returns:
        return behaviour
    written = {write.key for write in behaviour.writes}
    mutations = [
        each._replace(unreturned=not (each.in_place or each.key in written)) for each in behaviour.mutations
    ]
    return behaviour._replace(mutations=tuple(mutations))


def wrapper_behaviour(adapter: Adapter, graph: Graph, action: Located, scope: Scope) -> Behaviour:
    """What it wraps may see any change that it makes, so the whole stays unknown."""
    trial = SymbolicCall(adapter, action, graph.state, scope, Context(), _as_request)
    return combined([OPAQUE, _commanded(adapter, graph, trial)])


def _as_request(state: Located) -> Arguments:
    handler = Unknown("the framework supplies it")
    return Arguments([state._replace(value=each) for each in (StateHolder(state.value), handler)])


def _commanded(adapter: Adapter, graph: Graph, trial: SymbolicCall) -> Behaviour:
    """Only a command is an update, whether it is returned as it is or inside a model's response."""
    resolver, results = adapter.resolver, list(trial.results)
    for result in trial.results:
        if isinstance(result, Call) and (command := result.arguments.value(None, "command")):
            results += resolver.options(command)
    found = outcomes(resolver, [each for each in results if is_call_of(resolver, each, "Command")])
    return trial.behaviour(graph, found.updates, found.to_parent)


def _stateful(adapter: Adapter, tools: Value | None) -> Iterator[Function]:
    """Only from a list that is written out, since a registry of tools is dear to follow."""
    lists = [each for each in (alternatives(tools) if tools else ()) if isinstance(each, Collection)]
    for item in [item for each in lists for item in each.items if not item.unpacked]:
        tool = adapter.resolver.only(item.value)
        if isinstance(tool, Function):
            text = source_of(tool)
            if any(sign in text for sign in _SIGNS):
                yield tool


def _injecting(tool: Function, state: Located) -> Arguments:
    arguments = unknown_arguments(tool.site)
    for parameter in tool.definition.parameters:
        hint = parameter.annotation
        text = tool.scope.file.text[hint.start : hint.end] if hint else ""
        if "ToolRuntime" in text:
            arguments.keywords[parameter.name] = state._replace(value=StateHolder(state.value))
        elif "InjectedState]" in text or "InjectedState()" in text:
            arguments.keywords[parameter.name] = state
    return arguments
