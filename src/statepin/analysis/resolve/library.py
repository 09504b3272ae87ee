"""Models what the builtins and other well-known functions do to the values that pass through them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count
from typing import TYPE_CHECKING

from statepin.analysis.resolve import assignment, containers, mappings, models
from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Collection,
    Const,
    Element,
    Entry,
    Function,
    Hinted,
    Instance,
    Item,
    Lazy,
    Mapping,
    Narrowed,
    Native,
    Partial,
    Super,
    TypeAlias,
    Unknown,
    Value,
    either,
)
from statepin.source.syntax import ir

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

PROMPT_FUNCTIONS = frozenset({"dict", "list", "tuple", "set", "super", "setattr", "create_model"})
"""Cheap, and what they make or change is needed by the statements that follow."""

_FUNCTION_WRAPPERS = ("functools.lru_cache", "functools.cache", "builtins.staticmethod")


def call(resolver: Resolver, name: str, call: Call) -> Value | None:
    """Returns the result of a well-known function, given its dotted name. None for any other."""
    handler = _HANDLERS.get(name.replace("typing_extensions.", "typing."))
    return handler(resolver, call) if handler else None


def decorated_by(resolver: Resolver, decorator: Call, arguments: Arguments) -> Value | None:
    """Returns the result of `wraps(f)(g)` and `lru_cache(...)(g)`."""
    name, function = resolver.called_name(decorator), arguments.value(0)
    if name == "functools.wraps":
        wrapper, wrapped = resolver.only(function), resolver.only(decorator.arguments.value(0))
        if (
            isinstance(wrapper, Function)
            and isinstance(wrapped, Function)
            and wrapped.original is not wrapper
        ):
            wrapper.wraps = wrapped
    return function if name == "functools.wraps" or name in _FUNCTION_WRAPPERS else None


def _first(resolver: Resolver, call: Call) -> Value | None:
    return call.arguments.value(0)


def _wrapped_function(resolver: Resolver, call: Call) -> Value | None:
    function = resolver.only(call.arguments.value(0))
    return function if isinstance(function, Function | Partial) else None


def _harmless(resolver: Resolver, call: Call) -> Value:
    return call


def _dict(resolver: Resolver, call: Call) -> Value:
    return Mapping(mappings.entries_of(call), call.site)


def _collector(kind: str, *, reordered: bool = False) -> Callable[[Resolver, Call], Value]:
    def collect(resolver: Resolver, call: Call) -> Value:
        items = [Item(each.value, each.site, call.context, True) for each in call.arguments.positional[:1]]
        return Collection(kind, items, call.site, reordered, outlives_step=call.context.events is None)

    return collect


def _zip(resolver: Resolver, call: Call, *first: Iterable[Item]) -> Value | None:
    columns = list(first)
    for given in call.arguments.positional[: 1 if first else None]:
        value = resolver.only(given.value)
        items = containers.listed(resolver, value) if value else None
        if items is None:
            return _any_row(resolver, call, numbered=bool(first))
        columns.append(items)
    rows = [
        Item(Collection("tuple", list(row), call.site), call.site, row[-1].context)
        for row in zip(*columns, strict=False)
    ]
    return Collection("list", rows, call.site)


def _may_give_input(resolver: Resolver, call: Call, iterable: Value) -> bool:
    """Whether it holds the project's objects. Far from a graph's input, that isn't worth finding out."""
    is_near = resolver.reading_input or call.scope.runs_graphs
    return is_near and containers.holds_instances(resolver, iterable)


def _any_row(resolver: Resolver, call: Call, *, numbered: bool) -> Value | None:
    """One row that stands for all, where the columns can't be listed but hold the project's objects."""
    given = call.arguments.positional[: 1 if numbered else None]
    if not any(_may_give_input(resolver, call, each.value) for each in given):
        return None
    row = [Item(Element(each.value), each.site) for each in given]
    if numbered:
        row.insert(0, Item(Unknown("it is a count"), call.site))
    item = Item(Collection("tuple", row, call.site), call.site, call.context._replace(looping=True))
    return Collection("list", [item], call.site)


def _gathered(resolver: Resolver, call: Call) -> Value | None:
    """Within a node, results that are gathered stay a term, which says that they come from outside."""
    items = [Item(each.value, each.site) for each in call.arguments.positional]
    items += [each._replace(unpacked=True) for each in call.arguments.unpacked]
    return Collection("list", items, call.site) if call.context.events is None else None


def _enumerate(resolver: Resolver, call: Call) -> Value | None:
    start = call.arguments.value(1, "start") or Const(0)
    if not (call.arguments.positional and isinstance(start, Const) and isinstance(start.value, int)):
        return None
    return _zip(resolver, call, (Item(Const(each), call.site) for each in count(start.value)))


