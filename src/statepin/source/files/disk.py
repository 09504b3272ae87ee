"""Lists and reads a project's files on disk, with an editor's unsaved text laid over them."""

import errno
import json
import os
import stat
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from statepin.source.files.cache import Cache
from statepin.source.files.ignores import Patterns
from statepin.source.files.tree import MAX_NOTEBOOK_BYTES
from statepin.source.files.walk import Listing, Walker, stamp_of

# The same names read differently under another locale.
_LISTINGS = f"folders in {sys.getfilesystemencoding()}"


def is_under(path: str, places: Sequence[str]) -> bool:
    """Whether a root-relative path is one of some files or folders, or lies below one."""
    return "" in places or any(path == place or path.startswith(f"{place}/") for place in places)


class DiskTree:
    """A `SourceTree` of what the project doesn't ignore, and of the `named` files and folders in any case."""

    def __init__(
        self,
        root: Path,
        *,
        exclude: Sequence[Patterns] = (),
        named: Sequence[str] = (),
        overlays: Mapping[str, bytes] | None = None,
        cache_dir: Path | None = None,
    ) -> None:
        self.root = root
        self.overlays = overlays or {}
        self._prefix = os.path.join(root, "")
        folders = ["", *(f"{path}/" for path in named if path and os.path.isdir(root / path))]
        self.walker = Walker(root, exclude, folders)
        self._files = {path for path in named if path and f"{path}/" not in folders}
        self._stamps: dict[str, str | None] = {}
        self._cache = Cache(cache_dir)
        self.opened: set[str] = set()
        """The files that were read since it was last cleared."""

    @cached_property
    def paths(self) -> Sequence[str]:
        """The wanted files, sorted, relative to the root, with forward slashes."""
        stored = json.loads(self._cache.get(_LISTINGS) or "{}")
        remembered = {folder: Listing(*listing) for folder, listing in stored.items()}
        found = {*self.walker.files(remembered), *self._files}
        if self.walker.listings != remembered:
            self._cache.put(_LISTINGS, json.dumps(self.walker.listings).encode())
        return sorted(found | {path for path in self.overlays.keys() - found if not self.excludes(path)})

    def excludes(self, path: str) -> bool:
        """Whether a file of this path would be left out. It need not exist, so a revision's files can ask."""
        return path not in self._files and self.walker.skips(path)

    def read(self, path: str) -> bytes:
        """Returns a file's bytes, or raises OSError."""
        self.opened.add(path)
        if path in self.overlays:
            return self.overlays[path]
        # The stamp must be the older of the two, or a cache could keep old bytes under a new stamp.
        self.stamp(path)
        with open(self._prefix + path, "rb", buffering=0, opener=_without_waiting) as stream:
            _refuse_if_endless(os.fstat(stream.fileno()))
            return stream.read()

    def stamp(self, path: str) -> str | None:
        """A cheap token that changes whenever a file's bytes do, or None if only the bytes can tell."""
        if path not in self._stamps:
            try:
                self._stamps[path] = None if path in self.overlays else stamp_of(os.stat(self._prefix + path))
            except OSError:
                self._stamps[path] = None
        return self._stamps[path]


def _refuse_if_endless(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "not a regular file")
    if status.st_size > MAX_NOTEBOOK_BYTES:
        raise OSError(
            errno.EFBIG, f"larger than the limit of {MAX_NOTEBOOK_BYTES // 1_000_000} MB for any file"
        )


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
