"""Text to facts. Nothing downstream sees a libcst node."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from statepin.source import facts
from statepin.source.asides import asides_in, without_idle_lines
from statepin.source.cursor import Cursor
from statepin.source.errors import SourceError
from statepin.source.light_nodes import cst
from statepin.source.lower_statements import StatementLowering
from statepin.source.outline import Gap, gaps_in, parse_for_outline, parse_natively
from statepin.source.parsing import parse_expression, parse_module, syntax_message
from statepin.source.text import SourceText


def extract_module(source: SourceText, *, thorough: bool = False) -> tuple[facts.Statement, ...]:
    """The outermost functions are deferred. In a long file, their syntax is checked only if `thorough`."""
    text = source.text
    native = parse_natively(text) if thorough or source.cells else parse_for_outline(text)
    if isinstance(native, ast.Module):
        skeleton, placeholders = _skeleton(text, 0, len(text), gaps_in(source, native.body))
        with suppress(SourceError):
            module = parse_module(skeleton, sound=True)
            return StatementLowering(Cursor(text), placeholders).block(module.body)
    try:
        module = parse_module(text)
    except SourceError as error:
        raise _clearer(error, native) from None
    return StatementLowering(Cursor(text), {}).block(module.body)


def _clearer(error: SourceError, native: object) -> SourceError:
    """Python names an unclosed bracket where it opens, but libcst alone can see past newer syntax."""
    if not (isinstance(native, SyntaxError) and native.lineno and error.message.startswith("invalid syntax")):
        return error
    is_same_fault = native.lineno >= error.line or "never closed" in native.msg
    return SourceError(syntax_message(native.msg), native.lineno) if is_same_fault else error


def extract_function(source: SourceText, deferred: facts.Deferred) -> facts.Function:
    text, (start, end, _) = source.text, deferred
    line_start = text.rfind("\n", 0, start) + 1
    opening = "if 1:\n" if text[line_start:start].strip("\f") else ""

    def lowered(code: str, placeholders: dict[str, Gap]) -> facts.Function:
        nodes = parse_module(f"{opening}{code}\n", sound=True).body
        body = nodes[0].body.body if isinstance(nodes[0], cst.If) else nodes
        (function,) = StatementLowering(Cursor(text, start), placeholders).block(body)
        assert isinstance(function, facts.Function)
        return function

    skeleton, placeholders = _skeleton(text, line_start, end, asides_in(text, start, end))
    with suppress(SourceError):
        function = lowered(skeleton, placeholders)
        # One that wasn't met as a statement was only a lookalike.
        if not placeholders:
            return function
    with _counting_lines_from(text, line_start, -bool(opening)):
        return lowered(text[line_start:end], {})


def extract_aside(source: SourceText, aside: facts.Aside) -> tuple[facts.Statement, ...]:
    with _counting_lines_from(source.text, aside.start):
        module = parse_module(f"{source.text[aside.start : aside.end]}\n", sound=True)
    return StatementLowering(Cursor(source.text, aside.start), {}).block(module.body)


def _skeleton(text: str, start: int, end: int, gaps: Iterable[Gap]) -> tuple[str, dict[str, Gap]]:
    """A stretch of the text with a name in place of each gap, and the gaps by those names."""
    placeholders: dict[str, Gap] = {}
    pieces = []
    for gap in gaps:
        name = f"_statepin_gap_{gap.start}"
        placeholders[name] = gap
        pieces += [text[start : gap.start], name]
        start = gap.end
    return without_idle_lines("".join([*pieces, text[start:end]])), placeholders


@contextmanager
def _counting_lines_from(text: str, start: int, offset: int = 0) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        error.line += text.count("\n", 0, start) + offset
        raise


def extract_quoted(source: SourceText, annotation: str, start: int) -> facts.Expression | None:
    """The expression inside a string annotation, or None if it holds none."""
    expression = parse_expression(annotation.strip())
    return StatementLowering(Cursor(source.text, start + 1), {}).optional(expression)
