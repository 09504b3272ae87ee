"""Works out which checkpointers a graph is given, and whether they can run migrations."""

from collections.abc import Iterator

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.resolve import objects
from statepin.analysis.resolve.reasons import brief
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Class,
    Const,
    External,
    Instance,
    Located,
    Parameter,
)
from statepin.model.saving import Serializer
from statepin.model.uses import Checkpointer
from statepin.source.syntax.source_file import Span

CAPABILITY = "supports_state_migration"
_PROTOCOL = "Checkpointer"


def read_checkpointers(adapter: Adapter, given: Located, call: Call) -> Iterator[Checkpointer]:
    """Yields one checkpointer for each store that a value may be."""
    resolver, framework = adapter.resolver, adapter.framework
    adapter.awaits_caller(given.value)
    options = resolver.options(given.value)
    for arm, option in enumerate(options):
        when = call.context.when | {(given.site.key, arm)} if len(options) > 1 else call.context.when
        store = Checkpointer(brief(given.site), given.site.location, framework.default_serializer, when=when)
        if isinstance(option, Instance):
            if not any(isinstance(each, Parameter) for each in options):
                yield _of_the_project(adapter, store._replace(name=option.of.name), option, given.site)
        elif isinstance(option, Call) and (kind := _own_name(adapter, resolver.called_name(option))):
            yield _built_in(adapter, store._replace(name=kind), kind, option.arguments)
        elif not isinstance(option, Const):
            yield store


def _own_name(adapter: Adapter, dotted: str) -> str:
    """The last part of one of the framework's names. Empty for any other."""
    return dotted.rpartition(".")[2] if dotted.startswith(f"{adapter.framework.name}.") else ""


def _built_in(adapter: Adapter, store: Checkpointer, kind: str, arguments: Arguments) -> Checkpointer:
    if kind == "InMemoryCheckpointer":
        return store._replace(serializer=Serializer.MEMORY, resolved=True, migrates=False)
    given = arguments.value(None, "serialization")
    adapter.awaits_caller(given)
    is_default = not (given or arguments.unpacked)
    mode = adapter.framework.default_serializer if is_default else adapter.resolver.string(given)
    if mode not in (Serializer.JSON, Serializer.PICKLE):
        return store
    return store._replace(serializer=Serializer(mode), resolved=True, migrates=mode == Serializer.JSON)


def _of_the_project(adapter: Adapter, store: Checkpointer, instance: Instance, site: Span) -> Checkpointer:
    resolver = adapter.resolver
    bases = [
        _own_name(adapter, each.name) if isinstance(each, External) else ""
        for each in objects.resolution_order(resolver, instance.of)
        if not isinstance(each, Class)
    ]
    custom = store._replace(serializer=Serializer.CUSTOM, resolved=True)
    access = resolver.attribute(instance, CAPABILITY, site)
    if resolver.only(access) is not access:
        known = resolver.constants(access)
        return custom._replace(migrates=bool(known[0]) if known and len(known) == 1 else None)
    if bases in ([], [_PROTOCOL]):
        return custom._replace(migrates=None if _defines(resolver, instance, "__getattr__") else False)
    # A subclass of a built-in store is that store, unless its constructor may pass on other arguments.
    if len(bases) == 1 and bases[0] and instance.call and not _defines(resolver, instance, "__init__"):
        return _built_in(adapter, store, bases[0], instance.call.arguments)
    return custom


def _defines(resolver: Resolver, instance: Instance, method: str) -> bool:
    return method in objects.methods_of(resolver, instance.of)
