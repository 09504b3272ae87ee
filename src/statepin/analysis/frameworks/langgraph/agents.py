"""Reads prebuilt agents, and the middleware whose schemas `create_agent` merges."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.graphs import brief, why_unknown
from statepin.analysis.frameworks.langgraph.fields import AGENT_STATE
from statepin.analysis.frameworks.langgraph.steps import outcomes
from statepin.analysis.frameworks.langgraph.tools import tools_behaviour, wrapper_behaviour
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun
from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Call,
    Class,
    Collection,
    Const,
    Definition,
    Element,
    External,
    Function,
    Instance,
    Item,
    Located,
    Native,
    Partial,
    Value,
)
from statepin.analysis.schemas.classes import replacing
from statepin.model.behaviour import OPAQUE
from statepin.model.graph import Graph, Node
from statepin.model.location import Branches, exclusive
from statepin.model.schema import Field, Schema
from statepin.source.syntax.source_file import Span

HOOKS = ("before_agent", "before_model", "after_model", "after_agent")
WRAPPERS = ("wrap_model_call", "wrap_tool_call", "dynamic_prompt")
DECORATORS = (*HOOKS, *WRAPPERS)


class HookFunction(Native):
    """Middleware made by decorating a function."""

    followed = False

    def __init__(self, hook: str, call: Call) -> None:
        self.hook = hook
        self.schema = call.arguments.value(None, "state_schema")
        self.name = call.arguments.value(None, "name")
        self.function = call.arguments.get(0, "func")

    def invoke(self, method: str, call: Call) -> Value | None:
        if method != "__call__" or self.function:
            return None
        self.function = call.arguments.get(0)
        return self


class Middleware(NamedTuple):
    """One middleware's schema and hooks."""

    schema: Schema | None
    """None if it isn't known."""
    hooks: tuple[tuple[str, Located], ...] = ()
    when: Branches = frozenset()


KnownClasses = dict[Class, tuple[Middleware, bool]]


def is_middleware(adapter: Adapter, cls: Class) -> bool:
    """Whether a class extends one of LangChain's middleware classes."""
    order = objects.resolution_order(adapter.resolver, cls)
    return any(isinstance(each, External) and each.name.endswith("Middleware") for each in order)


def middleware_of(adapter: Adapter, value: Value, item: Item, known: KnownClasses) -> Middleware:
    """Reads an instance of a middleware class, or a decorated function."""
    resolver = adapter.resolver
    if isinstance(value, HookFunction) and value.function:
        own_name = resolver.attribute(value.function.value, "__name__", item.site)
        name = resolver.string(value.name) or resolver.string(own_name)
        function = resolver.only(value.function.value)
        hooks = ((f"{name}.{value.hook}", value.function),) if _is_node(value.hook, function) else ()
        return Middleware(
            _schema(adapter, value.schema) if value.schema else AGENT_STATE, hooks, item.context.when
        )
    if not isinstance(value, Instance):
        return Middleware(None, (), item.context.when)
    if value.of not in known:
        known[value.of] = _class_of_middleware(adapter, value.of, item.site)
    shared, sets_schema = known[value.of]
    schema = (
        _schema(adapter, resolver.attribute(value, "state_schema", item.site))
        if sets_schema
        else shared.schema
    )
    return Middleware(schema, shared.hooks, item.context.when)


def _class_of_middleware(adapter: Adapter, cls: Class, site: Span) -> tuple[Middleware, bool]:
    """What all its instances have in common, and whether each may set a schema of its own."""
    resolver = adapter.resolver
    foreign = [each for each in objects.resolution_order(resolver, cls) if not isinstance(each, Class)]
    is_plain = all(isinstance(each, External) and each.name.endswith(".AgentMiddleware") for each in foreign)
    declared = objects.class_attribute(resolver, cls, "state_schema")
    methods = objects.methods_of(resolver, cls)
    sets_schema = declared is None and any(each.uses(methods={"state_schema="}) for each in methods.values())
    schema = _schema(adapter, declared) if declared else AGENT_STATE if is_plain else None
    hooks = [
        (
            f"{cls.name}.{hook}",
            Located(resolver.attribute(objects.abstract_instance(cls), name, site), method.site),
        )
        for hook in DECORATORS
        for name in (hook, f"a{hook}")
        if (method := methods.get(name)) and _is_node(hook, method)
    ]
    return Middleware(schema, tuple(hooks)), sets_schema


