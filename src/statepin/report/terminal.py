"""Colours and measures text for a terminal, and makes it safe to print."""

import os
from typing import TextIO

_STYLES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "1;33", "blue": "1;34"}


def printable(text: str) -> str:
    """Spells out control characters, so that the text can't move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def width(text: str) -> int:
    """Counts the terminal columns that some printable text takes."""
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    spacing = [character for character in text if category(character) not in ("Mn", "Me")]
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in spacing)


class Palette:
    """Wraps text in a named style when it is called, or leaves it plain if colour is off."""

    def __init__(self, coloured: bool = False) -> None:
        self._coloured = coloured

    @classmethod
    def of(cls, stream: TextIO) -> "Palette":
        """Turns colour on for a terminal or under FORCE_COLOR, and never under NO_COLOR."""
        if os.environ.get("NO_COLOR"):
            return cls(False)
        forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
        return cls(forced or (stream.isatty() and os.environ.get("TERM") != "dumb"))

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._coloured and text else text
