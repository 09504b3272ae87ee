"""Builds the sentences that several evolution rules share."""

import re
from collections.abc import Iterable

from statepin.evolution.change import Change
from statepin.evolution.diff.differences import ClassPair
from statepin.evolution.diff.loading import Loading
from statepin.model.graph import Graph
from statepin.model.resume import Encoding
from statepin.model.schema import SchemaKind


def refusal(loading: Loading, value: str) -> str:
    """Says what an old thread will do with a value that doesn't fit its type."""
    if loading.raises:
        return f"an old thread that holds {value} will fail validation on resume"
    if loading.validated:
        return f"an old thread that holds {value} will get its model back unvalidated"
    if loading.encoding is Encoding.OBJECTS:
        return f"an old thread that holds {value} will hand it to a node, or fail validation"
    return f"an old thread that holds {value} will hand it to the nodes unconverted"


def unbuildable(pair: ClassPair) -> str:
    """Says what an old thread will do with a nested value whose fields its class no longer takes."""
    name, around, is_model = pair.schema.name, pair.around, pair.schema.kind is SchemaKind.PYDANTIC
    if pair.called and not is_model and around and not around.validated:
        return f"an old thread will get each {name} back as a dict"
    if pair.loading.raises or (not is_model and around and around.raises):
        return f"an old thread that holds one {name} or more will fail validation on resume"
    if pair.called and is_model:
        return f"an old thread will get each {name} back unvalidated"
    return f"an old thread will get each {name} back as a dict, in an unvalidated model"


def with_migration(change: Change, advice: str, skeleton: str) -> str:
    """Adds to some advice the migration that would do instead, if the framework has migrations."""
    saver = change.outermost or change
    if not change.can_be_migrated or change.old.pickled or saver.old.version is None:
        if change.new.framework.versioned and not change.owns_version:
            return f"{advice}; no version or migration covers this subgraph's state"
        return advice
    source, target = saver.old.version, saver.new.version
    if target is None or target == source:
        target = next_version(source)
        step = f'set schema_version = "{target}" on {saver.new.state.name} and add'
    else:
        step = "add"
    return f"{advice}; or {step} {registration(source, target, skeleton)}"


def registration(source: str, target: str, skeleton: str) -> str:
    """Writes the call that registers a migration with this body."""
    return f'.with_state_migration("{source}", "{target}", lambda old: {skeleton})'


def next_version(version: str) -> str:
    """Suggests the version after this one, by raising its last number."""
    number = re.search(r"[0-9]{1,9}(?=[^0-9]*$)", version)
    if number is None:
        return f"{version}2" if version else "1"
    return f"{version[: number.start()]}{int(number[0]) + 1}{version[number.end() :]}"


def skeleton(dropped: Iterable[str] = (), values: Iterable[tuple[str, str]] = ()) -> str:
    """Writes the body of a migration that drops some keys, and sets others to given values."""
    names = [f'"{name}"' for name in dropped]
    kept = "old"
    if names:
        test = f"!= {names[0]}" if len(names) == 1 else f"not in ({', '.join(names)})"
        kept = f"{{key: value for key, value in old.items() if key {test}}}"
    settings = "".join(f', "{name}": {value}' for name, value in dict(values).items())
    return f"{{**{kept}{settings}}}" if settings else kept


def converting(pair: ClassPair, name: str) -> tuple[str, str]:
    """Returns the state key that a migration must convert for a field, with its new value."""
    top = pair.path[0] if pair.path else name
    return top, f'convert(old["{top}"])'


def stuck(graph: Graph) -> str:
    """Says what a thread that holds a lost name will do at a pause, or nothing if it is unharmed."""
    if not graph.framework.resume.stale_names_stick or not graph.pauses_before:
        return ""
    names = sorted(f'"{name}"' for name in graph.pauses_before - {"*", "?"})
    return f"never get past the pause before {' or '.join(names) or 'a node'}, however often it is resumed"
