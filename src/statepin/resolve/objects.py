"""Classes, instances and attributes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.resolve import functions, modules
from statepin.resolve.annotations import annotation_members, type_arguments
from statepin.resolve.scope import Context, Scope
from statepin.resolve.statements import Frame
from statepin.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Definition,
    Either,
    External,
    Function,
    Instance,
    Item,
    Module,
    Native,
    Partial,
    Placed,
    Subscript,
    Super,
    Unknown,
    Value,
    alternatives,
    either,
)

if TYPE_CHECKING:
    from statepin.resolve.resolver import Resolver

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
    if cls.body is None:
        cls.body = Scope(cls.scope.file, cls.scope, cls.scope.qualify(cls.name))
        cls.body.owner = cls
        cls.body.names.update(dict.fromkeys(cls.definition.type_parameters, External("typing.Any")))
        Frame(resolver, cls.body, Context(moment=cls.moment)).run(cls.definition.body)
    return cls.body


def bases_of(resolver: Resolver, cls: Class) -> list[Value]:
    """Each is a class of the project, an external name, or a term that couldn't be followed."""
    bases = []
    for given in cls.bases.positional:
        options = resolver.options(given.value)
        if isinstance(options[0], Subscript):
            options = resolver.options(options[0].base)
        is_clear = len(options) == 1 or all(isinstance(option, External) for option in options)
        base = options[0] if is_clear else Unknown(f"the base {given.site.text} may be several classes")
        if not (isinstance(base, External) and base.name in _NO_ATTRIBUTES):
            bases.append(base)
    return bases + [Unknown("its bases are unpacked")] * bool(cls.bases.unpacked)


def resolution_order(resolver: Resolver, cls: Class) -> list[Value]:
    """The class and its ancestors, by Python's C3 rule. A class from outside counts as having no bases."""
    if cls.order is None:
        cls.order = [cls, Unknown("it inherits from itself")]
        bases = bases_of(resolver, cls)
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
    return [each for each in resolution_order(resolver, cls) if isinstance(each, Class)]


def is_typed_dict(resolver: Resolver, cls: Class) -> bool:
    for each in resolution_order(resolver, cls):
        name = each.name if isinstance(each, External) else resolver.called_name(each)
        if name in _TYPED_DICT or resolver.frameworks.is_typed_dict(name):
            return True
    return False


def specimen(cls: Class) -> Instance:
    """The one instance that stands for all those that weren't seen being made."""
    cls.specimen = cls.specimen or Instance(cls)
    return cls.specimen


def instances_of(resolver: Resolver, annotation: Placed) -> Iterator[Value]:
    for member in annotation_members(resolver, annotation.value):
        origin = resolver.options(member.base)[0] if isinstance(member, Subscript) else member
        if isinstance(origin, Class) and not is_typed_dict(resolver, origin):
            yield specimen(origin)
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


def made_by(resolver: Resolver, annotation: Placed) -> Iterator[Value]:
    """What calling something annotated `type[C]` gives."""
    for member in annotation_members(resolver, annotation.value):
        if isinstance(member, Subscript) and _last_name(resolver, member.base) == "type":
            yield from instances_of(resolver, member.key)


def _last_name(resolver: Resolver, value: Value) -> str:
    return resolver.external_name(value).rpartition(".")[2].lower()


def class_attribute(resolver: Resolver, cls: Class, name: str, after: Class | None = None) -> Value | None:
    classes = own_classes(resolver, cls)
    for each in classes[classes.index(after) + 1 :] if after in classes else classes:
        if name in (names := body_of(resolver, each).names):
            return names[name]
    return None


def attribute_of(resolver: Resolver, base: Value, access: Attribute) -> Iterator[Value]:
    name = access.name
    found: Value | None = None
    match base:
        case External():
            found = External(f"{base.name}.{name}")
        case Module():
            found = modules.module_attribute(resolver, base, name)
        case Native():
            found = base.attribute(access)
        case Instance():
            found = base.of if name == "__class__" else _instance_attribute(resolver, base, access)
        case Class() if name == "__name__":
            found = Const(base.name)
        case Class():
            found = _bound(resolver, class_attribute(resolver, base, name), base, access)
            found = _automatic_member(resolver, base, found, access) or found
        case Attribute():
            found = resolver.loose.get((base.name, name))
        case Call() if resolver.called_name(base) == "types.SimpleNamespace":
            found = base.arguments.value(None, name)
        case Super():
            cls = base.receiver.of if isinstance(base.receiver, Instance) else base.receiver
            inherited = class_attribute(resolver, cls, name, base.after) if isinstance(cls, Class) else None
            found = _bound(resolver, inherited, base.receiver, access)
        case Function() if name == "__name__":
            found = Const(base.original.definition.name)
        case Partial(is_method=True) if name == "__name__":
            found = resolver.attribute(base.callee, name, access.site)
        case Const() if name == "value":
            # An enum's member is known by its value alone.
            found = base
        case Const(value=None):
            return
    yield found or access


