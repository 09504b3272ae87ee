"""Wraps the standard `tokenize`, to go on after an error and to read f-strings alike on every Python."""

import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import chain, islice
from typing import NamedTuple

_SPACE = re.compile(r"(?:[ \t\f]|\\\n)*+")
_LINE = re.compile(r".+\n?|\n")
_UNCLOSED = re.compile(r"""(?:'''|\"\"\")[\s\S]*|['"].*""")
_FORMATTED = re.compile(r"""(?i:[ft]r?|r[ft])(?P<quote>'''|\"\"\"|'|")""")


class Kind(Enum):
    """What a token is. The braces around a field of an f-string count as brackets."""

    OPENING = auto()
    CLOSING = auto()
    NEWLINE = auto()
    COMMENT = auto()
    STRING = auto()
    UNCLOSED_STRING = auto()
    OTHER = auto()


_KINDS = dict.fromkeys("([{", Kind.OPENING) | dict.fromkeys(")]}", Kind.CLOSING)
_KINDS |= {"\n": Kind.NEWLINE, "#": Kind.COMMENT}


class Token(NamedTuple):
    """A piece of code, with the offset at which it starts."""

    kind: Kind
    text: str
    start: int

    @property
    def end(self) -> int:
        """The offset just after it."""
        return self.start + len(self.text)

    @property
    def nesting(self) -> int:
        """What it adds to the number of open brackets."""
        return 1 if self.kind is Kind.OPENING else -1 if self.kind is Kind.CLOSING else 0


def tokens(text: str, at: int = 0) -> Iterator[Token]:
    """Yields the tokens from an offset on, of code that may be broken or newer than the running Python.

    An f-string or t-string comes as its pieces of text, with the tokens of each field between them.
    """
    # The opening of each f-string that has a field open, and how many brackets are open around it.
    strings: list[tuple[re.Match[str], int]] = []
    depth = 0
    code = _plain_tokens(text, at)
    while token := next(code, None):
        opening = _FORMATTED.match(text, token.start)
        if opening:
            start, at = opening.span()
        elif strings and depth == strings[-1][1] and token.text[0] in ":}":
            # What follows a colon is a format, which is text like the rest of the string.
            yield Token(Kind.CLOSING, token.text[0], token.start)
            opening, start, at = strings.pop()[0], token.start + 1, token.start + 1
        else:
            depth += token.nesting
            if not (strings and token.kind in (Kind.NEWLINE, Kind.COMMENT)):
                yield token
            continue
        quote = opening["quote"]
        at = _end_of_literal(text, at, quote)
        if text.startswith("{", at):
            strings.append((opening, depth))
            yield Token(Kind.STRING, text[start:at], start)
            yield Token(Kind.OPENING, "{", at)
            at += 1
        elif text.startswith(quote, at):
            at += len(quote)
            yield Token(Kind.STRING, text[start:at], start)
        else:
            yield Token(Kind.UNCLOSED_STRING, text[opening.start() : at], opening.start())
        code = _plain_tokens(text, at)
    if strings:
        start = strings[0][0].start()
        yield Token(Kind.UNCLOSED_STRING, text[start:], start)


def _end_of_literal(text: str, at: int, quote: str) -> int:
    """Where the text in an f-string meets a field or the closing quote, or is cut off."""
    stop = quote if len(quote) == 3 else rf"{quote}|\n"
    return _end_of(re.compile(rf"(?:\\[^{{]|\{{\{{|(?!{stop})[^{{])*+"), text, at)


def _plain_tokens(text: str, at: int) -> Iterator[Token]:
    """What `tokenize` yields. What it rejects becomes one token, after which it is started again."""
    while at < len(text):
        lines = (line[0] for line in _LINE.finditer(text, at))
        # Inside a bracket, `tokenize` doesn't mind the indentation, so it can start anywhere.
        found = tokenize.generate_tokens(chain(["(\n"], lines).__next__)
        restart = at
        with suppress(tokenize.TokenError, SyntaxError, ValueError):
            for each in islice(found, 2, None):
                if each.string == "\n" or each.string.strip():
                    start = _end_of(_SPACE, text, at)
                    if each.type == tokenize.ERRORTOKEN or not text.startswith(each.string, start):
                        break
                    kind = Kind.STRING if each.type == tokenize.STRING else _KINDS.get(each.string[0])
                    yield Token(kind or Kind.OTHER, each.string, start)
                    at = start + len(each.string)
        if at == restart and (at := _end_of(_SPACE, text, at)) < len(text):
            if unclosed := _UNCLOSED.match(text, at):
                token = Token(Kind.UNCLOSED_STRING, unclosed[0], at)
            else:
                token = Token(_KINDS.get(text[at], Kind.OTHER), text[at], at)
            yield token
            at = token.end


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
