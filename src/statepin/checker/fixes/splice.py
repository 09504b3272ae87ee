"""Applies edits to a file's bytes, so that its encoding, line ends and layout stay as they are."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from statepin.model.finding import Edit

ByteEdit: TypeAlias = tuple[int, int, bytes]
"""A span of bytes, and what takes its place."""

_LINE_END = re.compile(rb"\r\n|\r|\n")
_JSON_STRING = re.compile(rb'"(?:[^"\\]+|\\.)*+"')
_JSON_TOKEN = re.compile(_JSON_STRING.pattern + rb"|[][{}:]")
_JSON_CHARACTER = re.compile(
    rb"\\r\\n|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^\x80-\xbf][\x80-\xbf]*", re.DOTALL
)


def splice(path: str, data: bytes, encoding: str, edits: Sequence[Edit]) -> bytes:
    """Applies edits that don't overlap. Raises UnicodeEncodeError if the encoding can't hold them."""
    changes = _notebook_changes(data, edits) if path.endswith(".ipynb") else _changes(data, encoding, edits)
    pieces, position = [], 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        pieces += [data[position:start], text]
        position = end
    return b"".join([*pieces, data[position:]])


def _changes(data: bytes, encoding: str, edits: Iterable[Edit]) -> Iterator[ByteEdit]:
    encoding = "utf-8" if codecs.lookup(encoding).name == "utf-8-sig" else encoding
    ends = list(_LINE_END.finditer(data))
    starts = [len(data) - len(data.removeprefix(codecs.BOM_UTF8)), *(end.end() for end in ends), len(data)]

    def offset(line: int, column: int) -> int:
        position, characters = starts[line - 1], 0
        decoder = codecs.getincrementaldecoder(encoding)()
        while characters < column - 1 and position < len(data):
            characters += len(decoder.decode(data[position : position + 1]))
            position += 1
        return position

    for edit in edits:
        at = edit.location
        line_end = ends[min(at.line, len(ends)) - 1][0] if ends else b"\n"
        text = edit.text.encode(encoding).replace(b"\n", line_end)
        yield offset(at.line, at.column), offset(at.end_line, at.end_column), text


def _notebook_changes(data: bytes, edits: Iterable[Edit]) -> Iterator[ByteEdit]:
    sources = _cell_sources(data)
    for edit in edits:
        at = edit.location
        strings, separator = sources[at.cell - 1]
        lines = _character_offsets(data, strings)
        line_end = rb"\r\n" if rb"\r\n" in data[strings[0][0] : strings[-1][1]] else rb"\n"
        parts = [json.dumps(part, ensure_ascii=False)[1:-1].encode() for part in edit.text.split("\n")]
        start, end = lines[at.line - 1][at.column - 1], lines[at.end_line - 1][at.end_column - 1]
        yield start, end, (line_end + separator).join(parts)


def _cell_sources(data: bytes) -> list[tuple[list[tuple[int, int]], bytes]]:
    """For each cell, the insides of its source's strings, and what goes between two lines of it."""
    cells: list[tuple[list[tuple[int, int]], bytes]] = []
    keys: list[bytes] = []
    tokens = list(_JSON_TOKEN.finditer(data))
    for before, token, after in zip(tokens, [*tokens[1:]], [*tokens[2:], tokens[0]], strict=False):
        if before[0] in (b"{", b"["):
            keys.append(b"")
            if keys[:1] == [b'"cells"'] and len(keys) == 3:
                cells.append(([], b""))
        elif before[0] in (b"}", b"]"):
            keys.pop()
        if after[0] == b":":
            keys[-1] = token[0]
        elif token[0].startswith(b'"') and keys[:3] == [b'"cells"', b"", b'"source"']:
            strings, separator = cells[-1]
            if before[0] == b"[":
                separator = b'",' + data[before.end() : token.start() + 1]
            cells[-1] = [*strings, (token.start() + 1, token.end() - 1)], separator
    return cells


def _character_offsets(data: bytes, strings: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each line of a cell, where each character starts, and where the line ends."""
    lines: list[list[int]] = [[]]
    for start, end in strings:
        for character in _JSON_CHARACTER.finditer(data, start, end):
            lines[-1].append(character.start())
            if character[0].lower() in (rb"\n", rb"\r", rb"\r\n", rb"\u000a", rb"\u000d"):
                lines.append([])
    lines[-1].append(strings[-1][1])
    return lines
