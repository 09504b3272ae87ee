"""Prebuilt agents, and the middleware whose schemas `create_agent` merges."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.graphs import brief, why_unknown
from statepin.analysis.frameworks.langgraph.fields import AGENT_STATE
from statepin.analysis.frameworks.langgraph.steps import outcomes
from statepin.analysis.frameworks.langgraph.tools import tools_behaviour, wrapper_behaviour
from statepin.analysis.nodes.behaviour import SymbolicCall, reducer_kinds
from statepin.analysis.nodes.exits import source_of
from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Call,
    Class,
    Collection,
    Const,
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
_SIGNS = ("Command(", ".state[")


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
    schema: Schema | None
    """None if it isn't known."""
    hooks: tuple[tuple[str, Located], ...] = ()
    when: Branches = frozenset()
    owner: Span | None = None
    """Its class, unless a function defines that, and so may give it other hooks each time."""


KnownClasses = dict[Class, tuple[Middleware, bool]]


def is_middleware(adapter: Adapter, cls: Class) -> bool:
    order = objects.resolution_order(adapter.resolver, cls)
    return any(isinstance(each, External) and each.name.endswith("Middleware") for each in order)


def middleware_of(adapter: Adapter, value: Value, item: Item, known: KnownClasses) -> Middleware:
    resolver = adapter.resolver
    if isinstance(value, HookFunction) and value.function:
        own_name = resolver.attribute(value.function.value, "__name__", item.site)
        name = resolver.string(value.name) or resolver.string(own_name)
        function = resolver.only(value.function.value)
        source = source_of(function) if isinstance(function, Function) else ""
        hooks = ((f"{name}.{value.hook}", value.function),) if _is_worth_running(value.hook, source) else ()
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
    return Middleware(schema, shared.hooks, item.context.when, shared.owner)


def _class_of_middleware(adapter: Adapter, cls: Class, site: Span) -> tuple[Middleware, bool]:
    """What all its instances have in common, and whether each may set a schema of its own."""
    resolver = adapter.resolver
    foreign = [each for each in objects.resolution_order(resolver, cls) if not isinstance(each, Class)]
    is_plain = all(isinstance(each, External) and each.name.endswith(".AgentMiddleware") for each in foreign)
    declared = objects.class_attribute(resolver, cls, "state_schema")
    methods = objects.methods_of(resolver, cls)
    sets_schema = declared is None and any("state_schema" in each.site.text for each in methods.values())
    schema = _schema(adapter, declared) if declared else AGENT_STATE if is_plain else None
    hooks = [
        (
            f"{cls.name}.{hook}",
            Located(resolver.attribute(objects.abstract_instance(cls), name, site), method.site),
        )
        for hook in DECORATORS
        for name in (hook, f"a{hook}")
        if (method := methods.get(name)) and _is_worth_running(hook, method.site.text)
    ]
    return Middleware(schema, tuple(hooks), owner=None if cls.scope.parent else cls.site), sets_schema


def _is_worth_running(hook: str, source: str) -> bool:
    """Most wrappers only change the request, and are long."""
    return hook in HOOKS or any(sign in source for sign in _SIGNS)


def _schema(adapter: Adapter, value: Value) -> Schema | None:
    found = adapter.resolver.only(value)
    return adapter.schemas.read(found) if found else None


def listed_middleware(adapter: Adapter, given: Located | None, known: KnownClasses) -> Iterator[Middleware]:
    resolver = adapter.resolver
    items = [Item(given.value, given.site, unpacked=True)] if given else []
    for item in containers.flattened(resolver, Collection("list", items, given.site)) if given else ():
        for option in resolver.options(Element(item.value) if item.unpacked else item.value):
            if isinstance(option, Const):
                continue
            is_built_in = resolver.called_name(option).startswith("langchain")
            if not (is_built_in or isinstance(option, Instance | HookFunction)):
                reason = why_unknown(resolver, option.of if isinstance(option, Element) else option)
                adapter.note(item.site, f"the middleware {brief(item.site.text)} wasn't followed: {reason}")
            if isinstance(option, Instance):
                adapter.discoveries.absorbed.update(objects.own_classes(resolver, option.of))
            yield middleware_of(adapter, option, item, known)


def with_middleware(adapter: Adapter, graph: Graph, middleware: list[Middleware], scope: Scope) -> Graph:
    """Of the schemas that name a key, the last one decides it, and the agent's own schema comes last."""
    fields: dict[str, tuple[Field, Branches]] = {}
    schemas = [(each.schema, each.when) for each in middleware if each.schema] + [(graph.state, frozenset())]
    for schema, when in schemas:
        for field in schema.fields:
            earlier, earlier_when = fields.get(field.name, (None, when))
            fields[field.name] = (field if exclusive(when, earlier_when) else replacing(earlier, field), when)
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
    kinds = reducer_kinds(graph)
    for each in middleware:
        for name, action in each.hooks:
            key = (name, action.site)
            if key not in nodes:
                run = partial(hook_node, adapter, graph, name, action, scope, frozenset())
                label = (*key, graph.state.kind)
                nodes[key] = _remembered_node(adapter, kinds, each.owner, label, run) if each.owner else run()
            whens[key] = whens.get(key, each.when) & each.when
    return replace(
        graph, nodes=(*graph.nodes, *(node._replace(when=whens[key]) for key, node in nodes.items()))
    )


def _remembered_node(
    adapter: Adapter, kinds: frozenset[tuple[str, str]], owner: Span, label: Hashable, run: Callable[[], Node]
) -> Node:
    """A hook does the same in every agent that gives the same reducers to the keys that it writes."""
    node, first_kinds = adapter.resolver.remembered(owner, label, lambda: (run(), kinds))
    written = {write.key for write in node.behaviour.writes}
    differences = frozenset(each for each in kinds ^ first_kinds if each[0] in written)
    return adapter.resolver.remembered(owner, (label, differences), run) if differences else node


def hook_node(
    adapter: Adapter, graph: Graph, name: str, action: Located, scope: Scope, when: Branches
) -> Node:
    bound = adapter.resolver.options(action.value)[0]
    site = (
        bound.callee.site
        if isinstance(bound, Partial) and isinstance(bound.callee, Function)
        else action.site
    )
    if name.endswith(WRAPPERS):
        return Node(name, site.location, wrapper_behaviour(adapter, graph, action, scope), when=when)
    trial = SymbolicCall(adapter, action, graph.state, scope, Context())
    updates = outcomes(adapter.resolver, trial.results).updates
    return Node(name, site.location, trial.behaviour(graph, updates), when=when)


def with_own_nodes(adapter: Adapter, graph: Graph, model_node: str, call: Call) -> Graph:
    """The two nodes that the framework makes, once the graph's fields are known."""
    tools = tools_behaviour(adapter, graph, call.arguments.value(1, "tools"))
    own = (Node(model_node, graph.location, OPAQUE), Node("tools", graph.location, tools))
    return replace(graph, nodes=(*own, *graph.nodes), prebuilt=True)
