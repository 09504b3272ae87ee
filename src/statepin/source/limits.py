"""Bounds on what is parsed, and a stack deep enough for all that is within them."""

import gc
import re
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from statepin.source.errors import SourceError

MAX_FILE_BYTES = 5_000_000
MAX_NOTEBOOK_BYTES = 200_000_000
MAX_BRACKET_DEPTH = 200
MAX_CHAIN_LENGTH = 5_000
_STACK_BYTES = 512 * 1024 * 1024
_RECURSION_LIMIT = 40_000

STRING = r"""
    \"\"\"(?:[^"\\]|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]|\\.|'(?!''))*+''' |
    "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+'
"""
_TOKEN = re.compile(
    rf"""\#[^\n]* | \\\n | {STRING} | \b(?:and|or|not|if|elif|lambda|await)\b |
    [-+*/%@&|^~<>.,;()\[\]{{}}\n]""",
    re.VERBOSE | re.DOTALL,
)

Result = TypeVar("Result")


def check_size(path: str, data: bytes) -> None:
    limit = MAX_NOTEBOOK_BYTES if path.endswith(".ipynb") else MAX_FILE_BYTES
    if len(data) > limit:
        raise SourceError(f"it is larger than the limit of {limit // 1_000_000} MB")


def check_nesting(text: str) -> None:
    """Refuse what would overflow the stack of libcst's parser, which can't recover from that."""
    chains = [0]
    total = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] in "#\\":
            continue
        if token in (",", ";") or (token == "\n" and len(chains) == 1):
            total -= chains[-1]
            chains[-1] = 0
        elif token in (")", "]", "}"):
            total -= chains.pop() if len(chains) > 1 else 0
        elif token != "\n":
            chains[-1] += 1
            total += 1
            if token in ("(", "[", "{"):
                chains.append(0)
        if len(chains) > MAX_BRACKET_DEPTH + 1 or total > MAX_CHAIN_LENGTH:
            what = f"{MAX_CHAIN_LENGTH} chained operations"
            if total <= MAX_CHAIN_LENGTH:
                what = f"{MAX_BRACKET_DEPTH} nested brackets"
            raise SourceError(f"it has more than {what}", text.count("\n", 0, match.start()) + 1)


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Run on a stack that fits any file within the limits. The collector is off, as it slows parsing."""
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    recursion_limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    stack_size = threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(recursion_limit, _RECURSION_LIMIT))
    gc.disable()
    try:
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(stack_size)
        sys.setrecursionlimit(recursion_limit)
        if collecting:
            gc.enable()
    if errors:
        raise errors[0]
    return results[0]
