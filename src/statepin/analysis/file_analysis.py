"""Analyses one file: runs the parts that use a tracked name, and reads the graphs that they build or use.

Each file gets a resolver of its own, so its summary depends only on the files that it opens.
"""

from collections.abc import Mapping

from statepin.analysis.frameworks import CLASS_ATTRIBUTES, ENTRY_NAMES, GRAPH_METHODS, KEYWORDS
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.node_cache import SharedResults
from statepin.analysis.frameworks.registry import Registry
from statepin.analysis.resolve import attributes, fixtures, functions, modules, objects
from statepin.analysis.resolve.imports import ImportRoots
from statepin.analysis.resolve.resolver import Codebase, Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Class,
    Definition,
    Global,
    Hinted,
    Instance,
    Narrowed,
    Subscript,
    Value,
    alternatives,
    followed_natives,
)
from statepin.analysis.summary import FileSummary, GraphVariant, Role
from statepin.analysis.variants import VariantReader
from statepin.model.unchecked import Gap, Unresolved
from statepin.source.files.tree import SOURCE_SUFFIXES, SourceTree
from statepin.source.syntax.source_file import SourceFiles


class Analyser:
    """Analyses the files of one run, which share their IR and the results of their nodes."""

    def __init__(
        self,
        tree: SourceTree,
        roots: ImportRoots,
        fillers: dict[str, list[str]],
        pausing: frozenset[str] = frozenset(),
    ) -> None:
        self.codebase = Codebase(SourceFiles(tree), roots, fillers, pausing)
        self._node_results: SharedResults = {}

    def new_resolver(self, path: str) -> tuple[Resolver, Registry]:
        """Returns a resolver for a main file, with the frameworks that it asks."""
        resolver = Resolver(self.codebase, path)
        resolver.frameworks = registry = Registry(resolver, self._node_results)
        return resolver, registry

    def summary(self, path: str, imported: Mapping[str, Role]) -> FileSummary:
        """Analyses a file, given the tracked names that it may have imported."""
        return _FileAnalysis(*self.new_resolver(path)).run(imported)


