"""Infers a value from its declared type, for when the place where it was made can't be seen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve import objects
from statepin.analysis.resolve.annotations import annotation_members, type_arguments, unquoted
from statepin.analysis.resolve.expressions import Evaluator
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Call,
    Class,
    Collection,
    Const,
    Entry,
    External,
    Function,
    Hinted,
    Instance,
    Item,
    Located,
    Mapping,
    Native,
    Subscript,
    Unknown,
    Value,
    either,
)
from statepin.source.syntax import ir

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_HOLDERS = (
    "list", "sequence", "mutablesequence", "set", "frozenset", "abstractset", "mutableset", "collection",
    "deque", "tuple", "iterable", "iterator", "generator", "asynciterable", "asynciterator",
    "asyncgenerator", "queue", "simplequeue", "lifoqueue", "priorityqueue",
)  # fmt: skip
_MAPPINGS = ("dict", "mapping", "mutablemapping", "defaultdict", "ordereddict")
_WRAPPERS = ("awaitable", "coroutine", "task", "future", "contextmanager", "abstractcontextmanager")
_ANYTHING = Unknown("it may hold anything")
MODEL_MAKERS = frozenset([
    "model_validate", "model_validate_json", "model_validate_strings", "model_construct",
    "parse_obj", "parse_raw", "construct",
])  # fmt: skip
_MAKING = MODEL_MAKERS | {
    "__call__",
    "validate_python",
    "validate_json",
    "validate_strings",
    "invoke",
    "ainvoke",
    "get",
}


class Maker(Native):
    """Something that gives values of a declared type: a class, a callable, or an adapter for the type."""

    followed = False

    def __init__(self, resolver: Resolver, annotation: Located) -> None:
        self._resolver = resolver
        self._annotation = annotation

    def invoke(self, method: str, call: Call) -> Value | None:
        made = (
            [_fresh(each) for each in instances_of(self._resolver, self._annotation)]
            if method in _MAKING
            else []
        )
        return either(made) if made else None


def _fresh(value: Value) -> Value:
    return Instance(value.of, type_arguments=value.type_arguments) if isinstance(value, Instance) else value


def instances_of(resolver: Resolver, annotation: Located) -> Iterator[Value]:
    """Yields the objects that a value with an annotation may be, or may hold."""
    for member in annotation_members(resolver, annotation.value):
        origin = resolver.options(member.base)[0] if isinstance(member, Subscript) else member
        arguments = type_arguments(member) if isinstance(member, Subscript) else []
        if isinstance(origin, Class) and objects.is_typed_dict(resolver, origin):
            yield from _with_records(resolver, origin, annotation)
        elif isinstance(origin, Class):
            given = tuple(unquoted(resolver, each.value) for each in arguments)
            is_bound = any(isinstance(each, Class) and objects.is_record(resolver, each) for each in given)
            yield Instance(origin, type_arguments=given) if is_bound else objects.abstract_instance(origin)
        elif isinstance(origin, External):
            argument = member.key.value if isinstance(member, Subscript) else None
            if found := resolver.frameworks.instance(origin.name, argument, annotation.site):
                yield found
            elif arguments and resolver.spend():
                yield from _generic(resolver, origin.name.rpartition(".")[2].lower(), arguments, annotation)


def _with_records(resolver: Resolver, typed_dict: Class, annotation: Located) -> Iterator[Mapping]:
    """A mapping with the keys of a TypedDict that hold state classes, if it has any."""
    site, entries = annotation.site, []
    for cls in objects.own_classes(resolver, typed_dict):
        objects.body_of(resolver, cls)
        for name, (_, declared, _) in cls.declarations.items():
            if declared and _names_record(resolver, declared):
                entries.append(Entry(Const(name), Hinted(_ANYTHING, declared), site, site))
    if entries:
        yield Mapping([Entry(None, _ANYTHING, site, site), *entries], site)


def _generic(resolver: Resolver, name: str, arguments: list[Located], annotation: Located) -> Iterator[Value]:
    site = annotation.site
    if name in _WRAPPERS:
        yield from instances_of(resolver, arguments[-1])
    elif name in ("type", "callable", "typeadapter", "contextvar"):
        if any(instances_of(resolver, arguments[-1])):
            yield Maker(resolver, arguments[-1])
    elif name == "tuple" and resolver.external_name(arguments[-1].value) != "builtins.Ellipsis":
        columns = [list(instances_of(resolver, each)) for each in arguments]
        if any(columns):
            yield Collection("tuple", [Item(either([_ANYTHING, *each]), site) for each in columns], site)
    elif name in _MAPPINGS and (held := list(instances_of(resolver, arguments[-1]))):
        yield Mapping([Entry(_ANYTHING, either([_ANYTHING, *held]), site, site)], site)
    elif name in _HOLDERS and (held := list(instances_of(resolver, arguments[0]))):
        yield Collection("list", [Item(either([_ANYTHING, *held]), site, Context(looping=True))], site)


def root_of(resolver: Resolver, cls: Class) -> list[Value]:
    """Returns what the `root` of a class that extends `RootModel[...]` may be."""
    bases = [each.value for own in objects.own_classes(resolver, cls) for each in own.bases.positional]
    return [
        held
        for base in bases
        if isinstance(base, Subscript) and resolver.external_name(base.base).endswith(".RootModel")
        for held in instances_of(resolver, base.key)
    ]


def declare_items(resolver: Resolver, container: Collection | Mapping, annotation: Located) -> None:
    """Lets a container of records hold whatever its annotation says, if it isn't seen to hold any."""
    held = [
        each.value for each in (container.items if isinstance(container, Collection) else container.entries)
    ]
    if any(isinstance(each, Instance) for each in held) or not _names_record(resolver, annotation):
        return
    for declared in instances_of(resolver, annotation):
        if isinstance(container, Collection) and isinstance(declared, Collection):
            container.items += declared.items
        elif isinstance(container, Mapping) and isinstance(declared, Mapping):
            container.entries[:0] = declared.entries


