"""Looks up attributes, and runs the constructors and setters that give an instance its own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve import functions, modules, registries
from statepin.analysis.resolve.hints import instances_of, root_of
from statepin.analysis.resolve.objects import (
    body_of,
    class_attribute,
    methods_of,
    own_classes,
    resolution_order,
)
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Const,
    Definition,
    External,
    Function,
    Hinted,
    Instance,
    Lazy,
    Located,
    Module,
    Native,
    Partial,
    Super,
    Value,
    alternatives,
    either,
)

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver


def attribute_of(resolver: Resolver, base: Value, access: Attribute) -> Iterator[Value]:
    """Yields an attribute of one value, or the access itself if it can't be followed."""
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
            found = resolver.stored_outside.get((base.name, name))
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
            results.append(Partial(option, Arguments([Located(cls, access.site)]), is_method=True))
        elif isinstance(receiver, Class):
            results.append(option)
        elif option.kind == "property":
            arguments = Arguments([Located(receiver, access.site)])
            results.append(Call(option, arguments, access.site, access.context, option.scope))
            if option.is_cached and isinstance(receiver, Instance):
                receiver.attributes[access.name] = (results[-1], frozenset())
        else:
            results.append(Partial(option, Arguments([Located(receiver, access.site)]), is_method=True))
    return either(results)


def initialise(resolver: Resolver, instance: Instance) -> None:
    """Runs an instance's constructor, once."""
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
            bound = Partial(method, Arguments([Located(instance, call.site)]), is_method=True)
            resolver.options(Call(bound, call.arguments, call.site, call.context, call.scope))
        elif isinstance(method, Definition):
            functions.run_alone(resolver, method, instance)
    registries.watch_attributes(resolver, instance)


def _fill_fields(resolver: Resolver, instance: Instance, arguments: Arguments) -> None:
    """Does what the constructor of a dataclass or a model does."""
    fields: dict[str, None] = {}
    for cls in reversed(own_classes(resolver, instance.of)):
        body_of(resolver, cls)
        fields.update({name: None for name, declared in cls.declarations.items() if declared.annotation})
    for name, given in (dict(zip(fields, arguments.positional, strict=False)) | arguments.keywords).items():
        instance.attributes.setdefault(name, (given.value, frozenset()))


def _instance_attribute(resolver: Resolver, instance: Instance, access: Attribute) -> Value | None:
    name = access.name
    is_global = instance.call is not None and instance.call.scope.parent is None
    for decorated in registries.decorated_by(resolver, lambda start: start is instance) if is_global else ():
        initialise(resolver, instance)
        resolver.options(decorated)
    member = _default_of(resolver, class_attribute(resolver, instance.of, name))
    if not isinstance(member, Definition):
        initialise(resolver, instance)
        held = instance.attributes[name][0] if name in instance.attributes else Const(None)
        if all(isinstance(option, Const) for option in alternatives(held)):
            _run_setters(resolver, instance, name)
    declared = next(
        (each.declarations[name] for each in own_classes(resolver, instance.of) if name in each.declarations),
        None,
    )
    if name in instance.attributes:
        held = instance.attributes[name][0]
        return (
            Hinted(held, declared.annotation)
            if declared and declared.annotation and isinstance(held, Lazy)
            else held
        )
    found = [each] if (each := _bound(resolver, member, instance, access)) else []
    if declared and declared.annotation and isinstance(member, Call) and found:
        found = [Hinted(found[0], declared.annotation)]
    is_open = (
        instance.call is None or _is_settings(resolver, instance.of) or bool(instance.call.arguments.unpacked)
    )
    if declared and declared.annotation and is_open:
        # Whoever made it, or the environment, may have given the field another value.
        found += [access, *instances_of(resolver, declared.annotation)]
    if name == "root" and not declared:
        found += root_of(resolver, instance.of)
    return either(found) if found else None


def _default_of(resolver: Resolver, member: Value | None) -> Value | None:
    """What a dataclass's `field(...)` or pydantic's `Field(...)` gives an instance, or else the member."""
    if not (
        isinstance(member, Call)
        and resolver.called_name(member).endswith((".field", ".Field", ".PrivateAttr"))
    ):
        return member
    if factory := member.arguments.value(None, "default_factory", "factory"):
        # A list or a dict may be filled by code that isn't seen.
        is_project_code = not resolver.external_name(factory)
        return (
            Call(factory, Arguments(), member.site, member.context, member.scope)
            if is_project_code
            else member
        )
    return member.arguments.value(0, "default") or member


def _is_settings(resolver: Resolver, cls: Class) -> bool:
    order = resolution_order(resolver, cls)
    return any(isinstance(each, External) and each.name.endswith(".BaseSettings") for each in order)


def _run_setters(resolver: Resolver, instance: Instance, name: str) -> None:
    """Runs the methods that assign an attribute. It may hold what any of them gives it."""
    if name in instance.searched:
        return
    instance.searched.add(name)
    values = [instance.attributes[name][0]] if name in instance.attributes else []
    for method_name, method in methods_of(resolver, instance.of).items():
        if method_name != "__init__" and method.uses(methods={f"{name}="}):
            functions.run_alone(resolver, method, instance)
            values += [instance.attributes[name][0]] if name in instance.attributes else []
    if values:
        instance.attributes[name] = (either(values), frozenset())
