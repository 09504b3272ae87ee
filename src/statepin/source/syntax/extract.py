"""Text to facts. Nothing downstream sees a libcst node."""

import ast
import re
from collections.abc import Iterable

import libcst as cst

from statepin.source.errors import SourceError
from statepin.source.files.text import SourceText
from statepin.source.syntax import ir
from statepin.source.syntax.cursor import Cursor
from statepin.source.syntax.lower_statements import StatementLowering
from statepin.source.syntax.outline import Gap, gaps_in, parse_for_outline, parse_natively
from statepin.source.syntax.parsing import parse_expression, parse_module, syntax_message, try_module

_IDLE_LINE = re.compile(r"\n[ ]*+(?:#.*+)?(?=\n)")


def extract_module(source: SourceText, *, thorough: bool = False) -> tuple[ir.Statement, ...]:
    """The outermost functions are deferred. In a long file, their syntax is checked only if `thorough`."""
    text = source.text
    native = parse_natively(text) if thorough or source.cells else parse_for_outline(text)
    if isinstance(native, ast.Module):
        skeleton, placeholders = _skeleton(text, gaps_in(source, native.body))
        if module := try_module(skeleton):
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


def extract_function(source: SourceText, deferred: ir.UnparsedDef) -> ir.FunctionDef:
    text = source.text
    line_start = text.rfind("\n", 0, deferred.start) + 1
    opening = "if 1:\n" if text[line_start : deferred.start].strip("\f") else ""
    code = f"{opening}{text[line_start : deferred.end]}\n"
    try:
        module = try_module(_without_idle_lines(code)) or parse_module(code)
    except SourceError as error:
        error.line += text.count("\n", 0, line_start) - bool(opening)
        raise
    nodes = module.body[0].body.body if isinstance(module.body[0], cst.If) else module.body
    (function,) = StatementLowering(Cursor(text, deferred.start), {}).block(nodes)
    assert isinstance(function, ir.FunctionDef)
    return function


def _skeleton(text: str, gaps: Iterable[Gap]) -> tuple[str, dict[str, Gap]]:
    """The text with a name in place of each gap, and the gaps by those names."""
    placeholders: dict[str, Gap] = {}
    pieces, at = [], 0
    for gap in gaps:
        name = f"_statepin_gap_{gap.start}"
        placeholders[name] = gap
        pieces += [text[at : gap.start], name]
        at = gap.end
    return _without_idle_lines("".join([*pieces, text[at:]])), placeholders


def _without_idle_lines(code: str) -> str:
    """Drops blank lines and comments, after the last place where a string may run over several lines."""
    safe_from = max(map(code.rfind, ('"""', "'''", "\\\n"))) + 3
    return code[:safe_from] + _IDLE_LINE.sub("", code[safe_from:])


def extract_quoted(source: SourceText, annotation: str, start: int) -> ir.Expression | None:
    """The expression inside a string annotation, or None if it holds none."""
    expression = parse_expression(annotation.strip())
    return StatementLowering(Cursor(source.text, start + 1), {}).optional(expression)
