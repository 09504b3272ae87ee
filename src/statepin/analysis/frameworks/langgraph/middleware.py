"""Reads an agent's middleware: its schema, hooks and tools."""

from collections.abc import Iterator
from typing import NamedTuple

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.langgraph.description import FRAMEWORK
from statepin.analysis.frameworks.langgraph.prebuilt import AGENT_STATE, built_in_middleware
from statepin.analysis.frameworks.langgraph.tools import wraps_the_state
from statepin.analysis.resolve import containers, functions, objects
from statepin.analysis.resolve.reasons import brief, why_unknown
from statepin.analysis.resolve.resolver import Resolver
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
from statepin.model.location import Branches
from statepin.model.schema import Schema
from statepin.model.unchecked import Gap
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

HOOKS = ("before_agent", "before_model", "after_model", "after_agent")
WRAPPERS = tuple(ending.removeprefix(".") for ending in FRAMEWORK.resume.wrapper_hooks)
DECORATORS = (*HOOKS, *WRAPPERS)
_ASKING = "HumanInTheLoopMiddleware"


class HookFunction(Native):
    """Middleware made by decorating a function."""

    followed = False

    def __init__(self, hook: str, call: Call) -> None:
        self.hook = hook
        self.schema = call.arguments.value(None, "state_schema")
        self.name = call.arguments.value(None, "name")
        self.jumps = call.arguments.value(None, "can_jump_to")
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
    built_in_hooks: tuple[str, ...] = ()
    """The names of the nodes that a library's class adds."""
    tools: Located | None = None
    jumps: Value | None = None
    """What a decorated function is declared to jump to."""
    asks: bool = False
    """Whether its built-in hooks pause for a person."""


class MiddlewareClass(NamedTuple):
    """What all the instances of a class have in common, and what each may set for itself."""

    shared: Middleware
    sets_schema: bool
    has_tools: bool


KnownClasses = dict[Class, MiddlewareClass]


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
        hooks = (
            ((f"{name}.{value.hook}", value.function),) if _is_node(resolver, value.hook, function) else ()
        )
        schema = _schema(adapter, value.schema) if value.schema else AGENT_STATE
        return Middleware(schema, hooks, item.context.when, jumps=value.jumps)
    if not isinstance(value, Instance):
        return library_middleware(resolver.called_name(value))._replace(when=item.context.when)
    if value.of not in known:
        known[value.of] = _class_of_middleware(adapter, value.of, item.site)
    shared, sets_schema, has_tools = known[value.of]
    schema = (
        _schema(adapter, resolver.attribute(value, "state_schema", item.site))
        if sets_schema
        else shared.schema
    )
    tools = Located(resolver.attribute(value, "tools", item.site), item.site) if has_tools else None
    return shared._replace(schema=schema, when=item.context.when, tools=tools)


def heeded_jumps(resolver: Resolver, middleware: Middleware, name: str) -> frozenset[str] | None:
    """Returns the jumps that a hook declares, with the place that it leads to anyway. None if unknown."""
    declared = [middleware.jumps] if middleware.jumps else []
    for action in (
        each for hook, given in middleware.hooks if hook == name for each in resolver.options(given.value)
    ):
        function = resolver.only(action.callee) if isinstance(action, Partial) else action
        if not isinstance(function, Function):
            return None
        marks = (function.original.marks | function.marks).get("hook_config")
        if function.original.definition.decorators and not (marks or function.wraps or action is function):
            return None
        declared += marks.arguments.values() if marks else ()
    names = {resolver.string(each) for given in declared for each in resolver.options(Element(given))}
    anyway = "end" if name.endswith("after_agent") else "model" if ".before_" in name else ""
    return None if None in names else frozenset(filter(None, [*names, anyway]))


def library_middleware(dotted: str) -> Middleware:
    """Describes a library's middleware, whose schema is None if it isn't a known one."""
    known, name = built_in_middleware(dotted), dotted.rpartition(".")[2]
    hooks = tuple(f"{name}.{hook}" for hook in known.hooks) if known else ()
    return Middleware(known.state if known else None, built_in_hooks=hooks, asks=name == _ASKING)


def _class_of_middleware(adapter: Adapter, cls: Class, site: Span) -> MiddlewareClass:
    resolver = adapter.resolver
    foreign = [each for each in objects.resolution_order(resolver, cls) if not isinstance(each, Class)]
    bases = [built_in_middleware(resolver.external_name(each)) for each in foreign]
    known = [each for each in bases if each]
    inherited = next((each.state for each in known), AGENT_STATE) if all(bases) else None
    declared = objects.class_attribute(resolver, cls, "state_schema")
    methods = objects.methods_of(resolver, cls)
    sets_schema = declared is None and any(each.uses(methods={"state_schema="}) for each in methods.values())
    schema = _schema(adapter, declared) if declared else inherited
    hooks = [
        (
            f"{cls.name}.{hook}",
            Located(resolver.attribute(objects.abstract_instance(cls), name, site), method.site),
        )
        for hook in DECORATORS
        for name in (hook, f"a{hook}")
        if (method := methods.get(name)) and _is_node(resolver, hook, method)
    ]
    names = [f"{cls.name}.{hook}" for each in known for hook in each.hooks]
    asks = any(resolver.external_name(each).endswith(f".{_ASKING}") for each in foreign)
    built_in = tuple(name for name in names if name not in dict(hooks))
    has_tools = objects.class_attribute(resolver, cls, "tools") is not None or any(
        each.uses(methods={"tools="}) for each in methods.values()
    )
    shared = Middleware(schema, tuple(hooks), built_in_hooks=built_in, asks=asks)
    return MiddlewareClass(shared, sets_schema, has_tools)


def _is_node(resolver: Resolver, hook: str, given: Value | None) -> bool:
    """A wrapper counts if it bears on the state, or may catch a tool's pause."""
    if hook in HOOKS:
        return True
    may_catch = hook == "wrap_tool_call"
    if isinstance(given, Definition) and (may_catch or given.uses({"Command"}, {"state["})):
        given = functions.undecorated(resolver, given)
    if not isinstance(given, Function):
        return False
    nodes = ir.walk(given.definition.body) if may_catch else ()
    return wraps_the_state(given) or any(isinstance(each, ir.Except) for each in nodes)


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
            if isinstance(option, Instance):
                adapter.discoveries.absorbed.update(objects.own_classes(resolver, option.of))
            found = middleware_of(adapter, option, item, known)
            if found.schema is None:
                cause = _cause(resolver, option)
                reason = f"the middleware {brief(item.site)} wasn't followed: {why_unknown(resolver, cause)}"
                adapter.note(Gap.MIDDLEWARE, item.site, reason, cause)
            yield found


def _cause(resolver: Resolver, middleware: Value) -> Value:
    """What it is about a middleware that isn't known: its schema, its base, or else itself."""
    if not isinstance(middleware, Instance):
        return middleware
    foreign = [
        each for each in objects.resolution_order(resolver, middleware.of) if not isinstance(each, Class)
    ]
    bases = [each for each in foreign if not built_in_middleware(resolver.external_name(each))]
    return objects.class_attribute(resolver, middleware.of, "state_schema") or next(iter(bases), middleware)
