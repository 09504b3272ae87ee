"""Writes a file so that a reader, or a crash, sees all of the old bytes or all of the new."""

import os
import stat


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replaces one of the user's files. Keeps its permissions, and writes through a symbolic link."""
    target = os.path.realpath(path)
    mode = stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else None
    replace_file(target, data, durable=True, mode=mode)


def replace_file(path: str, data: bytes, *, durable: bool = False, mode: int | None = None) -> None:
    """Writes a scratch file and renames it to the path. If `durable`, the bytes reach the disk first."""
    scratch = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode is not None:
            os.chmod(scratch, mode)
        os.replace(scratch, path)
    except BaseException:
        if os.path.exists(scratch):
            os.unlink(scratch)
        raise
