"""Lists a project's folders, reusing the last run's listing of each one that hasn't changed."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from statepin.source.files.ignores import Ignores, Patterns
from statepin.source.files.tree import is_wanted

LOCK_NAME = "statepin.lock"
_TOOL_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__", "__pypackages__"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_MARKS = frozenset({".gitignore", LOCK_NAME, *_ENVIRONMENT_MARKS})
_SECOND = 1_000_000_000


class Listing(NamedTuple):
    """What was found in one folder. The names of subfolders end in a slash."""

    stamp: str | None
    entries: list[str]
    """The subfolders, and the files of the kinds that statepin reads."""
    marks: list[str]
    """The names that say something of the folder itself, such as `.gitignore` or `pyvenv.cfg`."""
    checksum: int
    """The checksum of the ignore patterns that were in force."""
    kept: list[str]
    """The entries that those patterns don't leave out."""


def stamp_of(status: os.stat_result) -> str | None:
    """A token that changes with a file, or None if it changed within this tick of the file's clock."""
    # On Windows, ctime is when the file was made.
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    # Whole seconds are the sign of a file system that keeps nothing finer.
    tick = _SECOND // 20 if changed % _SECOND else 2 * _SECOND
    if abs(time.time_ns() - changed) < tick:
        return None
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def is_tool_folder(name: str) -> bool:
    """Whether a folder of this name belongs to a tool, as `.git` and `node_modules` do."""
    return name.startswith(".") or name in _TOOL_FOLDERS


def parent_of(path: str) -> str:
    """The folder of a root-relative file or folder: empty for the root, or else ending in a slash."""
    return path[: path.rstrip("/").rfind("/") + 1]


def way_down(folder: Path, root: Path) -> str:
    """The root as seen from a folder above it, ending in a slash. Empty from any other folder."""
    return "".join(f"{part}/" for part in root.parts[len(folder.parts) :]) if folder in root.parents else ""


class Walker:
    """Walks a project's folders, past those that are ignored or hold a virtual environment."""

    def __init__(self, root: Path, exclude: Sequence[Patterns], starts: Sequence[str]) -> None:
        """The `starts` are folders to enter even if they would be skipped."""
        self._starts = starts
        self._root = os.path.join(root, "")
        self._ignores: dict[str, Ignores] = {}
        self._outermost = [*exclude, *_patterns_above(root)]
        self.listings: dict[str, Listing] = {}
        self.unreadable: dict[str, str] = {}
        """Each folder that couldn't be listed, with the reason."""

    def files(self, remembered: Mapping[str, Listing]) -> Iterator[str]:
        """Yields each file's root-relative path. `remembered` holds the `listings` of an earlier walk."""
        pending = [*self._starts]
        while pending:
            if (folder := pending.pop()) in self.listings:
                continue
            try:
                listing = self.listings[folder] = self._list(folder, remembered.get(folder))
            except FileNotFoundError:
                continue
            except OSError as error:
                self.unreadable[folder] = error.strerror or str(error)
                continue
            if folder in self._starts or not any(mark in listing.marks for mark in _ENVIRONMENT_MARKS):
                for name in listing.kept:
                    if name[-1] == "/":
                        pending.append(folder + name)
                    else:
                        yield folder + name

    def skips(self, path: str) -> bool:
        """Whether the walk would pass over a file, which need not exist."""
        steps = [path]
        while (folder := parent_of(steps[-1])) not in self._starts:
            steps.append(folder)
            name = folder[len(parent_of(folder)) : -1]
            marked = any(os.path.exists(self._root + folder + mark) for mark in _ENVIRONMENT_MARKS)
            if marked or is_tool_folder(name):
                return True
        return any(self._ignores_in(parent_of(step)).match(step) for step in reversed(steps))

    def _list(self, folder: str, old: Listing | None) -> Listing:
        stamp = stamp_of(os.stat(self._root + folder))
        if old and stamp and old.stamp == stamp:
            entries, marks = old.entries, old.marks
        else:
            entries, marks = _scan(self._root + folder)
        ignores = self._ignores_in(folder, ".gitignore" in marks)
        if old and old.checksum != ignores.checksum:
            old = None
        if old and old.entries == entries:
            kept = old.kept
        else:
            judged, spared = (set(old.entries), set(old.kept)) if old else ((), ())
            kept = [
                name
                for name in entries
                if (name in spared if name in judged else not ignores.match(folder + name))
            ]
        return Listing(stamp, entries, marks, ignores.checksum, kept)

    def _ignores_in(self, folder: str, may_have_file: bool = True) -> Ignores:
        if folder not in self._ignores:
            own = [Patterns(_lines(f"{self._root}{folder}.gitignore"), folder)] if may_have_file else []
            outer = self._ignores_in(parent_of(folder)) if folder else None
            named = folder if folder in self._starts else None
            self._ignores[folder] = Ignores(own if folder else self._outermost + own, outer, named)
        return self._ignores[folder]


def _scan(folder: str) -> tuple[list[str], list[str]]:
    entries, marks = [], []
    with os.scandir(folder) as found:
        for entry in found:
            name = entry.name
            if name in _MARKS:
                marks.append(name)
            # Like git, we don't follow links to folders, so no loop is ever entered.
            elif entry.is_dir(follow_symlinks=False):
                if not is_tool_folder(name):
                    entries.append(f"{name}/")
            # Emacs names its lock files `.#app.py`, and macOS its resource forks `._app.py`.
            elif is_wanted(name) and not name.startswith((".#", "._")):
                entries.append(name)
    return sorted(entries), sorted(marks)


def _lines(file: str | Path) -> list[str]:
    if not os.path.isfile(file):
        return []
    try:
        with open(file, "rb") as stream:
            return stream.read().decode(errors="surrogateescape").removeprefix("\ufeff").splitlines()
    except OSError:
        return []


def _patterns_above(root: Path) -> list[Patterns]:
    """What the repository around the root ignores, the weakest first."""
    found: list[Patterns] = []
    for folder in (root, *root.parents):
        prefix = way_down(folder, root)
        if prefix:
            found.insert(0, Patterns(_lines(folder / ".gitignore"), prefix=prefix))
        if os.path.exists(folder / ".git"):
            return [Patterns(_lines(folder / ".git/info/exclude"), prefix=prefix), *found]
    return []
