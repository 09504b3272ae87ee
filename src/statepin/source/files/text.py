"""A file's bytes as Python text, and offsets in that text as places in the file."""

import codecs
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from statepin.model.location import Location
from statepin.source.errors import SourceError
from statepin.source.files.notebook import Cell, plain_text, read_notebook
from statepin.source.syntax.limits import check_length, check_size

_COOKIE = re.compile(rb"(?:[ \t\f]*(?:#[^\n]*)?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_PLAIN_ASCII = "coding.xn--a"
"""Text that the codecs for host names, which take quadratic time, don't leave as it is. Nor does UTF-16."""


class SourceText:
    def __init__(self, path: str, text: str, encoding: str, cells: tuple[Cell, ...] = ()) -> None:
        self.path = path
        self.text = text
        """Python, with every line end made a newline. A notebook's code cells follow each other."""
        self.encoding = encoding
        self.cells = cells

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate([len(line) + 1 for line in self.text.split("\n")])]

    def line(self, cell: int, line: int) -> str:
        """A line as the user wrote it, or nothing if there is no such line."""
        if self.cells:
            lines = next((each.lines for each in self.cells if each.number == cell), ())
            return lines[line - 1] if 0 < line <= len(lines) else ""
        if not 0 < line < len(self.line_starts):
            return ""
        return self.text[self.line_starts[line - 1] : self.line_starts[line] - 1]

    def cell_and_line(self, line_of_text: int) -> tuple[int, int]:
        if not self.cells:
            return 0, line_of_text
        index = bisect_right(self.cells, line_of_text, key=lambda cell: cell.first_line)
        cell = self.cells[max(index - 1, 0)]
        return cell.number, max(1, min(line_of_text - cell.first_line + 1, len(cell.lines)))

    def without_cell(self, number: int) -> "SourceText":
        """The same notebook with one cell's code taken out."""
        lines = self.text.split("\n")
        for cell in self.cells:
            if cell.number == number:
                opening = cell.first_line - 2
                lines[opening : opening + len(cell.lines) + 1] = ["pass", *[""] * len(cell.lines)]
        return SourceText(self.path, "\n".join(lines), self.encoding, self.cells)

    def location(self, start: int, end: int) -> Location:
        starts = self.line_starts
        first, last = bisect_right(starts, start), bisect_right(starts, end)
        cell, line = self.cell_and_line(first)
        column, end_column = start - starts[first - 1] + 1, end - starts[last - 1] + 1
        return Location(self.path, cell, line, column, line + last - first, end_column)


def decode(path: str, data: bytes) -> SourceText:
    check_size(path, data)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError("it is UTF-16, which Python doesn't read: save it as UTF-8", 1)
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    is_notebook = path.endswith(".ipynb")
    encoding = "utf-8"
    if data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    elif not is_notebook and (cookie := _COOKIE.match(data)):
        encoding = _declared_encoding(cookie)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SourceError(f"it is not valid {encoding.removesuffix('-sig')}: {error.reason}", line) from None
    cells: tuple[Cell, ...] = ()
    if is_notebook:
        text, cells = read_notebook(text)
    source = SourceText(path, text if encoding == "utf-8" else plain_text(text), encoding, cells)
    try:
        check_length(source.text)
    except SourceError as error:
        error.cell, error.line = source.cell_and_line(error.line)
        raise
    return source


def _declared_encoding(cookie: re.Match[bytes]) -> str:
    # Python drops whatever follows these names, such as the `-unix` that Emacs adds.
    name = re.sub(r"(?i)^(utf[-_]8|(?:iso[-_])?latin[-_]1|iso[-_]8859[-_]1)[-_].*", r"\1", cookie[1].decode())
    name = re.sub(r"(?i)^iso[-_]latin", "latin", name)
    line = cookie[0].count(b"\n") + 1
    try:
        if _PLAIN_ASCII.encode().decode(name) == _PLAIN_ASCII:
            return name
    except LookupError:
        raise SourceError(f"it declares the unknown encoding {name}", line) from None
    except UnicodeError:
        pass
    raise SourceError(f"it declares the encoding {name}, in which Python can't be written", line)
