"""Chooses the edits to make for some findings: their fixes, or comments that suppress them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from statepin.checker.fixes.imports import NameTaken, import_edits
from statepin.checker.lint import Lint
from statepin.checker.sources import Sources
from statepin.checker.suppressions import PREFIX, UNUSED, directives_on
from statepin.model.finding import Edit, Finding, Fix
from statepin.model.location import Location
from statepin.source.syntax.layout import Layout, Span


class Plan(NamedTuple):
    """The edits to make in one pass over the files."""

    edits: list[Edit]
    """None of them overlap."""
    findings: int
    """How many they deal with."""


def edits_of(fix: Fix, sources: Sources) -> list[Edit]:
    """Returns a fix's edits and those that add its imports, or none if it can't be made."""
    edits: list[Edit] = []
    for path in dict.fromkeys(edit.location.path for edit in fix.edits):
        layout = sources.layout(path)
        if layout is None:
            return []
        narrowed = [_narrowed(edit, layout) for edit in fix.edits if edit.location.path == path]
        own = [edit for edit in narrowed if edit and not _drops_comment(edit, layout)]
        if len(own) < len(narrowed):
            return []
        edits += own
        try:
            "".join(edit.text for edit in own).encode(layout.source.encoding)
            for module, name in fix.imports:
                edits += import_edits(layout, module, name, min(edit.location for edit in own))
        except (NameTaken, UnicodeEncodeError):
            return []
    return edits


def _span(edit: Edit, layout: Layout) -> Span:
    at = edit.location
    return layout.offset_of(at), layout.offset_of(at._replace(line=at.end_line, column=at.end_column))


def _narrowed(edit: Edit, layout: Layout) -> Edit | None:
    if not edit.word:
        return edit
    pattern = re.compile(rf"(?<!\w){re.escape(edit.word)}(?!\w)")
    found = list(pattern.finditer(layout.source.text, *_span(edit, layout)))
    return Edit(layout.source.location(*found[0].span()), edit.text) if len(found) == 1 else None


def _drops_comment(edit: Edit, layout: Layout) -> bool:
    """Whether it replaces code, and with it a comment that the new text lacks."""
    (start, end), text = _span(edit, layout), layout.source.text
    inside = [span for span in layout.comments.values() if start <= span[0] < end]
    return any(text[start:first].strip() and text[first:last] not in edit.text for first, last in inside)


def can_fix(fix: Fix, result: Lint) -> bool:
    """Tells whether a fix can be made, and touches only files that were asked about and that parse."""
    broken = {problem.path for problem in result.model.problems}
    paths = {edit.location.path for edit in fix.edits}
    allowed = all(result.workspace.covers(path) for path in paths) and paths.isdisjoint(broken)
    return allowed and bool(edits_of(fix, result.sources))


def plan_fixes(findings: Iterable[Finding], result: Lint, unsafe: bool) -> Plan:
    """Plans the fixes that don't overlap. The others are left for the next pass."""
    chosen: list[Edit] = []
    fixed = 0
    for finding in findings:
        if finding.fix and (finding.fix.safe or unsafe) and can_fix(finding.fix, result):
            edits = [edit for edit in edits_of(finding.fix, result.sources) if edit not in chosen]
            if not any(_collide(edit.location, other.location) for edit in edits for other in chosen):
                chosen += edits
                fixed += 1
    return Plan(chosen, fixed)


def plan_ignores(findings: Iterable[Finding], sources: Sources) -> Plan:
    """Plans a suppression comment on a line of its own above each finding."""
    rules: dict[tuple[Layout, int], list[str]] = defaultdict(list)
    for finding in findings:
        if finding.rule != UNUSED and (layout := sources.layout(finding.location.path)):
            offset = layout.offset_of(finding.location)
            lines = [layout.line_at(offset), *(first for first, _ in layout.around(offset))]
            if line := next(filter(layout.can_precede, lines), None):
                rules[layout, line].append(finding.rule)
    edits = [_comment(layout, line, sorted(set(names))) for (layout, line), names in rules.items()]
    return Plan(edits, sum(map(len, rules.values())))


def _comment(layout: Layout, line: int, rules: Sequence[str]) -> Edit:
    names = ", ".join(rules)
    above = directives_on(layout, line - 1) if layout.is_comment_line(line - 1) else []
    if above and above[0].names:
        at = above[0].span[1]
        return Edit(layout.source.location(at, at), f", {names}")
    at = layout.source.line_starts[line - 1]
    indent = layout.indent(line).rpartition("\f")[2]
    return Edit(layout.source.location(at, at), f"{indent}{PREFIX} {names}\n")


def _collide(one: Location, other: Location) -> bool:
    """Edits that only touch collide too, since their order would be a guess."""
    return (
        (one.path, one.cell) == (other.path, other.cell)
        and (one.line, one.column) <= (other.end_line, other.end_column)
        and (other.line, other.column) <= (one.end_line, one.end_column)
    )
