"""Finds a state class's `schema_version`, as Python and pydantic will find it."""

from statepin.analysis.resolve import objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Declaration,
    Definition,
    External,
    Function,
    Instance,
    Mapping,
    Operation,
    Value,
)
from statepin.analysis.schemas.annotated import markings_of
from statepin.model.schema import Version, VersionFault
from statepin.source.syntax import ir

VERSION = "schema_version"

_ASSIGNMENT = f"{VERSION}="
_SUBCLASS_HOOKS = ("__init_subclass__", "__pydantic_init_subclass__")
_OTHER_MAKERS = (
    "builtins.int", "builtins.float", "builtins.len", "builtins.tuple", "datetime.date", "decimal.Decimal",
    "packaging.version.Version", "pydantic.Field", "pydantic.fields.Field",
)  # fmt: skip


def version_of(resolver: Resolver, cls: Class) -> Version:
    """Returns the version that a class sets or inherits."""
    order = objects.resolution_order(resolver, cls)
    for position, each in enumerate(order):
        if isinstance(each, External) and each.name.endswith(".State"):
            break
        if isinstance(each, External) and each.name.startswith(("pydantic.", "typing", "builtins.")):
            continue
        if not isinstance(each, Class) or _is_set_later(resolver, each):
            return Version(None)
        member = objects.body_of(resolver, each).names.get(VERSION)
        declared = each.declarations.get(VERSION)
        if isinstance(member, Definition):
            return Version(None, each.site.key, member.site.location, VERSION, VersionFault.NOT_A_STRING)
        if declared and _is_field(resolver, declared):
            return _version(each, declared, None, VersionFault.FIELD)
        if declared and member:
            inherited = [
                version_of(resolver, base) for base in order[position + 1 :][:1] if isinstance(base, Class)
            ]
            if not declared.annotation and inherited and inherited[0].fault is VersionFault.FIELD:
                return inherited[0]
            if is_no_string(resolver, member):
                return _version(each, declared, None, VersionFault.NOT_A_STRING)
            return _version(each, declared, resolver.string(member), None)
    return Version("")


def _is_set_later(resolver: Resolver, cls: Class) -> bool:
    """Whether a decorator, a parent's hook or a statement after the class may assign the version."""
    file = cls.site.file
    for usage in file.usages(file.statements, methods=[_ASSIGNMENT]):
        if f"{cls.name}.{VERSION}" in usage.assigned:
            return True
    callees = [each.callee if isinstance(each, Call) else each for each in cls.decorators]
    for parent in objects.own_classes(resolver, cls)[1:]:
        callees += filter(None, map(objects.body_of(resolver, parent).names.get, _SUBCLASS_HOOKS))
    functions = [
        each for callee in callees for each in resolver.options(callee) if isinstance(each, Function)
    ]
    nodes = [node for each in functions for node in ir.walk(each.definition)]
    return any(isinstance(each, ir.Constant | ir.AttributeStep) and VERSION in each for each in nodes)


def _is_field(resolver: Resolver, declared: Declaration) -> bool:
    if declared.annotation is None:
        return False
    markings = markings_of(resolver, declared.annotation)
    is_constant = "ClassVar" in markings.qualifiers or ("Final" in markings.qualifiers and declared.value)
    return markings.understood and not is_constant


def is_no_string(resolver: Resolver, value: Value) -> bool:
    """Whether a value is sure to be something else."""
    options = resolver.options(value)
    return all(_is_other(resolver, each) for each in options) or _is_plain_member(resolver, value)


def _is_other(resolver: Resolver, value: Value) -> bool:
    match value:
        case Const():
            return not isinstance(value.value, str)
        case Operation(operator="+"):
            return all(isinstance(_constant(resolver, each.value), int | float) for each in value.operands)
        case Operation():
            return value.operator == "bytes"
        case Call():
            return resolver.called_name(value) in _OTHER_MAKERS
        case Instance():
            return not value.of.bases.positional
    return isinstance(value, Collection | Mapping | Class | Function)


def _constant(resolver: Resolver, value: Value) -> object:
    only = resolver.only(value)
    return only.value if isinstance(only, Const) else None


def _is_plain_member(resolver: Resolver, value: Value) -> bool:
    """Whether it is a member of an enum that doesn't extend `str`, which the resolver takes for its value."""
    owner = resolver.only(value.base) if isinstance(value, Attribute) else None
    if not isinstance(owner, Class):
        return False
    order = objects.resolution_order(resolver, owner)
    foreign = [
        each.name if isinstance(each, External) else "" for each in order if not isinstance(each, Class)
    ]
    return foreign == ["enum.Enum"]


def _version(owner: Class, declared: Declaration, value: str | None, fault: VersionFault | None) -> Version:
    site = declared.value.site if declared.value else declared.site
    annotation = declared.annotation.site.location if declared.annotation else None
    return Version(
        value, owner.site.key, site.location, site.code if declared.value else "", fault, annotation
    )
