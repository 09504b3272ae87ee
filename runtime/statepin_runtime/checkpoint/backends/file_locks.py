"""Locks on single bytes of an empty file. The system drops them when the process dies."""

import errno
import os
import sys
import threading
from dataclasses import dataclass, field

if sys.platform == "win32":
    import msvcrt

    _BYTES = 2**31 - 1

    def _set_lock(descriptor: int, offset: int, *, held: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    _BYTES = 2**62

    def _set_lock(descriptor: int, offset: int, *, held: bool) -> None:
        # Unlike flock, these locks don't pass to a forked child, which might outlive its parent.
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN, 1, offset)


@dataclass
class _OpenFile:
    descriptor: int
    held: set[int] = field(default_factory=set)


# A process never conflicts with itself, and closing any descriptor drops all its locks on that file.
# So every store in the process goes through one descriptor, and one set of held bytes.
_files: dict[str, _OpenFile] = {}
_guard = threading.Lock()


def _forget_after_fork() -> None:
    global _guard
    _guard = threading.Lock()
    _files.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_after_fork)


def try_lock(path: str, key: int, mode: int) -> bool:
    offset = key % _BYTES
    with _guard:
        if path not in _files:
            _files[path] = _OpenFile(os.open(path, os.O_RDWR | os.O_CREAT, mode))
        file = _files[path]
        if offset in file.held:
            return False
        try:
            _set_lock(file.descriptor, offset, held=True)
        except OSError as error:
            _close_if_idle(path)
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return False
            raise
        file.held.add(offset)
        return True


def unlock(path: str, key: int) -> None:
    with _guard:
        _set_lock(_files[path].descriptor, key % _BYTES, held=False)
        _files[path].held.remove(key % _BYTES)
        _close_if_idle(path)


def _close_if_idle(path: str) -> None:
    if not _files[path].held:
        os.close(_files.pop(path).descriptor)
