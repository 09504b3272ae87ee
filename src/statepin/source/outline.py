"""Where a file's outermost functions lie, so that libcst need only parse the ones that matter.

Python's own parser is about ten times faster than libcst, and vouches for the syntax of the rest.
"""

import ast
import warnings
from collections.abc import Iterator

from statepin.source.facts import Deferred
from statepin.source.text import SourceText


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


def outermost_functions(source: SourceText, nodes: list[ast.stmt]) -> Iterator[Deferred]:
    text, starts = source.text, source.line_starts
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from outermost_functions(source, node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.end_lineno:
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            start = starts[first_line - 1] + node.col_offset
            opens = text.startswith("@" if node.decorator_list else ("def", "async"), start)
            if opens and not text[starts[first_line - 1] : start].strip():
                yield Deferred(start, starts[node.end_lineno] - 1, node.name)
