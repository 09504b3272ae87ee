"""Finds the stretches of a file that libcst need not parse yet: outermost functions, docstrings and imports.

Python's own parser is about ten times faster than libcst. It says where they lie, and checks their syntax.
"""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from statepin.source.files.text import SourceText
from statepin.source.syntax import ir
from statepin.source.syntax.python_parser import parse_with_python

_PUT_OFF = frozenset([ast.FunctionDef, ast.AsyncFunctionDef, ast.Import, ast.ImportFrom, ast.Expr])


class Omission(NamedTuple):
    """A stretch of text that is left out, with the statements that stand for it."""

    start: int
    end: int
    statements: Sequence[ir.UnparsedDef | ir.Import]


def parse_natively(text: str) -> ast.Module | SyntaxError | None:
    """Returns None if the parser gave up. An error is no verdict either, since libcst knows newer syntax."""
    try:
        return parse_with_python(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return None


def omissions_in(source: SourceText, nodes: list[ast.stmt]) -> Iterator[Omission]:
    """Yields what to leave out of some statements and their classes. Neighbours are left out as one."""
    shared_lines = {after.lineno for before, after in pairwise(nodes) if before.end_lineno == after.lineno}
    run: list[ir.UnparsedDef | ir.Import] = []
    start = end = -1
    for node in nodes:
        omission = (
            _omission(source, node)
            if type(node) in _PUT_OFF and node.end_lineno not in shared_lines
            else None
        )
        if omission:
            start, end = omission.start if start < 0 else start, omission.end
            run += omission.statements
            continue
        if start >= 0:
            yield Omission(start, end, run)
            start, run = -1, []
        if isinstance(node, ast.ClassDef):
            yield from omissions_in(source, node.body)
    if start >= 0:
        yield Omission(start, end, run)


def _omission(source: SourceText, node: ast.stmt) -> Omission | None:
    """Only for a statement that has its lines to itself."""
    decorators = getattr(node, "decorator_list", ())
    text, line_starts = source.text, source.line_starts
    line_start = line_starts[(decorators[0] if decorators else node).lineno - 1]
    start, end = line_start + node.col_offset, line_starts[node.end_lineno or node.lineno] - 1
    if text[line_start:start].strip() or text.endswith("\\\n", 0, line_start) or text.endswith("\\", 0, end):
        return None
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return Omission(start, end, [ir.Import(module, each.name, each.asname or "") for each in node.names])
    if isinstance(node, ast.Import):
        return Omission(start, end, [ir.Import(each.name, "", each.asname or "") for each in node.names])
    if isinstance(node, ast.Expr):
        return Omission(start, end, ()) if isinstance(node.value, ast.Constant) else None
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    is_plain = not decorators or text.startswith("@", start)
    return (
        Omission(start, end, [ir.UnparsedDef(start, end, node.name, tuple(map(_first_word, decorators)))])
        if is_plain
        else None
    )


def _first_word(node: ast.expr) -> str:
    while isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
