"""Adds the imports that a fix needs, where a person would put them."""

import ast
import re
import sys
from collections.abc import Iterator

from statepin.model.finding import Edit
from statepin.model.location import Location
from statepin.source.syntax.layout import Layout, Span
from statepin.source.syntax.python_parser import parse_with_python

_IMPORT = re.compile(r"(?:from|import)\b")
_DOCSTRING = re.compile(r"[rRuU]?['\"]")


class NameTaken(Exception):
    """The file uses the name for something else."""


def import_edits(layout: Layout, module: str, name: str, needed_at: Location) -> list[Edit]:
    """Returns the edits that import a name, or none if it is imported already. May raise NameTaken."""
    needed = layout.offset_of(needed_at)
    imports = [(span, node) for span, node in _imports(layout) if span[0] < needed]
    for _, node in imports:
        for alias in node.names:
            if (alias.asname or alias.name) == name:
                if _origin(node) not in (module, f"{module}_extensions") or alias.name != name:
                    raise NameTaken(name)
                return []
    if re.search(rf"^(?:(?:class|def) +{name}\b|{name} *[:=])", layout.source.text, re.MULTILINE):
        raise NameTaken(name)
    for span, node in imports:
        if _origin(node) == module and node.names[0].name != "*":
            return [_join(layout, span, node, name)]
    return [_new_line(layout, imports, module, name, needed_at)]


def _imports(layout: Layout) -> Iterator[tuple[Span, ast.Import | ast.ImportFrom]]:
    text = layout.source.text
    for start, end in layout.statements:
        if _IMPORT.match(text, start) and not layout.indent(layout.line_at(start)).strip("\f"):
            try:
                nodes = parse_with_python(text[start:end]).body
            except (SyntaxError, ValueError):
                continue
            yield from (
                ((start, end), each) for each in nodes if isinstance(each, ast.Import | ast.ImportFrom)
            )


def _origin(node: ast.Import | ast.ImportFrom) -> str | None:
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else None


def _join(layout: Layout, span: Span, node: ast.Import | ast.ImportFrom, name: str) -> Edit:
    """Puts the name in its place among those that a statement imports from the same module."""
    lines = layout.source.text[span[0] : span[1]].split("\n")

    def offset(line: int, byte: int) -> int:
        earlier = sum(len(each) + 1 for each in lines[: line - 1])
        return span[0] + earlier + len(lines[line - 1].encode()[:byte].decode())

    def order(word: str) -> tuple[bool, bool, str]:
        return not word.isupper(), not word[0].isupper(), word.lower()

    following = next((alias for alias in node.names if order(alias.name) > order(name)), None)
    beside = following or node.names[-1]
    indent = lines[beside.lineno - 1][: beside.col_offset]
    separator = f",\n{indent}" if not indent.strip() and lines[-1].endswith(")") else ", "
    if following:
        at = offset(following.lineno, following.col_offset)
        return Edit(layout.source.location(at, at), name + separator)
    at = offset(beside.end_lineno or 1, beside.end_col_offset or 0)
    return Edit(layout.source.location(at, at), separator + name)


def _new_line(
    layout: Layout,
    imports: list[tuple[Span, ast.Import | ast.ImportFrom]],
    module: str,
    name: str,
    needed_at: Location,
) -> Edit:
    """Among the imports at the top of the file or cell, in isort's order."""
    source, statement = layout.source, f"from {module} import {name}\n"
    statements = [span for span in layout.statements if source.location(*span).cell == needed_at.cell]
    # The line that lets a whole cell be indented is not the user's.
    statements = [span for span in statements if not source.cells or _is_in_cell(layout, span)]
    nodes = dict(imports)
    wanted = _rank(module, is_from=True)
    previous = None
    for index, span in enumerate(statements):
        node = nodes.get(span)
        rank = _rank(_origin(node) or node.names[0].name, bool(_origin(node))) if node else None
        if rank is not None and rank < wanted:
            previous = span, rank
        elif index or not _DOCSTRING.match(source.text, span[0]):
            break
    if previous and previous[1][0] == wanted[0]:
        at = source.line_starts[layout.line_at(previous[0][1])]
        return Edit(source.location(at, at), statement)
    line = layout.line_at(span[0])
    indent = layout.indent(line).strip("\f")
    # Comments belong to the statement below them, but for a shebang or a coding line at the very top.
    while layout.is_comment_line(line - 1) and not _is_header(layout, line - 1):
        line -= 1
    at = source.line_starts[line - 1]
    gap = "" if rank and rank[0] == wanted[0] else "\n"
    return Edit(source.location(at, at), indent + statement + gap)


def _is_in_cell(layout: Layout, span: Span) -> bool:
    return all(cell.first_line - 1 != layout.line_at(span[0]) for cell in layout.source.cells)


def _is_header(layout: Layout, line: int) -> bool:
    return all(layout.is_comment_line(each) for each in range(1, line + 1))


def _rank(module: str, is_from: bool) -> tuple[int, bool, str]:
    package = module.partition(".")[0]
    section = 0 if package == "__future__" else 1 if package in sys.stdlib_module_names else 2
    return section, is_from, module
