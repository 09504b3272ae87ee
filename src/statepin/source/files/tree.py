"""The files of one version of a project, wherever they are kept."""

from collections.abc import Mapping, Sequence
from typing import Protocol

SOURCE_SUFFIXES = (".py", ".ipynb")
MANIFEST_NAMES = ("langgraph.json", "pyproject.toml", "setup.cfg")
MAX_NOTEBOOK_BYTES = 100_000_000
"""No larger file of any kind is read."""
INSTALLED = "<installed>/"
"""What the path of a file in an installed package starts with."""


def is_installed(path: str) -> bool:
    """Whether a path is in an installed package, and not in the project."""
    return path.startswith(INSTALLED)


def is_wanted(name: str) -> bool:
    """Whether a file with this name belongs in a tree."""
    return name.endswith(SOURCE_SUFFIXES) or name in MANIFEST_NAMES


class SourceTree(Protocol):
    """Lists and reads the files that statepin looks at."""

    @property
    def paths(self) -> Sequence[str]:
        """The wanted files, sorted, relative to the project root, with forward slashes."""

    def read(self, path: str) -> bytes:
        """A file's bytes. Raises OSError if they can't be had."""

    def stamp(self, path: str) -> str | None:
        """A cheap token that changes whenever the bytes do, or None if only the bytes can tell."""


class MemoryTree:
    """A tree of files that are given outright."""

    def __init__(self, files: Mapping[str, str | bytes]) -> None:
        self._files = files
        self.paths = sorted(path for path in files if is_wanted(path.rpartition("/")[2]))

    def read(self, path: str) -> bytes:
        content = self._files[path]
        return content.encode() if isinstance(content, str) else content

    def stamp(self, path: str) -> str | None:
        return None
