"""Reads the source of installed packages, editable ones too, and lays it beside a project's files."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from statepin.source.files.tree import INSTALLED, SourceTree
from statepin.source.files.walk import stamp_of

# How the import hooks that setuptools, hatchling and pdm write for an editable install name its folders.
_HOOK_FILES = ("__editable__", "_editable_impl_")
_HOOK_ENTRY = re.compile(r"""['"](\w+)['"][:,] ['"]([^'"\n]+)['"]""")


def stamp_at(path: str | Path) -> str | None:
    """Like `stamp_of`, for a path. It is empty if nothing is there."""
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return ""


class InstalledPackages:
    """The top-level packages in the folders of an environment."""

    def __init__(self, sites: Sequence[Path]) -> None:
        self._sites = sites
        self._files: dict[str, dict[str, Path]] = {}
        self.stamps: dict[str, str | None] = {}
        """Each file and folder that was looked at, as it was then."""

    @cached_property
    def places(self) -> dict[str, list[Path]]:
        """Each package's folders, of which a namespace has several, or its one file."""
        places: dict[str, list[Path]] = {}
        folders = list(self._sites)
        for folder in folders:
            for name in self._listing(folder):
                if name.endswith(".pth") and folder in self._sites:
                    lines = self.text(folder / name).splitlines()
                    added = [folder / line.strip() for line in lines if not line.startswith(("#", "import"))]
                    folders += [each for each in added if each not in folders]
                elif name.startswith(_HOOK_FILES) and name.endswith(".py"):
                    for package, path in _HOOK_ENTRY.findall(self.text(folder / name)):
                        places.setdefault(package, []).append(_package_at(path))
                elif (package := name.removesuffix(".py")).isidentifier():
                    places.setdefault(package, []).append(folder / name)
        return places

    def requirements(self, packages: Collection[str]) -> dict[str, set[str]]:
        """For each of the packages that a distribution lists the files of, the names that it requires."""
        found: dict[str, set[str]] = {}
        for site in self._sites if packages else ():
            for name in filter(lambda name: name.endswith(".dist-info"), self._listing(site)):
                # The folder's stamp stands for its files, and `importlib.metadata` is ten times slower.
                record = f"\n{_read(site / name / 'RECORD')}"
                for package in packages:
                    if f"\n{package}/" in record or f"\n{package}.py," in record:
                        metadata = _read(site / name / "METADATA").lower()
                        found.setdefault(package, set()).update(
                            re.findall(r"\nrequires-dist: *([\w.-]+)", metadata)
                        )
        return found

    def files(self, package: str) -> dict[str, Path]:
        """Maps the path that each of a package's modules has in a `TreeWithPackages` to its file."""
        if package not in self._files:
            places = reversed(self.places.get(package, ()))
            self._files[package] = dict(each for at in places for each in self._walk(INSTALLED + package, at))
        return self._files[package]

    def locate(self, path: str) -> Path:
        """Returns the file that a path in a `TreeWithPackages` stands for."""
        package = path.removeprefix(INSTALLED).partition("/")[0].removesuffix(".py")
        return self.files(package).get(path, Path(path))

    def version(self, distribution: str) -> str | None:
        """Returns the version of a distribution, if it is installed."""
        pattern = re.compile(
            rf"{distribution.replace('-', '[-_]')}-(\d+(?:\.\d+)+).*\.dist-info", re.IGNORECASE
        )
        names = (name for site in self._sites for name in self._listing(site))
        return next((found[1] for name in names if (found := pattern.fullmatch(name))), None)

    def text(self, file: Path) -> str:
        """Returns the text of a file that says what is installed, or nothing if there is no such file."""
        self.stamp(file)
        return _read(file)

    def stamp(self, path: Path) -> str | None:
        """Returns a token that changes with a file or a folder, and notes that the run depends on it."""
        return self.stamps.setdefault(str(path), stamp_at(path))

    def _walk(self, name: str, place: Path) -> Iterator[tuple[str, Path]]:
        if place.suffix == ".py":
            self.stamp(place)
            yield f"{name}.py", place
            return
        for entry in self._listing(place):
            stem = entry.removesuffix(".py")
            is_module = entry != stem or not os.path.islink(place / entry)
            if is_module and stem.isidentifier() and stem != "__pycache__":
                yield from self._walk(f"{name}/{stem}", place / entry)

    def _listing(self, folder: Path) -> list[str]:
        self.stamp(folder)
        with suppress(OSError, ValueError):
            return sorted(os.listdir(folder))
        return []


def _read(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if os.path.isfile(file) else ""


def _package_at(written: str) -> Path:
    path = Path(written.replace("\\\\", "\\"))
    if path.name == "__init__.py":
        return path.parent
    return path if path.is_dir() else path.with_suffix(".py")


class TreeWithPackages:
    """A `SourceTree` of a project's files, and of some installed packages under `INSTALLED`."""

    def __init__(self, tree: SourceTree, installed: InstalledPackages, packages: Collection[str]) -> None:
        self._tree = tree
        self._installed = installed
        self._files = {path: file for each in packages for path, file in installed.files(each).items()}
        self.paths = sorted([*tree.paths, *self._files])

    def read(self, path: str) -> bytes:
        return self._files[path].read_bytes() if path in self._files else self._tree.read(path)

    def stamp(self, path: str) -> str | None:
        return self._installed.stamp(self._files[path]) if path in self._files else self._tree.stamp(path)