def _names_record(resolver: Resolver, annotation: Located) -> bool:
    """Only a tracked class is looked at, since most annotations have no bearing on a graph."""
    inner = type_arguments(annotation.value) if isinstance(annotation.value, Subscript) else []
    for value in [each.value for each in (annotation, *inner)]:
        if isinstance(value, Class) or getattr(value, "name", None) in resolver.specialising_names:
            cls = resolver.only(value)
            if isinstance(cls, Class) and objects.is_state_subclass(resolver, cls):
                return True
    return False


def return_annotation(
    resolver: Resolver, function: Function, returns: ir.Expression, given: dict[str, Value]
) -> Located:
    """Evaluates a function's return annotation, with the type variables that its arguments bind."""
    scope = Scope(function.scope.file, function.scope)
    scope.names = dict(_type_variables(resolver, function, given))
    context = Context(moment=function.moment, callers=("",))
    return Evaluator(resolver, scope if scope.names else function.scope, context).located(returns)


def _type_variables(
    resolver: Resolver, function: Function, given: dict[str, Value]
) -> Iterator[tuple[str, Value]]:
    for name, _, annotation, _ in function.definition.parameters:
        match annotation:
            case ir.Chain(
                base=ir.Name(name="type" | "Type"), steps=(ir.IndexStep(key=ir.Name(name=variable)),)
            ):
                if isinstance(cls := resolver.only(given[name]), Class):
                    yield variable, cls
    owner, receiver = function.scope.owner, next(iter(given.values()), None)
    if owner and isinstance(receiver, Instance) and (variables := _variables_of(owner)):
        yield from zip(variables, _bound_arguments(resolver, receiver, owner), strict=False)


def _variables_of(cls: Class) -> list[str]:
    """A generic class's type variables, in order."""
    keys = [each.key for each in ir.walk(cls.definition.arguments) if isinstance(each, ir.IndexStep)]
    return [*cls.definition.type_parameters] or [
        each.name for each in ir.walk(tuple(keys)) if isinstance(each, ir.Name)
    ]


def _bound_arguments(resolver: Resolver, receiver: Instance, owner: Class) -> tuple[Value, ...]:
    for cls in objects.own_classes(resolver, receiver.of):
        for base in [each.value for each in cls.bases.positional]:
            if isinstance(base, Subscript) and resolver.only(base.base) is owner:
                return tuple(each.value for each in type_arguments(base))
    return receiver.type_arguments if receiver.of is owner else ()
