"""Finds the file that an import means, in a repository that may hold many projects and scripts."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from posixpath import commonpath, dirname, join, normpath

from statepin.source.files.tree import INSTALLED, is_installed

_INSTALLED_ROOT = INSTALLED.rstrip("/")
_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "langgraph.json")


class ImportRoots:
    """A module is named by its file's path, or by its folder's if it is a package with no `__init__.py`."""

    def __init__(self, paths: Sequence[str], source_roots: Sequence[str], foreign: Collection[str]) -> None:
        self._files = frozenset(paths)
        self._packages = {dirname(path) for path in paths if f"/{path}".endswith("/__init__.py")}
        self._folders = {""}
        for folder in {path.rpartition("/")[0] for path in paths if path.endswith(".py")}:
            while folder not in self._folders:
                self._folders.add(folder)
                folder = dirname(folder)
        self._configured = [tidy(root) for root in source_roots]
        self._foreign = {*foreign, *sys.stdlib_module_names}
        self._found: dict[tuple[str, str], str | None] = {}
        self._names: dict[str, str] = {}
        self._distant: dict[str, list[str]] = defaultdict(list)
        for folder in sorted(self._folders - {""}):
            parent, _, name = folder.rpartition("/")
            if not self._is_package(parent) and (self._is_package(folder) or self._is_project_root(parent)):
                self._distant[name].append(parent)

    def find(self, importer: str, module: str) -> str | None:
        """Returns the module that an import names, or None if that is outside the project."""
        key = (importer.rpartition("/")[0], module)
        if key not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    def has_file(self, path: str) -> bool:
        """Whether the project has a file."""
        return path in self._files

    def child(self, package: str, name: str) -> str | None:
        """Returns a package's submodule, if it has one of that name."""
        folder = folder_of(package)
        return None if folder is None else self._at(join(folder, name))

    def module_name(self, path: str) -> str:
        """Returns the dotted name that a file is most likely imported by."""
        if path not in self._names:
            self._names[path] = self._name(path)
        return self._names[path]

    def _name(self, path: str) -> str:
        stem = path.rpartition(".")[0].removesuffix("/__init__")
        root = dirname(path)
        while root and self._is_package(root):
            root = dirname(root)
        for folder in _upwards(root):
            if folder in (*self._configured, _INSTALLED_ROOT) or (
                folder.rpartition("/")[2] == "src" and not self._is_package(folder)
            ):
                root = folder
                break
        return stem[len(root) :].strip("/").replace("/", ".")

    def _is_package(self, folder: str) -> bool:
        return folder in self._packages

    def _is_project_root(self, folder: str) -> bool:
        folder = dirname(folder) if folder.rpartition("/")[2] == "src" else folder
        return any(join(folder, marker) in self._files for marker in _PROJECT_MARKERS)

    def _at(self, stem: str) -> str | None:
        for path in (join(stem, "__init__.py"), f"{stem}.py"):
            if path in self._files:
                return path
        return stem if stem in self._folders else None

    def _search(self, folder: str, module: str) -> str | None:
        relative = module.lstrip(".").replace(".", "/")
        if module.startswith("."):
            for _ in range(len(module) - len(module.lstrip(".")) - 1):
                folder = dirname(folder)
            return self._at(join(folder, relative).rstrip("/"))
        top = module.partition(".")[0]
        if top in self._foreign:
            return None
        found = [
            path for root in self._roots(folder, top) if (path := self._at(join(root, relative))) is not None
        ]
        # As in Python, a real module anywhere wins over a bare folder.
        return next((path for path in found if path in self._files), found[0] if found else None)

    def _roots(self, folder: str, top: str) -> Iterator[str]:
        if is_installed(f"{folder}/"):
            yield _INSTALLED_ROOT
            return
        around = list(_upwards(folder))
        nearest = next((each for each in around if not self._is_package(each)), "")
        yield nearest
        yield from self._configured
        for each in around:
            if not self._is_package(each):
                yield from (each, join(each, "src"))
        yield from around
        distant = self._distant.get(top, [])
        closeness = {root: len(commonpath([root, folder])) for root in distant}
        closest = [root for root in distant if closeness[root] == max(closeness.values())]
        if len(closest) == 1:
            yield closest[0]
        yield _INSTALLED_ROOT


def folder_of(module: str) -> str | None:
    """Returns the folder that holds a package's modules, or None if it is no package."""
    if module.rpartition("/")[2] == "__init__.py":
        return dirname(module)
    return None if module.endswith((".py", ".ipynb")) else module


def tidy(path: str) -> str:
    """Returns a relative path in its normal form, which is empty for the root."""
    path = normpath(path)
    return "" if path == "." else path


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        folder = folder.rpartition("/")[0]
        yield folder
