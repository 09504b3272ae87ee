"""A Jupyter notebook as one Python text, in which every line of code keeps its columns."""

import json
import re
from typing import Any, NamedTuple

from statepin.source.errors import SourceError
from statepin.source.limits import STRING

_PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun", "debug"}
_AUTOMAGICS = "pip|conda|mamba|uv|cd|ls|pwd|env|cat|mkdir|load_ext|autoreload|matplotlib|run"
_TIMED = re.compile(r"%time(?:it)?[ \t]+(?=[A-Za-z_])")
_ESCAPED = re.compile(
    rf"[%!?,;/]|[\w.*]+\?\??[ \t]*$|(?:{_AUTOMAGICS})[ \t]+(?!(?:if|in|is|and|or)\b)[-\w./~]"
)
_ASSIGNED_ESCAPE = re.compile(r"[\w., \t]+=[ \t]*(?=[%!])")
_LEXEME = re.compile(rf"\#[^\n]* | \\\n | {STRING} | [()\[\]{{}}\n]", re.VERBOSE | re.DOTALL)


class Cell(NamedTuple):
    number: int
    """Counted from 1 over all cells, prose too."""
    first_line: int
    """Its first line's number in the joined text."""
    lines: tuple[str, ...]


def read_notebook(document: str) -> tuple[str, tuple[Cell, ...]]:
    cells: list[Cell] = []
    joined: list[str] = []
    for number, source in _code_cells(document):
        code = _as_python(source)
        first = next((line for line in code if line.strip() and not line.lstrip().startswith("#")), "")
        # IPython allows a whole cell to be indented.
        joined.append("if True:" if first[:1].isspace() else "")
        cells.append(Cell(number, len(joined) + 1, tuple(source.split("\n"))))
        joined += code
    return "\n".join([*joined, ""]), tuple(cells)


def _code_cells(document: str) -> list[tuple[int, str]]:
    try:
        notebook = json.loads(document)
    except json.JSONDecodeError as error:
        raise SourceError(f"it is not a valid notebook: {error.msg}", error.lineno) from None
    except (RecursionError, ValueError):
        raise SourceError("it is not a valid notebook: its JSON can't be read") from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise SourceError('it is not a notebook of format 4: it has no list of "cells"')
    if not _is_python(notebook.get("metadata")):
        return []
    found = []
    for number, cell in enumerate(notebook["cells"], 1):
        if isinstance(cell, dict) and cell.get("cell_type") != "code":
            continue
        source = cell.get("source", "") if isinstance(cell, dict) else None
        parts = source if isinstance(source, list) else [source]
        if not all(isinstance(part, str) for part in parts):
            raise SourceError('it is not a valid notebook: the cell\'s "source" is not text', cell=number)
        found.append((number, re.sub(r"\r\n?", "\n", "".join(map(str, parts)))))
    return found


def _is_python(metadata: Any) -> bool:
    for section, key in (("language_info", "name"), ("kernelspec", "language")):
        found = metadata.get(section) if isinstance(metadata, dict) else None
        if isinstance(found, dict) and isinstance(found.get(key), str):
            return "python" in found[key].lower()
    return True


def _as_python(source: str) -> list[str]:
    if magic := re.match(r"\s*(?:#.*\n\s*)*%%(\w*).*", source):
        rest = source[magic.end() :] if magic[1] in _PYTHON_CELL_MAGICS else ""
        source = "\n" * (source.count("\n") - rest.count("\n")) + rest
    pieces = []
    at = 0
    while at <= len(source):
        line = source[at : _end_of_line(source, at)]
        replacement = _without_escape(line)
        if replacement is None:
            end = _end_of_statement(source, at)
            pieces.append(source[at:end])
        else:
            end = at + len(line)
            while source[at:end].endswith("\\") and end < len(source):
                end = _end_of_line(source, end + 1)
            pieces.append(replacement + "\n" * source.count("\n", at, end))
        at = end + 1
    return "\n".join(pieces).split("\n")


def _without_escape(line: str) -> str | None:
    """Python to stand for a line of IPython, or None if the line is Python already."""
    code = line.lstrip()
    indent = line[: len(line) - len(code)]
    if (timed := _TIMED.match(code)) and _end_of_statement(code + "\n", 0) == len(code):
        return indent + "0;".ljust(timed.end()) + code[timed.end() :]
    if _ESCAPED.match(code):
        return indent + "pass"
    if assigned := _ASSIGNED_ESCAPE.match(code):
        return f"{indent}{assigned[0]}get_ipython()"
    return None


def _end_of_line(source: str, at: int) -> int:
    end = source.find("\n", at)
    return len(source) if end < 0 else end


def _end_of_statement(source: str, at: int) -> int:
    depth = 0
    for match in _LEXEME.finditer(source, at):
        if match[0] == "\n" and depth <= 0:
            return match.start()
        depth += (match[0] in ("(", "[", "{")) - (match[0] in (")", "]", "}"))
    return len(source)
