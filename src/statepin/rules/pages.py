"""Reads a rule's page, whose examples are also its tests, and words it for people."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from statepin.rules.catalogue import RULES, page_path

BLOCK = re.compile(r"^```python (old|bad|good)\b(.*)\n((?s:.*?))^```$", re.MULTILINE)
FINDING = re.compile(r" *# finding(?: \(([\w-]+)\))?: (.+)")


class Page(NamedTuple):
    """A rule's documentation."""

    summary: str
    description: str
    """The first paragraph on what happens, as one line."""
    text: str
    """The Markdown for readers, with plain comments in place of the markers."""


def read_page(name: str) -> Page:
    """Reads the page of a rule. It starts with a title, a summary, a heading and a description."""
    markdown = Path(page_path(name)).read_text(encoding="utf-8")
    _, summary, _, description, *_ = (" ".join(each.split()) for each in markdown.split("\n\n"))
    return Page(summary, description, for_readers(name, markdown))


def family_summary(family: str) -> str:
    """Returns the one-line description of a family of rules."""
    return import_module(f"statepin.rules.{family}").__doc__ or ""


def rule_summary(name: str) -> str:
    """Returns the one-line description of a rule, saying if it is off by default."""
    return read_page(name).summary + ("" if RULES[name].on_by_default else " Off by default.")


def for_readers(name: str, markdown: str) -> str:
    """Labels the code blocks of a page's examples, and turns their markers into plain comments."""

    def block(match: re.Match[str]) -> str:
        role, frameworks, code = match.groups()
        label = {"old": "The code that saved the checkpoint", "bad": "Reported", "good": "Corrected"}[role]
        if role == "bad" and frameworks:
            label += f" (on {' and '.join(f'`{each}`' for each in frameworks.split())})"
        code = re.sub(r"(?<!\S)# fails with: ", "# The run fails with: ", code)
        code = FINDING.sub(lambda marker: f"  # <- {marker[1] or name}: {marker[2]}", code)
        return f"{label}:\n\n```python\n{code}```"

    return BLOCK.sub(block, markdown)
