"""Models classes: their bodies, ancestors and members, and the instances that annotations stand for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.statements import Frame
from statepin.analysis.resolve.values import (
    Class,
    Const,
    Definition,
    External,
    Instance,
    Subscript,
    Unknown,
    Value,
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


def is_record(resolver: Resolver, cls: Class) -> bool:
    """Whether a class may be a subclass of a state: it has a base in the project, and no constructor."""
    classes = own_classes(resolver, cls)
    return len(classes) > 1 and not any(each.has_constructor for each in classes)


def is_state_subclass(resolver: Resolver, cls: Class) -> bool:
    """Whether a class extends another of the project's that is a framework's `State`."""
    names = [each.name for each in resolution_order(resolver, cls) if isinstance(each, External)]
    return is_record(resolver, cls) and any(map(resolver.frameworks.is_state_base, names))


def class_attribute(resolver: Resolver, cls: Class, name: str, after: Class | None = None) -> Value | None:
    """Looks a name up in a class and its ancestors, or only in those `after` one of them."""
    classes = own_classes(resolver, cls)
    for each in classes[classes.index(after) + 1 :] if after in classes else classes:
        if name in (names := body_of(resolver, each).names):
            return names[name]
    return None


def tuple_field(resolver: Resolver, instance: Instance, access: Subscript) -> Value | None:
    """Returns the field that a position stands for, if the instance is a named tuple."""
    position = access.key.value.value if isinstance(access.key.value, Const) else None
    bases = [resolver.external_name(each) for each in bases_of(resolver, instance.of)]
    if not isinstance(position, int) or "typing.NamedTuple" not in bases:
        return None
    body_of(resolver, instance.of)
    names = list(instance.of.declarations)[position:]
    return resolver.attribute(instance, names[0], access.site) if names else None


def methods_of(resolver: Resolver, cls: Class) -> dict[str, Definition]:
    """Returns a class's methods, inherited ones too."""
    if cls.methods is None:
        members: dict[str, Value] = {}
        for each in reversed(own_classes(resolver, cls)):
            members.update(body_of(resolver, each).names)
        cls.methods = {name: member for name, member in members.items() if isinstance(member, Definition)}
    return cls.methods
