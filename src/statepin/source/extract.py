"""Text to facts. Nothing downstream sees a libcst node."""

import ast

import libcst as cst

from statepin.source import facts
from statepin.source.cursor import Cursor
from statepin.source.errors import SourceError
from statepin.source.lower_statements import StatementLowering
from statepin.source.outline import Gap, gaps_in, parse_for_outline, parse_natively
from statepin.source.parsing import parse_expression, parse_module, parse_sound_module, syntax_message
from statepin.source.text import SourceText


def extract_module(source: SourceText, *, thorough: bool = False) -> tuple[facts.Statement, ...]:
    """The outermost functions are deferred. In a long file, their syntax is checked only if `thorough`."""
    text = source.text
    native = parse_natively(text) if thorough or source.cells else parse_for_outline(text)
    placeholders: dict[str, Gap] = {}
    pieces = []
    at = 0
    if isinstance(native, ast.Module):
        for gap in gaps_in(source, native.body):
            name = f"_statepin_gap_{gap.start}"
            placeholders[name] = gap
            pieces += [text[at : gap.start], name]
            at = gap.end
    skeleton = "".join([*pieces, text[at:]])
    try:
        module = (parse_sound_module if isinstance(native, ast.Module) else parse_module)(skeleton)
    except SourceError as error:
        if isinstance(native, SyntaxError) and native.lineno and error.message.startswith("invalid syntax"):
            # An unclosed bracket is named where it opens, but libcst alone can see past newer syntax.
            if native.lineno >= error.line or "never closed" in native.msg:
                raise SourceError(syntax_message(native.msg), native.lineno) from None
            raise
        if not placeholders:
            raise
        module, placeholders = parse_module(text), {}
    return StatementLowering(Cursor(text), placeholders).block(module.body)


def extract_function(source: SourceText, deferred: facts.Deferred) -> facts.Function:
    text = source.text
    line_start = text.rfind("\n", 0, deferred.start) + 1
    opening = "if 1:\n" if text[line_start : deferred.start].strip("\f") else ""
    try:
        module = parse_sound_module(f"{opening}{text[line_start : deferred.end]}\n")
    except SourceError as error:
        error.line += text.count("\n", 0, line_start) - bool(opening)
        raise
    nodes = module.body[0].body.body if isinstance(module.body[0], cst.If) else module.body
    (function,) = StatementLowering(Cursor(text, deferred.start), {}).block(nodes)
    assert isinstance(function, facts.Function)
    return function


def extract_quoted(source: SourceText, annotation: str, start: int) -> facts.Expression | None:
    """The expression inside a string annotation, or None if it holds none."""
    return StatementLowering(Cursor(source.text, start + 1), {}).optional(
        parse_expression(annotation.strip())
    )
