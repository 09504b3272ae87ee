"""Surveys from earlier runs. One holds while the layout and the files that it opened are unchanged."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module

from statepin.analysis.results import Role, Survey
from statepin.codec import SharingCodec
from statepin.frameworks import FRAMEWORK_PACKAGES
from statepin.model.behaviour import Behaviour
from statepin.model.graph import Graph
from statepin.model.schema import Field, Schema
from statepin.source.cache import Cache
from statepin.source.index import FileIndex

_FRAMEWORKS = {
    package.__name__: import_module(f"{package.__name__}.description").FRAMEWORK
    for package in FRAMEWORK_PACKAGES
}


class SurveyCache:
    def __init__(self, cache: Cache, index: FileIndex, layout: str) -> None:
        self._cache = cache
        self._index = index
        self._heading = f"{layout}\n".encode()
        self._codec = SharingCodec([Graph, Schema, Field, Behaviour], _FRAMEWORKS)

    def get(self, path: str, names: Mapping[str, Role]) -> Survey | None:
        stored = self._cache.get(_label(path, names)) or b""
        if not stored.startswith(self._heading):
            return None
        try:
            survey: Survey = self._codec.loads(stored.removeprefix(self._heading))
        except ValueError:
            return None
        is_current = all(digest and self._index.digest(opened) == digest for opened, digest in survey.digests)
        return survey if is_current else None

    def put(self, path: str, names: Mapping[str, Role], survey: Survey) -> None:
        # A problem may pass, as a lack of memory does.
        if self._cache.folder is not None and not survey.problems:
            with suppress(ValueError):
                self._cache.put(_label(path, names), self._heading + self._codec.dumps(survey))


def _label(path: str, names: Mapping[str, Role]) -> str:
    return f"survey {path} {' '.join(f'{name}={role}' for name, role in sorted(names.items()))}"
