"""Runs the parts of one file that hold a name in play, and reads the graphs that they build or use.

Each file gets a resolver of its own, so its survey depends only on the files that it opens.
"""

from collections.abc import Mapping

from statepin.analysis.frameworks import CLASS_ATTRIBUTES, ENTRY_NAMES, GRAPH_METHODS
from statepin.analysis.frameworks.registry import Registry
from statepin.analysis.resolve import attributes, functions, modules, objects
from statepin.analysis.resolve.imports import ImportRoots, is_test
from statepin.analysis.resolve.resolver import Memory, Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Class,
    Definition,
    Global,
    Hinted,
    Instance,
    Subscript,
    Value,
    alternatives,
    followed_natives,
)
from statepin.analysis.summary import FileSummary, GraphVariant, Role
from statepin.analysis.variants import VariantReader
from statepin.model.project import Unresolved
from statepin.source.files.tree import SOURCE_SUFFIXES
from statepin.source.syntax.source_file import SourceFiles, Span


def new_resolver(
    files: SourceFiles, roots: ImportRoots, path: str, shared: Memory
) -> tuple[Resolver, Registry]:
    resolver = Resolver(files, roots, path, shared)
    resolver.frameworks = registry = Registry(resolver)
    return resolver, registry


class FileAnalyser:
    def __init__(
        self, files: SourceFiles, roots: ImportRoots, path: str, names: Mapping[str, Role], shared: Memory
    ) -> None:
        self._resolver, self._registry = new_resolver(files, roots, path, shared)
        self._file = self._resolver.file(path)
        self._names = self._resolver.tracked_names
        self._roles: dict[str, Role] = {}
        self._methods: set[str] = set()
        self._visited: set[object] = set()
        self._results: list[tuple[Value, str, Class | None]] = []
        """What each function or method gave. If that is a graph, its name is in play."""
        self._gave_up: list[Unresolved] = []
        for name, role in names.items():
            if role is Role.SHAPES and is_test(path):
                self._resolver.shunned_names.add(name)
            self._track(name, role)

    def survey(self) -> FileSummary:
        name = self._file.path.rpartition("/")[2]
        if name.endswith(SOURCE_SUFFIXES):
            modules.module_scope(self._resolver, self._file.path)
        else:
            for adapter in self._registry.all_adapters():
                if adapter.manifest == name:
                    adapter.read_manifest(self._file)
        reader = VariantReader(self._resolver, self._registry)
        while True:
            before = self._progress()
            self._spread()
            if before == self._progress():
                variants = reader.read()
                self._open_functions()
                if before == self._progress():
                    return self._result(variants)

    def _progress(self) -> tuple[int, int]:
        return len(self._names), len(self._visited)

    def _track(self, name: str, role: Role = Role.LEADS, owner: Class | None = None) -> None:
        """With an owner, the name is that of one of its methods."""
        if owner:
            self._track(owner.name, role if name == "__init__" else Role.LEADS)
        # Such a method is followed through the object that holds the graph, and its name is everywhere.
        if not (owner and (name.startswith("__") or name in GRAPH_METHODS or hasattr(dict, name))):
            self._names.add(name)
            self._roles[name] = max(role, self._roles.get(name, role))
            self._methods.update([name] if owner else [])
            self._resolver.open_names.update([name] if role is not Role.LEADS else [])

    def _spread(self) -> None:
        resolver = self._resolver
        for name in sorted(self._names & resolver.deferred_calls.keys()):
            for call in resolver.deferred_calls.pop(name):
                if name in resolver.open_names:
                    call.context = call.context._replace(specialised_at=call.site)
                resolver.begin_task()
                resolver.options(call)
        scope = resolver.scopes.get(self._file.path)
        for name, value in scope.names.items() if scope else ():
            if self._leads_to_graph(value):
                # An alias has the role of the name that it stands for.
                self._track(name, self._roles.get(_name_of(value), Role.LEADS))
        for each in resolver.definitions:
            if isinstance(each, Class):
                self._visit_class(each)
            elif each.scope.owner is None:
                self._visit_function(each)
        for holder in resolver.holders:
            self._visit_holder(holder)
        for result, name, owner in self._results:
            if self._leads_to_graph(result):
                self._track(name, owner=owner)

    def _leads_to_graph(self, value: Value) -> bool:
        seen: set[Value] = set()
        waiting = [value]
        while waiting:
            if (each := waiting.pop()) not in seen:
                seen.add(each)
                if _name_of(each) in self._names or followed_natives(each):
                    return True
                match each:
                    case Hinted(value=inner) | Subscript(base=inner):
                        waiting.append(inner)
                waiting += alternatives(each)
        return False

    def _matters(self, definition: Definition, *, verbs: bool) -> bool:
        """With `verbs`, it may hold a graph without naming it: through `self`, or a function around it."""
        mentions, site = self._resolver.mentions, definition.site
        if not mentions(site, self._names, verbs=verbs):
            return False
        # Nothing calls a test, so one that builds, shapes and runs no graph can add nothing.
        active = self._names & ENTRY_NAMES | self._resolver.open_names - self._resolver.shunned_names
        return not definition.statement.name.startswith("test_") or mentions(site, active, verbs=True)

    def _visit_function(self, definition: Definition) -> None:
        is_nested = definition.scope.parent is not None
        if definition.site.key in self._visited or not self._matters(definition, verbs=is_nested):
            return
        self._visited.add(definition.site.key)
        function = functions.undecorated(self._resolver, definition)
        was_run = function is not None and function.site.key in self._resolver.entered
        if not (was_run and self._file.source.cells):
            self._run(definition, None)

    def _visit_class(self, cls: Class) -> None:
        resolver = self._resolver
        site = Span(self._file, cls.definition.start, cls.definition.end)
        if not (resolver.mentions(site, self._names) or resolver.mentions(site, CLASS_ATTRIBUTES)):
            return
        if cls not in self._visited:
            self._visited.add(cls)
            resolver.begin_task()
            for adapter in self._registry.adapters_of(cls):
                if adapter.examine(cls):
                    self._track(cls.name, Role.TAKES)
        holds_graph = any(each.name in self._names for each in objects.own_classes(resolver, cls))
        for name, method in objects.methods_of(resolver, cls).items():
            key = (cls.site.key, name)
            # A method from another file has had its own survey, but may build another graph for this class.
            is_own = method.scope.file is self._file
            matters = (
                self._matters(method, verbs=holds_graph)
                if is_own
                else resolver.mentions(method.site, ENTRY_NAMES)
            )
            if matters and key not in self._visited:
                self._visited.add(key)
                self._run(method, cls)
        if cls.abstract_instance and followed_natives(cls.abstract_instance):
            self._track(cls.name)

    def _visit_holder(self, holder: Instance) -> None:
        """An object may build or run a graph with what it was handed, in a method that no call leads to."""
        key = (holder.call.site.key if holder.call else "", "holder")
        if key not in self._visited:
            self._visited.add(key)
            for name, method in objects.methods_of(self._resolver, holder.of).items():
                if name != "__init__" and self._resolver.mentions(method.site, ENTRY_NAMES, verbs=True):
                    self._resolver.begin_task()
                    functions.run_alone(self._resolver, method, holder)

    def _run(self, definition: Definition, cls: Class | None) -> None:
        resolver, name = self._resolver, definition.statement.name
        resolver.begin_task()
        if cls and name == "__init__":
            attributes.initialise(resolver, objects.abstract_instance(cls))
        else:
            result = functions.run_alone(
                resolver, definition, objects.abstract_instance(cls) if cls else None
            )
            self._results.append((result, name, cls))
        if resolver.exhausted:
            self._gave_up.append(
                Unresolved(definition.site.location, f"{name} takes too many steps to follow")
            )

    def _open_functions(self) -> None:
        discoveries = self._registry.discoveries
        for role, found in (
            (Role.TAKES, discoveries.open_functions),
            (Role.SHAPES, discoveries.shaping_functions),
        ):
            for function in found:
                name, owner = function.definition.name, function.scope.owner
                if owner or function.scope.file is self._file:
                    self._track(name, role, owner)
                # What a constructor is given may reach the graph that any method builds.
                for method in list(self._methods) if name == "__init__" else ():
                    self._track(method, Role.TAKES, owner)

    def _result(self, variants: tuple[GraphVariant, ...]) -> FileSummary:
        discoveries, opened = self._registry.discoveries, self._resolver.opened
        scope = self._resolver.scopes.get(self._file.path)
        roles = sorted(self._roles.items())
        return FileSummary(
            digests=tuple((path, file.digest) for path, file in opened.items()),
            sought=frozenset(self._resolver.sought),
            exports=tuple(each for each in roles if scope and (scope.stars or each[0] in scope.names)),
            methods=tuple(each for each in roles if each[0] in self._methods or self._is_relayed(each[0])),
            variants=variants,
            state_classes=tuple(discoveries.state_classes.values()),
            unresolved=tuple(dict.fromkeys([*discoveries.unresolved, *self._gave_up])),
            absorbed=frozenset(cls.site.key for cls in discoveries.absorbed),
            problems=tuple(problem for file in opened.values() for problem in file.problems),
        )

    def _is_relayed(self, name: str) -> bool:
        """Whether a name is a method of a class that a package only passes on."""
        scope = self._resolver.scopes.get(self._file.path)
        return (
            scope is not None
            and self._file.path.endswith("__init__.py")
            and name not in scope.names
            and name not in ENTRY_NAMES
        )


def _name_of(value: Value) -> str:
    if isinstance(value, Definition):
        return value.statement.name
    return value.name if isinstance(value, Attribute | Global | Class) else ""
