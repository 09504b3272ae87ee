"""Formats findings as the JSON array that is statepin's public contract."""

import json
from collections.abc import Mapping
from typing import Any

from statepin.report.outcome import Outcome

_KEYS = (
    *("rule", "severity", "message", "help"),
    *("path", "cell", "line", "column", "end_line", "end_column"),
    "related",
)


def document(value: object) -> str:
    """Returns indented JSON in ASCII, which is the same whatever the stream's encoding."""
    return json.dumps(value, indent=2) + "\n"


def render(outcome: Outcome) -> str:
    """Returns the findings as a JSON array."""
    return document([public_fields(entry) for entry in outcome["findings"]])


def public_fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Keeps those of a finding's keys that belong to the public format."""
    return {key: entry[key] for key in _KEYS}