def _automatic_member(
    resolver: Resolver, cls: Class, member: Value | None, access: Attribute
) -> Const | None:
    """In a `StrEnum`, `auto()` is the member's name in lower case."""
    is_automatic = member is not None and resolver.called_name(member) == "enum.auto"
    bases = [resolver.external_name(each) for each in resolution_order(resolver, cls)] if is_automatic else []
    return Const(access.name.lower(), access.site) if "enum.StrEnum" in bases else None


def _bound(resolver: Resolver, member: Value | None, receiver: Value, access: Attribute) -> Value | None:
    if member is None:
        return None
    results: list[Value] = []
    for option in resolver.options(member):
        if not isinstance(option, Function) or option.kind == "staticmethod":
            results.append(option)
        elif option.kind == "classmethod":
            cls = receiver.of if isinstance(receiver, Instance) else receiver
            results.append(Partial(option, Arguments([Placed(cls, access.site)]), is_method=True))
        elif isinstance(receiver, Class):
            results.append(option)
        elif option.kind == "property":
            arguments = Arguments([Placed(receiver, access.site)])
            results.append(Call(option, arguments, access.site, access.context, option.scope))
            if option.is_cached and isinstance(receiver, Instance):
                receiver.attributes[access.name] = (results[-1], frozenset())
        else:
            results.append(Partial(option, Arguments([Placed(receiver, access.site)]), is_method=True))
    return either(results)


def initialise(resolver: Resolver, instance: Instance) -> None:
    if instance.initialised:
        return
    instance.initialised = True
    constructor = class_attribute(resolver, instance.of, "__init__")
    if constructor is None and instance.call:
        _fill_fields(resolver, instance, instance.call.arguments)
    for name in ("__init__", "__post_init__", "model_post_init"):
        method = class_attribute(resolver, instance.of, name)
        if method and instance.call and name == "__init__":
            call = instance.call
            bound = Partial(method, Arguments([Placed(instance, call.site)]), is_method=True)
            resolver.options(Call(bound, call.arguments, call.site, call.context, call.scope))
        elif isinstance(method, Definition):
            functions.run_alone(resolver, method, instance)


def _fill_fields(resolver: Resolver, instance: Instance, arguments: Arguments) -> None:
    """Do what the constructor of a dataclass or a model does."""
    fields: dict[str, None] = {}
    for cls in reversed(own_classes(resolver, instance.of)):
        body_of(resolver, cls)
        fields.update({name: None for name, declared in cls.declarations.items() if declared.annotation})
    for name, given in (dict(zip(fields, arguments.positional, strict=False)) | arguments.keywords).items():
        instance.attributes.setdefault(name, (given.value, frozenset()))


def _instance_attribute(resolver: Resolver, instance: Instance, access: Attribute) -> Value | None:
    name = access.name
    member = class_attribute(resolver, instance.of, name)
    if not isinstance(member, Definition):
        initialise(resolver, instance)
        held = instance.attributes[name][0] if name in instance.attributes else Const(None)
        if all(isinstance(option, Const) for option in alternatives(held)):
            _run_setters(resolver, instance, name)
    if name in instance.attributes:
        return instance.attributes[name][0]
    found = [each] if (each := _bound(resolver, member, instance, access)) else []
    for cls in own_classes(resolver, instance.of):
        if (declared := cls.declarations.get(name)) and declared.annotation and instance.call is None:
            # Whoever made it may have given the field another value.
            found += [access, *instances_of(resolver, declared.annotation)]
            break
    return either(found) if found else None


def _run_setters(resolver: Resolver, instance: Instance, name: str) -> None:
    """Run the methods that assign an attribute. It may hold what any of them gives it."""
    if name in instance.searched:
        return
    instance.searched.add(name)
    assigns = re.compile(rf"\.{re.escape(name)}\s*(?::[^=\n]+)?=(?!=)")
    values = [instance.attributes[name][0]] if name in instance.attributes else []
    for method_name, method in methods_of(resolver, instance.of).items():
        if method_name != "__init__" and assigns.search(method.site.text):
            functions.run_alone(resolver, method, instance)
            values += [instance.attributes[name][0]] if name in instance.attributes else []
    if values:
        instance.attributes[name] = (either(values), frozenset())


def methods_of(resolver: Resolver, cls: Class) -> dict[str, Definition]:
    """Inherited ones too."""
    if cls.methods is None:
        members: dict[str, Value] = {}
        for each in reversed(own_classes(resolver, cls)):
            members.update(body_of(resolver, each).names)
        cls.methods = {name: member for name, member in members.items() if isinstance(member, Definition)}
    return cls.methods
