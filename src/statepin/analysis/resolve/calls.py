"""Decides when to follow a call, and works out what it gives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve import (
    attributes,
    containers,
    foreign_methods,
    functions,
    hints,
    library,
    mappings,
    models,
    objects,
)
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Definition,
    External,
    Function,
    Global,
    Imported,
    Instance,
    Located,
    Mapping,
    Native,
    Partial,
    Subscript,
    Value,
    alternatives,
    either,
    followed_natives,
    note_use,
)
from statepin.source.files.words import FILLING_METHODS

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_LOOKING = ("get", "items", "keys", "values")
_ONLY_LOOKING = (
    "print",
    "pprint",
    "len",
    "isinstance",
    "str",
    "repr",
    "dumps",
    "info",
    "debug",
    "items",
    "keys",
)


def make_call(resolver: Resolver, call: Call, name: str) -> Value:
    """Follows a call now if it may matter, and otherwise defers it. The name is the callee's last word."""
    callee, given = call.callee, call.arguments.values()
    method, receivers = (callee.name, alternatives(callee.base)) if type(callee) is Attribute else ("", ())
    if call.context.events is not None:
        call.context.events.append(call)
        call.context = call.context._replace(events=[])
    if resolver.has_results and name not in _ONLY_LOOKING:
        for each in (callee.base, *given) if type(callee) is Attribute else given:
            note_use(each, call)
    is_watched = runs_graph(resolver, callee)
    for each in given:
        if type(each) is Attribute and each.name in resolver.tracked_names:
            resolver.options(each)
        # Most arguments are neither objects nor worked out yet, and so can't lead to a graph.
        if ((each.may_hold_native or each.result) and followed_natives(each)) or runs_graph(
            resolver, each, True
        ):
            is_watched = True
            break
    is_tracked = name in resolver.tracked_names
    is_in_main = call.scope.file.path == resolver.main
    if is_in_main and not call.context.specialised_at:
        passes_class = is_tracked and any(_is_class(resolver, each) for each in given)
        if is_watched or passes_class or name in resolver.specialising_names:
            call.context = call.context._replace(specialised_at=call.site)
    if (
        is_watched
        or is_tracked
        or name in library.PROMPT_FUNCTIONS
        or method in resolver.frameworks.graph_methods
        or (receivers and name == "__init__")
        or (method in FILLING_METHODS and call.context.events is None and _is_of_instance(receivers[0]))
        or [each for each in receivers if each.may_hold_native and _cannot_wait(resolver, each, method)]
    ):
        return either(resolver.options(call))
    if not isinstance(callee, Global) and any(_is_state_instance(resolver, each) for each in given):
        # It may pass the instance on to a graph. The call stays a term, in case it is a test of the instance.
        resolver.options(call)
        return call
    containers.wait_for((*receivers, *given), call)
    if is_in_main:
        resolver.deferred_calls.setdefault(name, []).append(call)
    return call


def _is_of_instance(value: Value) -> bool:
    """Each `self.items` is a new term, so a call on one can't wait for that term to be read."""
    return type(value) is Attribute and type(value.base) is Instance


def runs_graph(resolver: Resolver, value: Value, or_is_method: bool = False) -> bool:
    """Whether a callable wraps a graph's method, as `partial(graph.invoke)` or a closure over it does."""
    if isinstance(value, Attribute):
        if not or_is_method or value.name not in resolver.frameworks.graph_methods:
            return False
        if isinstance(value.base, Attribute) and value.base.name in resolver.tracked_names:
            resolver.options(value.base)
        return bool(followed_natives(value.base, 0))
    if isinstance(value, Partial):
        return runs_graph(resolver, value.callee, True)
    if isinstance(value, Function) and value.scope.parent and not value.scope.owner:
        usage = value.scope.file.usage(value.definition)
        if value.definition.name == "<lambda>" and usage.methods & resolver.frameworks.graph_methods:
            return resolver.uses_tracked(value.scope, value.definition)
        held = map(value.scope.local, usage.variables)
        return any(
            isinstance(each, Attribute | Partial) and runs_graph(resolver, each, True) for each in held
        )
    return False


def _is_state_instance(resolver: Resolver, value: Value) -> bool:
    """Whether it is, or is a list of, an instance of a subclass of a state class."""
    if not (value.may_hold_native or value.result):
        return False
    held = [each.value for each in value.items] if isinstance(value, Collection) else alternatives(value)
    return any(isinstance(each, Instance) and objects.is_state_subclass(resolver, each.of) for each in held)


def _is_class(resolver: Resolver, value: Value) -> bool:
    root = value
    while isinstance(root, Attribute):
        root = root.base
    is_named = isinstance(root, Class | Imported | Global)
    return is_named and any(isinstance(each, Class) for each in resolver.options(value))


def run_for_effect(resolver: Resolver, call: Call) -> None:
    """Follows a call that stands alone, if its effects may matter: in a constructor, or near a graph."""
    receivers = alternatives(call.callee.base) if isinstance(call.callee, Attribute) else ()
    on_object = any(
        isinstance(each, Instance) and (resolver.constructing or followed_natives(each, 1))
        for each in receivers
    )
    callee, methods = call.callee, resolver.frameworks.graph_methods
    if on_object or (isinstance(callee, Definition) and callee.uses(methods=methods)):
        resolver.options(call)