def _range(resolver: Resolver, call: Call) -> Value | None:
    given = [resolver.keys(each.value) for each in call.arguments.positional]
    bounds = [each[0] for each in given if each and len(each) == 1 and isinstance(each[0], int)]
    if len(bounds) != len(given) or len(bounds) not in (1, 2) or len(range(*bounds)[:65]) > 64:
        return None
    return Collection("list", [Item(Const(each), call.site) for each in range(*bounds)], call.site)


def mapped(resolver: Resolver, call: Call) -> Value | None:
    """Returns what `map(function, items)` gives, as one result that stands for all."""
    if len(call.arguments.positional) != 2:
        return None
    function, iterable = call.arguments.positional
    element = Element(iterable.value)
    context = call.context.taking(call.site.key, 0, element)._replace(looping=True)
    result = Call(
        function.value, Arguments([iterable._replace(value=element)]), call.site, context, call.scope
    )
    if resolver.runs_graph(function.value, True):
        resolver.options(result)
    return Collection("list", [Item(result, call.site, context)], call.site)


def _filter(*, keeping: bool) -> Callable[[Resolver, Call], Value | None]:
    def filtered(resolver: Resolver, call: Call) -> Value | None:
        given = call.arguments.positional
        if len(given) != 2 or not _may_give_input(resolver, call, given[1].value):
            return None
        element = given[1]._replace(value=Element(given[1].value))
        test = Call(given[0].value, Arguments([element]), call.site, call.context, call.scope)
        kept = element.value if isinstance(given[0].value, Const) else Narrowed(element.value, test, keeping)
        return Collection("list", [Item(kept, call.site, call.context._replace(looping=True))], call.site)

    return filtered


def _passing_on(arguments: slice, *, grouped: bool = False) -> Callable[[Resolver, Call], Value | None]:
    """For a function that gives some of the elements of some of its arguments."""

    def passed(resolver: Resolver, call: Call) -> Value | None:
        given = call.arguments.positional[arguments]
        if not any(_may_give_input(resolver, call, each.value) for each in given):
            return None
        some = Collection(
            "list", [Item(each.value, each.site, unpacked=True) for each in given], call.site, True
        )
        return Collection("list", [Item(some, call.site)], call.site, True) if grouped else some

    return passed


def _chained(resolver: Resolver, call: Call) -> Value | None:
    given = call.arguments.value(0)
    if given is None or not _may_give_input(resolver, call, Element(given)):
        return None
    return Collection("list", [Item(Element(given), call.site, unpacked=True)], call.site, True)


def _queue(resolver: Resolver, call: Call) -> Value:
    rest = Item(Unknown("other code may add to the queue"), call.site, unpacked=True)
    return Collection("list", [rest], call.site, True, resolver.called_name(call))


def _cast(resolver: Resolver, call: Call) -> Value | None:
    annotation, value = call.arguments.get(0), call.arguments.value(1)
    return Hinted(value, annotation) if annotation and isinstance(value, Lazy) else value


def _partial(resolver: Resolver, call: Call) -> Value | None:
    given = call.arguments
    rest = Arguments(given.positional[1:], given.keywords, given.unpacked)
    return Partial(given.positional[0].value, rest) if given.positional else None


def _call_first(resolver: Resolver, call: Call) -> Value | None:
    partial = _partial(resolver, call)
    return Call(partial, Arguments(), call.site, call.context, call.scope) if partial else None


def _dependency(resolver: Resolver, call: Call) -> Value | None:
    provider = call.arguments.value(0, "dependency")
    return Call(provider, Arguments(), call.site, call.context, call.scope) if provider else None


def _next(resolver: Resolver, call: Call) -> Value | None:
    given = call.arguments.values()
    is_generator = bool(given) and _may_give_input(resolver, call, given[0])
    return (
        either([Element(given[0]), *call.arguments.values()[1 : len(call.arguments.positional)]])
        if is_generator
        else None
    )


def _iterator(resolver: Resolver, call: Call) -> Value | None:
    given = call.arguments.values()
    return given[0] if len(given) == 1 and _may_give_input(resolver, call, given[0]) else None


def _method_of_first(resolver: Resolver, call: Call, method: str, arguments: Arguments) -> Value | None:
    """Does a function's job through a method of its first argument, if that is an object that is known."""
    options = resolver.options(first) if (first := call.arguments.value(0)) else ()
    known = [each for each in options if isinstance(each, Native | Mapping | Collection | Instance)]
    callee = Attribute(either(known), method, call.site, call.context)
    return Call(callee, arguments, call.site, call.context, call.scope) if known else None


def _copy(resolver: Resolver, call: Call) -> Value | None:
    return _method_of_first(resolver, call, "copy", Arguments())


def _deep_copy(resolver: Resolver, call: Call) -> Value | None:
    is_native = isinstance(resolver.only(call.arguments.value(0)), Native)
    return _method_of_first(resolver, call, "__deepcopy__" if is_native else "copy", Arguments())


