"""Formats findings as a SARIF 2.1.0 log."""

import os
import re
from typing import Any
from urllib.parse import quote

from statepin import __version__
from statepin.report.checkout import from_checkout
from statepin.report.json_format import document
from statepin.report.outcome import Failure, FindingEntry, Note, Outcome, in_cell
from statepin.rules.catalogue import FAMILY_OF
from statepin.rules.pages import read_page

_LONGEST_DESCRIPTION = 1024


def render(outcome: Outcome) -> str:
    """Returns a log of one run, with the page of each rule that reported something."""
    rules = sorted({entry["rule"] for entry in outcome["findings"]})
    invocation = {
        "executionSuccessful": not outcome["problems"],
        "toolExecutionNotifications": [_notification(failure) for failure in outcome["problems"]],
    }
    run = {
        "tool": {"driver": {"name": "statepin", "version": __version__, "rules": [*map(_rule, rules)]}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(entry, rules.index(entry["rule"])) for entry in outcome["findings"]],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return document({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> dict[str, Any]:
    page = read_page(name)
    return {
        "id": name,
        "shortDescription": {"text": page.summary},
        "fullDescription": {"text": f"{page.summary} {page.description}"[:_LONGEST_DESCRIPTION]},
        "help": {"text": page.text, "markdown": page.text},
        "properties": {"tags": [FAMILY_OF[name]]},
    }


def _result(entry: FindingEntry, rule_index: int) -> dict[str, Any]:
    span = {"startColumn": entry["column"], "endLine": entry["end_line"], "endColumn": entry["end_column"]}
    lines = [_escaped(f"{entry['message']}{in_cell(entry)}\nhelp: {entry['help']}")]
    # Code scanning shows a related place only if the message links to it.
    lines += [f"[{_link_text(note)}]({number})" for number, note in enumerate(entry["related"], 1)]
    return {
        "ruleId": entry["rule"],
        "ruleIndex": rule_index,
        "level": entry["severity"],
        "message": {"text": "\n".join(lines)},
        "locations": [_location(entry, span)],
        "relatedLocations": [
            {"id": number, **_location(note, {"startColumn": note["column"]}), "message": _said(note)}
            for number, note in enumerate(entry["related"], 1)
        ],
    }


def _notification(failure: Failure) -> dict[str, Any]:
    return {"level": "error", "message": _said(failure), "locations": [_location(failure, {})]}


def _location(place: Note | Failure, span: dict[str, int]) -> dict[str, Any]:
    uri = quote(os.fsencode(from_checkout(place["path"], "GITHUB_WORKSPACE")))
    # SARIF has no cells, and code scanning wants a region, so a notebook's findings point at its top.
    region = {"startLine": 1} if place["cell"] or not place["line"] else {"startLine": place["line"], **span}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _said(place: Note | Failure) -> dict[str, str]:
    return {"text": _escaped(place["message"] + in_cell(place))}


def _link_text(note: Note) -> str:
    return _escaped(re.sub(r"[][\\]", r"\\\g<0>", note["message"] + in_cell(note)), in_link=True)


def _escaped(text: str, *, in_link: bool = False) -> str:
    """In a SARIF message `{0}` is a placeholder and `[text](target)` a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    return text if in_link else text.replace("](", "\\](")
