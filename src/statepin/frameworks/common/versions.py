"""A state class's `schema_version`, as Python and pydantic will find it."""

from statepin.frameworks.common.annotated import markings_of
from statepin.model.schema import Version, VersionFault
from statepin.resolve import objects
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import (
    Attribute,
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

VERSION = "schema_version"


def version_of(resolver: Resolver, cls: Class) -> Version:
    order = objects.resolution_order(resolver, cls)
    for position, each in enumerate(order):
        if isinstance(each, External) and each.name.endswith(".State"):
            break
        if isinstance(each, External) and each.name.startswith(("pydantic.", "typing", "builtins.")):
            continue
        if not isinstance(each, Class):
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
            if all(map(_is_no_string, resolver.options(member))) or _is_plain_member(resolver, member):
                return _version(each, declared, None, VersionFault.NOT_A_STRING)
            return _version(each, declared, resolver.string(member), None)
    return Version("")


def _is_field(resolver: Resolver, declared: Declaration) -> bool:
    if declared.annotation is None:
        return False
    markings = markings_of(resolver, declared.annotation)
    is_constant = "ClassVar" in markings.qualifiers or ("Final" in markings.qualifiers and declared.value)
    return markings.understood and not is_constant


def _is_no_string(value: Value) -> bool:
    if isinstance(value, Const):
        return not isinstance(value.value, str)
    is_bytes = isinstance(value, Operation) and value.operator == "bytes"
    return is_bytes or isinstance(value, Collection | Mapping | Class | Function) or _is_plain_instance(value)


def _is_plain_instance(value: Value) -> bool:
    return isinstance(value, Instance) and not value.of.bases.positional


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
        value, owner.site.key, site.location, site.text if declared.value else "", fault, annotation
    )
