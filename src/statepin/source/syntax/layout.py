"""Finds where a file's comments, statements and brackets are, for suppressions and fixes."""

from bisect import bisect_right
from typing import TypeAlias

from statepin.model.location import Location
from statepin.source.files.text import SourceText
from statepin.source.syntax.tokens import Kind, tokens

Span: TypeAlias = tuple[int, int]
"""Two offsets in a source's text."""


class Layout:
    """The layout of one source. Lines count from 1 over its whole text, so over all cells of a notebook."""

    def __init__(self, source: SourceText) -> None:
        self.source = source
        self.comments: dict[int, Span] = {}
        """The comment on each line that has one."""
        self.statements: list[Span] = []
        """Logical lines, so the header of a compound statement is one."""
        self._brackets: list[Span] = []
        self._after_breaks = {0}
        opened: list[int] = []
        start, end = None, 0
        for token in tokens(source.text + "\n"):
            if token.kind is Kind.COMMENT:
                self.comments[self.line_at(token.start)] = (token.start, token.end)
            elif token.kind is Kind.NEWLINE:
                self._after_breaks.add(token.end)
                if start is not None and not opened:
                    self.statements.append((start, end))
                    start = None
            else:
                start, end = token.start if start is None else start, token.end
                if token.kind is Kind.OPENING:
                    opened.append(token.start)
                elif token.kind is Kind.CLOSING and opened:
                    self._brackets.append((opened.pop(), token.start))

    def line_at(self, offset: int) -> int:
        """The line that an offset is on."""
        return bisect_right(self.source.line_starts, offset)

    def offset_of(self, location: Location) -> int:
        """The offset at which a location starts."""
        cell = next((each for each in self.source.cells if each.number == location.cell), None)
        line = location.line + (cell.first_line - 1 if cell else 0)
        starts = self.source.line_starts
        return starts[max(1, min(line, len(starts))) - 1] + location.column - 1

    def indent(self, line: int) -> str:
        """The white space at the start of a line."""
        text = self.source.text[self.source.line_starts[line - 1] : self.source.line_starts[line] - 1]
        return text[: len(text) - len(text.lstrip())]

    def is_comment_line(self, line: int) -> bool:
        """Whether a line holds a comment and nothing else."""
        if line not in self.comments:
            return False
        return self.comments[line][0] == self.source.line_starts[line - 1] + len(self.indent(line))

    def can_precede(self, line: int) -> bool:
        """Whether a line can be put before this one: not inside a string, nor after a backslash."""
        return self.source.line_starts[line - 1] in self._after_breaks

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
