"""Models classes: their bodies, ancestors and members, and the instances that annotations stand for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve.annotations import annotation_members, type_arguments
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.statements import Frame
from statepin.analysis.resolve.values import (
    Class,
    Collection,
    Definition,
    Either,
    External,
    Instance,
    Item,
    Located,
    Narrowed,
    Parameter,
    Subscript,
    Unknown,
    Value,
    either,
)

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_NO_ATTRIBUTES = (
    "builtins.object",
    "typing.Generic",
    "typing.Protocol",
    "abc.ABC",
    "typing_extensions.Generic",
)
_SEQUENCES = ("list", "sequence", "iterable", "iterator", "collection", "set", "frozenset")
_TYPED_DICT = ("typing.TypedDict", "typing_extensions.TypedDict")


def body_of(resolver: Resolver, cls: Class) -> Scope:
    """Returns the scope of a class's body, and runs it the first time."""
    if cls.body is None:
        cls.body = Scope(cls.scope.file, cls.scope, cls.scope.qualify(cls.name))
        cls.body.owner = cls
        cls.body.names.update(dict.fromkeys(cls.definition.type_parameters, External("typing.Any")))
        Frame(resolver, cls.body, Context(moment=cls.moment)).run(cls.definition.body)
    return cls.body


def bases_of(resolver: Resolver, cls: Class) -> list[Value]:
    """Returns a class's bases. Each is a class of the project, an external name, or an unknown."""
    bases = []
    for given in cls.bases.positional:
        options = resolver.options(given.value)
        if isinstance(options[0], Subscript):
            options = resolver.options(options[0].base)
        is_clear = len(options) == 1 or all(isinstance(option, External) for option in options)
        base = options[0] if is_clear else Unknown(f"the base {given.site.code} may be several classes")
        if not (isinstance(base, External) and base.name in _NO_ATTRIBUTES):
            bases.append(base)
    if cls.bases.unpacked:
        bases.append(Unknown("its bases are unpacked"))
    return bases


def resolution_order(resolver: Resolver, cls: Class) -> list[Value]:
    """Returns the class and its ancestors, by Python's C3 rule. One from outside has no bases."""
    if cls.order is None:
        cls.order = [cls, Unknown("it inherits from itself")]
        bases = bases_of(resolver, cls)
        if (
            len(bases) == 1
            and isinstance(bases[0], Class)
            and cls not in resolution_order(resolver, bases[0])
        ):
            cls.order = [cls, *resolution_order(resolver, bases[0])]
            return cls.order
        lines = [
            list(resolution_order(resolver, base)) if isinstance(base, Class) else [base] for base in bases
        ]
        lines.append(bases)
        order: list[Value] = [cls]
        while lines := [line for line in lines if line]:
            tails = {_identity(each) for line in lines for each in line[1:]}
            head = next((line[0] for line in lines if _identity(line[0]) not in tails), lines[0][0])
            order += [head] if head is not cls else []
            lines = [[each for each in line if _identity(each) != _identity(head)] for line in lines]
        cls.order = order
    return cls.order


def _identity(ancestor: Value) -> object:
    if isinstance(ancestor, External):
        # A package often offers one class under several paths.
        return ancestor.name.partition(".")[0], ancestor.name.rpartition(".")[2]
    return ancestor


def own_classes(resolver: Resolver, cls: Class) -> list[Class]:
    """Returns the class and its ancestors in the project, nearest first."""
    return [each for each in resolution_order(resolver, cls) if isinstance(each, Class)]


def is_typed_dict(resolver: Resolver, cls: Class) -> bool:
    """Whether a class is a TypedDict."""
    for each in resolution_order(resolver, cls):
        name = each.name if isinstance(each, External) else resolver.called_name(each)
        if name in _TYPED_DICT or resolver.frameworks.is_typed_dict(name):
            return True
    return False


def abstract_instance(cls: Class) -> Instance:
    """Returns the one instance that stands for all those that weren't seen being made."""
    cls.abstract_instance = cls.abstract_instance or Instance(cls)
    return cls.abstract_instance


def instances_of(resolver: Resolver, annotation: Located) -> Iterator[Value]:
    """Yields what a value with an annotation may be."""
    for member in annotation_members(resolver, annotation.value):
        origin = resolver.options(member.base)[0] if isinstance(member, Subscript) else member
        if isinstance(origin, Class) and not is_typed_dict(resolver, origin):
            yield abstract_instance(origin)
        elif (
            isinstance(member, Subscript)
            and _last_name(resolver, origin) in _SEQUENCES
            and type_arguments(member)
        ):
            element = either(
                [Unknown("it may hold anything"), *instances_of(resolver, type_arguments(member)[0])]
            )
            if isinstance(element, Either):
                yield Collection(
                    "list", [Item(element, annotation.site, Context(looping=True))], annotation.site
                )
        elif isinstance(origin, External):
            argument = member.key.value if isinstance(member, Subscript) else None
            if found := resolver.frameworks.instance(origin.name, argument, annotation.site):
                yield found


def made_by(resolver: Resolver, annotation: Located) -> Iterator[Value]:
    """Yields what calling something annotated `type[C]` gives."""
    for member in annotation_members(resolver, annotation.value):
        if isinstance(member, Subscript) and _last_name(resolver, member.base) == "type":
            yield from instances_of(resolver, member.key)


def narrowed_options(resolver: Resolver, value: Narrowed) -> Iterator[Value]:
    """Yields what a value may be, less the instances that a test has ruled out."""
    given = resolver.options(value.classes)
    listed = [item.value for each in given if isinstance(each, Collection) for item in each.items]
    classes = [each for each in resolver.options(either([*given, *listed])) if isinstance(each, Class)]
    for option in resolver.options(value.value):
        if isinstance(option, Parameter):
            # With its annotation, it would bring back the classes that were ruled out.
            yield Parameter(option.name, option.function, None)
        elif classes and isinstance(option, Instance):
            own = [option.of] if value.exact else own_classes(resolver, option.of)
            yield from [option] if any(each in own for each in classes) == value.matches else []
        else:
            yield option


def _last_name(resolver: Resolver, value: Value) -> str:
    return resolver.external_name(value).rpartition(".")[2].lower()


def class_attribute(resolver: Resolver, cls: Class, name: str, after: Class | None = None) -> Value | None:
    """Looks a name up in a class and its ancestors, or only in those `after` one of them."""
    classes = own_classes(resolver, cls)
    for each in classes[classes.index(after) + 1 :] if after in classes else classes:
        if name in (names := body_of(resolver, each).names):
            return names[name]
    return None


def methods_of(resolver: Resolver, cls: Class) -> dict[str, Definition]:
    """Returns a class's methods, inherited ones too."""
    if cls.methods is None:
        members: dict[str, Value] = {}
        for each in reversed(own_classes(resolver, cls)):
            members.update(body_of(resolver, each).names)
        cls.methods = {name: member for name, member in members.items() if isinstance(member, Definition)}
    return cls.methods
