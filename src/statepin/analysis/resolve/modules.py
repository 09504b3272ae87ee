"""Runs modules, and looks up their globals."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve import functions
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.statements import Frame
from statepin.analysis.resolve.values import (
    Attribute,
    Collection,
    Const,
    Definition,
    External,
    Global,
    Imported,
    Module,
    Unknown,
    Value,
    either,
)
from statepin.source.files.words import may_import_all

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver


def module_scope(resolver: Resolver, path: str) -> Scope:
    """Returns a module's scope, and runs it the first time. In an import cycle, it is still filling."""
    if path not in resolver.scopes:
        file = resolver.file(path)
        scope = resolver.scopes[path] = Scope(file)
        scope.runs_graphs = not file.usage(file.statements).methods.isdisjoint(
            resolver.frameworks.graph_methods
        )
        is_main = path == resolver.main
        scope.bind("__name__", Unknown("it may be run or imported") if is_main else Const(path))
        Frame(resolver, scope, Context()).run(file.statements)
    return resolver.scopes[path]


def imported(resolver: Resolver, value: Imported) -> Value:
    """Returns the module that an import names."""
    resolver.sought.add(value.module.rpartition(".")[2])
    path = resolver.roots.find(value.importer, value.module)
    if path is not None:
        resolver.imports[value.importer].add(path)
        return Module(path, value.module)
    return (
        Unknown(f"no module {value.module} was found") if value.module[0] == "." else External(value.module)
    )


def module_attribute(resolver: Resolver, module: Module, name: str) -> Value:
    """Returns a module's global, or a package's submodule."""
    resolver.sought.add(name)
    child = resolver.roots.child(module.path, name)
    submodule = None if child is None else Module(child, f"{module.name}.{name}")
    resolver.imports[module.path].update([child] if child else [])
    if not module.path.endswith(".py"):
        # A bare folder may only share its name with an installed package.
        return submodule or External(f"{module.name}.{name}")
    text = resolver.file(module.path).text
    if submodule and name not in text and not may_import_all(text):
        # The package can't bind the name, so it needn't be parsed.
        return submodule
    scope = module_scope(resolver, module.path)
    found = _global(resolver, scope, name) or next(_starred(resolver, scope, name, {scope}), None)
    if found and submodule:
        # `from . import child` in the package itself leads back here.
        return submodule if isinstance(resolver.options(found)[0], Attribute) else found
    return found or submodule or Unknown(f"{module.path} has no {name}")


def late_global(resolver: Resolver, value: Global) -> Value:
    """Looks a name up among the module's final globals, its star imports and the builtins."""
    scope, name = value.scope, value.name
    if found := _global(resolver, scope, name) or next(_starred(resolver, scope, name, {scope}), None):
        return found
    if hasattr(builtins, name):
        return External(f"builtins.{name}")
    foreign = [f"{package}.{name}" for package in _foreign_stars(resolver, scope, {scope})]
    return either(map(External, foreign)) if foreign else Unknown(f"{name} is not defined")


def _global(resolver: Resolver, scope: Scope, name: str) -> Value | None:
    """Runs the functions that assign the name through a `global` statement first."""
    if (scope, name) not in resolver.searched_globals and scope.file.declares_global(name):
        resolver.searched_globals.add((scope, name))
        for each in [each for each in scope.names.values() if isinstance(each, Definition)]:
            if any(name in usage.declared_global for usage in scope.file.usages(each.statement, ["global"])):
                functions.run_alone(resolver, each)
    return scope.names.get(name)


def _star_scopes(resolver: Resolver, scope: Scope, seen: set[Scope]) -> Iterator[Scope]:
    for star in reversed(scope.stars):
        module = resolver.only(star)
        if isinstance(module, Module) and module.path.endswith(".py"):
            inner = module_scope(resolver, module.path)
            if inner not in seen:
                seen.add(inner)
                yield inner


def _starred(resolver: Resolver, scope: Scope, name: str, seen: set[Scope]) -> Iterator[Value]:
    for inner in _star_scopes(resolver, scope, seen):
        listed = resolver.only(inner.names.get("__all__"))
        if isinstance(listed, Collection) and not any(item.unpacked for item in listed.items):
            if name not in [resolver.string(item.value) for item in listed.items]:
                continue
        elif name.startswith("_"):
            continue
        if name in inner.names:
            yield inner.names[name]
        yield from _starred(resolver, inner, name, seen)


def _foreign_stars(resolver: Resolver, scope: Scope, seen: set[Scope]) -> Iterator[str]:
    yield from filter(None, map(resolver.external_name, reversed(scope.stars)))
    for inner in _star_scopes(resolver, scope, seen):
        yield from _foreign_stars(resolver, inner, seen)
