"""Decides which paths .gitignore files and the `exclude` setting leave out."""

from collections.abc import Sequence
from functools import cached_property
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
        return self.prefix + path[len(self.folder) :]


def compile_patterns(lines: Sequence[str]) -> "GitIgnoreSpec":
    """As in git, a malformed line matches nothing."""
    import re

    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        sound = [pattern for line in lines if len(lines) > 1 for pattern in compile_patterns([line]).patterns]
        return GitIgnoreSpec(sound)


class Ignores:
    """The patterns in force in one folder that is being entered. They are compiled on first use."""

    def __init__(self, folder: str, added: Sequence[Patterns], outer: "Ignores | None" = None) -> None:
        self._folder = folder
        self._added = [patterns for patterns in added if patterns.lines]
        self._outer = outer
        inherited = outer.checksum if outer else 0
        self.checksum: int = crc32(ascii(self._added).encode(), inherited) if self._added else inherited
        """Changes when any of the patterns do."""

    def match(self, path: str) -> bool:
        """Whether an entry of the folder is left out. A folder's path ends in a slash."""
        ignored = False
        for patterns, spec in self._layers:
            verdict = spec.check_file(patterns.seen(path)).include
            if verdict and patterns.final:
                return True
            if verdict is not None and not patterns.final:
                ignored = verdict
        return ignored

    @cached_property
    def _layers(self) -> list[tuple[Patterns, "GitIgnoreSpec"]]:
        inherited = self._outer._layers if self._outer else []
        layers = inherited + [(patterns, compile_patterns(patterns.lines)) for patterns in self._added]
        return [(patterns, _sparing(spec, patterns.seen(self._folder))) for patterns, spec in layers]


def _sparing(spec: "GitIgnoreSpec", folder: str) -> "GitIgnoreSpec":
    """A pattern for a folder matches all below it too, so it must go when the folder is entered anyway."""
    if not folder or not spec.match_file(folder):
        return spec
    return type(spec)([pattern for pattern in spec.patterns if not pattern.match_file(folder)])
