"""Turns a cell of IPython into Python with the same lines, in which all code keeps its columns."""

import re
from contextlib import suppress

from statepin.source.syntax.python_parser import parse_with_python
from statepin.source.syntax.tokens import Kind, tokens

_PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun", "debug"}
_AUTOMAGICS = """
    alias autoawait autoreload cat cd clear conda config cp env history less load load_ext ls mamba man
    matplotlib mkdir more mv pinfo pip pwd pycat reload_ext reset rm rmdir run set_env store time timeit uv
    who whos xmode
"""
_CELL_MAGIC = re.compile(r"\s*+(?:#.*+\s*+)*+%%(\w*+)(?!\?).*")
_ESCAPE = re.compile(r"[%!?,;/]")
_AUTOMAGIC = re.compile(
    rf"(?:{'|'.join(_AUTOMAGICS.split())})[ \t]++(?!(?:if|in|is|not|and|or)\b|[-/]+[= \t])[-\w./~$'\"]"
)
_TIMED = re.compile(r"%time(?:it)?[ \t]++(?!(?:for|while|if|with|try|def|class|async)\b)(?=[A-Za-z_(\[])")
_ASSIGNED_ESCAPE = re.compile(r"=[ \t]*+(?=!|%\w)")
_FIRST_PROMPT = re.compile(r"\s*+(?:#.*+\s*+)*+(?:>>>|In \[\d+\]:)")
_PROMPT = re.compile(r"^[ \t]*+(?:>>>|In \[\d+\]:|\.{3,}+:?)(?: |$)", re.MULTILINE)
_FIRST_INDENT = re.compile(r"(?:[ \t]*+(?:#.*+)?\n)*+([ \t]*+)(?=[^#])")
_INDENT = re.compile(r"[ \t\f]*")


def as_python(cell: str) -> tuple[str, str]:
    """Returns a line to go before the cell, which keeps it apart from the last one, and the cell's code."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        # Most cells are plain Python, which is far quicker to parse than to tokenize.
        parse_with_python(cell)
        return "pass", cell
    cell = _without_cell_magics(cell)
    if _FIRST_PROMPT.match(cell):
        cell = _PROMPT.sub(lambda prompt: _no_indent(prompt[0]), cell)
    statements = []
    at = 0
    while at <= len(cell):
        statement, end = _statement(cell, at)
        statements.append(statement + "\n" * (cell.count("\n", at, end) - statement.count("\n")))
        at = end + 1
    first = _FIRST_INDENT.match(cell)
    if not (indent := first[1] if first else ""):
        return "pass", "\n".join(statements)
    # IPython takes the first line's indent from each line that has it.
    if all(each.startswith(indent) or each.lstrip()[:1] in ("", "#") for each in statements):
        return "if True:", "\n".join(statements)
    return "pass", "\n".join(
        _no_indent(indent) + each[len(indent) :] if each.startswith(indent) else each for each in statements
    )


def _no_indent(prefix: str) -> str:
    """As wide as the prefix, but Python counts indentation from the last form feed."""
    return "\f" * len(prefix)


def _without_cell_magics(cell: str) -> str:
    at = 0
    while magic := _CELL_MAGIC.match(cell, at):
        at = magic.end() if magic[1] in _PYTHON_CELL_MAGICS else len(cell)
    return "\n" * cell.count("\n", 0, at) + cell[at:]


def _statement(cell: str, start: int) -> tuple[str, int]:
    """Python for the logical line that starts here, and where that line ends."""
    indent = _INDENT.match(cell, start)
    assert indent is not None
    at, kept = indent.end(), indent[0]
    if timed := _TIMED.match(cell, at):
        at, kept = timed.end(), kept + "0;".ljust(len(timed[0]))
    elif _ESCAPE.match(cell, at) or _AUTOMAGIC.match(cell, at):
        return kept + "pass", _end_of_command(cell, at)
    depth = 0
    for token in tokens(cell, at):
        if token.kind is Kind.UNCLOSED_STRING:
            # One quote is the same fault, but can't run on into the next cell.
            return kept + cell[at : token.start] + '"', len(cell)
        depth += token.nesting
        if depth > 0:
            continue
        if token.kind is Kind.NEWLINE:
            return kept + cell[at : token.start], token.start
        if token.text == "?" and cell[token.end : token.end + 1] in ("", "\n", " "):
            return kept + "pass", _end_of_command(cell, token.start)
        if token.text == "=" and (escape := _ASSIGNED_ESCAPE.match(cell, token.start)):
            kept, at = kept + cell[at : escape.end()], escape.end()
            if not (timed := _TIMED.match(cell, at)):
                return kept + "get_ipython()", _end_of_command(cell, at)
            at, kept = timed.end(), kept + " " * len(timed[0])
    return kept + cell[at:], len(cell)


def _end_of_command(cell: str, at: int) -> int:
    end = cell.find("\n", at)
    while end > 0 and cell[end - 1] == "\\":
        end = cell.find("\n", end + 1)
    return len(cell) if end < 0 else end
