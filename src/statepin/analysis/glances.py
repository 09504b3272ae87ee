"""Questions about files that need no parser. The answers are kept, so a later run need not open the files."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

from statepin.analysis.frameworks import GRAPH_METHODS
from statepin.analysis.resolve.imports import ImportRoots
from statepin.source.files.cache import Cache
from statepin.source.files.import_paths import module_word
from statepin.source.files.index import FileIndex, digest_of_values
from statepin.source.files.words import mentions, methods_in
from statepin.source.syntax.source_file import SourceFile, SourceFiles

_ENTRY = "glances"

Answer = TypeVar("Answer")
_Imports = dict[str, list[tuple[str, list[str] | None]]]
"""For each module, its importers with the names that each takes, or None if it can reach them all."""


class Glances:
    def __init__(
        self, files: SourceFiles, index: FileIndex, roots: ImportRoots, layout: str, cache: Cache
    ) -> None:
        """The layout changes with anything that the roots depend on."""
        self._files = files
        self._index = index
        self._roots = roots
        self._imports = digest_of_values(layout, index.digest_of_imports())
        self._cache = cache
        self._stored: dict[str, Any] = json.loads(cache.get(_ENTRY) or "{}")
        self._answers: dict[str, Any] = {}
        self._by_word: dict[str, _Imports] = {}

    def is_broken(self, path: str) -> bool:
        return self._answer(path, "is broken", lambda file: bool(file.problems))

    def mentions(self, path: str, name: str) -> bool:
        return self._answer(path, f"mentions {name}", lambda file: mentions(file.text, name))

    def matches(self, path: str, pattern: str) -> bool:
        return self._answer(path, f"matches {pattern}", lambda file: bool(re.search(pattern, file.text)))

    def uses_verbs(self, path: str) -> bool:
        return self._answer(
            path, "uses verbs", lambda file: not methods_in(file.text).isdisjoint(GRAPH_METHODS)
        )

    def is_imported(self, path: str) -> bool:
        """Whether any import may mean it."""
        return path.endswith(".py") and self._about_imports(
            path, lambda: self._index.is_in_an_import(module_word(path))
        )

    def importers(self, path: str, exports: Collection[str]) -> dict[str, list[str]]:
        """For each file that imports from this one, the exports that it can reach."""
        if not (exports and path.endswith(".py")):
            return {}
        return self._about_imports(f"{' '.join(exports)} from {path}", lambda: self._importers(path, exports))

    def save(self) -> None:
        if self._answers != self._stored:
            self._cache.put(_ENTRY, json.dumps(self._answers).encode())

    def _answer(self, path: str, question: str, work_out: Callable[[SourceFile], bool]) -> bool:
        # A notebook and a module may have the same bytes, but not the same text.
        key = f"{self._index.digest(path)} {path[-3:]} {question}"
        answer: bool | None = self._answers.get(key, self._stored.get(key))
        if answer is None:
            file = self._files.get(path)
            answer = work_out(file)
            if file.problems or file.digest != self._index.digest(path):
                # A problem may pass, and a file may change while it is checked.
                return answer
        self._answers[key] = answer
        return answer

    def _about_imports(self, question: str, work_out: Callable[[], Answer]) -> Answer:
        key = f"{self._imports} {question}"
        if key not in self._answers:
            self._answers[key] = self._stored[key] if key in self._stored else work_out()
        return cast(Answer, self._answers[key])

    def _importers(self, path: str, exports: Collection[str]) -> dict[str, list[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for word in {module_word(path), *exports, "*"}:
            for user, taken in self._imports_with(word).get(path, ()):
                found[user].update(exports if taken is None else [name for name in taken if name in exports])
        return {user: sorted(names) for user, names in sorted(found.items()) if names and user != path}

    def _imports_with(self, word: str) -> _Imports:
        """Worked out once, since thousands of files may both offer and import a word such as `StateGraph`."""
        if word not in self._by_word:
            imports: _Imports = defaultdict(list)
            for user, imported, taken in self._index.importers(word):
                if (target := self._roots.find(user, imported)) is not None:
                    imports[target].append((user, taken if taken and "*" not in taken else None))
                    for child in filter(None, [self._roots.child(target, name) for name in taken]):
                        imports[child].append((user, None))
            self._by_word[word] = imports
        return self._by_word[word]
