"""Parses a module, a function or a quoted annotation with libcst, and lowers it to the IR."""

import ast
from collections.abc import Iterable
from contextlib import suppress

import libcst as cst

from statepin.source.errors import SourceError
from statepin.source.files.text import SourceText
from statepin.source.syntax import ir
from statepin.source.syntax.cursor import Cursor
from statepin.source.syntax.lower_statements import StatementLowering
from statepin.source.syntax.outline import Omission, omissions_in, parse_natively
from statepin.source.syntax.parsing import parse_expression, parse_module, syntax_message


def extract_module(source: SourceText) -> tuple[ir.Statement, ...]:
    """Returns a file's statements, with its outermost functions unparsed. Checks the syntax of all of it."""
    text = source.text
    native = parse_natively(text)
    if isinstance(native, ast.Module):
        skeleton, placeholders = _skeleton(text, omissions_in(source, native.body))
        # If libcst refuses the skeleton, the whole text gives the error its true line.
        with suppress(SourceError):
            return StatementLowering(Cursor(text), placeholders).block(parse_module(skeleton).body)
    try:
        module = parse_module(text)
    except SourceError as error:
        raise _clearer(error, native) from None
    return StatementLowering(Cursor(text), {}).block(module.body)


def extract_function(source: SourceText, unparsed: ir.UnparsedDef) -> ir.FunctionDef:
    """Parses a function that `extract_module` left unparsed."""
    text = source.text
    line_start = text.rfind("\n", 0, unparsed.start) + 1
    opening = "if 1:\n" if text[line_start : unparsed.start].strip("\f") else ""
    try:
        module = parse_module(f"{opening}{text[line_start : unparsed.end]}\n")
    except SourceError as error:
        error.line += text.count("\n", 0, line_start) - opening.count("\n")
        raise
    nodes = module.body[0].body.body if isinstance(module.body[0], cst.If) else module.body
    (function,) = StatementLowering(Cursor(text, unparsed.start), {}).block(nodes)
    assert isinstance(function, ir.FunctionDef)
    return function


def extract_quoted(source: SourceText, annotation: str, start: int) -> ir.Expression | None:
    """Returns the expression inside a string annotation, or None if it holds none."""
    expression = parse_expression(annotation.strip())
    return StatementLowering(Cursor(source.text, start + 1), {}).optional(expression)


def _skeleton(text: str, omissions: Iterable[Omission]) -> tuple[str, dict[str, Omission]]:
    """The text with a name in place of each omission, and the omissions by those names."""
    placeholders: dict[str, Omission] = {}
    pieces, at = [], 0
    for omission in omissions:
        name = f"_statepin_omitted_{omission.start}"
        placeholders[name] = omission
        pieces += [text[at : omission.start], name]
        at = omission.end
    return "".join([*pieces, text[at:]]), placeholders


def _clearer(error: SourceError, native: object) -> SourceError:
    """Python names an unclosed bracket where it opens, but libcst alone can see past newer syntax."""
    if not (isinstance(native, SyntaxError) and native.lineno and error.message.startswith("invalid syntax")):
        return error
    is_same_fault = native.lineno >= error.line or "never closed" in native.msg
    return SourceError(syntax_message(native.msg), native.lineno) if is_same_fault else error
