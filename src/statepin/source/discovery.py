"""A project's files as they are on disk, with unsaved text laid over them."""

import errno
import os
import stat
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from statepin.source.ignores import Patterns
from statepin.source.walk import Walker, stamp_of


def is_under(path: str, places: Sequence[str]) -> bool:
    """Whether a root-relative path is one of some files or folders, or lies below one."""
    return any(not place or path == place or path.startswith(f"{place}/") for place in places)


class DiskTree:
    """A `SourceTree` of what the project doesn't ignore, and of the `named` files and folders in any case."""

    def __init__(
        self,
        root: Path,
        *,
        exclude: Sequence[Patterns] = (),
        named: Sequence[str] = (),
        overlays: Mapping[str, bytes] | None = None,
    ) -> None:
        self.root = root
        self.overlays = overlays or {}
        self._prefix = os.path.join(root, "")
        folders = ["", *(f"{path}/" for path in named if path and os.path.isdir(root / path))]
        self.walker = Walker(root, exclude, folders)
        self._files = {path for path in named if path and f"{path}/" not in folders}
        self._stamps: dict[str, str | None] = {}

    @cached_property
    def paths(self) -> Sequence[str]:
        found = {*self.walker.files(), *self._files}
        return sorted(found | {path for path in self.overlays.keys() - found if not self.excludes(path)})

    def excludes(self, path: str) -> bool:
        """Whether a file of this path would be left out, so that another version's tree can do the same."""
        return path not in self._files and self.walker.skips(path)

    def read(self, path: str) -> bytes:
        if path in self.overlays:
            return self.overlays[path]
        # The stamp must be the older of the two, or a cache could keep old bytes under a new stamp.
        self.stamp(path)
        with open(self._prefix + path, "rb", buffering=0, opener=_without_waiting) as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                raise OSError(errno.EINVAL, "not a regular file")
            return stream.read()

    def stamp(self, path: str) -> str | None:
        if path not in self._stamps:
            try:
                self._stamps[path] = None if path in self.overlays else stamp_of(os.stat(self._prefix + path))
            except OSError:
                self._stamps[path] = None
        return self._stamps[path]


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
