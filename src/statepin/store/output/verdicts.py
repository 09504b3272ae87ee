"""Formats the result of `statepin store verify` as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from statepin.report.outcome import Display
from statepin.report.terminal import Palette, printable
from statepin.store.output.wording import some_of, unreadable_json, unreadable_lines
from statepin.store.verify.verdict import Cause, Impact, Verification
from statepin.wording import count

_SHOWN_THREADS = 20
_LABELS = {Impact.FAILS: "would fail", Impact.STICKS: "would stick", Impact.LOSES: "would go wrong silently"}


def verdicts_json(verification: Verification, display: Display) -> dict[str, Any]:
    """Returns the verdicts as the public JSON object, with an entry for each thread and cause."""

    def entries(undecided: bool) -> list[dict[str, Any]]:
        return [
            {
                "thread": thread,
                "rule": cause.rule,
                "message": cause.message,
                "effect": cause.effect.value,
                "finished": finished,
                "path": display(cause.location.path) if cause.location and cause.location.path else None,
                "cell": (cause.location.cell or None) if cause.location else None,
                "line": cause.location.line if cause.location and cause.location.path else None,
            }
            for causes, finished, threads in _groups(verification, undecided)
            for cause in causes
            for thread in threads
        ]

    return {
        "store": verification.store,
        "graphs": list(verification.graphs),
        "checked": verification.checked,
        "finished": verification.finished,
        "left_out": verification.left_out,
        "superseded": verification.superseded,
        "broken_unfinished": verification.broken - verification.broken_finished,
        "broken_finished": verification.broken_finished,
        "broken": entries(undecided=False),
        "undecided": entries(undecided=True),
        "unmatched": verification.unmatched,
        "unreadable": unreadable_json(verification.unreadable),
    }


def verdicts_text(verification: Verification, display: Display, paint: Palette) -> str:
    """Returns the verdicts for people, with the threads grouped by cause."""
    sections = [
        list(_group_lines(causes, finished, threads, display, paint))
        for undecided in (False, True)
        for causes, finished, threads in _groups(verification, undecided)
    ]
    sections += [unreadable_lines(verification.unreadable), list(_summary_lines(verification))]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _groups(verification: Verification, undecided: bool) -> list[tuple[tuple[Cause, ...], bool, list[str]]]:
    """The unfinished first, and then the largest."""
    groups = [
        (causes, finished, threads)
        for (causes, finished), threads in verification.causes.items()
        if (causes[0].effect is Impact.UNDECIDED) == undecided
    ]
    return sorted(groups, key=lambda group: (group[1], -len(group[2])))


def _group_lines(
    causes: tuple[Cause, ...], finished: bool, threads: list[str], display: Display, paint: Palette
) -> Iterator[str]:
    for cause in causes:
        is_open = cause.effect is Impact.UNDECIDED
        head = (
            paint("yellow", f"undecided[{cause.rule}]") if is_open else paint("red", f"error[{cause.rule}]")
        )
        yield f"{head}: {printable(cause.message)}"
        if cause.location and cause.location.path:
            cell = f"cell {cause.location.cell}:" if cause.location.cell else ""
            path = printable(display(cause.location.path))
            yield f"  --> {path}:{cell}{cause.location.line}:{cause.location.column}"
    who = count(len(threads), "finished thread" if finished else "unfinished thread")
    if worst := next(
        (label for effect, label in _LABELS.items() if any(each.effect is effect for each in causes)), ""
    ):
        who += f" {worst}" + (" if continued" if finished else "")
    yield f"   = {who}: {some_of(threads, _SHOWN_THREADS)}"


def _summary_lines(found: Verification) -> Iterator[str]:
    yield f"Checked {count(found.checked, 'thread')}{printable(_against(found))}."
    unfinished = found.checked - found.finished
    yield f"  unfinished: {found.broken - found.broken_finished:,} of {unfinished:,} would break"
    if found.finished:
        yield f"  finished: {found.broken_finished:,} of {found.finished:,} would break if continued"
    if found.undecided:
        hint = "" if found.imported else "; --app module:attr runs the real migrations and validation"
        yield f"  undecided: {found.undecided:,}{hint}"
    if found.left_out:
        yield f"  left out as finished: {found.left_out:,}"
    if found.superseded:
        yield f"  left out as superseded: {found.superseded:,}"
    if found.unreadable:
        yield f"  unreadable, and not checked: {found.unreadable.total():,}"
    if found.unmatched:
        yield f"  matching no graph: {some_of(found.unmatched)}; give the PATH of theirs, or --graph"
    if found.broken:
        yield f"Not safe to deploy: {count(found.broken, 'thread')} would break."
    elif found.in_doubt:
        yield f"Not shown to be safe: {count(found.in_doubt, 'thread')} could not be judged."
    else:
        yield "No thread would break."


def _against(found: Verification) -> str:
    names = list(found.graphs)
    if found.imported and len(names) > 1:
        return f" against {', '.join(names[1:])}, imported as {names[0]}"
    return f" against {', '.join(names)}" if names else ""
