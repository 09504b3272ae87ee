"""Writes Markdown in which users' text can't become a link, a mention or markup."""

import re
from collections.abc import Iterable, Sequence

from statepin.report.terminal import printable

_PLAIN_WORD = re.compile(r"""[("']*[^\W_]*(?:['-][^\W_]+)*[)"',.;:]*|->""")


def code(text: str) -> str:
    """Returns text as a code span."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}" if text else ""


def prose(text: str) -> str:
    """Returns a sentence in which each word that isn't plain is a code span."""
    words = re.findall(r"`[^`]+`(?=[,.;:)]*(?: |$))\S*|\S+", text)
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _quoted(word) for word in words)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a table whose cells are Markdown already."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _quoted(word: str) -> str:
    inner = word.rstrip(",.;:")
    bare = re.sub(r'^(["`])(.+)\1$', r"\2", inner)
    return code(bare) + word[len(inner) :]
