"""Follows registries: lists and dicts that decorators, functions, methods or other modules add to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Call,
    Class,
    Collection,
    Entry,
    External,
    Function,
    Imported,
    Instance,
    Item,
    Mapping,
    PossibleAdditions,
    Unknown,
    Value,
    alternatives,
)
from statepin.source.files.words import may_fill
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span
from statepin.source.syntax.usage import Usage

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver


def watch(resolver: Resolver, module: Scope, name: str, value: Value) -> None:
    """Has a global container searched for additions before it is first read."""
    if not isinstance(value, Collection | Mapping):
        return
    resolver.sought.add(name)
    if name in resolver.fillers or module.file.may_fill(name):
        value.pending = [*(value.pending or ()), PossibleAdditions(value, module, name)]


def watch_attributes(resolver: Resolver, instance: Instance) -> None:
    """Does the same for the containers that an instance's constructor has given it."""
    for name, (value, _) in list(instance.attributes.items()):
        if (
            isinstance(value, Collection | Mapping)
            and instance.of.body
            and instance.of.scope.file.may_fill(name)
        ):
            value.pending = [*(value.pending or ()), PossibleAdditions(value, instance.of.body, name)]


def _unrun_methods_fill(resolver: Resolver, cls: Class, name: str) -> bool:
    file = cls.scope.file
    methods = [each for each in cls.definition.body if isinstance(each, ir.UnparsedDef | ir.FunctionDef)]
    functions = [file.function(each) for each in methods if may_fill(file.text[each.start : each.end], name)]
    return any(
        f"{each.parameters[0].name}.{name}" in Usage(each.body).filled
        for each in filter(None, functions)
        if each.parameters and Span(file, each.name_start, each.end).key not in resolver.entered
    )


def apply(resolver: Resolver, additions: PossibleAdditions) -> Iterator[Value]:
    """Gives the container an unknown remainder, if any code that wasn't run adds to it."""
    container, file, name = additions.container, additions.scope.file, additions.name
    if owner := additions.scope.owner:
        if not _unrun_methods_fill(resolver, owner, name):
            return
        rest = Unknown(f"a method adds to {name}")
    elif file.functions_fill(name):
        for decorated in decorated_by(
            resolver, lambda each: isinstance(each, Function) and each.scope is additions.scope
        ):
            resolver.options(decorated)
        rest = Unknown(f"a function adds to {name}")
    elif any(
        _fills(resolver, path, additions) for path in resolver.fillers.get(name, ()) if path != file.path
    ):
        rest = Unknown(f"another module adds to {name}")
    else:
        return
    if isinstance(container, Collection):
        container.items.append(Item(rest, container.site, unpacked=True))
    else:
        container.entries.insert(0, Entry(None, rest, container.site, container.site))
    yield rest


def decorated_by(resolver: Resolver, is_registrar: Callable[[Value], bool]) -> list[Value]:
    """Takes the definitions whose decorator starts with some value. Working them out applies it."""
    waiting, resolver.decorated = resolver.decorated, []
    chosen = []
    for start, decorated in waiting:
        options = resolver.options(start) if not isinstance(start, Call) else alternatives(start)
        if any(map(is_registrar, options)):
            chosen.append(decorated)
        elif not isinstance(options[0], External):
            resolver.decorated.append((start, decorated))
    return chosen


def _fills(resolver: Resolver, path: str, additions: PossibleAdditions) -> bool:
    """Whether a file's top level imports this very container, and adds to it outside any block."""
    resolver.imports[additions.scope.file.path].add(path)
    file = resolver.file(path)
    imports = [each for each in ir.walk(file.statements) if isinstance(each, ir.Import)]
    simple = [each for each in file.statements if isinstance(each, ir.Assign | ir.Augment | ir.MethodCalls)]
    for first, *attributes in (each.split(".") for each in sorted(Usage(simple).filled)):
        for module, name, alias in imports:
            if (alias or name or module.partition(".")[0]) == first:
                value: Value = Imported(path, module if name or alias else first)
                for attribute in filter(None, [name, *attributes]):
                    value = resolver.attribute(value, attribute, additions.container.site)
                if additions.container in resolver.options(value):
                    return True
    return False
