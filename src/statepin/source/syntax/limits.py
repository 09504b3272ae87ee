"""Bounds on what is parsed, and a stack deep enough for all that is within them.

libcst's parser is native code: it can't recover from a full stack or from running out of memory.
"""

import gc
import mmap
import sys
import threading
from collections.abc import Callable
from string import ascii_letters, digits
from typing import TypeVar

from statepin.errors import StatepinError
from statepin.source.errors import SourceError
from statepin.source.files.tree import MAX_NOTEBOOK_BYTES
from statepin.source.syntax.marks import CLOSERS, OPENERS, marks

MAX_FILE_BYTES = 5_000_000
MAX_JSON_DEPTH = 200
MAX_MARKS = 500_000
MAX_BRACKET_DEPTH = 200
MAX_CHAIN_LENGTH = 5_000
MAX_CHAIN_LENGTH_ON_A_SMALL_STACK = 500

_STACK_BYTES = 64 * 1024 * 1024
_RECURSION_LIMIT = 40_000
_RECURSION_LIMIT_ON_A_SMALL_STACK = 4_000
_PARSER_BYTES_PER_MARK = 4_000
_PARSER_BYTES_PER_CHARACTER = 300
_HEAP_BYTES = 128 * 1024 * 1024
"""What glibc reserves at a time for a thread's heap. Without it, every allocation takes a whole page."""

_FLAT_MARKS = frozenset([",", ":", ";", "=", "?", "\n", "in", "is"])
_LINK_WORDS = ("if", "or", "and", "not", "await", "lambda")
_NOT_LINKS = bytes(set(range(256)) - set(b"-+*/%@&|^~<>.([{'\""))
_KEYWORDS = (*_LINK_WORDS, "in", "is", "def", "class")
_NOT_SIGNS = f"{ascii_letters}{digits}_ ".encode()
_COMMAS_UNTIL = {"lambda": ":", "for": "in"}

Result = TypeVar("Result")


class _Stack(threading.local):
    is_prepared = False
    longest_chain = MAX_CHAIN_LENGTH


_stack = _Stack()
_one_at_a_time = threading.Lock()


def check_size(path: str, data: bytes) -> None:
    limit = MAX_NOTEBOOK_BYTES if path.endswith(".ipynb") else MAX_FILE_BYTES
    if len(data) > limit:
        raise SourceError(f"it is larger than the limit of {limit // 1_000_000} MB")


def check_length(text: str) -> None:
    """For a whole file, before any parser sees it: each version of Python gives up at another length."""
    # No chain runs across a `def`, so most long files need no scan either.
    is_small = _has_few_marks(text) and text.count("elif") <= _stack.longest_chain
    if not (is_small and all(map(_is_surely_short, text.split("def ")))):
        _scan(text)


