"""Formats findings as a GitLab code quality report."""

from collections import Counter
from hashlib import sha256

from statepin.report.checkout import from_checkout
from statepin.report.json_format import document
from statepin.report.outcome import Failure, Outcome, Place, in_cell

_SEVERITIES = {"error": "critical", "warning": "minor"}


def render(outcome: Outcome) -> str:
    """Returns the report, with an issue for each finding and each file that couldn't be checked."""
    seen: Counter[str] = Counter()

    def issue(name: str, severity: str, place: Place | Failure, message: str) -> dict[str, object]:
        path = from_checkout(place["path"], "CI_PROJECT_DIR")
        # With no line in it, a finding that only moved isn't shown as one fixed and one new.
        identity = ascii((name, path, message))
        seen[identity] += 1
        return {
            "check_name": name,
            "description": f"{name}: {message}{in_cell(place)}",
            "severity": severity,
            "fingerprint": sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
            "location": {"path": path, "lines": {"begin": 1 if place["cell"] else place["line"] or 1}},
        }

    findings = [
        issue(entry["rule"], _SEVERITIES[entry["severity"]], entry, entry["message"])
        for entry in outcome["findings"]
    ]
    problems = [issue("not-checked", "blocker", each, each["message"]) for each in outcome["problems"]]
    return document(findings + problems)
