"""Decides which paths .gitignore files and the `exclude` setting leave out."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_END = "\x01"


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
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        sound = [pattern for line in lines if len(lines) > 1 for pattern in compile_patterns([line]).patterns]
        return GitIgnoreSpec(sound)


class Ignores:
    """The patterns in force in one folder. They are compiled on first use."""

    def __init__(self, added: Sequence[Patterns], outer: "Ignores | None", named: str | None) -> None:
        """`named` is the folder, if the user asked for it by name."""
        self._added = [patterns for patterns in added if patterns.lines]
        self._outer = outer
        self._named = named
        self.checksum: int = outer.checksum if outer else 0
        """Changes when any of the patterns do."""
        if self._added or named:
            self.checksum = crc32(ascii((self._added, named)).encode(), self.checksum)

    def match(self, path: str) -> bool:
        """Whether an entry of the folder is left out. A folder's path ends in a slash."""
        if not self._names.fullmatch("/".join(path.removesuffix("/").split("/")[-2:])):
            return False
        marked = f"{path}{_END}d" if path.endswith("/") else f"{path}/{_END}f"
        ignored = False
        for patterns, spec in self._layers:
            verdict = spec.check_file(patterns.seen(marked)).include
            if verdict and patterns.final:
                return True
            if verdict is not None and not patterns.final:
                ignored = verdict
        return ignored

    @cached_property
    def _names(self) -> re.Pattern[str]:
        """Matches the last two parts of any path that a pattern may match, far quicker than they all can."""
        if self._outer and not self._added:
            return self._outer._names
        own = [_name_pattern(line) for patterns in self._added for line in patterns.lines if line[:1] != "#"]
        return re.compile("|".join([self._outer._names.pattern if self._outer else "", *own]), re.DOTALL)

    @cached_property
    def _layers(self) -> list[tuple[Patterns, "GitIgnoreSpec"]]:
        layers = [*self._outer._layers] if self._outer else []
        layers += [(patterns, compile_patterns([*map(_exact, patterns.lines)])) for patterns in self._added]
        if self._named is None:
            return layers
        return [(patterns, _sparing(spec, patterns.seen(self._named))) for patterns, spec in layers]


def _name_pattern(line: str) -> str:
    body = re.sub(r"\[\w+\]", "?", line.removeprefix("!").rstrip(" ").rstrip("/"))
    if "[" in body or "\\" in body or body != body.strip() or body.endswith("**"):
        return ".*"
    *folders, name = body.split("/")
    # The folder may lie above the root, and so be missing from the path.
    return f"(?:{_loosely(folders[-1] or '*' if folders else '*')}/)?{_loosely(name)}"


def _loosely(glob: str) -> str:
    """A single star, however many there are, keeps the matching linear."""
    first, *rest = [re.escape(part).replace(r"\?", "[^/]") for part in glob.split("*")]
    return f"{first}[^/]*{rest[-1]}" if rest else first


def _exact(line: str) -> str:
    """Unlike git, pathspec lets a pattern match all below a folder too. A mark on the end prevents it."""
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    body = line.removeprefix("!").removesuffix("/")
    if not body or line.startswith("#"):
        return ""
    anywhere = "" if "/" in body else "**/"
    below = "/*" if body.endswith("/**") else ""
    return f"{'!' * line.startswith('!')}{anywhere}{body}{below}/{_END}{'d' if line.endswith('/') else '?'}"


def _sparing(spec: "GitIgnoreSpec", folder: str) -> "GitIgnoreSpec":
    """Without the patterns from above a folder that would leave out all that is in it."""
    anything = f"{folder}{_END}/{_END}d"
    return type(spec)([each for each in spec.patterns if not (folder and each.match_file(anything))])
