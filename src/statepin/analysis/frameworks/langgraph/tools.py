"""Reads tools and middleware's wrappers, which may be given the state, or update it with a `Command`."""

from collections.abc import Iterator
from functools import partial

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.langgraph.steps import is_call_of, outcomes
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun, combined
from statepin.analysis.resolve.annotations import annotation_members
from statepin.analysis.resolve.functions import evaluator_for, unknown_arguments
from statepin.analysis.resolve.scope import Scope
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
    Subscript,
    Unknown,
    Value,
    alternatives,
)
from statepin.analysis.schemas.annotated import markings_of
from statepin.model.behaviour import OPAQUE, Behaviour
from statepin.model.graph import Graph


class StateHolder(Native):
    """A tool's runtime, or a wrapper's request."""

    followed = False

    def __init__(self, state: Value) -> None:
        self._state = state

    def attribute(self, access: Attribute) -> Value | None:
        return self._state if access.name == "state" else None


def tools_behaviour(adapter: Adapter, graph: Graph, tools: Value | None) -> Behaviour:
    """Returns what the tools do. There may be others, so the whole stays unknown."""
    parts = [OPAQUE]
    for tool in _listed(adapter, tools):
        injected = _injected(adapter, tool)
        if injected or _may_command(tool):
            call = NodeCall(
                Located(tool, tool.site), graph.state, tool.scope, None, partial(_injecting, injected)
            )
            parts.append(
                adapter.nodes.run(graph, call, "tool", partial(_read_tool, adapter, graph)).behaviour
            )
    return combined(parts)


def _read_tool(adapter: Adapter, graph: Graph, run: SymbolicRun) -> NodeResult:
    behaviour = _commanded(adapter, graph, run)
    is_plain = all(
        isinstance(each, Const | Operation) or is_call_of(adapter.resolver, each, "Command")
        for each in run.results
    )
    if not is_plain or behaviour.writes_unknown or behaviour.state_returns:
        return NodeResult(behaviour)
    written = {write.key for write in behaviour.writes}
    mutations = [
        each._replace(unreturned=not (each.in_place or each.key in written)) for each in behaviour.mutations
    ]
    return NodeResult(behaviour._replace(mutations=tuple(mutations)))


def wrapper_behaviour(adapter: Adapter, graph: Graph, action: Located, scope: Scope) -> Behaviour:
    """Returns what a wrapper does. What it wraps may see its changes, so the whole stays unknown."""
    call = NodeCall(action, graph.state, scope, None, _as_request)
    result = adapter.nodes.run(
        graph, call, "wrapper", lambda run: NodeResult(_commanded(adapter, graph, run))
    )
    return combined([OPAQUE, result.behaviour])


def _as_request(state: Located) -> Arguments:
    handler = Unknown("the framework supplies it")
    return Arguments([state._replace(value=each) for each in (StateHolder(state.value), handler)])


def _commanded(adapter: Adapter, graph: Graph, run: SymbolicRun) -> Behaviour:
    """Only a command is an update, whether it is returned as it is or inside a model's response."""
    resolver, results = adapter.resolver, list(run.results)
    for result in run.results:
        if isinstance(result, Call) and (command := result.arguments.value(None, "command")):
            results += resolver.options(command)
    found = outcomes(resolver, [each for each in results if is_call_of(resolver, each, "Command")])
    return run.behaviour(graph, found.updates, found.to_parent)


def _listed(adapter: Adapter, tools: Value | None) -> Iterator[Function]:
    """Only from a list that is written out, since a registry of tools is dear to follow."""
    lists = [each for each in (alternatives(tools) if tools else ()) if isinstance(each, Collection)]
    for item in [item for each in lists for item in each.items if not item.unpacked]:
        if isinstance(tool := adapter.resolver.only(item.value), Function):
            yield tool


def _may_command(tool: Function) -> bool:
    """Whether it names `Command`, under any alias, or takes the id that a command's message needs."""
    aliases = [
        name for name, value in tool.scope.module.names.items() if getattr(value, "name", "") == "Command"
    ]
    return tool.scope.file.uses(tool.definition, {"Command", "InjectedToolCallId", *aliases})


def _injected(adapter: Adapter, tool: Function) -> dict[str, bool]:
    """The parameters that are given the state, each with whether that comes inside a runtime."""
    resolver, found = adapter.resolver, {}
    for name, _, hint, _ in tool.definition.parameters:
        annotation = hint and evaluator_for(resolver, tool).located(hint)
        for member in annotation_members(resolver, annotation.value) if annotation else ():
            origin = member.base if isinstance(member, Subscript) else member
            if resolver.external_name(origin).endswith(".ToolRuntime"):
                found[name] = True
        for item in markings_of(resolver, annotation).metadata if annotation else ():
            marker = resolver.only(item.value)
            if isinstance(marker, Call) and not marker.arguments.values():
                marker = marker.callee
            if resolver.external_name(marker).endswith(".InjectedState"):
                found[name] = False
    return found


def _injecting(injected: dict[str, bool], state: Located) -> Arguments:
    arguments = unknown_arguments(state.site)
    for name, in_runtime in injected.items():
        arguments.keywords[name] = state._replace(value=StateHolder(state.value)) if in_runtime else state
    return arguments