def _is_node(hook: str, function: Value | None) -> bool:
    """Most wrappers only change the request, so one counts if it indexes the state or makes a command."""
    if hook in HOOKS:
        return True
    if isinstance(function, Function):
        return function.scope.file.uses(function.definition, {"Command"}, {"state["})
    return isinstance(function, Definition) and function.uses({"Command"}, {"state["})


def _schema(adapter: Adapter, value: Value) -> Schema | None:
    found = adapter.resolver.only(value)
    return adapter.schemas.read(found) if found else None


def listed_middleware(adapter: Adapter, given: Located | None, known: KnownClasses) -> Iterator[Middleware]:
    """Yields each middleware in an agent's list, and records those that can't be followed."""
    resolver = adapter.resolver
    items = [Item(given.value, given.site, unpacked=True)] if given else []
    for item in containers.flattened(resolver, Collection("list", items, given.site)) if given else ():
        for option in resolver.options(Element(item.value) if item.unpacked else item.value):
            if isinstance(option, Const):
                continue
            is_built_in = resolver.called_name(option).startswith("langchain")
            if not (is_built_in or isinstance(option, Instance | HookFunction)):
                reason = why_unknown(resolver, option.of if isinstance(option, Element) else option)
                adapter.note(item.site, f"the middleware {brief(item.site)} wasn't followed: {reason}")
            if isinstance(option, Instance):
                adapter.discoveries.absorbed.update(objects.own_classes(resolver, option.of))
            yield middleware_of(adapter, option, item, known)


def with_middleware(adapter: Adapter, graph: Graph, middleware: list[Middleware], scope: Scope) -> Graph:
    """Adds the middleware's keys and hooks. The last schema to name a key, the agent's own, decides it."""
    fields: dict[str, tuple[Field, Branches]] = {}
    schemas = [(each.schema, each.when) for each in middleware if each.schema] + [(graph.state, frozenset())]
    for schema, when in schemas:
        for field in schema.fields:
            earlier, earlier_when = fields.get(field.name, (None, when))
            is_apart = earlier is field or exclusive(when, earlier_when)
            fields[field.name] = (field if is_apart else replacing(earlier, field), when)
    unique = {schema.key: schema for schema, _ in reversed(schemas)}
    all_known = all(each.schema and each.schema.complete for each in middleware)
    graph = replace(
        graph,
        fields=tuple(field for field, _ in fields.values()),
        schemas=tuple(reversed(unique.values())),
        all_keys_known=graph.all_keys_known and all_known,
        all_nodes_known=graph.all_nodes_known and all_known,
    )
    nodes: dict[tuple[str, Span], Node] = {}
    whens: dict[tuple[str, Span], Branches] = {}
    for each in middleware:
        for name, action in each.hooks:
            key = (name, action.site)
            if key not in nodes:
                nodes[key] = hook_node(adapter, graph, name, action, scope)
            whens[key] = whens.get(key, each.when) & each.when
    return replace(
        graph, nodes=(*graph.nodes, *(node._replace(when=whens[key]) for key, node in nodes.items()))
    )


def hook_node(adapter: Adapter, graph: Graph, name: str, action: Located, scope: Scope) -> Node:
    """Runs a middleware's hook or wrapper, and returns it as a node."""
    bound = adapter.resolver.options(action.value)[0]
    site = (
        bound.callee.site
        if isinstance(bound, Partial) and isinstance(bound.callee, Function)
        else action.site
    )
    if name.endswith(WRAPPERS):
        return Node(name, site.location, wrapper_behaviour(adapter, graph, action, scope))

    def read(run: SymbolicRun) -> NodeResult:
        return NodeResult(run.behaviour(graph, outcomes(adapter.resolver, run.results).updates))

    return Node(
        name,
        site.location,
        adapter.nodes.run(graph, NodeCall(action, graph.state, scope), "hook", read).behaviour,
    )


def with_own_nodes(adapter: Adapter, graph: Graph, model_node: str, call: Call) -> Graph:
    """Adds the two nodes that the framework makes, once the graph's fields are known."""
    tools = tools_behaviour(adapter, graph, call.arguments.value(1, "tools"))
    own = (Node(model_node, graph.location, OPAQUE), Node("tools", graph.location, tools))
    return replace(graph, nodes=(*own, *graph.nodes), prebuilt=True)
