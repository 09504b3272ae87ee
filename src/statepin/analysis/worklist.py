"""Chooses the files that matter, and analyses each or takes its summary from the cache.

Text is searched only to choose files, and lets too many through. Each file's analysis checks the IR.
"""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from statepin.analysis.frameworks import ENTRY_NAMES, FOREIGN_PACKAGES, KEYWORDS, MANIFESTS, PAUSING
from statepin.analysis.resolve.imports import ImportRoots
from statepin.analysis.summary import FileSummary, Role
from statepin.analysis.summary_cache import SummaryCache
from statepin.model.traversal import reach
from statepin.source.files.cache import Cache
from statepin.source.files.import_paths import CONFTEST, ImportPaths, module_word
from statepin.source.files.index import FileIndex
from statepin.source.files.tree import SOURCE_SUFFIXES, SourceTree
from statepin.source.files.words import may_import_all

if TYPE_CHECKING:
    from statepin.analysis.file_analysis import Analyser

_OBJECTS_BETWEEN_COLLECTIONS = 1_500_000
"""About 200 MB. Where the collector is off, collecting sooner would only cost time."""

_Importers = dict[str, list[tuple[str, list[str] | None]]]
"""For each module, its importers with the names that each takes, or None if it can reach them all."""


class Worklist:
    """Starts from the files that name a framework, and follows what each exports to its importers."""

    def __init__(self, tree: SourceTree, source_roots: Sequence[str], cache: Cache, index: FileIndex) -> None:
        self._tree = tree
        self._index = index
        self._roots = ImportRoots(tree.paths, source_roots, FOREIGN_PACKAGES)
        self._importers_by_word: dict[str, _Importers] = {}
        self._pausing = frozenset(reach(self._importing_a_pause(), self._all_importers))
        self._cache = SummaryCache(cache, index, ImportPaths(tree.paths), list(source_roots), self._pausing)
        self._texts: dict[str, str] = {}

    def summaries(self, named: Collection[str]) -> list[FileSummary]:
        """Returns the summary of each file that matters. The `named` files always do, for their syntax."""
        tracked: dict[str, dict[str, Role]] = {path: {} for path in self._starting_files(named)}
        done: dict[str, FileSummary] = {}
        waiting = set(tracked)
        while waiting:
            # A file that nothing imports waits until all its names are known, so it is analysed once.
            batch = sorted(filter(self._is_imported, waiting)) or sorted(waiting)
            waiting.difference_update(batch)
            done.update({path: self._summary(path, tracked[path]) for path in batch})
            for path in batch:
                for importer, name, role in self._uses(path, done[path]):
                    if tracked.setdefault(importer, {}).get(name, -1) < role:
                        tracked[importer][name] = role
                        waiting.add(importer)
        for path, summary in done.items():
            self._index.consulted.files.update(opened for opened, _ in summary.digests)
            self._index.consulted.modules.update([module_word(path), *summary.sought])
        return [
            summary
            for path, summary in sorted(done.items())
            if path in named or not (summary.problems and self._is_bystander(path, tracked[path]))
        ]

    def _is_bystander(self, path: str, tracked: Collection[str]) -> bool:
        """Whether only its prose had a file chosen, so that its syntax is none of our business."""
        from statepin.source.files.mentions import may_mention

        names = {*KEYWORDS, *ENTRY_NAMES, *tracked}
        return path.endswith(SOURCE_SUFFIXES) and not may_mention(self._tree, path, names)

    def _starting_files(self, named: Collection[str]) -> Iterator[str]:
        always = {*named, *self._index.unreadable()}
        for path in self._tree.paths:
            if path.endswith(SOURCE_SUFFIXES):
                if path in always or self._index.keywords(path):
                    yield path
            elif path.rpartition("/")[2] in MANIFESTS:
                yield path

    def _importing_a_pause(self) -> Iterator[str]:
        for words in (dotted.split(".") for dotted in sorted(PAUSING)):
            for path, module, names in (each for word in words[-2:] for each in self._index.importers(word)):
                if module.startswith(words[0]) and (not names or {*names} & {*words, "*"}):
                    yield path

    def _all_importers(self, path: str) -> Iterator[str]:
        # An import of nothing but dots ends in no word.
        for word in (module_word(path), "") if path.endswith(".py") else ():
            yield from (user for user, _ in self._importers_with(word).get(path, ()))

    def _is_imported(self, path: str) -> bool:
        if path.endswith(CONFTEST):
            return True
        return path.endswith(".py") and self._index.is_in_an_import(module_word(path))

    def _summary(self, path: str, tracked: dict[str, Role]) -> FileSummary:
        summary = self._cache.get(path, tracked)
        if summary is None:
            summary = self._analyser.summary(path, tracked)
            self._cache.put(path, tracked, summary)
            if gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS:
                gc.collect(0)
        return summary

    @cached_property
    def _analyser(self) -> Analyser:
        """A run that finds every summary in the cache never imports the parser."""
        from statepin.analysis.file_analysis import Analyser

        return Analyser(self._tree, self._roots, self._index.fillers(), self._pausing)

    def _uses(self, path: str, summary: FileSummary) -> Iterator[tuple[str, str, Role]]:
        """Each file that may import one of a file's exports, with each export or method that it may use."""
        exports = dict(summary.exports)
        for importer, names in self._importers(path, exports).items():
            text = self._text(importer)
            takes_all = may_import_all(text)
            used = [(name, exports[name]) for name in names if takes_all or _may_hold(text, name)]
            if used:
                relays = takes_all or importer.endswith("__init__.py")
                used += [(name, role) for name, role in summary.methods if relays or _may_hold(text, name)]
            yield from ((importer, name, role) for name, role in used)

    def _text(self, path: str) -> str:
        if path not in self._texts:
            with suppress(OSError):
                self._texts[path] = self._tree.read(path).decode("latin-1")
        return self._texts.get(path, "")

    def _importers(self, path: str, exports: Collection[str]) -> dict[str, list[str]]:
        """For each file that imports from this one, the exports that it can reach."""
        found: dict[str, set[str]] = defaultdict(set)
        for word in {module_word(path), *exports, "*"} if exports and path.endswith(".py") else ():
            for user, taken in self._importers_with(word).get(path, ()):
                found[user].update(exports if taken is None else [name for name in taken if name in exports])
        if exports and path.rpartition("/")[2] == CONFTEST:
            for user in self._index.modules_under(path.removesuffix(CONFTEST)):
                found[user].update(exports)
        return {user: sorted(names) for user, names in sorted(found.items()) if names and user != path}

    def _importers_with(self, word: str) -> _Importers:
        """Worked out once, since thousands of files may both offer and import a word such as `StateGraph`."""
        if word not in self._importers_by_word:
            importers: _Importers = defaultdict(list)
            for user, imported, taken in self._index.importers(word):
                if (target := self._roots.find(user, imported)) is not None:
                    importers[target].append((user, taken if taken and "*" not in taken else None))
                    for child in filter(None, [self._roots.child(target, name) for name in taken]):
                        importers[child].append((user, None))
            self._importers_by_word[word] = importers
        return self._importers_by_word[word]


def _may_hold(text: str, name: str) -> bool:
    # A name that isn't ASCII has many spellings in bytes.
    return name in text or not name.isascii()
