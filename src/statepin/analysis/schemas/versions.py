"""Finds a state class's `schema_version`, as Python and pydantic will find it."""

from collections.abc import Iterator

from statepin.analysis.resolve import modules, objects
from statepin.analysis.resolve.expressions import Evaluator
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Declaration,
    Definition,
    Entry,
    External,
    Function,
    Instance,
    Located,
    Mapping,
    Operation,
    Value,
)
from statepin.analysis.schemas.annotated import markings_of
from statepin.model.schema import Version, VersionFault
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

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
        if not isinstance(each, Class):
            return Version(None)
        if outside := _set_outside_body(resolver, each):
            return outside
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


def _set_outside_body(resolver: Resolver, cls: Class) -> Version | None:
    """The version that a later assignment, a decorator or a parent's hook gives a class, if any does."""
    later = [entry for name, entry, scope in cls.assignments if name == VERSION and scope is cls.scope]
    later += _set_by_importers(resolver, cls)
    if _is_set_by_a_function(cls) and cls.scope.parent is None:
        return Version(None)
    entries = later or _set_by_hooks(resolver, cls)
    if not entries:
        return None
    value, site = entries[-1].value, entries[-1].site
    if value is None or entries[-1].when:
        return Version(None)
    if not later:
        whole = Span(cls.site.file, cls.definition.start, cls.definition.end)
        written = value.site if isinstance(value, Const) else None
        site = written if written and whole.contains(written) else cls.site
    if is_no_string(resolver, value):
        return Version(None, cls.site.key, site.location, site.code, VersionFault.NOT_A_STRING)
    return Version(_string(resolver, cls, value), cls.site.key, site.location, site.code)


def _set_by_importers(resolver: Resolver, cls: Class) -> Iterator[Entry]:
    """The assignments to a class's version at the top level of other modules."""
    resolver.sought.add(cls.name)
    for path in resolver.fillers.get(cls.name, ()):
        file = resolver.file(path)
        for node in file.statements if file is not cls.site.file else ():
            target = node.targets[0] if isinstance(node, ir.Assign) and node.targets else None
            if isinstance(target, ir.Chain) and isinstance(node, ir.Assign) and node.value:
                evaluator = Evaluator(resolver, modules.module_scope(resolver, path), Context())
                owner = evaluator.chain(target, len(target.steps) - 1)
                if ir.last_word(target) == VERSION and resolver.only(owner) is cls:
                    value, site, _ = evaluator.located(node.value)
                    yield Entry(None, value, site, site)


def _string(resolver: Resolver, cls: Class, value: Value) -> str | None:
    """A parent's version may itself have been set outside its body."""
    owner = resolver.only(value.base) if isinstance(value, Attribute) and value.name == VERSION else None
    if isinstance(owner, Class) and owner is not cls and owner in objects.own_classes(resolver, cls):
        return version_of(resolver, owner).value
    return resolver.string(value)


def _is_set_by_a_function(cls: Class) -> bool:
    """Such a function may run at any time, or never."""
    file = cls.site.file
    if not file.uses(file.statements, methods=[_ASSIGNMENT]):
        return False
    functions = [
        each for each in ir.walk(file.statements) if isinstance(each, ir.UnparsedDef | ir.FunctionDef)
    ]
    usages = [usage for each in functions for usage in file.usages(each, methods=[_ASSIGNMENT])]
    return any(f"{cls.name}.{VERSION}" in usage.assigned for usage in usages)


def _set_by_hooks(resolver: Resolver, cls: Class) -> list[Entry]:
    """Runs the parents' hooks and the decorators that name the version, in the order that Python does."""
    own, calls = Located(cls, cls.site), []
    for parent in reversed(objects.own_classes(resolver, cls)[1:]):
        for hook in filter(None, map(objects.body_of(resolver, parent).names.get, _SUBCLASS_HOOKS)):
            calls.append((hook, hook, Arguments([own], cls.bases.keywords)))
    for each in reversed(cls.decorators):
        calls.append((each.callee if isinstance(each, Call) else each, each, Arguments([own])))
    earlier = len(cls.assignments)
    for source, callee, arguments in calls:
        if any(isinstance(each, Function) and _names_version(each) for each in resolver.options(source)):
            resolver.options(Call(callee, arguments, cls.site, Context(moment=cls.moment), cls.scope))
    return [entry for name, entry, _ in cls.assignments[earlier:] if name == VERSION]


def _names_version(function: Function) -> bool:
    nodes = ir.walk(function.definition)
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
