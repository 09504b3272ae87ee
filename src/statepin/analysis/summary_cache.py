"""Keeps each file's summary between runs, for as long as its imports lead to the same, unchanged files."""

from collections.abc import Mapping, Set
from contextlib import suppress
from importlib import import_module

from statepin.analysis.codec import Codec
from statepin.analysis.frameworks import FRAMEWORK_PACKAGES
from statepin.analysis.summary import FileSummary, Role
from statepin.model.behaviour import Behaviour
from statepin.model.calls import Handler
from statepin.model.graph import Graph
from statepin.model.schema import Field, Schema
from statepin.source.files.cache import Cache
from statepin.source.files.import_paths import ImportPaths
from statepin.source.files.index import FileIndex, digest_of_values

_FRAMEWORKS = {
    package.__name__: import_module(f"{package.__name__}.description").FRAMEWORK
    for package in FRAMEWORK_PACKAGES
}


class SummaryCache:
    """The summaries in a cache folder."""

    def __init__(
        self, cache: Cache, index: FileIndex, paths: ImportPaths, settings: object, pausing: Set[str]
    ) -> None:
        """The settings, and the files that may pause, are all else that a summary rests on."""
        self._pausing = pausing
        self._cache = cache
        self._index = index
        self._paths = paths
        self._settings = settings
        self._fillers = sorted(index.fillers().items())
        self._codec = Codec([Graph, Schema, Field, Behaviour, Handler], _FRAMEWORKS)

    def get(self, path: str, names: Mapping[str, Role]) -> FileSummary | None:
        """Returns the summary of a file with these tracked names, if one is stored and still holds."""
        summary: FileSummary
        try:
            heading, summary = self._codec.loads(self._cache.get(_label(path, names)) or b"")
        except ValueError:
            return None
        is_current = all(
            digest and self._index.digest(opened) == digest for opened, digest in summary.digests
        )
        return summary if is_current and heading == self._heading(summary) else None

    def put(self, path: str, names: Mapping[str, Role], summary: FileSummary) -> None:
        """Stores a summary, unless it has a problem."""
        # A problem may pass, as a lack of memory does.
        if self._cache.folder is not None and not summary.problems:
            with suppress(ValueError):
                self._cache.put(_label(path, names), self._codec.dumps((self._heading(summary), summary)))

    def _heading(self, summary: FileSummary) -> str:
        fillers = [each for each in self._fillers if each[0] in summary.sought]
        pausing = [path for path, _ in summary.digests if path in self._pausing]
        return digest_of_values(self._settings, fillers, pausing, self._paths.digest(summary.sought))


def _label(path: str, names: Mapping[str, Role]) -> str:
    return f"summary {path} {' '.join(f'{name}={role}' for name, role in sorted(names.items()))}"
