"""Questions about a file's text, whose answers are kept so that a later run need not open the file."""

import json
import re
from collections.abc import Callable

from statepin.frameworks import VERBS
from statepin.source.cache import Cache
from statepin.source.files import SourceFile, SourceFiles
from statepin.source.index import FileIndex
from statepin.source.words import mentions, methods_in

_ENTRY = "glances"


class Glances:
    def __init__(self, files: SourceFiles, index: FileIndex, cache: Cache) -> None:
        self._files = files
        self._index = index
        self._cache = cache
        self._stored: dict[str, bool] = json.loads(cache.get(_ENTRY) or "{}")
        self._answers: dict[str, bool] = {}

    def is_broken(self, path: str) -> bool:
        return self._answer(path, "is broken", lambda file: bool(file.problems))

    def mentions(self, path: str, name: str) -> bool:
        return self._answer(path, f"mentions {name}", lambda file: mentions(file.text, name))

    def matches(self, path: str, pattern: str) -> bool:
        return self._answer(path, f"matches {pattern}", lambda file: bool(re.search(pattern, file.text)))

    def uses_verbs(self, path: str) -> bool:
        return self._answer(path, "uses verbs", lambda file: not methods_in(file.text).isdisjoint(VERBS))

    def save(self) -> None:
        if self._answers != self._stored:
            self._cache.put(_ENTRY, json.dumps(self._answers).encode())

    def _answer(self, path: str, question: str, work_out: Callable[[SourceFile], bool]) -> bool:
        # A notebook and a module may have the same bytes, but not the same text.
        key = f"{self._index.digest(path)} {path[-3:]} {question}"
        answer = self._answers.get(key, self._stored.get(key))
        if answer is None:
            file = self._files.get(path)
            answer = work_out(file)
            if file.problems or file.digest != self._index.digest(path):
                # A problem may pass, and a file may change while it is checked.
                return answer
        self._answers[key] = answer
        return answer
