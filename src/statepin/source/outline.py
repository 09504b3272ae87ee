"""The stretches of a file that libcst need not parse yet: outermost functions, docstrings and imports.

Python's own parser is about ten times faster than libcst, and vouches for their syntax.
"""

import ast
import warnings
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from statepin.source import facts
from statepin.source.text import SourceText


class Gap(NamedTuple):
    start: int
    end: int
    statements: tuple[facts.Deferred | facts.Import, ...]


def parse_natively(text: str) -> ast.Module | SyntaxError | None:
    """None if the parser gave up. Neither that nor an error is a verdict: libcst knows newer syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return None


def is_sound(text: str) -> bool:
    return isinstance(parse_natively(text), ast.Module)


def gaps_in(source: SourceText, nodes: list[ast.stmt]) -> Iterator[Gap]:
    shared_lines = {after.lineno for before, after in pairwise(nodes) if before.end_lineno == after.lineno}
    found = [(node, None if node.end_lineno in shared_lines else _gap(source, node)) for node in nodes]
    for is_gap, group in groupby(found, key=lambda pair: pair[1] is not None):
        run = list(group)
        if is_gap:
            gaps = [gap for _, gap in run if gap]
            yield Gap(gaps[0].start, gaps[-1].end, tuple(each for gap in gaps for each in gap.statements))
        for node, _ in run:
            if isinstance(node, ast.ClassDef):
                yield from gaps_in(source, node.body)


def _gap(source: SourceText, node: ast.stmt) -> Gap | None:
    """Only for a statement that has its lines to itself."""
    decorators = getattr(node, "decorator_list", ())
    line_start = source.line_starts[(decorators[0] if decorators else node).lineno - 1]
    start, end = line_start + node.col_offset, source.line_starts[node.end_lineno or node.lineno] - 1
    text = source.text
    if text[line_start:start].strip() or text.endswith("\\\n", 0, line_start) or text.endswith("\\", 0, end):
        return None
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() if not decorators or text.startswith("@", start):
            return Gap(start, end, (facts.Deferred(start, end, node.name),))
        case ast.Expr(value=ast.Constant()):
            return Gap(start, end, ())
        case ast.Import():
            return Gap(
                start, end, tuple(facts.Import(each.name, "", each.asname or "") for each in node.names)
            )
        case ast.ImportFrom():
            module = "." * node.level + (node.module or "")
            return Gap(
                start, end, tuple(facts.Import(module, each.name, each.asname or "") for each in node.names)
            )
    return None
