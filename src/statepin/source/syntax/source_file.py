"""A source file that is parsed on demand, one function at a time, and the spans of its text."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from statepin.model.finding import Problem
from statepin.model.location import Location
from statepin.source.errors import SourceError
from statepin.source.files.index import digest_of
from statepin.source.files.text import SourceText, decode
from statepin.source.files.tree import SourceTree
from statepin.source.files.words import globals_in, may_fill, methods_in, words_in
from statepin.source.syntax import extract, ir
from statepin.source.syntax.usage import Usage

_MOST_BROKEN_CELLS = 20


class SourceFile:
    """One file's IR. A file that can't be read or parsed is empty, and says why in `problems`."""

    def __init__(self, path: str, tree: SourceTree) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self.source = SourceText(path, "", "utf-8")
        self.digest = ""
        self._functions: dict[ir.UnparsedDef, ir.FunctionDef | None] = {}
        self._quoted: dict[int, ir.Expression | None] = {}
        self._usages: dict[int, tuple[object, Usage]] = {}
        self._words: dict[ir.UnparsedDef, frozenset[str]] = {}
        self._methods: dict[ir.UnparsedDef, frozenset[str]] = {}
        self._may_fill: dict[str, bool] = {}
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
        """The top level, with its functions unparsed. A notebook's broken cells are left out."""
        while True:
            try:
                return extract.extract_module(self.source)
            except SourceError as error:
                cell = self._note(error)
                if not self.source.cells or len(self.problems) > _MOST_BROKEN_CELLS:
                    return ()
                self.source = self.source.without_cell(cell)

    def function(self, node: ir.UnparsedDef | ir.FunctionDef) -> ir.FunctionDef | None:
        """Returns a function's IR, or None if libcst refuses it."""
        if isinstance(node, ir.FunctionDef):
            return node
        if node not in self._functions:
            try:
                self._functions[node] = extract.extract_function(self.source, node)
            except SourceError as error:
                self._note(error)
                self._functions[node] = None
        return self._functions[node]

    def quoted(self, annotation: str, start: int) -> ir.Expression | None:
        """Returns the expression inside a string annotation, or None if it holds none."""
        if start not in self._quoted:
            self._quoted[start] = extract.extract_quoted(self.source, annotation, start)
        return self._quoted[start]

    def usage(self, node: tuple[Any, ...]) -> Usage:
        """Returns what a node, or a tuple of them, uses outside the functions that are still unparsed."""
        if id(node) not in self._usages:
            # The node is kept, so that no other gets its id.
            self._usages[id(node)] = node, Usage([node])
        return self._usages[id(node)][1]

    def usages(
        self, node: tuple[Any, ...], names: Collection[str] = (), methods: Collection[str] = ()
    ) -> Iterator[Usage]:
        """Yields what a node uses, in parts. A function is parsed only if its text has a name or a method."""
        unparsed = [node]
        if not isinstance(node, ir.UnparsedDef):
            yield self.usage(node)
            unparsed = [*self.usage(node).unparsed]
        for each in unparsed:
            assert isinstance(each, ir.UnparsedDef)
            if self._may_use(each, names, methods) and (function := self.function(each)):
                yield self.usage(function)

    def uses(self, node: tuple[Any, ...], names: Collection[str] = (), methods: Collection[str] = ()) -> bool:
        """Whether a node uses one of the names, or calls one of the methods. An assignment is `name=`."""
        return any(
            usage.has_any(names) or not usage.methods.isdisjoint(methods)
            for usage in self.usages(node, names, methods)
        )

    def declares_global(self, name: str) -> bool:
        """Whether any function has the name in a `global` statement."""
        if name not in self._possible_globals:
            return False
        return any(name in usage.declared_global for usage in self.usages(self.statements, ["global"]))

    def functions_fill(self, name: str) -> bool:
        """Whether a function or a method appends to a global, or gives it an item."""
        classes = [each.body for each in self.statements if isinstance(each, ir.ClassDef)]
        statements = [each for body in (self.statements, *classes) for each in body]
        defined = [each for each in statements if isinstance(each, ir.UnparsedDef | ir.FunctionDef)]
        functions = (
            self.function(each) for each in defined if may_fill(self.text[each.start : each.end], name)
        )
        return any(function and name in self.usage(function).filled for function in functions)

    def may_fill(self, name: str) -> bool:
        """Whether the text looks as if it adds to a name anywhere."""
        if name not in self._may_fill:
            self._may_fill[name] = may_fill(self.text, name)
        return self._may_fill[name]

    @cached_property
    def _possible_globals(self) -> frozenset[str]:
        return globals_in(self.text)

    def _may_use(self, function: ir.UnparsedDef, names: Collection[str], methods: Collection[str]) -> bool:
        if names and function not in self._words:
            self._words[function] = words_in(self.text[function.start : function.end])
        if names and not self._words[function].isdisjoint(names):
            return True
        if methods and function not in self._methods:
            self._methods[function] = methods_in(self.text[function.start : function.end])
        return bool(methods) and not self._methods[function].isdisjoint(methods)

    def _note(self, error: SourceError) -> int:
        cell, line = self.source.cell_and_line(error.line)
        self.problems.append(Problem(self.path, error.message, line, cell))
        return cell


class Span(NamedTuple):
    """A stretch of a file's text."""

    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def code(self) -> str:
        """The text on one line and without comments, to quote in a message."""
        code = re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*""", r"\1", self.text)
        return re.sub(r"(?<=[(\[{]) | (?=[)\]}])", "", " ".join(code.split()))

    @property
    def key(self) -> str:
        """Tells this place from every other in the project."""
        return f"{self.file.path}:{self.start}"

    @property
    def location(self) -> Location:
        return self.file.source.location(self.start, self.end)

    def contains(self, other: "Span") -> bool:
        """Whether the other span lies within this one."""
        return other.file is self.file and self.start <= other.start < self.end


class SourceFiles:
    """The files of one tree, each opened once."""

    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._open: dict[str, SourceFile] = {}

    def get(self, path: str) -> SourceFile:
        """Returns the file at a path, which is relative to the project's root."""
        if path not in self._open:
            self._open[path] = SourceFile(path, self._tree)
        return self._open[path]
