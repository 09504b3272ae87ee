"""Source files whose facts are extracted on demand, and kept between runs."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from statepin.model.finding import Problem
from statepin.model.location import Location
from statepin.source.errors import SourceError
from statepin.source.files import codec
from statepin.source.files.cache import Cache
from statepin.source.files.index import FILLING, digest_of
from statepin.source.files.text import SourceText, decode
from statepin.source.files.tree import SourceTree
from statepin.source.files.words import assigned_in, methods_in, normalised, words_in
from statepin.source.syntax import ir
from statepin.source.syntax.outline import is_sound

_MOST_BROKEN_CELLS = 20
_FILLING = re.compile(rf"\n[ \t]++(\w++){FILLING}")


class SourceFile:
    """One that can't be read is empty, and says why in `problems`."""

    def __init__(self, path: str, tree: SourceTree, cache: Cache) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.source = SourceText(path, "", "utf-8")
        self._cache = cache
        self.digest = ""
        self._changed = False
        self._pieces: dict[str, Any] = {}
        self._scans: dict[tuple[object, int, int], frozenset[str]] = {}
        try:
            data = tree.read(path)
            self.digest = digest_of(data)
            self.source = decode(path, data)
        except OSError as error:
            self.problems.append(Problem(path, f"it can't be read: {error.strerror or error}"))
        except SourceError as error:
            self.problems.append(Problem(path, error.message, error.line, error.cell))

    @property
    def text(self) -> str:
        return self.source.text

    @cached_property
    def statements(self) -> tuple[ir.Statement, ...]:
        statements: tuple[ir.Statement, ...] = self._piece("module", self._extract_module) or ()
        return statements

    @cached_property
    def declared_globals(self) -> frozenset[str]:
        """The names in `global` statements, found without parsing the functions that hold them."""
        lines = re.findall(r"global[ \t]++([\w, \t]++)", self.text)
        return frozenset(normalised(name.strip()) for line in lines for name in line.split(","))

    @cached_property
    def filled_by_functions(self) -> frozenset[str]:
        """The names that the file's top-level functions append to or set items of."""
        functions = [each for each in self.statements if isinstance(each, ir.UnparsedDef | ir.FunctionDef)]
        return frozenset(
            name for each in functions for name in _FILLING.findall(self.text, each.start, each.end)
        )

    def scanned(self, scan: Callable[[str], frozenset[str]], start: int, end: int) -> frozenset[str]:
        """What a scan finds in a span. Many surveys ask about the same ones."""
        if (scan, start, end) not in self._scans:
            self._scans[scan, start, end] = scan(self.text[start:end])
        return self._scans[scan, start, end]

    def function(self, deferred: ir.UnparsedDef) -> ir.FunctionDef | None:
        def extract() -> ir.FunctionDef:
            from statepin.source.syntax.extract import extract_function

            return extract_function(self.source, deferred)

        function: ir.FunctionDef | None = self._piece(f"def {deferred.start}", extract)
        return function

    def quoted(self, annotation: str, start: int) -> ir.Expression | None:
        def extract() -> ir.Expression | None:
            from statepin.source.syntax.extract import extract_quoted

            return extract_quoted(self.source, annotation, start)

        expression: ir.Expression | None = self._piece(f"quoted {start}", extract)
        return expression

    def checked(self) -> list[Problem]:
        """Its problems, with no facts extracted unless Python's own parser can't vouch for it."""
        if not self.problems and not is_sound(self.text):
            from statepin.source.syntax.extract import extract_module

            try:
                _ = self.statements if self.source.cells else extract_module(self.source, thorough=True)
            except SourceError as error:
                self._note(error)
        return self.problems

    @property
    def has_facts(self) -> bool:
        return "module" in self._pieces or "module" in self._stored

    def packed(self) -> bytes:
        """Its facts so far. Empty if it has problems, which must be found afresh each time."""
        try:
            pieces = [(key, self._encoded(key)) for key in self._stored | self._pieces]
        except ValueError:
            return b""
        return b"" if self.problems else codec.dumps((self.digest, pieces))

    def adopt(self, packed: bytes) -> None:
        """Take the facts that another process extracted."""
        self._stored.update(self._unpacked(packed))
        self._changed = True

    def save(self) -> None:
        if self._changed and self._cache.folder is not None and (packed := self.packed()):
            self._cache.put(f"facts {self.path}", packed)
        self._changed = False

    @cached_property
    def _stored(self) -> dict[str, bytes]:
        """Each piece is decoded only when it is asked for."""
        return self._unpacked(self._cache.get(f"facts {self.path}") or b"")

    def _unpacked(self, packed: bytes) -> dict[str, bytes]:
        digest, pieces = codec.loads(packed) if packed else ("", ())
        return dict(pieces) if digest == self.digest else {}

    def _encoded(self, key: str) -> bytes:
        return self._stored.get(key) or codec.dumps(self._pieces[key])

    def _piece(self, key: str, extract: Callable[[], object]) -> Any:
        if key not in self._pieces:
            try:
                self._pieces[key] = codec.loads(self._stored[key])
            except (KeyError, ValueError):
                self._stored.pop(key, None)
                self._changed = True
                try:
                    self._pieces[key] = extract()
                except SourceError as error:
                    self._note(error)
                    self._pieces[key] = None
        return self._pieces[key]

    def _note(self, error: SourceError) -> int:
        cell, line = self.source.cell_and_line(error.line)
        self.problems.append(Problem(self.path, error.message, line, cell))
        return cell

    def _extract_module(self) -> tuple[ir.Statement, ...]:
        """A notebook's broken cell is named, and the other cells are still checked."""
        from statepin.source.syntax.extract import extract_module

        while self.source.cells and len(self.problems) < _MOST_BROKEN_CELLS:
            try:
                return extract_module(self.source)
            except SourceError as error:
                self.source = self.source.without_cell(self._note(error))
        return extract_module(self.source)


class Span(NamedTuple):
    """A span of a file's text."""

    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        file, start, end = self
        return file.source.text[start:end]

    @property
    def words(self) -> frozenset[str]:
        return self.file.scanned(words_in, self.start, self.end)

    @property
    def methods(self) -> frozenset[str]:
        return self.file.scanned(methods_in, self.start, self.end)

    @property
    def assigned(self) -> frozenset[str]:
        return self.file.scanned(assigned_in, self.start, self.end)

    @property
    def key(self) -> str:
        return f"{self.file.path}:{self.start}"

    @property
    def location(self) -> Location:
        return self.file.source.location(self.start, self.end)


class SourceFiles:
    def __init__(
        self, tree: SourceTree, cache: Cache, filled_by_importers: frozenset[str] = frozenset()
    ) -> None:
        self.filled_by_importers = filled_by_importers
        self._tree = tree
        self._cache = cache
        self._open: dict[str, SourceFile] = {}

    def get(self, path: str) -> SourceFile:
        if path not in self._open:
            self._open[path] = SourceFile(path, self._tree, self._cache)
        return self._open[path]

    def save(self) -> None:
        for file in self._open.values():
            file.save()
