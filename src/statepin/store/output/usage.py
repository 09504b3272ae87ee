"""Formats the result of `statepin store report` as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from statepin.report.terminal import Palette, printable, width
from statepin.store.ledger import FieldUsage
from statepin.store.output.wording import byte_size, percent, some_of, unreadable_json, unreadable_lines
from statepin.store.records import Status
from statepin.store.summary import AGES, Stop, Summary
from statepin.wording import count

_BAR_CELLS = 20
_SHOWN_FIELDS = 15
_SHOWN_STOPS = 15
_NAME_CHARACTERS = 40
_BLOCKS = "█▒░"
_ASCII_BLOCKS = "#=-"


def usage_json(summary: Summary) -> dict[str, Any]:
    """Returns a store's summary as the public JSON object."""

    def threads(status: Status) -> list[dict[str, Any]]:
        return [
            {"thread": thread, "at": list(stop.at), "after": stop.after}
            for stop, ids in summary.stops.items()
            if stop.status is status
            for thread in ids
        ]

    return {
        "store": summary.name,
        "framework": summary.framework,
        "database": summary.engine.lower(),
        "threads": summary.threads,
        "checkpoints": summary.checkpoints,
        "disk_bytes": summary.disk_bytes,
        "bytes": summary.stored_bytes,
        "bookkeeping_bytes": summary.bookkeeping_bytes,
        "prunable_bytes": summary.prunable_bytes,
        "fields": [
            {**asdict(usage), "share": round(summary.share(usage.bytes), 4)} for usage in summary.fields
        ],
        "schema_versions": dict(summary.versions.most_common()),
        "oldest": _moment(summary.oldest),
        "newest": _moment(summary.newest),
        "ages": {label: summary.ages[label] for label in AGES},
        "finished": summary.statuses[Status.FINISHED],
        "superseded": summary.statuses[Status.SUPERSEDED],
        "unfinished": threads(Status.UNFINISHED),
        "suspended": threads(Status.SUSPENDED),
        "maybe_finished": threads(Status.UNKNOWN),
        "unreadable": unreadable_json(summary.unreadable),
    }


def usage_text(summary: Summary, paint: Palette, encoding: str) -> str:
    """Returns a store's summary for people, with bars that the stream's encoding can show."""
    blocks = _BLOCKS if _BLOCKS.encode(encoding, "ignore").decode(encoding) == _BLOCKS else _ASCII_BLOCKS
    about = (
        f"{printable(summary.name)}: {summary.title} on {summary.engine}, "
        f"{count(summary.threads, 'thread')}, {count(summary.checkpoints, 'checkpoint')}, "
        f"{byte_size(summary.stored_bytes)} of records, {byte_size(summary.disk_bytes)} on disk"
    )
    sections = [
        [paint("bold", _headline(summary))],
        [about],
        list(_field_lines(summary, blocks, paint)),
        list(_thread_lines(summary)),
        unreadable_lines(summary.unreadable),
        list(_advice(summary)),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _advice(summary: Summary) -> Iterator[str]:
    if superseded := summary.statuses[Status.SUPERSEDED]:
        yield f"`statepin store prune` would remove {count(superseded, 'superseded run')}."
    if summary.prunable_bytes and summary.checkpoints > summary.threads and summary.fields:
        saving = f"{byte_size(summary.prunable_bytes)} ({percent(summary.share(summary.prunable_bytes))})"
        yield f"`statepin store prune` would save up to {saving}, and every thread could still resume."
        top = summary.fields[0]
        name = printable(top.name)
        if top.carried_bytes > top.repeated_bytes:
            yield f'To stop the growth, make {name} a DeltaChannel, or run with durability="exit".'
        elif top.repeated_bytes and not top.name.startswith("__"):
            yield f'To stop the growth, store only a reference to {name}, or run with durability="exit".'
        else:
            yield 'To slow the growth, run with durability="exit", which saves no step but the last.'


def _headline(summary: Summary) -> str:
    if not summary.fields or summary.unreadable_bytes > summary.fields[0].bytes:
        if summary.unreadable:
            return f"{percent(summary.share(summary.unreadable_bytes))} of this store can't be read"
        return "this store holds no values" if summary.checkpoints else "this store is empty"
    top = summary.fields[0]
    line = f"{printable(top.name)} is {percent(summary.share(top.bytes))} of this store, and "
    if top.carried_bytes > top.repeated_bytes:
        again = (top.repeated_bytes + top.carried_bytes) / top.bytes
        return f"{line}{percent(again)} of that is repeats or its old part, stored again as it grows"
    repeats = percent(top.repeated_bytes / top.bytes) if top.repeated_bytes else "none"
    return f"{line}{repeats} of that is repeats"


def _field_lines(summary: Summary, blocks: str, paint: Palette) -> Iterator[str]:
    if not summary.stored_bytes:
        return
    shown, rest = summary.fields[:_SHOWN_FIELDS], summary.fields[_SHOWN_FIELDS:]
    totals = [
        FieldUsage(
            f"({count(len(rest), 'more field')})",
            bytes=sum(usage.bytes for usage in rest),
            repeated_bytes=sum(usage.repeated_bytes for usage in rest),
            carried_bytes=sum(usage.carried_bytes for usage in rest),
        ),
        FieldUsage("(unreadable)", bytes=summary.unreadable_bytes),
        FieldUsage("(bookkeeping)", bytes=summary.bookkeeping_bytes),
    ]
    usages = [*shown, *(usage for usage in totals if usage.bytes)]
    table = [("field", "type", "stored", "share", "repeats", "largest")]
    table += [_cells(summary, usage) for usage in usages]
    widths = [max(map(width, column)) for column in zip(*table, strict=True)]
    bars = ["", *(_bar(summary, usage, blocks, paint) for usage in usages)]
    for row, bar in zip(table, bars, strict=True):
        padding = [" " * (room - width(cell)) for cell, room in zip(row, widths, strict=True)]
        cells = [cell + pad for cell, pad in zip(row[:2], padding, strict=False)]
        cells += [pad + cell for cell, pad in zip(row[2:], padding[2:], strict=True)]
        yield "  ".join([*cells, bar]).rstrip()
    yield paint(
        "dim", f"{blocks[0]} new  {blocks[1]} old part of a value that grew  {blocks[2]} repeated unchanged"
    )


def _cells(summary: Summary, usage: FieldUsage) -> tuple[str, str, str, str, str, str]:
    repeats = percent(usage.repeated_bytes / usage.bytes) if usage.values and usage.bytes else ""
    largest = byte_size(usage.largest_bytes) if usage.values else ""
    share = percent(summary.share(usage.bytes))
    return _shortened(usage.name), _shortened(usage.type), byte_size(usage.bytes), share, repeats, largest


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 3]}..."


