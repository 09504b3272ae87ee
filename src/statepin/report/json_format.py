"""Findings as the JSON array that is statepin's public contract."""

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
    """In ASCII, so that it is the same JSON whatever the encoding of the stream."""
    return json.dumps(value, indent=2) + "\n"


def render(outcome: Outcome) -> str:
    return document([public_fields(entry) for entry in outcome["findings"]])


def public_fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: entry[key] for key in _KEYS}
