"""Texts as runs of checksummed parts, cut so that the parts which a change leaves alone are kept."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any

from .layout import Change

# Larger parts are stored apart, once for a whole line of runs: a resume or a subgraph only refers to them.
LARGEST_INLINE_PART = 512
_LARGEST_PART = 64 * 1024


def checksum(*pieces: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(pieces)).digest()[:16]


def _place_checksum(section: str, name: str, seq: int, digest: bytes) -> int:
    return int.from_bytes(checksum(f"{section}\0{name}\0{seq}".encode(), digest))


@dataclass(slots=True)
class Part:
    size: int
    digest: bytes


@dataclass(slots=True)
class Text:
    data: bytes | bytearray
    parts: list[Part]


_NO_TEXT = Text(b"", [])


@dataclass
class Writes:
    """The rows that one save touches. A part's key is its section, name and sequence number."""

    parts: list[tuple[str, str, int, int, bytes, bytes | None]] = field(default_factory=list)
    removed_parts: list[tuple[str, str, int]] = field(default_factory=list)
    values: dict[bytes, bytes] = field(default_factory=dict)
    released_values: set[bytes] = field(default_factory=set)


class Ledger:
    """What the database holds for one run."""

    def __init__(self, line_id: str) -> None:
        self.sections: dict[str, dict[str, Text]] = {}
        self.size = 0
        self._line = line_id.encode()
        self._sum = 0

    @property
    def parts_checksum(self) -> str:
        """Covers every part and its place. Being a XOR, it is kept up without reading the other parts."""
        return f"{self._sum:032x}"

    def restore(self, rows: Iterable[Sequence[Any]]) -> None:
        """Take in rows of (section, name, seq, size, digest, data). Raises ValueError on damage."""
        for (section, name), group in groupby(sorted(rows, key=itemgetter(0, 1, 2)), itemgetter(0, 1)):
            pieces: list[bytes] = []
            parts: list[Part] = []
            for *_, seq, size, digest, data in group:
                if not isinstance(data, bytes) or self._part(data) != Part(size, digest):
                    raise ValueError(f"the stored bytes of {name!r} in {section!r} fail their checksum")
                # A damaged index may give a row more than once, and a pair would cancel out of the XOR.
                if seq != len(parts):
                    raise ValueError(f"a part of {name!r} in {section!r} is missing or repeated")
                pieces.append(data)
                parts.append(Part(size, digest))
                self._sum ^= _place_checksum(section, name, seq, digest)
                self.size += size
            self.sections.setdefault(section, {})[name] = Text(b"".join(pieces), parts)

    def apply(self, change: Change, donor: "Ledger | None" = None) -> Writes:
        """Take in a change, and return the rows to write. `donor` is a run whose parts may be shared."""
        writes = Writes()
        for section in self.sections.keys() - change.sections.keys():
            for name, old in self.sections.pop(section).items():
                self._replace(section, name, old, _NO_TEXT, writes)
        for section, update in change.sections.items():
            texts = self.sections.setdefault(section, {})
            if update.whole:
                for name in texts.keys() - update.texts.keys():
                    self._replace(section, name, texts.pop(name), _NO_TEXT, writes)
            for name, data in update.texts.items():
                old = texts.get(name, _NO_TEXT)
                if data != old.data:
                    model = donor.sections.get(section, {}).get(name, old) if donor else old
                    texts[name] = self._cut(data, model, writes)
                    self._replace(section, name, old, texts[name], writes)
            for name, items in update.appended.items():
                texts[name] = self._append(section, name, texts[name], b"," + items[1:], writes)
        return writes

    def _append(self, section: str, name: str, old: Text, ending: bytes, writes: Writes) -> Text:
        """Put `ending` in place of a text's closing bracket, in a time that does not grow with the text."""
        data = old.data if isinstance(old.data, bytearray) else bytearray(old.data)
        parts = old.parts
        last = parts.pop()
        old_end = Text(bytes(data[-last.size :]), [last])
        new_end = self._cut(bytes(old_end.data[:-1]) + ending, _NO_TEXT, writes)
        self._replace(section, name, old_end, new_end, writes, first_seq=len(parts))
        data[-last.size :] = new_end.data
        parts += new_end.parts
        return Text(data, parts)

    def _cut(self, data: bytes, model: Text, writes: Writes) -> Text:
        """Keep the leading and trailing parts of `model` that still match, and cut what lies between."""
        if len(data) <= LARGEST_INLINE_PART:
            return Text(data, [self._part(data)])
        old, start, end, old_end = memoryview(model.data), 0, len(data), len(model.data)
        head: list[Part] = []
        for part in model.parts[:-1]:
            if not data.startswith(old[start : start + part.size], start, end - 1):
                break
            head.append(part)
            start += part.size
        tail: list[Part] = []
        for part in reversed(model.parts[len(head) :]):
            if not data.endswith(old[old_end - part.size : old_end], start, end):
                break
            tail.append(part)
            end, old_end = end - part.size, old_end - part.size
        if not tail:
            # The closing bracket or quote stands alone, so that an append leaves all else as it is.
            end -= 1
            tail.append(self._part(data[end:]))
        for offset in range(start, end, _LARGEST_PART):
            piece = data[offset : min(offset + _LARGEST_PART, end)]
            head.append(self._part(piece))
            if len(piece) > LARGEST_INLINE_PART:
                writes.values[head[-1].digest] = piece
        return Text(data, [*head, *reversed(tail)])

    def _replace(
        self, section: str, name: str, old: Text, new: Text, writes: Writes, first_seq: int = 0
    ) -> None:
        self.size += len(new.data) - len(old.data)
        end = 0
        for seq, (before, after) in enumerate(zip_longest(old.parts, new.parts), first_seq):
            end += after.size if after else 0
            if before and after and before.digest == after.digest:
                continue
            if before:
                self._sum ^= _place_checksum(section, name, seq, before.digest)
                if before.size > LARGEST_INLINE_PART:
                    writes.released_values.add(before.digest)
            if after:
                self._sum ^= _place_checksum(section, name, seq, after.digest)
                inline = (
                    bytes(new.data[end - after.size : end]) if after.size <= LARGEST_INLINE_PART else None
                )
                writes.parts.append((section, name, seq, after.size, after.digest, inline))
            else:
                writes.removed_parts.append((section, name, seq))

    def _part(self, data: bytes) -> Part:
        # With the line in the digest, lines share no values, so each value has one writer at a time.
        return Part(len(data), checksum(self._line, data))
