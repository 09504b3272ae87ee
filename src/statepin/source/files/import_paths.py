"""Which of a project's paths can change what an import means. Adding or removing any other changes nothing.

A warm run imports this, so it keeps to modules that load at once.
"""

from collections.abc import Iterable, Sequence

from statepin.source.files.index import digest_of_values

CONFTEST = "conftest.py"
"""pytest offers its fixtures to every file in its folder and below, with no import."""
_ALWAYS_SOUGHT = ("__init__", "setup")


def module_word(path: str) -> str:
    """The last part of the name that a file or a package is imported by."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


class ImportPaths:
    """The layout of a project's modules, as far as imports depend on it."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._modules: dict[str, list[str]] = {}
        folders, manifests = set(), []
        for path in paths:
            folder, _, name = path.rpartition("/")
            if name.endswith(".py"):
                folders.add(folder)
                self._modules.setdefault(name[:-3], []).append(path)
            elif not name.endswith(".ipynb"):
                manifests.append(path)
        # A module hides a bare folder of the same name.
        words = {*_ALWAYS_SOUGHT, *(word for folder in folders for word in folder.split("/"))}
        self._frame = digest_of_values(sorted(folders), manifests, self._named(words))

    def digest(self, sought: Iterable[str]) -> str:
        """Stays the same while imports that end in these words lead to the same files."""
        return digest_of_values(self._frame, self._named(sought))

    def _named(self, words: Iterable[str]) -> list[str]:
        return [path for word in sorted(self._modules.keys() & words) for path in self._modules[word]]