def _bar(summary: Summary, usage: FieldUsage, blocks: str, paint: Palette) -> str:
    changed = usage.bytes - usage.repeated_bytes
    sizes = (changed - usage.carried_bytes, changed, usage.bytes)
    new, grown, whole = (round(summary.share(size) * _BAR_CELLS) for size in sizes)
    again = blocks[1] * (grown - new) + blocks[2] * (whole - grown)
    return blocks[0] * new + (paint("yellow", again) if again else "")


def _thread_lines(summary: Summary) -> Iterator[str]:
    if summary.oldest is not None:
        ages = ", ".join(f"{summary.ages[label]:,} {label}" for label in AGES if summary.ages[label])
        yield f"last saved: {ages} (oldest {_moment(summary.oldest)}, newest {_moment(summary.newest)})"
    if summary.versions:
        versions = (
            f'"{printable(version)}": {threads:,}' if version else f"none: {threads:,}"
            for version, threads in summary.versions.most_common()
        )
        yield f"schema versions: {', '.join(versions)}"
    elif summary.statuses:
        yield f"schema versions: {summary.title} records none"
    for status in (Status.FINISHED, Status.SUPERSEDED):
        if summary.statuses[status]:
            yield f"{status}: {count(summary.statuses[status], 'thread')}"
    if suspended := summary.statuses[Status.SUSPENDED]:
        yield f"suspended: {count(suspended, 'thread')}"
        yield from _stop_lines(summary, Status.SUSPENDED)
    if unfinished := summary.statuses[Status.UNFINISHED]:
        yield f"unfinished: {count(unfinished, 'thread')}"
        yield from _stop_lines(summary, Status.UNFINISHED)
    if unknown := summary.statuses[Status.UNKNOWN]:
        yield f"finished or not, which these records don't say: {count(unknown, 'thread')}"
        yield from _stop_lines(summary, Status.UNKNOWN)
    elif summary.statuses and not unfinished and not suspended:
        yield "unfinished: none" + (" of those that can be read" if summary.unreadable else "")


def _stop_lines(summary: Summary, status: Status) -> Iterator[str]:
    stops = [(stop, ids) for stop, ids in summary.stops.items() if stop.status is status]
    stops.sort(key=lambda each: -len(each[1]))
    for stop, ids in stops[:_SHOWN_STOPS]:
        yield f"  {len(ids):,} {printable(_place(stop))}: {some_of(ids)}"
    if rest := stops[_SHOWN_STOPS:]:
        yield f"  {sum(len(ids) for _, ids in rest):,} at {count(len(rest), 'other place')}"


def _place(stop: Stop) -> str:
    if stop.at:
        return f"at {' and '.join(stop.at)}"
    return f"after {stop.after}" if stop.after else "with no node on record"


def _moment(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    try:
        return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError, OSError):
        return None
