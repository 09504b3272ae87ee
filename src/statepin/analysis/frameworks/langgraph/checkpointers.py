"""Works out what a graph is given as its checkpointer, and which serializer that uses."""

from collections.abc import Iterator

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.graphs import brief
from statepin.analysis.resolve import objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Const, Instance, Located, Value
from statepin.model.graph import Checkpointer
from statepin.model.location import Branches
from statepin.model.saving import Serializer
from statepin.source.files.words import words_in

_STORE_SUFFIXES = ("Saver", "Checkpointer")


def checkpointers_of(adapter: Adapter, given: Located, when: Branches) -> Iterator[Checkpointer]:
    """Yields one checkpointer for each thing that an argument may be."""
    resolver = adapter.resolver
    adapter.awaits_caller(given.value)
    unknown = Checkpointer(brief(given.site), given.site.location, Serializer.MSGPACK, when=when)
    for option in resolver.options(given.value):
        words = resolver.called_name(option).split(".")
        name = next((word for word in words if word.endswith(_STORE_SUFFIXES)), None)
        if isinstance(option, Instance):
            if option.call:
                custom = _sets_serializer(resolver, option) or _is_given_serializer(resolver, option.call)
                yield _resolved(unknown, option.of.name, custom)
        elif isinstance(option, Call) and name:
            yield _resolved(unknown, name, _is_given_serializer(resolver, option))
        elif not isinstance(option, Const) or option.value:
            yield unknown


def _resolved(checkpointer: Checkpointer, name: str, custom: bool) -> Checkpointer:
    serializer = Serializer.CUSTOM if custom else Serializer.MSGPACK
    return checkpointer._replace(name=name, serializer=serializer, resolved=True)


def _sets_serializer(resolver: Resolver, saver: Instance) -> bool:
    for cls in objects.own_classes(resolver, saver.of):
        file, node = cls.scope.file, cls.definition
        words = words_in(file.text[node.start : node.end])
        if file.uses(node, {word for word in words if "Serializer" in word or "pickle" in word}):
            return True
    return False


def _is_given_serializer(resolver: Resolver, made: Call) -> bool:
    serde = made.arguments.value(None, "serde")
    return serde is not None and not all(_is_default(resolver, each) for each in resolver.options(serde))


def _is_default(resolver: Resolver, serde: Value) -> bool:
    if isinstance(serde, Call) and resolver.called_name(serde).endswith(".JsonPlusSerializer"):
        return not serde.arguments.unpacked and all(
            name.startswith("allowed_") for name in serde.arguments.keywords
        )
    return isinstance(serde, Const)
