"""Finds a function's asides: statements that only check or report, and call nothing that could do more.

They are found by pattern. A lookalike in a string or in brackets is never met as a statement, so the
extractor can tell, and parses the function whole.
"""

import re
from collections.abc import Iterator

from statepin.source import facts
from statepin.source.outline import Gap

_ASIDE = re.compile(
    r"""\n (?P<indent>[ ]++)
        (?P<code>
            (?: assert\b | raise[ ][\w.]++\( | print\(
              | (?:self\.)?_?(?i:log|logger|logging)\.(?:debug|info|warning|error|exception)\( )
            (?P<rest> .*+ (?: \n (?P=indent) [ )\]] .*+ )*+ ) )""",
    re.VERBOSE,
)
_CALLEE = re.compile(r"((?<![\w.])[\w.]++|[)\]])\s*+\(")
_HARMLESS = frozenset(["len", "isinstance", "type", "str", "repr", "any", "all", "not", "in", "and", "or"])
_MAY_DO_MORE = (";", ":=", "yield", "\\\n", '"""', "'''")


def asides_in(text: str, start: int, end: int) -> Iterator[Gap]:
    for found in _ASIDE.finditer(text, start, end):
        code, span = found["code"], found.span("code")
        is_whole = sum(map(code.count, "([{")) == sum(map(code.count, ")]}")) and not code.endswith("\\")
        does_more = (
            any(map(code.__contains__, _MAY_DO_MORE)) or set(_CALLEE.findall(found["rest"])) - _HARMLESS
        )
        if is_whole and not does_more:
            leave = [facts.Leave("raise")] if code.startswith("raise") else []
            yield Gap(*span, [facts.Aside(*span), *leave])
