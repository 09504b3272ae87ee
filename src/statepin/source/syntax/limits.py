"""Bounds the code that is parsed, and provides a stack that is deep enough for all code within them.

libcst's parser is native code, so a full stack would kill the process instead of raising an error.
"""

import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from statepin.errors import StatepinError
from statepin.source.errors import SourceError
from statepin.source.syntax.tokens import Kind, Token, tokens

MAX_FILE_BYTES = 5_000_000
MAX_TOKENS = 1_000_000
MAX_CHAIN_LENGTH = 5_000

_STACK_BYTES = 64 * 1024 * 1024
_RECURSION_LIMIT = 40_000

# A link is a token that can make the syntax tree one level taller.
_LINK_SIGNS = "-+*/%@&|^~<>.([{'\""
_LINK_WORDS = ("if", "or", "and", "not", "await", "lambda", "for")
_OTHER_BYTES = bytes(set(range(256)) - set(_LINK_SIGNS.encode()))
# No chain runs across a line that can only start a statement.
_STATEMENT = re.compile(r"\n[ \t]*+(?:def|class|return|try|with|while|raise|assert)\b")
_COMMAS_UNTIL = {"lambda": ":", "for": "in"}

Result = TypeVar("Result")


def check_limits(text: str) -> None:
    """Raises SourceError if code is too long or too deeply nested for libcst to parse it safely."""
    # Counting what may be links, in strings and comments too, clears ordinary code without tokenizing it.
    pieces = _STATEMENT.split(text) if _may_be_too_long(text) else []
    if len(text) > MAX_TOKENS or text.count("elif") > MAX_CHAIN_LENGTH or any(map(_may_be_too_long, pieces)):
        _check_tokens(text)


def _may_be_too_long(text: str) -> bool:
    links = len(text.encode("utf-8", "replace").translate(None, _OTHER_BYTES))
    return links + sum(map(text.count, _LINK_WORDS)) > MAX_CHAIN_LENGTH


@dataclass
class _Brackets:
    """How tall the syntax tree of what is in one pair of brackets can be."""

    links: int = 0
    inner_height: int = 0
    earlier_height: int = 0
    awaited: list[str] = field(default_factory=list)
    """Tokens that must come before a comma ends the item, as in `lambda a, b:`."""

    def end_item(self) -> int:
        self.earlier_height = max(self.earlier_height, self.links + self.inner_height)
        self.links = self.inner_height = 0
        return self.earlier_height


def _check_tokens(text: str) -> None:
    level = _Brackets()
    outer: list[_Brackets] = []
    open_links = elifs = 0
    for count, token in enumerate(tokens(text), 1):
        if token.text in ("def", "class") or (token.text in ("\n", ";") and not outer):
            # The keywords end brackets that were left open, which is the parser's to report.
            level, outer, open_links = _Brackets(), [], 0
        elif token.text == "," and not level.awaited:
            open_links -= level.links
            level.end_item()
        elif token.kind is Kind.CLOSING and outer:
            open_links -= level.links
            height, level = level.end_item(), outer.pop()
            level.inner_height = max(level.inner_height, height)
        elif token.text == "elif":
            elifs += 1
        elif _is_link(token):
            level.links += 1
            open_links += 1
            if token.kind is Kind.OPENING:
                outer.append(level)
                level = _Brackets()
            elif token.text in _COMMAS_UNTIL:
                level.awaited.append(_COMMAS_UNTIL[token.text])
        elif level.awaited[-1:] == [token.text]:
            level.awaited.pop()
        if open_links + level.inner_height > MAX_CHAIN_LENGTH:
            excess = f"{MAX_CHAIN_LENGTH:,} chained operations"
        elif elifs > MAX_CHAIN_LENGTH:
            excess = f"{MAX_CHAIN_LENGTH:,} elif branches"
        elif count > MAX_TOKENS:
            excess = f"{MAX_TOKENS:,} tokens"
        else:
            continue
        raise SourceError(f"it has more than {excess}", text.count("\n", 0, token.start) + 1)


def _is_link(token: Token) -> bool:
    return token.kind is Kind.STRING or token.text in _LINK_WORDS or token.text[0] in _LINK_SIGNS


class _DeepThread(threading.Thread):
    """A thread that was started with a large stack."""


_starting = threading.Lock()
_running = threading.Lock()


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Runs a function on a stack that fits any code within the limits, and returns what it does.

    It may be run twice. The recursion limit is shared by all threads, so if the program has others,
    the limit is raised only for a second try, after a RecursionError.
    """
    if isinstance(threading.current_thread(), _DeepThread):
        return work()
    is_alone = [threading.current_thread()] == threading.enumerate()
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            # One at a time, or one run could put the recursion limit back while another relies on it.
            with _running:
                if not is_alone:
                    with suppress(RecursionError):
                        results.append(work())
                if not results:
                    results.append(_with_raised_limit(work))
        except MemoryError:
            errors.append(StatepinError("there isn't enough memory to check the project"))
        except BaseException as error:
            errors.append(error)

    thread = _DeepThread(target=run, name="statepin", daemon=True)
    # Python can only set the stack size of whichever threads start next.
    with _starting:
        usual_size = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        except RuntimeError as error:
            raise StatepinError(f"can't start the parser's thread, with its 64 MB stack: {error}") from error
        finally:
            threading.stack_size(usual_size)
    thread.join()
    if errors:
        raise errors[0]
    return results[0]


def _with_raised_limit(work: Callable[[], Result]) -> Result:
    usual_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual_limit, _RECURSION_LIMIT))
    try:
        return work()
    finally:
        sys.setrecursionlimit(usual_limit)
