"""libcst's parser, with its failures as SourceErrors, and a way round the valid Python that it rejects."""

import re
from collections.abc import Iterator

import libcst as cst

from statepin.source.errors import SourceError
from statepin.source.limits import check_nesting
from statepin.source.marks import CLOSERS, OPENERS, STRING, marks

_FAILURES = (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError, UnicodeError)
_LONE_BACKSLASHES = re.compile(r"(?:[ \t\f]*+\\\n)++[ \t\f]*+")
_TARGET_IN_PARENTHESES = re.compile(r"([ \t\f]*+)\([( \t]*+(?=\w)([\w. \t]++)\)[) \t]*+(?=:(?!=))")
_TEMPLATE_PREFIX = re.compile(r"([rR]?)[tT]")
_LIBCST_LIMITS = {
    "shorter concatenated string": "it has more than 3,000 adjacent strings",
    "shallower comprehension": "it has more than 3,000 `for` clauses in one comprehension",
}

Change = tuple[int, int, str]


def parse_module(text: str) -> cst.Module:
    """The tree may be of a respelled text, which has the same lines, names and strings in the same order."""
    if "\0" in text:
        raise SourceError("it holds a null byte", text.count("\n", 0, text.index("\0")) + 1)
    check_nesting(text)
    try:
        return cst.parse_module(text)
    except _FAILURES as error:
        respelled = _respelled(text)
        if respelled == text:
            raise _explained(error) from None
    try:
        return cst.parse_module(respelled)
    except _FAILURES as error:
        raise _explained(error) from None


def parse_sound_module(text: str) -> cst.Module:
    """For text that Python has outlined. libcst's check of each new node takes a quarter of the time."""
    _trusted.append(text)
    try:
        return parse_module(text)
    finally:
        _trusted.pop()


def _check_unless_trusted(self: cst.CSTNode) -> None:
    if not _trusted:
        _check_node(self)


# Set once, since each change to the class makes Python forget what it has learnt of all its subclasses.
_trusted: list[str] = []
_check_node = cst.CSTNode.__post_init__
cst.CSTNode.__post_init__ = _check_unless_trusted  # type: ignore[method-assign]


def parse_expression(text: str) -> cst.BaseExpression | None:
    try:
        check_nesting(text)
        return cst.parse_expression(text)
    except (SourceError, *_FAILURES):
        return None


def syntax_message(detail: str) -> str:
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
    for mark, at in marks(text):
        depth += (mark in OPENERS) - (mark in CLOSERS)
        if mark == STRING and (prefix := _TEMPLATE_PREFIX.match(text, at)):
            # libcst can't join adjacent t-strings.
            yield at, prefix.end(), prefix[1] + "f"
        elif mark in ("\n", ";") and not depth:
            yield from _statement_changes(text, at + 1)


def _statement_changes(text: str, at: int) -> Iterator[Change]:
    if lone := _LONE_BACKSLASHES.match(text, at):
        indents = lone[0].split("\\\n")
        yield at, lone.end(), "\n" * (len(indents) - 1) + next(filter(None, indents), "")
    elif target := _TARGET_IN_PARENTHESES.match(text, at):
        yield at, target.end(), target[1] + target[2]
