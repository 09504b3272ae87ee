"""What libcst need not parse of a function: blank lines, comments, and statements that only check or report.

They are found by pattern, so a lookalike in a string or in brackets may be taken for one. The extractor
notices that, and parses the function whole.
"""

import re
from collections.abc import Iterator

from statepin.source import facts
from statepin.source.outline import Gap

_ASIDE = re.compile(
    r"""\n (?P<indent>[ ]++)
        (?P<code>
            (?: assert[ (] | raise[ ] | print\(
              | (?:self\.)?_?(?i:log|logger|logging)\.(?:debug|info|warning|error|exception)\( )
            .*+ (?: \n (?P=indent) [ )\]] .*+ )*+ )""",
    re.VERBOSE,
)
_MAY_DO_MORE = (";", ":=", "yield", "\\\n", '"""', "'''")
_IDLE_LINE = re.compile(r"\n[ ]*+(?:#.*+)?(?=\n)")


def asides_in(text: str, start: int, end: int) -> Iterator[Gap]:
    for found in _ASIDE.finditer(text, start, end):
        code, span = found["code"], found.span("code")
        if not (any(map(code.__contains__, _MAY_DO_MORE)) or code.endswith("\\")):
            leave = [facts.Leave("raise")] if code.startswith("raise") else []
            yield Gap(*span, [facts.Aside(*span), *leave])


def without_idle_lines(code: str) -> str:
    """Only after the last place where a string may run over several lines."""
    safe_from = max(map(code.rfind, ('"""', "'''", "\\\n"))) + 3
    return code[:safe_from] + _IDLE_LINE.sub("", code[safe_from:])
