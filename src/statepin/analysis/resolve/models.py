"""Follows the libraries that make classes and instances for a project: pydantic, providers and factories."""

from __future__ import annotations

from typing import TYPE_CHECKING

from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.annotations import type_arguments
from statepin.analysis.resolve.hints import Maker, instances_of
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Class,
    Collection,
    Declaration,
    Instance,
    Item,
    Located,
    Partial,
    Subscript,
    Value,
    either,
)
from statepin.source.syntax import ir

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_PROVIDERS = ("Factory", "Singleton", "ThreadSafeSingleton", "Callable", "Coroutine", "Resource")
_FACTORY_PACKAGES = ("factory.", "polyfactory.", "pydantic_factories.")
_ONE = ("__call__", "build", "create", "create_sync", "create_async")
_MANY = ("batch", "build_batch", "create_batch", "create_batch_sync", "create_batch_async", "coverage")
_CONVERTERS = {
    "parse_obj_as": (0, "type_"),
    "parse_raw_as": (0, "type_"),
    "structure": (1, "cl"),
    "convert": (1, "type"),
}


def call(resolver: Resolver, name: str, call: Call) -> Value | None:
    """Returns the result of one of those libraries' functions, given its dotted name."""
    package, short, first = name.partition(".")[0], name.rpartition(".")[2], call.arguments.get(0, "type")
    if (package, short) == ("pydantic", "create_model"):
        return _created_model(resolver, call)
    if (package, short) == ("pydantic", "TypeAdapter") and first and any(instances_of(resolver, first)):
        return Maker(resolver, first)
    if package == "dependency_injector" and short in _PROVIDERS and first:
        return Partial(first.value, Arguments([], call.arguments.keywords))
    if package in ("pydantic", "cattrs", "msgspec") and short in _CONVERTERS:
        declared = call.arguments.get(*_CONVERTERS[short])
        made = list(instances_of(resolver, declared)) if declared else []
        return either(made) if made else None
    return None


def _created_model(resolver: Resolver, call: Call) -> Class | None:
    """A subclass that `create_model` makes, as if it were written out."""
    declarations = {}
    for field, written in call.arguments.keywords.items():
        if not field.startswith("__"):
            pair = written.value.items if isinstance(written.value, Collection) else [written]
            annotation, *default = [Located(each.value, each.site) for each in pair] or [written]
            site = written.key_site or written.site
            declarations[field] = Declaration(site, annotation, next(iter(default), None))
    name, bases = call.arguments.get(0, "model_name"), call.arguments.get(None, "__base__")
    return _made_class(resolver, call, name, bases, declarations)


def class_made_by_type(resolver: Resolver, call: Call) -> Class | None:
    """Returns the class of `type(name, bases, namespace)`, if all three can be told."""
    name, bases, namespace = call.arguments.positional
    members = _members(resolver, namespace)
    written = members.pop("__annotations__", None) if members else None
    annotations = _members(resolver, written) if written else {}
    if members is None or annotations is None:
        return None
    declarations = {
        field: Declaration(given.site, annotations.get(field), members.get(field))
        for field, given in (members | annotations).items()
    }
    return _made_class(resolver, call, name, bases, declarations)


def _members(resolver: Resolver, namespace: Located) -> dict[str, Located] | None:
    arguments = Arguments()
    containers.unpack_into(resolver, arguments, namespace, by_keyword=True)
    return None if arguments.unpacked else arguments.keywords


def _made_class(
    resolver: Resolver, call: Call, named: Located | None, base: Located | None, body: dict[str, Declaration]
) -> Class | None:
    name = resolver.string(named.value) if named else None
    if not (named and base and name) or call.arguments.unpacked:
        return None
    given = base.value.items if isinstance(base.value, Collection) else [base]
    bases = Arguments([Located(each.value, each.site) for each in given])
    node = ir.ClassDef(call.site.start, call.site.end, name, named.site.start + 1, (), (), (), ())
    scope = call.scope
    cls = Class(node, scope, bases, [], call.context.moment, declarations=body)
    cls.body = Scope(scope.file, scope, scope.qualify(name))
    cls.body.owner = cls
    cls.body.names = {field: each.value.value for field, each in body.items() if each.value}
    if scope.file.path == resolver.main:
        resolver.definitions.append(cls)
    return cls


def made_by_factory(resolver: Resolver, factory: Class, method: str, call: Call) -> Value | None:
    """Returns what a factory of test data gives, which names its model in its base, `__model__` or `Meta`."""
    if method not in (*_ONE, *_MANY) or not factory.bases.positional:
        return None
    names = map(resolver.external_name, objects.resolution_order(resolver, factory))
    if not any(name.startswith(_FACTORY_PACKAGES) for name in names):
        return None
    meta = objects.class_attribute(resolver, factory, "Meta")
    named = objects.class_attribute(resolver, meta, "model") if isinstance(meta, Class) else None
    generics = [each.value for cls in objects.own_classes(resolver, factory) for each in cls.bases.positional]
    arguments = [type_arguments(each)[0].value for each in generics if isinstance(each, Subscript)]
    model = resolver.only(
        named or objects.class_attribute(resolver, factory, "__model__") or next(iter(arguments), None)
    )
    if not isinstance(model, Class):
        return None
    if method in _ONE:
        return Instance(model)
    return Collection("list", [Item(Instance(model), call.site, Context(looping=True))], call.site)
