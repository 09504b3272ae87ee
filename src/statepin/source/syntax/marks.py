"""The punctuation, strings and joining keywords of code that may be broken, in linear time.

`tokenize` won't do: what it accepts, and whether it looks into f-strings, depends on the running Python.
"""

import re
from collections.abc import Generator, Iterator

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
STRING = "string"
UNCLOSED_STRING = "unclosed string"

_QUOTE = "|".join(('"""', "'''", '"', "'"))
# A keyword may follow a number with no space, so the end of a name can pass for one.
_CODE = rf"""
    [-+*/%@&|^~<>=.,:;?()\[\]{{}}\n] | (?P<skipped>\#[^\n]*|\\\n) |
    (?P<prefix>\b(?:[fFtT][rR]?|[rR][fFtT]))?(?P<quote>{_QUOTE}) |
    (?:\b(?:lambda|in|is|def|class) | (?:(?<![^\W\d])|(?<=\d[jJ]))for | elif|if|and|or|not|await)\b
"""
_TEMPLATE_TEXT = rf"\\[^{{}}]|\{{\{{|[{{}}\n]|{_QUOTE}"
_REST_OF_STRING = {
    '"': r'(?:[^"\\\n]++|\\.)*+(")?',
    "'": r"(?:[^'\\\n]++|\\.)*+(')?",
    '"""': r'(?:[^"\\]++|\\.|"(?!""))*+(""")?',
    "'''": r"(?:[^'\\]++|\\.|'(?!''))*+(''')?",
}

Mark = tuple[str, int]


def marks(text: str, at: int = 0) -> Iterator[Mark]:
    """Each mark with its offset. The fields of an f-string are code in braces."""
    code = re.compile(_CODE, re.VERBOSE)
    while match := code.search(text, at):
        at = match.end()
        if match.lastgroup is None:
            yield match[0], match.start()
        elif match.lastgroup == "quote":
            at = yield from (_template if match["prefix"] else _string)(text, match)


def _string(text: str, opening: re.Match[str]) -> Generator[Mark, None, int]:
    rest = re.compile(_REST_OF_STRING[opening["quote"]], re.DOTALL).match(text, opening.end())
    assert rest is not None
    yield STRING if rest[1] else UNCLOSED_STRING, opening.start()
    return rest.end()


def _template(text: str, opening: re.Match[str]) -> Generator[Mark, None, int]:
    """Since Python 3.12 a field may hold any code, other f-strings too."""
    code, literal = re.compile(_CODE, re.VERBOSE), re.compile(_TEMPLATE_TEXT)
    quotes, modes, at = [opening["quote"]], ["text"], opening.end()
    yield STRING, opening.start()
    while modes and (match := (literal if modes[-1] in ("text", "format") else code).search(text, at)):
        mark, mode, at = match[0], modes[-1], match.end()
        if mode in ("text", "format"):
            if mark == "{" or (mark == "{{" and mode == "format"):
                modes.append("field")
                at = match.start() + 1
                yield "{", match.start()
            elif mode == "format":
                if mark == "}" or (mark == "\n" and len(quotes[-1]) == 1):
                    modes[-1], at = "field", match.start()
            elif mark.startswith(quotes[-1]):
                modes.pop()
                at = match.start() + len(quotes.pop())
            elif mark == "\n" and len(quotes[-1]) == 1:
                break
        elif match.lastgroup == "quote" and match["prefix"]:
            quotes.append(match["quote"])
            modes.append("text")
            yield STRING, match.start()
        elif match.lastgroup == "quote":
            at = yield from _string(text, match)
        elif match.lastgroup is None:
            if mark in OPENERS:
                modes.append("brackets")
            elif mark in CLOSERS:
                modes.pop()
            elif mark == ":" and mode == "field":
                modes[-1] = "format"
            yield mark, match.start()
    if modes:
        yield UNCLOSED_STRING, opening.start()
        return len(text)
    return at
