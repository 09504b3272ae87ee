"""Named pieces of data, kept between runs. Any fault in the folder is a miss, never an error.

A warm run imports this before anything else, so it keeps to modules that load at once.
"""

import os
import sys
import zlib

from statepin.source.files.atomic import replace_file

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_MARKERS = {".gitignore": b"*\n", "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n"}
_code_stamps: list[str] = []


def code_stamp() -> str:
    """Changes when statepin itself does, so that no other build's results are trusted."""
    if not _code_stamps:
        parts = [sys.version]
        folders = [_PACKAGE]
        for folder in folders:
            for entry in os.scandir(folder):
                if entry.name.endswith(".py"):
                    status = entry.stat()
                    parts.append(f"{entry.path}:{status.st_size}:{status.st_mtime_ns}")
                elif entry.name != "__pycache__" and entry.is_dir():
                    folders.append(entry.path)
        _code_stamps.append(f"{zlib.crc32(ascii(sorted(parts)).encode()):08x}")
    return _code_stamps[0]


class Cache:
    """A folder of named entries, each good only for the build of statepin that wrote it."""

    def __init__(self, folder: str | os.PathLike[str] | None, section: str = "") -> None:
        """With no folder, nothing is kept. Each section has entries of its own."""
        self.folder = None if folder is None else os.fspath(folder)
        self._section = section

    def get(self, name: str) -> bytes | None:
        """Returns an entry, or None if it is missing, damaged or from another build."""
        if self.folder is None:
            return None
        name = f"{self._section} {name}"
        try:
            with open(self._path(name), "rb") as file:
                header, body = file.readline(), file.read()
        except OSError:
            return None
        return body if header == _header(name, body) else None

    def put(self, name: str, body: bytes) -> None:
        """Stores an entry, if the folder can be written."""
        if self.folder is None:
            return
        name = f"{self._section} {name}"
        try:
            if not os.path.isdir(self.folder):
                os.makedirs(self.folder, exist_ok=True)
                for marker, content in _MARKERS.items():
                    replace_file(os.path.join(self.folder, marker), content)
            replace_file(self._path(name), _header(name, body) + body)
        except OSError:
            return

    def _path(self, name: str) -> str:
        # Two names may share a file: the header tells them apart.
        label = ascii(name).encode()
        return f"{self.folder}/{zlib.crc32(label):08x}{zlib.adler32(label):08x}"


def _header(name: str, body: bytes) -> bytes:
    return f"{code_stamp()} {zlib.crc32(body):08x} {name!a}\n".encode()
