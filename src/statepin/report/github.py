"""Formats findings as GitHub Actions workflow commands, which become annotations."""

from statepin.report.checkout import from_checkout
from statepin.report.outcome import Failure, FindingEntry, Outcome, explanation, in_cell
from statepin.report.terminal import printable


def render(outcome: Outcome) -> str:
    """Returns one command for each finding, and for each file that couldn't be checked."""
    return "".join([*map(_finding, outcome["findings"]), *map(_problem, outcome["problems"])])


def _finding(entry: FindingEntry) -> str:
    properties: dict[str, object] = {"title": f"statepin ({entry['rule']})"}
    # A line within a cell is no line of the notebook's file, and GitHub takes columns on one line only.
    if not entry["cell"]:
        properties |= {"line": entry["line"], "endLine": entry["end_line"]}
        if entry["line"] == entry["end_line"]:
            properties |= {"col": entry["column"], "endColumn": entry["end_column"]}
    return _command(entry["severity"], entry["path"], properties, explanation(entry))


def _problem(failure: Failure) -> str:
    properties: dict[str, object] = {"title": "statepin could not check this"}
    if failure["line"] and not failure["cell"]:
        properties["line"] = failure["line"]
    return _command("error", failure["path"], properties, failure["message"] + in_cell(failure))


def _command(level: str, path: str, properties: dict[str, object], message: str) -> str:
    named = {"file": from_checkout(path, "GITHUB_WORKSPACE"), **properties}
    pairs = [
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in named.items()
    ]
    return f"::{level} {','.join(pairs)}::{_escape(message)}\n"


def _escape(text: str) -> str:
    return "%0A".join(map(printable, text.replace("%", "%25").split("\n")))
