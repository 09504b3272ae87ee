"""The names that a piece of code may use, told without parsing it.

A word just before a quote is the end of a string, such as a target for `mock.patch`. It counts only
where it may be an annotation.
"""

import re
import unicodedata

_WORD = re.compile(r"""\w++(?!["'])|(?:(?<=: ["'])|(?<=\[["']))\w+""")
_METHOD = re.compile(r"\.(?<!\bre\.)\s*(\w++)\s*(?:\(|(=)(?!=))")
_ASSIGNED = re.compile(r"\.(\w++)(?=\s*+(?::[^=\n]++)?=(?!=))")


def normalised(text: str) -> str:
    """With names spelled as Python compares them."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def words_in(text: str) -> frozenset[str]:
    return frozenset(map(normalised, set(_WORD.findall(text))) if not text.isascii() else _WORD.findall(text))


def methods_in(text: str) -> frozenset[str]:
    """The attributes that are called, and, ending in `=`, those that are assigned."""
    return frozenset(map("".join, _METHOD.findall(text)))


def assigned_in(text: str) -> frozenset[str]:
    """The attributes that are assigned, with or without an annotation."""
    return frozenset(_ASSIGNED.findall(text))


def mentions(text: str, name: str) -> bool:
    text = text if name.isascii() else normalised(text)
    at = text.find(name)
    while at >= 0:
        found = _WORD.match(text, at)
        if found and found[0] == name and not (at and (text[at - 1].isalnum() or text[at - 1] == "_")):
            return True
        at = text.find(name, at + 1)
    return False
