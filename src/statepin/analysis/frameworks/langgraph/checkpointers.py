"""Works out what a graph is given as its checkpointer, and which serializer that uses."""

from collections.abc import Iterator

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Compiled
from statepin.analysis.frameworks.langgraph.connections import calls_served_by, connection_of
from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.reasons import brief
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Class, Const, External, Instance, Located, Value
from statepin.model.location import Branches
from statepin.model.saving import Serializer
from statepin.model.uses import Checkpointer
from statepin.source.files.words import words_in

_STORE_SUFFIXES = ("Saver", "Checkpointer")


def checkpointers_of(
    adapter: Adapter, compiled: Compiled, given: Located, when: Branches
) -> Iterator[Checkpointer]:
    """Yields one checkpointer for each thing that an argument may be."""
    resolver = adapter.resolver
    adapter.awaits_caller(given.value)
    unknown = Checkpointer(brief(given.site), given.site.location, Serializer.MSGPACK, when=when)
    for option in resolver.options(given.value):
        words = resolver.called_name(option).split(".")
        name = next((word for word in words if word.endswith(_STORE_SUFFIXES)), None)
        if isinstance(option, Instance):
            if option.call:
                saver = unknown._replace(name=option.of.name, resolved=True)
                if _sets_serializer(resolver, option):
                    saver = saver._replace(serializer=Serializer.CUSTOM)
                assigned = option.attributes["serde"][0] if "serde" in option.attributes else None
                yield _with_serde(resolver, saver, option.call.arguments.value(None, "serde") or assigned)
        elif isinstance(option, Call) and name:
            serde = (option.assigned or {}).get("serde") or option.arguments.value(None, "serde")
            connection = connection_of(resolver, name, option, compiled)
            saver = unknown._replace(name=name, resolved=True, connection=connection)
            serves = calls_served_by(name if words[0] == "langgraph" else "")
            yield _with_serde(resolver, saver._replace(serves=serves), serde)
        elif not isinstance(option, Const) or option.value:
            yield unknown


def _sets_serializer(resolver: Resolver, saver: Instance) -> bool:
    for cls in objects.own_classes(resolver, saver.of):
        file, node = cls.scope.file, cls.definition
        words = words_in(file.text[node.start : node.end])
        if file.uses(node, {word for word in words if "Serializer" in word or "pickle" in word}):
            return True
    return False


def _with_serde(resolver: Resolver, saver: Checkpointer, serde: Value | None) -> Checkpointer:
    """The saver as it is with a serializer. One that may be several things counts as a custom one."""
    options = [each for each in (resolver.options(serde) if serde else ()) if not isinstance(each, Const)]
    if not options:
        return saver
    custom = saver._replace(serializer=Serializer.CUSTOM)
    made, words = options[0], resolver.called_name(options[0]).split(".")
    if len(options) > 1 or not isinstance(made, Call) or made.arguments.unpacked:
        return custom
    if "EncryptedSerializer" in words:
        position = 1 if words[-1] == "EncryptedSerializer" else 0
        return _with_serde(resolver, saver._replace(encrypted=True), made.arguments.value(position, "serde"))
    if words[-1] != "JsonPlusSerializer" or "__unpack_ext_hook__" in made.arguments.keywords:
        return custom
    pickles = resolver.constants(made.arguments.value(None, "pickle_fallback") or Const(False)) != [False]
    allowed = _class_names(resolver, made.arguments.value(None, "allowed_msgpack_modules"))
    serializer = Serializer.MSGPACK_OR_PICKLE if pickles else saver.serializer
    return saver._replace(serializer=serializer, allowed_classes=allowed)


def _class_names(resolver: Resolver, allow_list: Value | None) -> frozenset[str] | None:
    """The bare names in an allow-list. None if it allows all, or can't be told."""
    found = resolver.only(allow_list)
    if isinstance(found, Const):
        return None if found.value else frozenset()
    items = containers.listed(resolver, found) if found else None
    names = [_class_name(resolver, item.value) for item in items or ()]
    return None if items is None or None in names else frozenset(filter(None, names))


def _class_name(resolver: Resolver, entry: Value) -> str | None:
    found = resolver.only(entry)
    if isinstance(found, Class | External):
        return found.name.rpartition(".")[2]
    parts = containers.listed(resolver, found) if found else None
    return resolver.string(parts[-1].value) if parts else None
