"""Runs the parts of one file that hold a name in play, and reads the graphs that they build or use.

Each file gets a resolver of its own, so its survey depends only on the files that it opens.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from statepin.analysis.results import OPEN, Sighting, Survey
from statepin.frameworks import CLASS_ATTRIBUTES, SEED_NAMES
from statepin.frameworks.common.graphs import bare_graph, declared_state
from statepin.frameworks.common.recording import Builder
from statepin.frameworks.registry import Registry
from statepin.model.project import Unresolved
from statepin.resolve import functions, modules, objects
from statepin.resolve.imports import ImportRoots
from statepin.resolve.resolver import Memory, Resolver
from statepin.resolve.values import (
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
from statepin.source.files import Site, SourceFiles

_MOST_GENERATIONS = 2


def new_resolver(
    files: SourceFiles, roots: ImportRoots, path: str, shared: Memory
) -> tuple[Resolver, Registry]:
    resolver = Resolver(files, roots, path, shared)
    resolver.frameworks = registry = Registry(resolver)
    return resolver, registry


class Surveyor:
    def __init__(
        self, files: SourceFiles, roots: ImportRoots, path: str, names: Collection[str], shared: Memory
    ) -> None:
        """A name that ends in `OPEN` is one whose arguments may shape a graph."""
        self._resolver, self._registry = new_resolver(files, roots, path, shared)
        self._resolver.open_names.update(name.removesuffix(OPEN) for name in names if name.endswith(OPEN))
        self._names = self._resolver.names_in_play
        self._names.update(name.removesuffix(OPEN) for name in names)
        self._file = self._resolver.file(path)
        self._visited: set[object] = set()
        self._results: list[tuple[Value, tuple[str, ...]]] = []
        """What each function gave, with the names that are in play if it is a graph."""
        self._generations: dict[Builder, int] = {}
        self._methods: set[str] = set()
        self._gave_up: list[Unresolved] = []

    def survey(self) -> Survey:
        name = self._file.path.rpartition("/")[2]
        if name.endswith((".py", ".ipynb")):
            modules.module_scope(self._resolver, self._file.path)
        else:
            for adapter in self._registry.all_adapters():
                if adapter.manifest == name:
                    adapter.read_manifest(self._file)
        while True:
            before = (len(self._names), len(self._visited))
            self._spread()
            if before != (len(self._names), len(self._visited)):
                continue
            sightings: list[Sighting] = []
            alike: dict[str, list[Sighting]] = defaultdict(list)
            for sighting in self._sightings():
                if sighting not in alike[sighting.graph.key]:
                    alike[sighting.graph.key].append(sighting)
                    sightings.append(sighting)
            self._open_functions()
            if before == (len(self._names), len(self._visited)):
                return self._result(tuple(sightings))

    def _spread(self) -> None:
        resolver = self._resolver
        scope = resolver.scopes.get(self._file.path)
        for name in sorted(self._names & resolver.put_off.keys()):
            for call in resolver.put_off.pop(name):
                call.context = call.context._replace(steered=name in resolver.open_names)
                resolver.begin_task()
                resolver.options(call)
        self._names.update(
            [name for name, value in scope.names.items() if self._leads_to_graph(value)] if scope else ()
        )
        for each in resolver.definitions:
            if isinstance(each, Class):
                self._visit_class(each)
            elif each.scope.owner is None:
                self._visit_function(each)
        for holder in resolver.holders:
            self._visit_holder(holder)
        for result, names in self._results:
            if self._leads_to_graph(result):
                self._put_in_play(*names)

    def _leads_to_graph(self, value: Value) -> bool:
        for option in alternatives(value):
            inner = (
                option.value
                if isinstance(option, Hinted)
                else option.base
                if isinstance(option, Subscript)
                else None
            )
            if isinstance(option, Attribute | Global) and option.name in self._names:
                return True
            if inner and self._leads_to_graph(inner):
                return True
        if isinstance(value, Attribute) and value.name in self._names:
            return True
        named = (
            value.statement if isinstance(value, Definition) else value if isinstance(value, Class) else None
        )
        return bool(followed_natives(value)) or (named is not None and named.name in self._names)

    def _put_in_play(self, *names: str) -> None:
        """A function's name, or a class's and its method's."""
        self._names.update(name for name in names if not name.startswith("__"))
        self._methods.update(name for name in names[1:] if not name.startswith("__"))

    def _matters(self, definition: Definition, *, verbs: bool) -> bool:
        """With `verbs`, it may hold a graph without naming it: through `self`, or a function around it."""
        mentions, site = self._resolver.mentions, definition.site
        if not mentions(site, self._names, verbs=verbs):
            return False
        # Nothing calls a test, so one that builds, shapes and runs no graph can add nothing.
        return not definition.statement.name.startswith("test_") or mentions(
            site, self._active_names(), verbs=True
        )

    def _active_names(self) -> set[str]:
        return self._names & SEED_NAMES | self._resolver.open_names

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
        site = Site(self._file, cls.definition.start, cls.definition.end)
        if not (resolver.mentions(site, self._names) or resolver.mentions(site, CLASS_ATTRIBUTES)):
            return
        if cls not in self._visited:
            self._visited.add(cls)
            resolver.begin_task()
            for adapter in self._registry.adapters_of(cls):
                if adapter.examine(cls):
                    self._names.add(cls.name)
                    resolver.open_names.add(cls.name)
        for name, method in objects.methods_of(resolver, cls).items():
            key = (cls.site.key, name)
            if key not in self._visited and self._matters(method, verbs=cls.name in self._names):
                self._visited.add(key)
                self._run(method, cls)
        if cls.specimen and followed_natives(cls.specimen):
            self._names.add(cls.name)

    def _visit_holder(self, holder: Instance) -> None:
        """An object that was handed a graph may run it in a method that no call in sight leads to."""
        key = (holder.call.site.key if holder.call else "", "holder")
        if key not in self._visited:
            self._visited.add(key)
            for name, method in objects.methods_of(self._resolver, holder.of).items():
                if name != "__init__" and self._resolver.mentions(method.site, frozenset(), verbs=True):
                    self._resolver.begin_task()
                    functions.run_alone(self._resolver, method, holder)

    def _run(self, definition: Definition, cls: Class | None) -> None:
        resolver, name = self._resolver, definition.statement.name
        resolver.begin_task()
        if cls and name == "__init__":
            objects.initialise(resolver, objects.specimen(cls))
        else:
            result = functions.run_alone(resolver, definition, objects.specimen(cls) if cls else None)
            self._results.append((result, (cls.name, name) if cls else (name,)))
        if resolver.exhausted:
            self._gave_up.append(
                Unresolved(definition.site.location, f"{name} takes too many steps to follow")
            )

    def _open_functions(self) -> None:
        findings = self._registry.findings
        for function in (*findings.open_functions, *findings.shaping_functions):
            owner = function.scope.owner
            if function.scope.file is self._file or owner:
                self._put_in_play(*([owner.name] if owner else []), function.definition.name)
            # What a constructor is given may shape the graph that any method builds.
            self._resolver.open_names.update(
                [function.definition.name, *([owner.name, *self._methods] if owner else [])]
            )

    def _is_shaped_here(self, builder: Builder) -> bool:
        """If it isn't, its own file's survey reads its nodes, and this one need only say how it is used."""
        made = [*([builder.declaration] if builder.declaration else []), *(call for _, call in builder.steps)]
        return not made or any(call.context.steered or call.site.file is self._file for call in made)

    def _sightings(self) -> Iterator[Sighting]:
        builders = self._registry.findings.builders
        # Reading a graph runs its nodes, which may build or invoke more graphs, and those more again.
        for builder in builders:
            generation = self._generations.setdefault(builder, 0)
            if generation <= _MOST_GENERATIONS and self._is_shaped_here(builder):
                known = len(builders)
                for count in {each.step_count for each in builder.compiled} or {len(builder.steps)}:
                    self._resolver.begin_task()
                    builder.adapter.structure(builder, count)
                self._generations.update(dict.fromkeys(builders[known:], generation + 1))
        for builder in [each for each in builders if self._generations[each] <= _MOST_GENERATIONS]:
            adapter = builder.adapter
            for compiled in (*builder.compiled,) or (None,):
                self._resolver.begin_task()
                if is_whole := self._is_shaped_here(builder):
                    graph = adapter.structure(
                        builder, compiled.step_count if compiled else len(builder.steps)
                    )
                else:
                    state = declared_state(adapter, builder)
                    graph = bare_graph(adapter, builder, state) if state else None
                if graph:
                    provisional = not is_whole or builder in adapter.provisional
                    yield Sighting(adapter.read_uses(graph, builder, compiled), provisional, is_whole)
        for call in list(self._registry.misses):
            for adapter in self._registry.adapters_in_use():
                adapter.missed(call)

    def _result(self, sightings: tuple[Sighting, ...]) -> Survey:
        findings, opened = self._registry.findings, self._resolver.opened
        scope = self._resolver.scopes.get(self._file.path)
        passes_on = (
            self._names if scope and scope.stars else self._names.intersection(scope.names if scope else ())
        )
        return Survey(
            digests=tuple((path, file.digest) for path, file in opened.items()),
            exports=frozenset(passes_on),
            methods=frozenset(self._methods),
            open_names=frozenset(self._resolver.open_names),
            shapers=frozenset(each.definition.name for each in findings.shaping_functions),
            sightings=sightings,
            state_classes=tuple(findings.state_classes.values()),
            unresolved=tuple(dict.fromkeys([*findings.unresolved, *self._gave_up])),
            absorbed=frozenset(findings.absorbed),
            problems=tuple(problem for file in opened.values() for problem in file.problems),
        )
