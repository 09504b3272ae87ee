"""Holds the editor's unsaved text, and converts positions to its way of counting."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from statepin.model.location import Location

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_CODING = re.compile(r"\A(\ufeff?(?:.*\n)??[ \t\f]*#.*?coding)[:=]")
_BOM = "\ufeff"


@dataclass(frozen=True)
class Buffer:
    """The text of one document. pygls's own class breaks lines at form feeds, which no editor does."""

    uri: str
    text: str
    version: int | None
    codec: PositionCodec

    @cached_property
    def lines(self) -> list[str]:
        """The lines, with their ends."""
        return _LINE.findall(self.text)

    def changed(self, change: types.TextDocumentContentChangeEvent, version: int) -> "Buffer":
        """Returns the buffer as it is after an edit."""
        text = change.text
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = self._offset(change.range.start), self._offset(change.range.end)
            text = self.text[:start] + text + self.text[end:]
        return Buffer(self.uri, text, version, self.codec)

    def range_of(self, location: Location) -> types.Range:
        """Converts a location to the protocol's range."""
        start = self._position(location.line, location.column)
        return types.Range(start, self._position(location.end_line, location.end_column))

    def whole_line(self, line: int) -> types.Range:
        """Returns the range of a line, counted from 1."""
        return types.Range(self._position(line, 1), self._position(line, len(self.text) + 1))

    def with_line_ends(self, text: str) -> str:
        """Gives some new text the same line ends as the buffer."""
        return text.replace("\n", self.lines[0][len(self.lines[0].rstrip("\r\n")) :] or "\n")

    def _position(self, line: int, column: int) -> types.Position:
        index = max(0, min(line, len(self.lines)) - 1)
        text = self.lines[index].rstrip("\r\n")
        before = text[: column - 1 + (index == 0 and text.startswith(_BOM))]
        return types.Position(index, self.codec.client_num_units(before))

    def _offset(self, position: types.Position) -> int:
        offset, units = sum(map(len, self.lines[: position.line])), 0
        for character in "".join(self.lines[position.line : position.line + 1]).rstrip("\r\n"):
            if units >= position.character:
                break
            offset, units = offset + 1, units + self.codec.client_num_units(character)
        return offset


@dataclass(frozen=True)
class OpenFile:
    """A Python file, which is one buffer, or a notebook, which is one for each code cell."""

    buffers: tuple[Buffer, ...]
    is_notebook: bool = False

    def buffer(self, cell: int) -> Buffer:
        """Returns the buffer of a cell, or the only one of a plain file."""
        return self.buffers[max(0, min(cell, len(self.buffers)) - 1)]

    def as_bytes(self) -> bytes:
        """Returns what the file would hold if it were saved now."""
        if self.is_notebook:
            cells = [{"cell_type": "code", "source": buffer.text} for buffer in self.buffers]
            return json.dumps({"cells": cells}).encode()
        # The editor has decoded the file already, so a coding line must not count.
        return _CODING.sub(r"\1 ", self.buffers[0].text).encode(errors="replace")
