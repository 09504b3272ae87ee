"""Text to facts. Nothing outside this module and the two lowerings sees libcst."""

import ast

import libcst as cst

from statepin.source import facts
from statepin.source.cursor import Cursor
from statepin.source.errors import SourceError
from statepin.source.limits import check_nesting
from statepin.source.lower_statements import StatementLowering
from statepin.source.outline import outermost_functions, parse_natively
from statepin.source.text import SourceText


def extract_module(source: SourceText) -> tuple[facts.Statement, ...]:
    """The module's statements, with its outermost functions deferred where they can be."""
    text = source.text
    native = parse_natively(text)
    placeholders: dict[str, facts.Deferred] = {}
    pieces = []
    at = 0
    if isinstance(native, ast.Module):
        for deferred in outermost_functions(source, native.body):
            name = f"_statepin_deferred_{deferred.start}"
            placeholders[name] = deferred
            pieces += [text[at : deferred.start], name]
            at = deferred.end
    skeleton = "".join([*pieces, text[at:]])
    try:
        module = _parse(skeleton)
    except SourceError as error:
        if isinstance(native, SyntaxError) and native.lineno and error.message.startswith("invalid syntax"):
            # An unclosed bracket is named where it opens, but libcst alone can see past newer syntax.
            if native.lineno >= error.line or "never closed" in native.msg:
                raise SourceError(_syntax_message(native.msg), native.lineno) from None
            raise
        if not placeholders:
            raise
        module, placeholders = _parse(text), {}
    return StatementLowering(Cursor(text), placeholders).block(module.body)


def extract_function(source: SourceText, deferred: facts.Deferred) -> facts.Function:
    text = source.text
    line_start = text.rfind("\n", 0, deferred.start) + 1
    opening = "if 1:\n" if text[line_start : deferred.start].strip("\f") else ""
    try:
        module = _parse(f"{opening}{text[line_start : deferred.end]}\n")
    except SourceError as error:
        error.line += text.count("\n", 0, line_start) - bool(opening)
        raise
    nodes = module.body[0].body.body if isinstance(module.body[0], cst.If) else module.body
    (function,) = StatementLowering(Cursor(text, deferred.start), {}).block(nodes)
    assert isinstance(function, facts.Function)
    return function


def extract_quoted(source: SourceText, annotation: str, start: int) -> facts.Expression | None:
    """The expression inside a string annotation, or None if it holds none."""
    try:
        check_nesting(annotation)
        node = cst.parse_expression(annotation.strip())
    except (SourceError, cst.ParserSyntaxError, cst.CSTValidationError):
        return None
    return StatementLowering(Cursor(source.text, start + 1), {}).expression(node)


def _parse(text: str) -> cst.Module:
    if "\0" in text:
        raise SourceError("it holds a null byte", text.count("\n", 0, text.index("\0")) + 1)
    check_nesting(text)
    try:
        return cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        detail = error.message.removeprefix("parser error: ").partition(" at byte range")[0]
        raise SourceError(_syntax_message(detail), error.raw_line) from None
    except (cst.CSTValidationError, SyntaxError, UnicodeError) as error:
        raise SourceError(_syntax_message(str(error)), 1) from None


def _syntax_message(detail: str) -> str:
    detail = " ".join(detail.removeprefix("invalid syntax").lstrip(". ").split())
    return f"invalid syntax: {detail[:1].lower()}{detail[1:]}" if detail else "invalid syntax"
