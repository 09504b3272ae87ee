"""Reads a Jupyter notebook as one Python text, in which every line of code keeps its columns."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from statepin.source.errors import SourceError
from statepin.source.files.ipython import as_python
from statepin.source.syntax.limits import MAX_FILE_BYTES


class Cell(NamedTuple):
    """A code cell, with its lines as the user wrote them."""

    number: int
    """Counted from 1 over all cells, prose too."""
    first_line: int
    """Its first line's number in the joined text."""
    lines: tuple[str, ...]


def read_notebook(document: str) -> tuple[str, tuple[Cell, ...]]:
    """Returns the Python text of a notebook's JSON and its code cells, or raises SourceError."""
    sources = cell_sources(document)
    if sum(len(source) for _, source in sources) > MAX_FILE_BYTES:
        raise SourceError(f"its code is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
    cells: list[Cell] = []
    joined: list[str] = []
    for number, source in sources:
        opening, code = as_python(source)
        cells.append(Cell(number, len(joined) + 2, tuple(source.split("\n"))))
        joined += [opening, *code.split("\n")]
    return "\n".join([*joined, ""]), tuple(cells)


def cell_sources(document: str) -> list[tuple[int, str]]:
    """Returns the number and the source of each code cell, or raises SourceError."""
    # Editors make a new notebook as an empty file.
    return list(_code_cells(_load(document))) if document.strip() else []


def _plain_text(text: str) -> str:
    """With newlines for line ends, and without the lone surrogates that an escape can make."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def _load(document: str) -> Any:
    try:
        return json.loads(document, parse_int=float)
    except json.JSONDecodeError as error:
        raise SourceError(f"it is not a valid notebook: {error.msg}", error.lineno) from None
    except RecursionError:
        raise SourceError("its JSON is nested too deeply") from None


def _code_cells(notebook: Any) -> Iterator[tuple[int, str]]:
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise SourceError('it is not a notebook of format 4: it has no list of "cells"')
    if not _is_python(notebook, ("language_info", "name"), ("kernelspec", "language")):
        return
    for number, cell in enumerate(notebook["cells"], 1):
        if isinstance(cell, dict) and cell.get("cell_type") != "code":
            continue
        source = cell.get("source", "") if isinstance(cell, dict) else None
        parts: list[Any] = source if isinstance(source, list) else [source]
        if not all(isinstance(part, str) for part in parts):
            raise SourceError('it is not a valid notebook: the cell\'s "source" is not text', cell=number)
        if _is_python(cell, ("vscode", "languageId")):
            yield number, _plain_text("".join(parts))


def _is_python(owner: dict[str, Any], *places: tuple[str, str]) -> bool:
    """True unless the first of these places in the metadata that names a language names another."""
    metadata = owner.get("metadata")
    for section, key in places:
        found = metadata.get(section) if isinstance(metadata, dict) else None
        if isinstance(found, dict) and isinstance(found.get(key), str) and found[key]:
            return "python" in found[key].lower()
    return True
