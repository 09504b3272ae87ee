"""The stretches of a file that libcst need not parse yet: outermost functions, docstrings and imports.

Python's own parser is about ten times faster than libcst, and says where they lie.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from statepin.source import facts
from statepin.source.text import SourceText

LONG_FILE_CHARACTERS = 10_000
_FUNCTION = re.compile(
    r"""(?P<heading> \n (?P<indent>[ ]*+) (?:async[ ])? def[ ]\w++\(
            (?: .*+ (?<!:) \n (?P=indent) [ )] )*+ .*+ (?<=:) \n )
        (?P<body> (?:\n*+ (?P=indent) [ ] .*+)++ )""",
    re.VERBOSE,
)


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


def parse_for_outline(text: str) -> ast.Module | SyntaxError | None:
    """In a long file, functions' bodies are left out, which saves most of the time and keeps every line."""
    if len(text) > LONG_FILE_CHARACTERS:
        hollow = parse_natively(_FUNCTION.sub(_without_body, text))
        if isinstance(hollow, ast.Module):
            return hollow
    return parse_natively(text)


def _without_body(function: re.Match[str]) -> str:
    lines = function["body"].split("\n")
    while lines and lines[-1].lstrip()[:1] in ("", "#"):
        lines.pop()
    body = "\n".join(lines)
    if not body or body.count('"""') % 2 or "'''" in body or body.endswith("\\"):
        # A string or a statement may run on past the indented lines.
        return function[0]
    rest = function["body"][len(body) :]
    return function["heading"] + "\n" * body.count("\n") + function["indent"] + " pass" + rest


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
