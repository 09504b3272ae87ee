"""Formats findings for people: in full, one to a line, or counted by rule."""

from collections import Counter
from collections.abc import Iterator

from statepin.report.outcome import Failure, FindingEntry, Outcome, where
from statepin.report.terminal import Palette, printable, width
from statepin.wording import count

_COLOURS = {"error": "red", "warning": "yellow"}
_CONTEXT = 120
"""How many characters of a very long line are shown on each side of a finding's start."""


def full(outcome: Outcome, paint: Palette) -> str:
    """Shows each finding with its line of source, its notes and its help."""
    return "".join("\n".join(_finding(entry, paint)) + "\n\n" for entry in outcome["findings"])


def concise(outcome: Outcome, paint: Palette) -> str:
    """Shows each finding on one line."""
    return "".join(
        f"{printable(where(entry, entry['column']))}: {_title(entry, paint)}: {printable(entry['message'])}\n"
        for entry in outcome["findings"]
    )


def rule_counts(outcome: Outcome) -> list[tuple[str, int]]:
    """Counts each rule's findings, the most frequent first."""
    counts = Counter(entry["rule"] for entry in outcome["findings"])
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def statistics(outcome: Outcome, paint: Palette) -> str:
    """Shows the number of findings of each rule."""
    counts = rule_counts(outcome)
    digits = max((len(str(number)) for _, number in counts), default=0)
    return "".join(f"{paint('bold', str(number).rjust(digits))}  {rule}\n" for rule, number in counts)


def problem(failure: Failure, paint: Palette) -> str:
    """Returns the error line for a file that couldn't be checked."""
    return f"statepin: {paint('red', 'error')}: {printable(where(failure) + ': ' + failure['message'])}\n"


def summary(outcome: Outcome, paint: Palette) -> str:
    """Returns the notes and hints, and then the line that totals the findings."""
    lines = [f"note: {printable(note)}" for note in outcome["notes"]]
    if hidden := outcome["hidden_graphs"]:
        lines.append(f"note: {count(hidden, 'graph')} could not be followed")
    fixes: Counter[str | None] = Counter(entry["fix"] for entry in outcome["findings"])
    for kind, flags in (("safe", "--fix"), ("unsafe", "--fix --unsafe-fixes")):
        if number := fixes[kind]:
            lines.append(f"note: {count(number, 'finding')} can be fixed with `{flags}`")
    if outcome["steps"] or outcome["unchecked"]:
        lines.append(_coverage(outcome))
    severities = Counter(entry["severity"] for entry in outcome["findings"])
    tally = [paint(_COLOURS[name], count(number, name)) for name, number in sorted(severities.items())]
    if outcome["problems"]:
        tally.append(paint("red", f"{count(len(outcome['problems']), 'path')} that could not be checked"))
    verdict = ", ".join(tally) or paint("green", "no findings")
    return "\n".join([*lines, f"Checked {count(outcome['graphs'], 'graph')}: {verdict}.\n"])


def _coverage(outcome: Outcome) -> str:
    followed = (
        f"Followed {outcome['followed_steps']} of {count(outcome['steps'], 'node', 'nodes and tools')}."
    )
    places = count(outcome["unchecked"], "place")
    unchecked = f"`statepin show` lists {places} that could not be checked."
    return " ".join(
        each for each, number in ((followed, outcome["steps"]), (unchecked, outcome["unchecked"])) if number
    )


def _title(entry: FindingEntry, paint: Palette) -> str:
    return paint(_COLOURS[entry["severity"]], f"{entry['severity']}[{entry['rule']}]")


def _finding(entry: FindingEntry, paint: Palette) -> Iterator[str]:
    number = str(entry["line"])
    margin = " " * len(number)
    yield f"{_title(entry, paint)}: {paint('bold', printable(entry['message']))}"
    yield f"{margin}{paint('blue', '-->')} {printable(where(entry, entry['column']))}"
    if entry["source"] is not None:
        before, marked, after = _excerpt(entry, entry["source"])
        carets = paint(_COLOURS[entry["severity"]], "^" * max(1, width(marked)))
        yield f"{margin} {paint('blue', '|')}"
        yield f"{paint('blue', f'{number} |')} {before}{marked}{after}".rstrip()
        yield f"{margin} {paint('blue', '|')} {' ' * width(before)}{carets}"
    lead = f"{margin} {paint('blue', '=')}"
    for note in entry["related"]:
        yield f"{lead} {paint('bold', 'note')}: " + printable(f"{note['message']}, at {where(note)}")
    first, *rest = map(printable, entry["help"].split("\n"))
    yield f"{lead} {paint('bold', 'help')}: {first}"
    yield from (f"{margin}         {line}".rstrip() for line in rest)


def _excerpt(entry: FindingEntry, line: str) -> tuple[str, str, str]:
    """The printed line in three parts: before the finding, within it and after it."""
    start = entry["column"] - 1
    end = entry["end_column"] - 1 if entry["end_line"] == entry["line"] else len(line.rstrip())
    first, last = max(0, start - _CONTEXT), start + _CONTEXT
    before = ("..." if first else "") + line[first:start]
    after = line[min(end, last) : last] + ("..." if len(line) > last else "")
    return _shown(before), _shown(line[start : min(end, last)]), _shown(after)


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    ").replace("\f", " "))