def _cannot_wait(resolver: Resolver, receiver: Value, method: str) -> bool:
    if isinstance(receiver, Instance):
        member = (
            objects.class_attribute(resolver, receiver.of, method) if followed_natives(receiver, 1) else None
        )
        return isinstance(member, Definition) and resolver.uses_tracked(
            member.scope, member.statement, or_graph_methods=True
        )
    if isinstance(receiver, containers.CONTAINERS):
        is_set = isinstance(receiver, Collection) and receiver.kind == "set"
        may_queue = method in _LOOKING or (is_set and method == "add")
        return not (receiver.pending and may_queue) or bool(followed_natives(receiver, 1))
    return isinstance(receiver, Native)


def results(resolver: Resolver, call: Call) -> Iterator[Value]:
    """Yields each thing that a call may give, or the call itself where it can't be followed."""
    callee = call.callee
    if not isinstance(callee, Attribute):
        for option in resolver.options(callee):
            yield from _apply(resolver, option, call.arguments, call)
        return
    for base in resolver.options(callee.base):
        found: Value | None = None
        if isinstance(base, Native):
            found = base.invoke(callee.name, call)
        elif isinstance(base, Mapping):
            found = mappings.mapping_method(resolver, base, callee.name, call)
        elif isinstance(base, Collection):
            found = containers.collection_method(resolver, base, callee.name, call)
        else:
            for member in attributes.attribute_of(resolver, base, callee):
                if member is callee:
                    if callee.name in resolver.frameworks.graph_methods:
                        resolver.frameworks.missed(call)
                    yield foreign_methods.result_of(resolver, base, call) or _unfollowed(call.arguments, call)
                    continue
                for option in resolver.options(member):
                    yield from _apply(resolver, option, call.arguments, call)
            continue
        yield found or _unfollowed(call.arguments, call)


def _unfollowed(arguments: Arguments, call: Call) -> Call:
    for value in arguments.values():
        for native in followed_natives(value):
            native.escape(call.site)
    return call


def _apply(resolver: Resolver, callee: Value, arguments: Arguments, call: Call) -> Iterator[Value]:
    if isinstance(callee, Subscript):
        generic, callee = callee, resolver.options(callee.base)[0]
        declared = (
            hints.instances_of(resolver, Located(generic, generic.site))
            if isinstance(callee, External)
            else ()
        )
        if holder := next((each for each in declared if isinstance(each, Collection)), None):
            # As in `asyncio.Queue[Order]()`.
            yield holder
            return
    if arguments is not call.arguments and isinstance(callee, External | Class):
        call = Call(callee, arguments, call.site, call.context, call.scope, call.head)
        call.result = (call,)
    match callee:
        case Function():
            yield functions.run(resolver, callee, arguments, call.context, call.site)
        case Partial():
            earlier = callee.arguments
            positional, unpacked = (
                earlier.positional + arguments.positional,
                earlier.unpacked + arguments.unpacked,
            )
            combined = Arguments(positional, earlier.keywords | arguments.keywords, unpacked)
            for option in resolver.options(callee.callee):
                yield from _apply(resolver, option, combined, call)
        case Class() if objects.is_typed_dict(resolver, callee):
            yield Mapping(mappings.entries_of(call), call.site, callee)
        case Class() if made := models.made_by_factory(resolver, callee, "__call__", call):
            yield made
        case Class():
            instance = Instance(callee, call)
            holds_graph = any(map(followed_natives, arguments.values()))
            if holds_graph or callee.name in resolver.tracked_names:
                attributes.initialise(resolver, instance)
            is_specialised = call.context.specialised_at is call.site
            resolver.holders += [instance] if holds_graph or is_specialised else []
            yield instance
        case Instance() if objects.class_attribute(resolver, callee.of, "__call__") and resolver.spend():
            method = resolver.attribute(callee, "__call__", call.site)
            yield Call(method, arguments, call.site, call.context, call.scope)
        case External():
            found = resolver.frameworks.call(callee.name, call) or library.call(resolver, callee.name, call)
            found = found or models.call(resolver, callee.name, call)
            yield found or _unfollowed(arguments, call)
        case Call() if marked := resolver.frameworks.decorate(callee, arguments):
            yield marked
        case Call() if resolver.called_name(callee).endswith(".TypedDict"):
            yield Mapping(mappings.entries_of(call), call.site)
        case Call() if decorated := library.decorated_by(resolver, callee, arguments):
            yield decorated
        case Attribute() if callee is not call.callee and followed_natives(callee.base, 0):
            # A graph's method that was handed on before it was called.
            yield Call(callee, arguments, call.site, call.context, call.scope)
        case Native():
            yield callee.invoke("__call__", call) or _unfollowed(arguments, call)
        case Const(value=None):
            return
        case _:
            yield _unfollowed(arguments, call)
