"""Chooses the files that matter, and surveys them or takes their surveys from the cache."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from statepin.analysis.frameworks import (
    CLASS_ATTRIBUTES,
    ENTRY_NAMES,
    FOREIGN_PACKAGES,
    FRAMEWORK_PACKAGES,
    KEYWORDS,
)
from statepin.analysis.glances import Glances
from statepin.analysis.resolve.imports import ImportRoots, is_test
from statepin.analysis.summary import FileSummary, Role
from statepin.analysis.summary_cache import SummaryCache
from statepin.model.finding import Problem
from statepin.model.project import Basis
from statepin.source.files.cache import Cache
from statepin.source.files.disk import is_under
from statepin.source.files.import_paths import ImportPaths, module_word
from statepin.source.files.index import FileIndex, digest_of_values
from statepin.source.files.tree import MOST_SYNTAX_CHECKS, SOURCE_SUFFIXES, SourceTree
from statepin.source.syntax.source_file import SourceFiles

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Memory

_OBJECTS_BETWEEN_COLLECTIONS = 1_500_000
"""About 200 MB. Collecting sooner would only cost time."""

_MANIFESTS = {name for package in FRAMEWORK_PACKAGES for name in getattr(package, "MANIFESTS", ())}


Names = dict[str, Role]


class Analysis:
    def __init__(self, tree: SourceTree, source_roots: Sequence[str], cache: Cache, index: FileIndex) -> None:
        self.files = SourceFiles(tree, cache, index.filled_by_importers())
        self._consulted: set[str] = set()
        self._sought_modules: set[str] = set()
        self._sought_imports = {"*"}
        self._tree = tree
        self._cache = cache
        self._index = index
        self._roots = ImportRoots(tree.paths, source_roots, FOREIGN_PACKAGES)
        layout = digest_of_values(list(tree.paths), list(source_roots))
        self._glances = Glances(self.files, index, self._roots, layout, cache)
        settings = (list(source_roots), sorted(self.files.filled_by_importers))
        self._earlier = SummaryCache(cache, index, ImportPaths(tree.paths), settings)
        self._shared: Memory = {}
        self._broken: set[str] = set()

    def surveys(self) -> list[FileSummary]:
        """Starts from the files that name a framework, and follows what each exports to its users."""
        names: dict[str, Names] = {}
        for path in self._tree.paths:
            if path.rpartition("/")[2] in _MANIFESTS:
                names[path] = {}
            elif path.endswith(SOURCE_SUFFIXES) and (
                (seeds := self._seeds(path)) or self._sets_class_attribute(path)
            ):
                names[path] = seeds
        done: dict[str, FileSummary] = {}
        waiting = set(names)
        while waiting:
            # A file that nothing imports waits until all its names are known, so it is surveyed once.
            batch = sorted(filter(self._glances.is_imported, waiting)) or sorted(waiting)
            waiting.difference_update(batch)
            batch = [path for path in batch if not self._is_idle_test(path, names[path])]
            done.update(self._survey_all({path: names[path] for path in batch}))
            for path in batch:
                for user, name, role in self._users(path, done[path]):
                    if names.setdefault(user, {}).get(name, -1) < role:
                        names[user][name] = role
                        waiting.add(user)
        self._glances.save()
        self._broken = {problem.path for survey in done.values() for problem in survey.problems}
        self._sought_modules.update(map(module_word, names))
        self._sought_imports.update(map(module_word, names))
        for survey in done.values():
            self._consulted.update(path for path, _ in survey.digests)
            self._sought_modules |= survey.sought
            self._sought_imports.update(name for name, _ in survey.exports)
        return [done[path] for path in sorted(done)]

    def basis(self) -> Basis:
        return Basis(*map(frozenset, (self._consulted, self._sought_modules, self._sought_imports)))

    def _is_idle_test(self, path: str, names: Names) -> bool:
        """Whether a file is a test that only looks at graphs: it builds, shapes and runs none."""
        if not is_test(path) or self._glances.is_imported(path):
            return False
        is_active = Role.TAKES in names.values() or not ENTRY_NAMES.isdisjoint(names)
        return not is_active and not self._glances.uses_verbs(path)

    def _seeds(self, path: str) -> Names:
        keywords = self._index.keywords(path)
        if not keywords:
            return {}
        self._consulted.add(path)
        is_broken = self._glances.is_broken(path)
        names = [name for keyword in keywords for name in KEYWORDS[keyword]]
        return {name: Role.LEADS for name in names if is_broken or self._glances.mentions(path, name)}

    def _sets_class_attribute(self, path: str) -> bool:
        held = CLASS_ATTRIBUTES.intersection(self._index.keywords(path))
        # A keyword argument on a line of its own ends in a comma.
        patterns = [rf"{name}(?<![\w.(]{name})[ \t]*+(?::[^=\n]*+)?=(?!=).*+(?<!,)" for name in held]
        return any(self._glances.matches(path, pattern) for pattern in patterns)

    def other_problems(self, within: Sequence[str]) -> Iterator[Problem]:
        """Faults in code that no survey parsed: other files, and the other functions of long ones."""
        asked = [path for path in self._tree.paths if is_under(path, within)]
        asked = [path for path in asked if path.endswith(SOURCE_SUFFIXES) and path not in self._broken]
        for path in asked:
            is_cheap = len(asked) <= MOST_SYNTAX_CHECKS and path.endswith(".py")
            if is_cheap or path in within or not self._index.digest(path):
                self._consulted.add(path)
                yield from self._syntax_problems(path)

    def _syntax_problems(self, path: str) -> list[Problem]:
        digest = self._index.digest(path).encode()
        if self._cache.get(f"sound {path}") == digest:
            return []
        problems = self.files.get(path).checked()
        if not problems:
            self._cache.put(f"sound {path}", digest)
        return problems

    def _survey_all(self, names: dict[str, Names]) -> dict[str, FileSummary]:
        done = {path: survey for path in names if (survey := self._earlier.get(path, names[path]))}
        missing = {path: names[path] for path in names if path not in done}
        if missing:
            from statepin.analysis.file_analysis import FileAnalyser

            for path, given in missing.items():
                survey = done[path] = FileAnalyser(
                    self.files, self._roots, path, given, self._shared
                ).survey()
                if gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS:
                    gc.collect(0)
                self._earlier.put(path, given, survey)
        return done

    def _users(self, path: str, survey: FileSummary) -> Iterator[tuple[str, str, Role]]:
        """Each file that may import one of a file's exports, with each of them that it holds."""
        exports, glances = dict(survey.exports), self._glances
        for user, names in glances.importers(path, exports).items():
            self._consulted.add(user)
            passes_on = glances.matches(user, r"import[ \t]*\*")
            used = [(name, exports[name]) for name in names if passes_on or glances.mentions(user, name)]
            if used:
                relays = passes_on or user.endswith("__init__.py")
                used += [
                    (name, role)
                    for name, role in survey.methods
                    if relays or glances.matches(user, rf"\.{name}")
                ]
            yield from ((user, name, role) for name, role in used)
