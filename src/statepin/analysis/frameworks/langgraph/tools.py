"""Reads tools and middleware's wrappers, which may be given the state, or update it with a `Command`."""

from collections.abc import Callable, Iterable
from functools import partial

from statepin.analysis.dataflow.symbolic import StateValue
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.langgraph.destinations import commanded
from statepin.analysis.frameworks.langgraph.steps import is_call_of, outcomes
from statepin.analysis.frameworks.langgraph.tool_lists import FoundTool, find_tools
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun, combined
from statepin.analysis.resolve.annotations import annotation_members
from statepin.analysis.resolve.functions import evaluator_for, unknown_arguments
from statepin.analysis.resolve.reasons import brief, why_unknown
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Const,
    External,
    Function,
    Located,
    Native,
    Operation,
    Partial,
    Subscript,
    Value,
)
from statepin.analysis.schemas.annotated import markings_of
from statepin.model.behaviour import OPAQUE, Behaviour
from statepin.model.calls import WRAPPED
from statepin.model.graph import Graph, Node, NodeKind, Tool
from statepin.model.unchecked import Gap, Unresolved

_CONTROLS = ("Command", "interrupt")


class StateHolder(Native):
    """A tool's runtime, or a wrapper's request."""

    followed = False

    def __init__(self, state: Value) -> None:
        self._state = state

    def attribute(self, access: Attribute) -> Value | None:
        return self._state if access.name == "state" else None


def tools_node(adapter: Adapter, graph: Graph, node: Node, listed: Iterable[Located]) -> Node:
    """Gives a node the tools in some lists. A model may call any or none, so its writes stay unknown."""
    tools = dict.fromkeys(
        _tool(adapter, graph, each) for given in listed for each in find_tools(adapter.resolver, given)
    )
    behaviour = combined([OPAQUE, *(each.behaviour._replace(calls=()) for each in tools)])
    return node._replace(kind=NodeKind.TOOLS, behaviour=behaviour, tools=tuple(tools))


def _tool(adapter: Adapter, graph: Graph, found: FoundTool) -> Tool:
    resolver, (name, action, site) = adapter.resolver, found
    function = action.callee if isinstance(action, Partial) else action
    if not isinstance(function, Function):
        adapter.awaits_caller(action)
        reason = f"the tool {brief(site)} wasn't followed: {why_unknown(resolver, action)}"
        return Tool(name, site.location, OPAQUE._replace(gaps=(Unresolved(site.location, reason, Gap.TOOL),)))
    injected = _injected(adapter, function.original)
    passing = partial(_injecting, injected)
    call = NodeCall(Located(action, function.original.site), graph.state, function.scope, None, passing)
    if not (injected or _may_affect_the_run(function.original)):
        may_pause = function.original.scope.file.path in resolver.pausing
        behaviour = _calls_only(adapter, graph, call) if may_pause else Behaviour()
        return Tool(name, function.original.site.location, behaviour if behaviour.pauses else Behaviour())
    result = adapter.nodes.run(graph, call, "tool", partial(_read_tool, adapter, graph))
    parameters = function.original.definition.parameters[isinstance(action, Partial) :]
    supplied = {*injected, "config", "tool_call_id"}
    takes_arguments = any(each.name not in supplied for each in parameters)
    return Tool(name, function.original.site.location, result.behaviour, takes_arguments)


def _calls_only(adapter: Adapter, graph: Graph, call: NodeCall) -> Behaviour:
    def read(run: SymbolicRun) -> NodeResult:
        if call.passing is _as_request:
            run.follow_calls()
        return NodeResult(Behaviour(calls=run.call_sites(graph)))

    return adapter.nodes.run(graph, call, "calls", read).behaviour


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
    functions = [
        each.callee if isinstance(each, Partial) else each for each in adapter.resolver.options(action.value)
    ]
    if not any(isinstance(each, Function) and wraps_the_state(each) for each in functions):
        return _calls_only(adapter, graph, call)
    result = adapter.nodes.run(
        graph, call, "wrapper", lambda run: NodeResult(_commanded(adapter, graph, run))
    )
    return combined([OPAQUE, result.behaviour])


def wraps_the_state(wrapper: Function) -> bool:
    """Whether a wrapper indexes the state or makes a command. Most only change the request."""
    function = wrapper.original
    return function.scope.file.uses(function.definition, {"Command"}, {"state["})


def _as_request(state: Located) -> Arguments:
    handler = External(WRAPPED)
    return Arguments([state._replace(value=each) for each in (StateHolder(state.value), handler)])


def _commanded(adapter: Adapter, graph: Graph, run: SymbolicRun) -> Behaviour:
    """Only a command is an update, whether it is returned as it is or inside a model's response."""
    resolver, results = adapter.resolver, list(run.results)
    for result in run.results:
        if isinstance(result, Call) and (command := result.arguments.value(None, "command")):
            results += resolver.options(command)
    found = outcomes(resolver, [each for each in results if is_call_of(resolver, each, "Command")])
    behaviour = run.behaviour(graph, found.updates, found.to_parent)
    return behaviour._replace(destinations=commanded(resolver, run))


def _may_affect_the_run(tool: Function) -> bool:
    """Whether it may pause or make a command, under any alias, or takes the id that a command needs."""
    names = tool.scope.module.names.items()
    aliases = [name for name, value in names if getattr(value, "name", "") in _CONTROLS]
    return tool.scope.file.uses(tool.definition, {*_CONTROLS, "InjectedToolCallId", *aliases})


def _injected(adapter: Adapter, tool: Function) -> dict[str, Callable[[StateValue], Value | None]]:
    """The parameters that are given something of the state, each with how to get that from it."""
    resolver = adapter.resolver
    found: dict[str, Callable[[StateValue], Value | None]] = {}
    for name, _, hint, _ in tool.definition.parameters:
        annotation = hint and evaluator_for(resolver, tool).located(hint)
        for member in annotation_members(resolver, annotation.value) if annotation else ():
            origin = member.base if isinstance(member, Subscript) else member
            if resolver.external_name(origin).endswith(".ToolRuntime"):
                found[name] = StateHolder
        for item in markings_of(resolver, annotation).metadata if annotation else ():
            marker = resolver.only(item.value)
            if marker and (resolver.external_name(marker) or resolver.called_name(marker)).endswith(
                ".InjectedState"
            ):
                key = marker.arguments.get(0, "field") if isinstance(marker, Call) else None
                found[name] = partial(_part_of, key)
    return found


def _part_of(key: Located | None, state: StateValue) -> Value | None:
    return state.item(Subscript(state, key, key.site, Context())) if key else state


def _injecting(injected: dict[str, Callable[[StateValue], Value | None]], state: Located) -> Arguments:
    arguments = unknown_arguments(state.site)
    for name, take in injected.items():
        if isinstance(state.value, StateValue) and (value := take(state.value)):
            arguments.keywords[name] = state._replace(value=value)
    return arguments
