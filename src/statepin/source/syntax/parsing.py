"""Calls libcst's parser, with its failures as SourceErrors, and gets round valid Python that it rejects."""

import re
from collections.abc import Iterator
from contextlib import suppress

import libcst as cst

from statepin.source.errors import SourceError
from statepin.source.syntax.limits import check_limits
from statepin.source.syntax.tokens import Kind, tokens

_LONE_BACKSLASHES = re.compile(r"(?:[ \t\f]*+\\\n)++[ \t\f]*+")
_TARGET_IN_PARENTHESES = re.compile(r"([ \t\f]*+)\([( \t]*+(?=\w)([\w. \t]++)\)[) \t]*+(?=:(?!=))")
_TEMPLATE_PREFIX = re.compile(r"""([rR]?)[tT](?=[rR]?['"])""")
_LIBCST_LIMITS = {
    "shorter concatenated string": "it has more than 3,000 adjacent strings",
    "shallower comprehension": "it has more than 3,000 `for` clauses in one comprehension",
}

_FAILURES = (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError, UnicodeError)

Change = tuple[int, int, str]


def parse_module(text: str) -> cst.Module:
    """Parses a module, or raises SourceError.

    The tree may be of a respelled text, which has the same lines, names and strings in the same order.
    """
    if "\0" in text:
        raise SourceError("it holds a null byte", text.count("\n", 0, text.index("\0")) + 1)
    check_limits(text)
    with suppress(*_FAILURES):
        return cst.parse_module(text)
    try:
        return cst.parse_module(_respelled(text))
    except _FAILURES as error:
        raise _explained(error) from None


def parse_expression(text: str) -> cst.BaseExpression | None:
    """Parses one expression, or returns None if the text isn't one."""
    try:
        check_limits(text)
        return cst.parse_expression(text)
    except (SourceError, *_FAILURES):
        return None


def syntax_message(detail: str) -> str:
    """Words a parser's complaint as statepin reports it."""
    # The lines that Python cites are not those of a notebook's cell.
    detail = re.sub(r" \(detected at line \d+\)| on line \d+", "", detail)
    detail = " ".join(detail.removeprefix("invalid syntax").lstrip(". ").split())
    return f"invalid syntax: {detail[:1].lower()}{detail[1:]}" if detail else "invalid syntax"


def _explained(error: Exception) -> SourceError:
    if not isinstance(error, cst.ParserSyntaxError):
        return SourceError(syntax_message(str(error)), 1)
    if unsupported := re.match(r"unsupported syntax on line (\d+): (.*)", error.message):
        reason = _LIBCST_LIMITS.get(unsupported[2], f"libcst can't parse it: {unsupported[2]}")
        return SourceError(reason, int(unsupported[1]))
    detail = re.sub(r"^\w+ error: ", "", error.message).partition(" at byte range")[0]
    return SourceError(syntax_message(detail), error.raw_line)


def _respelled(text: str) -> str:
    pieces, at = [], 0
    for start, end, replacement in _changes(text):
        if start >= at:
            pieces += [text[at:start], replacement]
            at = end
    return "".join([*pieces, text[at:]])


def _changes(text: str) -> Iterator[Change]:
    yield from _statement_changes(text, 0)
    depth = 0
    for token in tokens(text):
        depth += token.nesting
        if token.kind is Kind.STRING and (prefix := _TEMPLATE_PREFIX.match(token.text)):
            # libcst can't join adjacent t-strings.
            yield token.start, token.start + prefix.end(), prefix[1] + "f"
        elif token.text in ("\n", ";") and not depth:
            yield from _statement_changes(text, token.end)


def _statement_changes(text: str, at: int) -> Iterator[Change]:
    """libcst rejects a backslash alone before a statement, and the brackets in `(x): int`."""
    if lone := _LONE_BACKSLASHES.match(text, at):
        indents = lone[0].split("\\\n")
        yield at, lone.end(), "\n" * (len(indents) - 1) + next(filter(None, indents), "")
    elif target := _TARGET_IN_PARENTHESES.match(text, at):
        yield at, target.end(), target[1] + target[2]