def _replace(resolver: Resolver, call: Call) -> Value | None:
    return _method_of_first(
        resolver, call, "__replace__", Arguments([], call.arguments.keywords, call.arguments.unpacked)
    )


def _getattr(resolver: Resolver, call: Call) -> Value | None:
    base, default = call.arguments.value(0), call.arguments.value(2)
    names = resolver.constants(call.arguments.value(1))
    if base is None or names is None:
        return None
    context = call.context
    if default:
        _hasattr(resolver, call)
        handler = ir.Except(call.site.start, call.site.end, ("AttributeError",), ())
        context = context._replace(handlers=(*context.handlers, (call.site.file, handler)))
    found: list[Value] = [Attribute(base, str(name), call.site, context) for name in names]
    return either([*found, default] if default else found)


def _hasattr(resolver: Resolver, call: Call) -> Value:
    base, name = call.arguments.value(0), call.arguments.value(1)
    if isinstance(base, Native) and base.has_keys_as_attributes() and name:
        base.contains(name, call.site, call.context)
    return call


def _setattr(resolver: Resolver, call: Call) -> Value | None:
    if len(call.arguments.positional) != 3:
        return None
    base, name, given = call.arguments.positional
    entry = Entry(name.value, given.value, given.site, call.site, call.context.when)
    assignment.store(resolver, base.value, entry, call.context, call.scope, is_item=False)
    return Const(None)


def _type(resolver: Resolver, call: Call) -> Value:
    if len(call.arguments.positional) == 3:
        return models.class_made_by_type(resolver, call) or call
    instance = resolver.only(call.arguments.value(0))
    return instance.of if isinstance(instance, Instance) else call


def _super(resolver: Resolver, call: Call) -> Value | None:
    scope: Scope = call.scope
    while scope.parent and scope.parent.owner is None:
        scope = scope.parent
    receiver = next(iter(scope.names.values()), None)
    return Super(scope.parent.owner, receiver) if scope.parent and scope.parent.owner and receiver else None


def _string(resolver: Resolver, call: Call) -> Value | None:
    value = resolver.only(call.arguments.value(0))
    return Const(str(value.value), call.site) if isinstance(value, Const) else None


def _type_alias_type(resolver: Resolver, call: Call) -> Value | None:
    name, value = resolver.string(call.arguments.value(0)), call.arguments.get(1, "value")
    return TypeAlias(name, value) if name and value else None


_GROUPS: dict[str, Callable[[Resolver, Call], Value | None]] = {
    "builtins.dict collections.OrderedDict dataclasses.asdict builtins.vars": _dict,
    "builtins.list": _collector("list"),
    "builtins.tuple": _collector("tuple"),
    "builtins.set builtins.frozenset": _collector("set"),
    "builtins.sorted builtins.reversed": _collector("list", reordered=True),
    "builtins.range": _range,
    "builtins.map": mapped,
    "asyncio.gather": _gathered,
    "builtins.filter": _filter(keeping=True),
    "itertools.filterfalse": _filter(keeping=False),
    "asyncio.Queue asyncio.LifoQueue queue.Queue queue.SimpleQueue queue.LifoQueue": _queue,
    "builtins.iter builtins.aiter": _iterator,
    "builtins.max builtins.min random.choice": _next,
    "heapq.heappop": lambda resolver, call: Element(*call.arguments.values()[:1] or [call]),
    "itertools.chain heapq.merge": _passing_on(slice(None)),
    "itertools.islice itertools.cycle collections.deque random.sample tqdm.tqdm": _passing_on(slice(1)),
    "asyncio.as_completed random.choices": _passing_on(slice(1)),
    "itertools.batched more_itertools.chunked": _passing_on(slice(1), grouped=True),
    "itertools.chain.from_iterable": _chained,
    "builtins.zip": _zip,
    "builtins.enumerate": _enumerate,
    "builtins.getattr": _getattr,
    "builtins.hasattr": _hasattr,
    "builtins.setattr": _setattr,
    "builtins.type": _type,
    "builtins.super": _super,
    "builtins.str": _string,
    "builtins.isinstance builtins.len builtins.id builtins.print builtins.bool": _harmless,
    "asyncio.run asyncio.wait_for asyncio.create_task sys.intern types.MappingProxyType": _first,
    "asyncio.to_thread": _call_first,
    "fastapi.Depends": _dependency,
    "builtins.next builtins.anext": _next,
    "functools.partial": _partial,
    " ".join(_FUNCTION_WRAPPERS): _wrapped_function,
    "copy.copy": _copy,
    "copy.deepcopy": _deep_copy,
    "copy.replace dataclasses.replace": _replace,
    "typing.cast": _cast,
    "typing.TypeAliasType": _type_alias_type,
}
_HANDLERS = {name: handler for names, handler in _GROUPS.items() for name in names.split()}
