"""Where a file's comments, statements and brackets are.

`tokenize` won't do: it rejects syntax newer than the running Python, and any file that is half typed.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TypeAlias

from statepin.model.location import Location
from statepin.source.files.text import SourceText

Span: TypeAlias = tuple[int, int]
"""Two offsets in a source's text."""

_CODE = re.compile(r"""#[^\n]*|\\\n|(?P<prefix>\w*)(?P<quote>\"""|'''|["'])|\w+|[^\s\w]|\n""")
_IN_STRING = re.compile(r"""\\N\{[^}\n]*\}|\\[^{]|\{\{|\"""|'''|["'{\n]""")
_FILL = re.compile(r""":["'][<>^=]\d*[{}]""")
"""A format that pads with quotes, as in `{name:"^20}`."""
_TEMPLATE_PREFIXES = frozenset({"f", "fr", "rf", "t", "tr", "rt"})


class Layout:
    """Lines count from 1 over the source's whole text, which for a notebook is all of its cells."""

    def __init__(self, source: SourceText) -> None:
        self.source = source
        self.comments: dict[int, Span] = {}
        """By line."""
        self.statements: list[Span] = []
        """Logical lines, so the header of a compound statement is one."""
        self._brackets: list[Span] = []
        self._unbroken: list[Span] = []
        opened: list[int] = []
        start, end = None, 0
        for token, first, last in _tokens(source.text + "\n"):
            if token[0] == "#":
                self.comments[self.line_at(first)] = (first, last)
            elif token != "\n":
                start, end = first if start is None else start, last
                if token in ("(", "[", "{"):
                    opened.append(first)
                elif token in (")", "]", "}") and opened:
                    self._brackets.append((opened.pop(), first))
                elif "\n" in token:
                    self._unbroken.append((first, last))
            elif start is not None and not opened:
                self.statements.append((start, end))
                start = None

    def line_at(self, offset: int) -> int:
        return bisect_right(self.source.line_starts, offset)

    def offset_of(self, location: Location) -> int:
        cell = next((each for each in self.source.cells if each.number == location.cell), None)
        line = location.line + (cell.first_line - 1 if cell else 0)
        starts = self.source.line_starts
        return starts[max(1, min(line, len(starts))) - 1] + location.column - 1

    def indent(self, line: int) -> str:
        text = self.source.text[self.source.line_starts[line - 1] : self.source.line_starts[line] - 1]
        return text[: len(text) - len(text.lstrip())]

    def is_comment_line(self, line: int) -> bool:
        if line not in self.comments:
            return False
        return self.comments[line][0] == self.source.line_starts[line - 1] + len(self.indent(line))

    def can_precede(self, line: int) -> bool:
        """Whether a line can be put before this one: not inside a string, nor after a backslash."""
        offset = self.source.line_starts[line - 1]
        return not any(first < offset <= last for first, last in self._unbroken)

    def around(self, offset: int) -> list[tuple[int, int]]:
        """The first and last line of each pair of brackets, statement and decorator that an offset is in."""
        spans = [(first, last) for first, last in self._brackets if first <= offset <= last]
        index = bisect_right(self.statements, offset, key=lambda span: span[0]) - 1
        if index >= 0 and offset <= self.statements[index][1]:
            spans.append(self.statements[index])
            while index > 0 and self.source.text[self.statements[index - 1][0]] == "@":
                index -= 1
                spans.append(self.statements[index])
        return [(self.line_at(first), self.line_at(last)) for first, last in spans]


def _tokens(text: str) -> Iterator[tuple[str, int, int]]:
    position = 0
    while match := _CODE.search(text, position):
        position = _string_end(text, match) if match["quote"] else match.end()
        yield text[match.start() : position], match.start(), position


def _string_end(text: str, opening: re.Match[str]) -> int:
    """Since Python 3.12 the fields of an f-string may hold any quotes, so strings nest."""
    strings, depths = [opening], [0]
    position = opening.end()
    while strings and (match := (_CODE if depths[-1] else _IN_STRING).search(text, position)):
        quote, token, position = strings[-1]["quote"], match[0], match.end()
        if depths[-1]:
            if token[0] == "#":
                # In a field it is far more often a format, as in `{n:#x}`, than a comment.
                position = match.start() + 1
            elif match["quote"] and not _FILL.match(text, match.start() - 1):
                strings.append(match)
                depths.append(0)
            else:
                depths[-1] += (token == "{") - (token == "}")
        elif token.startswith(quote) or (token == "\n" and len(quote) == 1):
            position = match.start() + len(quote) * (token != "\n")
            strings.pop()
            depths.pop()
        elif token == "{" and strings[-1]["prefix"].lower() in _TEMPLATE_PREFIXES:
            depths[-1] = 1
    return len(text) - 1 if strings else position
