"""Takes the examples from a rule's page, and refuses a page that doesn't have the fixed form."""

import re
from dataclasses import dataclass
from pathlib import Path

from statepin.rules.catalogue import FAMILY_OF, page_path
from statepin.rules.pages import BLOCK, FINDING, for_readers

HEADINGS = ("What happens", "How to fix it", "When it stays quiet", "Examples")

_FENCED = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
_FAILURE = re.compile(r" *# fails with: (.+)")


class PageError(ValueError):
    """A page that doesn't have the fixed form."""


@dataclass(frozen=True)
class MarkedFinding:
    """A finding that a `# finding:` comment says an example must get."""

    rule: str
    line: int
    message: str
    """A part of the message."""


@dataclass(frozen=True)
class Program:
    """One code block of an example."""

    source: str
    """Without the markers, and with every line where it was."""
    frameworks: tuple[str, ...]
    """Those that it runs on. It is written for the first."""
    findings: tuple[MarkedFinding, ...]
    failure: str | None
    """A part of the error that it ends in."""


@dataclass(frozen=True)
class Example:
    """A program that the rule reports, with its corrected form."""

    title: str
    bad: Program
    good: Program
    old: Program | None
    """For a rule about changes, the program that saved the checkpoint."""


@dataclass(frozen=True)
class Page:
    """A rule's documentation, parsed."""

    name: str
    summary: str
    examples: tuple[Example, ...]
    text: str
    """The Markdown for readers, with plain comments in place of the markers."""


def read_page(name: str) -> Page:
    """Reads and parses the page of a rule."""
    page = parse_page(name, Path(page_path(name)).read_text(encoding="utf-8"))
    for example in page.examples:
        if (example.old is not None) != (FAMILY_OF[name] == "evolution"):
            raise PageError(f"{name}: {example.title}: evolution examples, and no others, have an old block")
    return page


def parse_page(name: str, text: str) -> Page:
    """Parses a page's Markdown. Raises PageError if it doesn't have the fixed form."""
    head, sections = _split(text, "## ")
    title, _, summary = (part.strip() for part in head.partition("\n"))
    if title != f"# {name}" or not summary or "\n" in summary:
        raise PageError(f"{name}: the page must start with '# {name}' and a summary of one line")
    if tuple(heading for heading, body in sections if body.strip()) != HEADINGS:
        raise PageError(f"{name}: the page must have text under each of: {', '.join(HEADINGS)}")
    _, examples = _split(sections[-1][1], "### ")
    if not examples:
        raise PageError(f"{name}: the page has no example")
    parsed = tuple(_example(name, heading, body) for heading, body in examples)
    return Page(name, summary, parsed, for_readers(name, text))


def _split(text: str, prefix: str) -> tuple[str, list[tuple[str, str]]]:
    """What comes before the first heading of one level, and each such heading with its body."""
    # A comment in a code block may look like a heading.
    prose = _FENCED.sub(lambda block: " " * len(block[0]), text)
    headings = list(re.finditer(rf"^{prefix}(.+)$", prose, re.MULTILINE))
    starts = [heading.start() for heading in headings] + [len(text)]
    bodies = [(each[1], text[each.end() : end]) for each, end in zip(headings, starts[1:], strict=True)]
    return text[: starts[0]], bodies


def _example(name: str, title: str, body: str) -> Example:
    blocks = BLOCK.findall(body)
    if [role for role, _, _ in blocks] not in (["bad", "good"], ["old", "bad", "good"]):
        raise PageError(f"{name}: {title}: the blocks must be bad and good, or old, bad and good")
    programs = {role: _program(name, tuple(words.split()), code) for role, words, code in blocks}
    bad = programs.pop("bad")
    if not any(finding.rule == name for finding in bad.findings):
        raise PageError(f"{name}: {title}: no line of the bad block ends in '# finding: ...'")
    if bad.frameworks and bad.failure is None:
        raise PageError(f"{name}: {title}: the bad block has no '# fails with: ...'")
    for role, program in programs.items():
        if program.findings or program.failure:
            raise PageError(f"{name}: {title}: the {role} block may have no markers")
        if program.frameworks != bad.frameworks:
            raise PageError(f"{name}: {title}: the {role} block must name the same frameworks as the bad")
    return Example(title, bad, programs["good"], programs.get("old"))


def _program(name: str, frameworks: tuple[str, ...], code: str) -> Program:
    failure = _FAILURE.search(code)
    code = _FAILURE.sub("", code)
    findings = tuple(
        MarkedFinding(marker[1] or name, number, marker[2])
        for number, line in enumerate(code.split("\n"), 1)
        if (marker := FINDING.search(line))
    )
    return Program(FINDING.sub("", code), frameworks, findings, failure[1] if failure else None)
