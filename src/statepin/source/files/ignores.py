"""Decides which paths .gitignore files and the `exclude` setting leave out."""

import fnmatch
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns(NamedTuple):
    """Lines in .gitignore syntax, and how a root-relative path looks from where they were written."""

    lines: Sequence[str]
    folder: str = ""
    """For a file below the root, its folder, ending in a slash."""
    prefix: str = ""
    """For a file above the root, the way down from it, ending in a slash."""
    final: bool = False
    """Whether what they leave out stays out, whatever a deeper file says."""

    def seen(self, path: str) -> str:
        """A root-relative path as these patterns see it."""
        return self.prefix + path[len(self.folder) :]


class Ignores:
    """The patterns in force in one folder: those of the folders around it, and those that it adds."""

    def __init__(self, added: Sequence[Patterns], outer: "Ignores | None", named: str | None) -> None:
        """`named` is the folder, if the user asked for it by name."""
        added = [patterns for patterns in added if patterns.lines]
        self._layers: list[Patterns] = [*outer._layers, *added] if outer else added
        self._named: str = named or (outer._named if outer else "")
        self.checksum: int = outer.checksum if outer else 0
        """Changes when any of the patterns do."""
        if added or named:
            self.checksum = crc32(ascii((added, named)).encode(), self.checksum)

    def match(self, path: str) -> bool:
        """Whether an entry of the folder is left out. A folder's path ends in a slash."""
        ignored = False
        for patterns in self._layers:
            verdict = self._verdict(patterns, path)
            if verdict and patterns.final:
                return True
            if verdict is not None and not patterns.final:
                ignored = verdict
        return ignored

    def _verdict(self, patterns: Patterns, path: str) -> bool | None:
        """What the last line that matches says, or None if none does."""
        path, named = patterns.seen(path), patterns.seen(self._named)
        if _prefilter(tuple(patterns.lines)).search(f"/{path.rstrip('/')}"):
            for line in reversed(patterns.lines):
                # A line from above a named folder doesn't count if it would leave out all that is in it.
                if _matches(line, path) and not (named and _matches(line, f"{named}*/")):
                    return not line.startswith("!")
        return None


@lru_cache(maxsize=1024)
def compile_pattern(line: str) -> "GitIgnoreSpec":
    """Compiles one line of a .gitignore file. As in git, a malformed line matches nothing."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return GitIgnoreSpec([])


def _matches(line: str, path: str) -> bool:
    """Whether a line matches the path itself. Unlike git, pathspec also matches all below a match."""
    glob = (line if line.endswith("\\ ") else line.rstrip(" ")).removeprefix("!")
    if glob.endswith("/") and not path.endswith("/"):
        return False
    glob, path = glob.removesuffix("/"), path.removesuffix("/")
    if "/" not in glob:
        return compile_pattern(glob).match_file(path.rpartition("/")[2])
    # No file's name holds a null, so nothing can lie below such a match.
    return compile_pattern(f"{glob}/*/\0" if glob.endswith("/**") else f"{glob}/\0").match_file(f"{path}/\0")


@lru_cache(maxsize=256)
def _prefilter(lines: tuple[str, ...]) -> re.Pattern[str]:
    """Finds every path that a line may match, and a few more, so that most runs needn't load pathspec."""
    globs = [line.removeprefix("!").rstrip(" ").strip("/") for line in lines if not line.startswith("#")]
    # In fnmatch a star crosses slashes, there are no escapes, and only plain brackets mean the same.
    globs = [re.sub(r"\*\*/|\\.?|\[(?!\w+\]).*", "*", glob) for glob in globs if glob]
    return re.compile(f"/(?:{'|'.join(map(fnmatch.translate, globs))})" if globs else "$^")
