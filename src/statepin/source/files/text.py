"""Decodes a file's bytes into Python text, and turns offsets in that text into places in the file."""

from bisect import bisect_right
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from tokenize import detect_encoding

from statepin.model.location import Location
from statepin.source.errors import SourceError
from statepin.source.files.notebook import Cell, read_notebook
from statepin.source.syntax.limits import MAX_FILE_BYTES, MAX_TOKENS, check_limits


class SourceText:
    """The Python text of a file or a notebook."""

    def __init__(self, path: str, text: str, encoding: str, cells: tuple[Cell, ...] = ()) -> None:
        self.path = path
        self.text = text
        """Python, with every line end made a newline. A notebook's code cells follow each other."""
        self.encoding = encoding
        self.cells = cells

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset at which each line starts, and one more past the end of the text."""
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
        """The cell, or 0 outside a notebook, and the line in it that a line of the text came from."""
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
        """The place in the file of the text between two offsets."""
        starts = self.line_starts
        first, last = bisect_right(starts, start), bisect_right(starts, end)
        cell, line = self.cell_and_line(first)
        column, end_column = start - starts[first - 1] + 1, end - starts[last - 1] + 1
        return Location(self.path, cell, line, column, line + last - first, end_column)


def decode(path: str, data: bytes) -> SourceText:
    """Reads a `.py` file or a notebook as Python or Jupyter would, or raises SourceError."""
    is_notebook = path.endswith(".ipynb")
    if not is_notebook and len(data) > MAX_FILE_BYTES:
        raise SourceError(f"it is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        encoding = "utf-8-sig" if is_notebook else detect_encoding(BytesIO(data).readline)[0]
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SourceError(f"it is not valid {error.encoding}: save it as UTF-8", line) from None
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise SourceError(f"Python can't decode it ({error}): save it as UTF-8", 1) from None
    cells: tuple[Cell, ...] = ()
    if is_notebook:
        text, cells = read_notebook(text)
    source = SourceText(path, text, encoding, cells)
    # Python's own parser, which sees the whole text first, would take gigabytes for millions of tokens.
    if len(text) > MAX_TOKENS:
        try:
            check_limits(text)
        except SourceError as error:
            error.cell, error.line = source.cell_and_line(error.line)
            raise
    return source