class _FileAnalysis:
    def __init__(self, resolver: Resolver, registry: Registry) -> None:
        self._resolver = resolver
        self._registry = registry
        self._file = resolver.file(resolver.main)
        self._names = resolver.tracked_names
        self._roles: dict[str, Role] = {}
        self._methods: set[str] = set()
        self._visited: set[object] = set()
        self._results: list[tuple[Value, str, Class | None]] = []
        """What each function or method gave. If that is a graph, its name is tracked."""
        self._gave_up: list[Unresolved] = []

    def run(self, imported: Mapping[str, Role]) -> FileSummary:
        name = self._file.path.rpartition("/")[2]
        if not name.endswith(SOURCE_SUFFIXES):
            for adapter in self._registry.all_adapters():
                if adapter.manifest == name:
                    adapter.read_manifest(self._file)
        elif self._start_tracking(imported):
            modules.module_scope(self._resolver, self._file.path)
        reader = VariantReader(self._resolver, self._registry)
        while True:
            before = self._progress()
            self._spread()
            if before == self._progress():
                variants = reader.read()
                self._track_open_functions()
                if before == self._progress():
                    return self._summary(variants)

    def _start_tracking(self, imported: Mapping[str, Role]) -> bool:
        """Tracks the names that the code really uses, and says whether there is anything to analyse."""
        file, statements = self._file, self._file.statements
        roles = dict(imported)
        for keyword, names in KEYWORDS.items():
            if (
                names
                and keyword in file.text
                and file.uses(statements, {*names} if keyword in names else {keyword})
            ):
                roles = dict.fromkeys(names, Role.GIVES_GRAPH) | roles
        top_level = file.usage(statements)
        takes_all = "*" in top_level.attributes
        used = {name for name in roles if (takes_all and name in imported) or file.uses(statements, {name})}
        for name, role in roles.items():
            if name in used or (used and name in imported and file.path.endswith("__init__.py")):
                self._track(name, role)
        return bool(self._names) or top_level.has_any(CLASS_ATTRIBUTES)

    def _progress(self) -> tuple[int, int]:
        return len(self._names), len(self._visited)

    def _track(self, name: str, role: Role = Role.GIVES_GRAPH, owner: Class | None = None) -> None:
        """With an owner, the name is that of one of its methods."""
        if owner:
            self._track(owner.name, role if name == "__init__" else Role.GIVES_GRAPH)
        # Such a method is followed through the object that holds the graph, and its name is everywhere.
        if not (owner and (name.startswith("__") or name in GRAPH_METHODS or hasattr(dict, name))):
            self._names.add(name)
            self._roles[name] = max(role, self._roles.get(name, role))
            self._methods.update([name] if owner else [])
            self._resolver.specialising_names.update([name] if role is not Role.GIVES_GRAPH else [])

    def _spread(self) -> None:
        """Runs all that uses a tracked name, and tracks each name that turns out to lead to a graph."""
        resolver = self._resolver
        for name in sorted(self._names & resolver.deferred_calls.keys()):
            for call in resolver.deferred_calls.pop(name):
                if name in resolver.specialising_names:
                    call.context = call.context._replace(specialised_at=call.site)
                resolver.begin_task()
                resolver.options(call)
        scope = resolver.scopes.get(self._file.path)
        for name, value in scope.names.items() if scope else ():
            if self._leads_to_graph(value):
                # An alias has the role of the name that it stands for.
                self._track(name, self._roles.get(_name_of(value), Role.GIVES_GRAPH))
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
                if (
                    _name_of(each) in self._names
                    or followed_natives(each)
                    or self._resolver.runs_graph(each, True)
                ):
                    return True
                match each:
                    case Hinted(value=inner) | Narrowed(value=inner) | Subscript(base=inner):
                        waiting.append(inner)
                waiting += alternatives(each)
        return False

    def _matters(self, definition: Definition, *, may_hold_graph: bool) -> bool:
        """A function may hold a graph without naming it: through `self`, or a function around it."""
        scope, statement = definition.scope, definition.statement
        if statement.name in self._names:
            return True
        if self._resolver.uses_tracked(scope, statement, or_graph_methods=may_hold_graph):
            return True
        outer = scope.file.usage(statement).variables if scope.parent and not scope.owner else ()
        held = [each for name in outer if (value := scope.local(name)) for each in followed_natives(value, 0)]
        return any(isinstance(each, Builder | Compiled) for each in held)

    def _visit_function(self, definition: Definition) -> None:
        is_nested = definition.scope.parent is not None
        if definition.site.key in self._visited or not self._matters(definition, may_hold_graph=is_nested):
            return
        self._visited.add(definition.site.key)
        function = functions.undecorated(self._resolver, definition)
        was_run = function is not None and function.site.key in self._resolver.entered
        if not (was_run and self._file.source.cells):
            self._run(definition, None)

    def _visit_class(self, cls: Class) -> None:
        resolver = self._resolver
        if not (
            cls.name in self._names
            or any(_name_of(each.value) in self._names for each in cls.bases.positional)
            or resolver.uses_tracked(cls.scope, cls.definition)
            or self._file.uses(cls.definition, CLASS_ATTRIBUTES)
        ):
            return
        if cls not in self._visited:
            self._visited.add(cls)
            resolver.begin_task()
            for adapter in self._registry.adapters_of(cls):
                if adapter.examine(cls):
                    self._track(cls.name, Role.GIVES_INPUT)
        holds_graph = any(each.name in self._names for each in objects.own_classes(resolver, cls))
        for name, method in objects.methods_of(resolver, cls).items():
            if (cls.site.key, name) in self._visited:
                continue
            # A method from another file has been analysed there, but may build another graph for this class.
            is_own = method.scope.file is self._file
            if self._matters(method, may_hold_graph=holds_graph) if is_own else method.uses(ENTRY_NAMES):
                self._visited.add((cls.site.key, name))
                self._run(method, cls)
        if cls.abstract_instance and followed_natives(cls.abstract_instance):
            self._track(cls.name)

    def _visit_holder(self, holder: Instance) -> None:
        """An object may build or run a graph with what it was handed, in a method that no call leads to."""
        key = (holder.call.site.key if holder.call else "", "holder")
        if key not in self._visited:
            self._visited.add(key)
            for name, method in objects.methods_of(self._resolver, holder.of).items():
                if name != "__init__" and method.uses(ENTRY_NAMES, GRAPH_METHODS):
                    self._resolver.begin_task()
                    functions.run_alone(self._resolver, method, holder)

    def _run(self, definition: Definition, cls: Class | None) -> None:
        resolver, name = self._resolver, definition.statement.name
        resolver.begin_task()
        if cls and name == "__init__":
            attributes.initialise(resolver, objects.abstract_instance(cls))
        else:
            function = functions.undecorated(resolver, definition)
            if function and self._file.uses(function.definition.decorators, ENTRY_NAMES):
                # A framework's decorator may make a graph of it.
                resolver.options(definition)
            for keywords in fixtures.runs_of(resolver, function) if function else ():
                receiver = objects.abstract_instance(cls) if cls else None
                self._results.append(
                    (functions.run_alone(resolver, definition, receiver, keywords), name, cls)
                )
        if resolver.exhausted:
            self._gave_up.append(
                Unresolved(definition.site.location, f"{name} takes too many steps to follow", Gap.BOUND)
            )

    def _track_open_functions(self) -> None:
        discoveries = self._registry.discoveries
        for role, found in (
            (Role.GIVES_INPUT, discoveries.open_functions),
            (Role.SHAPES_GRAPH, discoveries.shaping_functions),
        ):
            for function in found:
                name, owner = function.definition.name, function.scope.owner
                if owner or function.scope.file is self._file:
                    self._track(name, role, owner)
                # What a constructor is given may reach the graph that any method builds.
                for method in list(self._methods) if name == "__init__" else ():
                    self._track(method, Role.GIVES_INPUT, owner)

    def _summary(self, variants: tuple[GraphVariant, ...]) -> FileSummary:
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
