"""Surveys from earlier runs. One holds while its imports lead to the same files, and those are unchanged."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module

from statepin.analysis.frameworks import FRAMEWORK_PACKAGES
from statepin.analysis.summary import FileSummary, Role
from statepin.model.behaviour import Behaviour
from statepin.model.graph import Graph
from statepin.model.schema import Field, Schema
from statepin.source.files.cache import Cache
from statepin.source.files.codec import SharingCodec
from statepin.source.files.import_paths import ImportPaths
from statepin.source.files.index import FileIndex, digest_of_values

_FRAMEWORKS = {
    package.__name__: import_module(f"{package.__name__}.description").FRAMEWORK
    for package in FRAMEWORK_PACKAGES
}


class SummaryCache:
    def __init__(self, cache: Cache, index: FileIndex, paths: ImportPaths, settings: object) -> None:
        """The settings are all else that a survey rests on."""
        self._cache = cache
        self._index = index
        self._paths = paths
        self._settings = settings
        self._codec = SharingCodec([Graph, Schema, Field, Behaviour], _FRAMEWORKS)

    def get(self, path: str, names: Mapping[str, Role]) -> FileSummary | None:
        heading, _, stored = (self._cache.get(_label(path, names)) or b"").partition(b"\n")
        try:
            survey: FileSummary = self._codec.loads(stored)
        except ValueError:
            return None
        is_current = all(digest and self._index.digest(opened) == digest for opened, digest in survey.digests)
        return survey if is_current and heading == self._heading(survey) else None

    def put(self, path: str, names: Mapping[str, Role], survey: FileSummary) -> None:
        # A problem may pass, as a lack of memory does.
        if self._cache.folder is not None and not survey.problems:
            with suppress(ValueError):
                self._cache.put(
                    _label(path, names), self._heading(survey) + b"\n" + self._codec.dumps(survey)
                )

    def _heading(self, survey: FileSummary) -> bytes:
        return digest_of_values(self._settings, self._paths.digest(survey.sought)).encode()


def _label(path: str, names: Mapping[str, Role]) -> str:
    return f"survey {path} {' '.join(f'{name}={role}' for name, role in sorted(names.items()))}"
