"""Reads `# statepin: ignore RULE` comments, and tells which findings they silence."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from statepin.checker.selection import SELECTORS, rules_of
from statepin.model.finding import Edit, Finding
from statepin.rules.catalogue import RULES
from statepin.rules.general.unused_suppression import NAME, UnusedSuppression
from statepin.source.syntax.layout import Layout, Span

UNUSED = NAME
PREFIX = "# statepin: ignore"

_DIRECTIVE = re.compile(
    r"#[ \t]*statepin[ \t]*:[ \t]*ignore\b(?:[ \t]+(\w[\w-]*(?:[ \t]*,[ \t]*\w[\w-]*)*))?"
)
_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class Directive:
    """One `# statepin: ignore` comment, and the names in it."""

    span: Span
    names: tuple[tuple[str, Span], ...]


class Suppressions:
    """The suppression comments of one file, and which of them have been needed."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._by_line = {line: directives_on(layout, line) for line in layout.comments}
        self._used: set[Span] = set()

    def silence(self, finding: Finding) -> bool:
        """Tells whether a comment covers a finding, and marks those that do as used."""
        covering = {
            span
            for line in self._lines_for(finding)
            for directive in self._by_line.get(line, ())
            for name, span in directive.names
            if finding.rule in rules_of(name)
        }
        self._used |= covering
        return bool(covering)

    def stale(self, ran: Collection[str]) -> Iterator[UnusedSuppression]:
        """Yields the names that mean no rule, and those whose rules ran and found nothing."""
        locate = self._layout.source.location
        for line, directives in self._by_line.items():
            for directive in directives:
                if not directive.names:
                    yield UnusedSuppression(locate(*directive.span), "", SELECTORS)
                for name, span in directive.names:
                    if name not in SELECTORS:
                        yield UnusedSuppression(locate(*span), name, SELECTORS)
                    elif span not in self._used and name != UNUSED and _ran(name, ran):
                        yield UnusedSuppression(
                            locate(*span), name, SELECTORS, self._removal(line, directive, span)
                        )

    def _lines_for(self, finding: Finding) -> set[int]:
        """A formatter that splits a line moves its comment to a closing bracket, so those lines count."""
        layout, location = self._layout, finding.location
        offset = layout.offset_of(location)
        line = layout.line_at(offset)
        spans = [(line, line + location.end_line - location.line), *layout.around(offset)]
        lines = {end for span in spans for end in span}
        for first, _ in spans:
            while layout.is_comment_line(first := first - 1):
                lines.add(first)
        return lines

    def _removal(self, line: int, directive: Directive, span: Span) -> Edit:
        layout = self._layout
        text, spans = layout.source.text, [each for _, each in directive.names]
        if len(spans) > 1:
            index = spans.index(span)
            start, end = (spans[index - 1][1], span[1]) if index else (span[0], spans[1][0])
            return Edit(layout.source.location(start, end), "")
        start, (comment_start, end) = directive.span[0], layout.comments[line]
        if (following := text.find("#", span[1], end)) >= 0:
            return Edit(layout.source.location(start, following), "")
        line_start = layout.source.line_starts[line - 1]
        cell, line_in_cell = layout.source.cell_and_line(line)
        is_last = end == len(text) or layout.source.cell_and_line(line + 1) != (cell, line_in_cell + 1)
        if start == comment_start and layout.is_comment_line(line) and not is_last:
            return Edit(layout.source.location(line_start, end + 1), "")
        return Edit(layout.source.location(line_start + len(text[line_start:start].rstrip()), end), "")


def _ran(name: str, ran: Collection[str]) -> bool:
    return all(rule in ran for rule in rules_of(name) if rule == name or RULES[rule].on_by_default)


def directives_on(layout: Layout, line: int) -> list[Directive]:
    """Lists the suppression comments on a line."""
    text, found = layout.source.text, []
    for match in _DIRECTIVE.finditer(text, *layout.comments[line]):
        words = _WORD.finditer(text, *match.span(1)) if match[1] else ()
        found.append(Directive(match.span(), tuple((word[0], word.span()) for word in words)))
    return found
