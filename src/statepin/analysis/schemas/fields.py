"""Reads a field's default and aliases, and says what each framework must add."""

from abc import ABC, abstractmethod

from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.annotations import type_arguments
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Collection,
    Const,
    External,
    Function,
    Located,
    Mapping,
    Operation,
    Subscript,
    Value,
)
from statepin.analysis.schemas.annotated import Buried, Markings
from statepin.analysis.schemas.reducers import ReducerReader
from statepin.model.chat import ChatLibrary
from statepin.model.finding import Edit
from statepin.model.schema import Default, Field, Inactivity, Schema

_EXTREMES = ("math.inf", "sys.maxsize")
_EMPTY_MAKERS = {
    f"builtins.{name}"
    for name in ["list", "dict", "set", "tuple", "frozenset", "str", "int", "float", "bool", "bytes"]
}


class FieldRules(ABC):
    """How one framework reads a state class."""

    def __init__(self, resolver: Resolver, chat: ChatLibrary) -> None:
        self.resolver = resolver
        self.reducers = ReducerReader(resolver, chat)

    @abstractmethod
    def foreign_schema(self, name: str) -> Schema | None:
        """Returns one of the framework's own state classes, by its dotted name."""

    @abstractmethod
    def with_reducer(self, field: Field, markings: Markings, annotation: Located) -> Field:
        """Returns the field with what its metadata means to the framework."""


def unburying(buried: Buried, annotation: Located) -> Edit | None:
    """Returns the edit that moves metadata to the top, if the whole annotation is written in one place."""
    inside, outside, whole = buried.inside.site, buried.outside, annotation.site
    arguments = type_arguments(buried.inside)
    if not (whole.contains(inside) and whole.contains(outside)):
        return None
    if buried.cause is Inactivity.TYPE_ALIAS or "#" in whole.text:
        return None
    text = whole.file.text
    opened = text[outside.start : inside.start] + arguments[0].site.text + text[inside.end : outside.end]
    metadata = ", ".join(each.site.text for each in arguments[1:])
    return Edit(outside.location, f"{inside.text.partition('[')[0].lstrip('(')}[{opened}, {metadata}]")


def specifier(resolver: Resolver, value: Value) -> Call | None:
    """Returns the call, if a value is pydantic's `Field(...)` or a dataclass's `field(...)`."""
    found = resolver.only(value)
    name = resolver.called_name(found) if found else ""
    is_specifier = name == "dataclasses.field" or (name.endswith(".Field") and "pydantic" in name)
    return found if isinstance(found, Call) and is_specifier else None


def with_default(
    resolver: Resolver, field: Field, assigned: Located | None, markings: Markings, by_name: bool
) -> Field:
    """Returns the field with its default and aliases. With `by_name`, validation takes its own name too."""
    for given in (*markings.metadata, *([assigned] if assigned else [])):
        call = specifier(resolver, given.value)
        if given is not assigned and _is_serializer(resolver, given.value):
            field = field._replace(custom_saving=True)
        if call is None and given is not assigned:
            continue
        plain = call.arguments.get(0, "default") if call else given
        factory = call.arguments.get(None, "default_factory") if call else None
        if factory or (plain and resolver.external_name(plain.value) != "builtins.Ellipsis"):
            empty = (
                _makes_empty(resolver, factory) if factory else _is_empty(resolver, (plain or given).value)
            )
            is_none = factory is None and resolver.constants((plain or given).value) == [None]
            default = Default(given.site.code, given.site.location, empty, is_none, factory is not None)
            field = field._replace(default=default)
        if call:
            field = _with_options(resolver, field, call.arguments, by_name)
    return field


def _is_serializer(resolver: Resolver, value: Value) -> bool:
    names = [resolver.called_name(option) for option in resolver.options(value)]
    return any(name.endswith(("Serializer", "GetPydanticSchema")) for name in names)


def _with_options(resolver: Resolver, field: Field, arguments: Arguments, by_name: bool) -> Field:
    if resolver.constants(arguments.value(None, "init")) == [False]:
        field = field._replace(in_constructor=False)
    if resolver.constants(arguments.value(None, "exclude")) == [True]:
        field = field._replace(custom_saving=True)
    alias = resolver.only(arguments.value(None, "validation_alias", "alias"))
    choices = alias.arguments.values() if isinstance(alias, Call) else [alias]
    if isinstance(alias, Call) and not resolver.called_name(alias).endswith(".AliasChoices"):
        choices = choices[:1]
    return with_aliases(field, [name for name in map(resolver.string, choices) if name is not None], by_name)


def with_aliases(field: Field, names: list[str], by_name: bool) -> Field:
    """Returns the field with the names that validation accepts for it."""
    if not names:
        return field
    only = None if by_name or field.name in names else names[0]
    return field._replace(alias=only, other_names=frozenset(names) - {field.name})


def _is_empty(resolver: Resolver, value: Value) -> bool | None:
    found = resolver.only(value)
    if isinstance(found, Const):
        return found.value is not None and not found.value
    if isinstance(found, Collection):
        return not containers.flattened(resolver, found)
    if isinstance(found, Mapping):
        return not mappings.in_force(resolver, found)
    if isinstance(found, Call) and resolver.called_name(found) == "builtins.float":
        return False if "inf" in (resolver.string(found.arguments.value(0)) or "").lower() else None
    if isinstance(found, Operation) and found.operator == "negative":
        return _is_empty(resolver, found.operands[0].value)
    return False if resolver.external_name(found) in _EXTREMES else None


def _makes_empty(resolver: Resolver, factory: Located) -> bool | None:
    found = resolver.only(factory.value)
    if isinstance(found, Function):
        return _is_empty(resolver, Call(found, Arguments(), factory.site, Context(), found.scope))
    if isinstance(found, Attribute) and found.name == "copy":
        return _is_empty(resolver, found.base)
    origin = resolver.only(found.base) if isinstance(found, Subscript) else found
    return True if isinstance(origin, External) and origin.name in _EMPTY_MAKERS else None
