"""Words the sizes, shares and lists that both `store` commands print."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from statepin.report.terminal import printable
from statepin.store.records import Obstacle
from statepin.wording import abridged, count

_SHOWN_THREADS = 5


def byte_size(size: float) -> str:
    """Writes a size in decimal units, such as "1.5 MB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.1f} {unit}" if size < 9.95 and unit != "B" else f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def percent(share: float) -> str:
    """Writes a fraction as a percentage, never rounding a part to nothing or to the whole."""
    if 0 < share < 0.005:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"


def some_of(threads: Sequence[str], most: int = _SHOWN_THREADS) -> str:
    """Names the first few threads, and counts the rest."""
    return printable(abridged(threads, most))


def unreadable_json(unreadable: Counter[tuple[str, Obstacle]]) -> list[dict[str, Any]]:
    """Lists the number of unreadable records for each thread and reason."""
    return [
        {"thread": thread, "reason": obstacle.value, "records": records}
        for (thread, obstacle), records in unreadable.items()
    ]


def unreadable_lines(unreadable: Counter[tuple[str, Obstacle]]) -> list[str]:
    """Returns the lines that count the unreadable records by reason, if there are any."""
    if not unreadable:
        return []
    lines = [f"unreadable: {count(unreadable.total(), 'record')}"]
    for obstacle in Obstacle:
        if threads := [thread for thread, reason in unreadable if reason is obstacle]:
            records = sum(unreadable[thread, obstacle] for thread in threads)
            lines.append(f"  {records:,} {obstacle}, in {count(len(threads), 'thread')}: {some_of(threads)}")
    return lines