def check_nesting(text: str) -> None:
    """For any text that libcst is about to parse."""
    is_plain = _is_surely_short(text) and sum(map(text.count, OPENERS)) <= MAX_BRACKET_DEPTH
    most_marks = len(text) // 4 if is_plain else _scan(text)
    needed = most_marks * _PARSER_BYTES_PER_MARK + len(text) * _PARSER_BYTES_PER_CHARACTER
    if not _has_room_for(needed + _HEAP_BYTES * (needed > _HEAP_BYTES // 4)):
        raise SourceError("there isn't enough memory to parse it")


def _has_room_for(size: int) -> bool:
    try:
        mmap.mmap(-1, size + 1).close()
    except OSError:
        return False
    return True


def _has_few_marks(text: str) -> bool:
    """Takes every character for a mark, but spaces and those of words, which may hold only keywords."""
    if len(text) <= MAX_MARKS:
        return True
    signs = len(text.encode("utf-8", "replace").translate(None, _NOT_SIGNS))
    return signs + sum(map(text.count, _KEYWORDS)) <= MAX_MARKS


def _is_surely_short(text: str) -> bool:
    """Counts what could be links, in strings and comments too, which is far quicker than a scan."""
    if len(text) <= _stack.longest_chain:
        return True
    links = len(text.encode("utf-8", "replace").translate(None, _NOT_LINKS))
    return len(text) <= MAX_MARKS and links + sum(map(text.count, _LINK_WORDS)) <= _stack.longest_chain


class _Brackets:
    """How tall the syntax tree of what is in one pair of brackets can be."""

    def __init__(self) -> None:
        self.links = 0
        self.inner_height = 0
        self.earlier_height = 0
        self.awaited: list[str] = []
        """Marks that must come before a comma ends the item, as in `lambda a, b:`."""

    def end_item(self) -> int:
        self.earlier_height = max(self.earlier_height, self.links + self.inner_height)
        self.links = self.inner_height = 0
        return self.earlier_height


def _scan(text: str) -> int:
    """Raises SourceError at the first limit that the text passes. Gives its number of marks."""
    longest = _stack.longest_chain
    level = _Brackets()
    outer: list[_Brackets] = []
    open_links = elifs = count = 0
    for count, (mark, at) in enumerate(marks(text), 1):
        if mark in ("def", "class") or (mark in ("\n", ";") and not outer):
            # The keywords end brackets that were left open, which is the parser's to report.
            level, outer, open_links = _Brackets(), [], 0
        elif mark == "," and not level.awaited:
            open_links -= level.links
            level.end_item()
        elif mark in CLOSERS and outer:
            open_links -= level.links
            height, level = level.end_item(), outer.pop()
            level.inner_height = max(level.inner_height, height)
        elif mark == "elif":
            elifs += 1
        elif mark not in _FLAT_MARKS:
            level.links += 1
            open_links += 1
            if mark in OPENERS:
                outer.append(level)
                level = _Brackets()
            elif mark in _COMMAS_UNTIL:
                level.awaited.append(_COMMAS_UNTIL[mark])
        elif level.awaited and level.awaited[-1] == mark:
            level.awaited.pop()
        if open_links + level.inner_height > longest:
            raise _too_many(longest, "chained operations", text, at)
        if elifs > longest:
            raise _too_many(longest, "elif branches", text, at)
        if len(outer) > MAX_BRACKET_DEPTH:
            raise _too_many(MAX_BRACKET_DEPTH, "nested brackets", text, at)
        if count > MAX_MARKS:
            raise _too_many(MAX_MARKS, "lines, strings and punctuation marks", text, at)
    return count


def _too_many(limit: int, what: str, text: str, at: int) -> SourceError:
    lowered = ", the limit when memory or threads are short" * (limit == MAX_CHAIN_LENGTH_ON_A_SMALL_STACK)
    return SourceError(f"it has more than {limit:,} {what}{lowered}", text.count("\n", 0, at) + 1)


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Run on a stack that fits any file within the limits. The collector is off, as it slows parsing."""
    if _stack.is_prepared:
        return work()
    results: list[Result] = []
    errors: list[BaseException] = []

    def run(longest_chain: int, recursion_limit: int) -> None:
        _stack.is_prepared, _stack.longest_chain = True, longest_chain
        sys.setrecursionlimit(max(usual_recursion_limit, recursion_limit))
        try:
            results.append(work())
        except MemoryError:
            errors.append(StatepinError("there isn't enough memory to check the project"))
        except BaseException as error:
            errors.append(error)
        finally:
            _stack.is_prepared, _stack.longest_chain = False, MAX_CHAIN_LENGTH

    # The recursion limit and the collector belong to the whole process.
    with _one_at_a_time:
        usual_recursion_limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        gc.disable()
        try:
            thread = threading.Thread(target=run, args=(MAX_CHAIN_LENGTH, _RECURSION_LIMIT), daemon=True)
            if _has_room_for(_STACK_BYTES + 2 * _HEAP_BYTES) and _start_with_deep_stack(thread):
                thread.join()
            else:
                run(MAX_CHAIN_LENGTH_ON_A_SMALL_STACK, _RECURSION_LIMIT_ON_A_SMALL_STACK)
        finally:
            sys.setrecursionlimit(usual_recursion_limit)
            if collecting:
                gc.enable()
    if errors:
        raise errors[0]
    return results[0]


def _start_with_deep_stack(thread: threading.Thread) -> bool:
    usual_size = threading.stack_size(_STACK_BYTES)
    try:
        thread.start()
    except RuntimeError:
        return False
    finally:
        threading.stack_size(usual_size)
    return True
