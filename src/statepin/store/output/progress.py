"""Draws a progress bar for a long read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from statepin.store.summary import Progress

_CELLS = 30


@contextmanager
def progress_on(stream: TextIO, label: str) -> Iterator[Progress]:
    """Provides a callback that draws a bar if the stream is a terminal, and erases it afterwards."""
    if not stream.isatty():
        yield lambda done, total: None
        return
    shown = -1
    line = ""

    def draw(done: int, total: int) -> None:
        nonlocal shown, line
        hundredths = min(100, 100 * done // max(total, 1))
        if hundredths != shown:
            shown = hundredths
            line = f"{label} [{'#' * (hundredths * _CELLS // 100):<{_CELLS}}] {hundredths:3}%"
            stream.write(f"\r{line}")
            stream.flush()

    try:
        draw(0, 1)
        yield draw
    finally:
        stream.write(f"\r{' ' * len(line)}\r")
        stream.flush()
