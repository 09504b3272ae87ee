"""Searches text for the names that it may use, to choose what is worth parsing.

Each search finds too much, such as a word in a comment, and never too little. Only the IR decides anything.
"""

import re
import unicodedata

_GAP = r"(?:[\s\\]|#.*+)*+"
# A word that ends a string, such as a target for `mock.patch`, counts only if it may be a quoted class.
_WORD = re.compile(r"""\b(?:\w++(?!["'])|_*+[A-Z]\w*+)""")
_METHOD = re.compile(
    rf"\.(?<![^\w.]re\.)(?={_GAP}(\w++)(?:{_GAP}\))*+{_GAP}(?:([(\[])|[-+*/|&]?=(?!=)|[:,\]]))"
)
FILLING_METHODS = ("append", "extend", "insert", "add", "update", "setdefault")
_FILLING = re.compile(rf"(?:{_GAP}\))*+{_GAP}(?:\.{_GAP}(?:{'|'.join(FILLING_METHODS)})\b|(\[))")
_ITEM_ASSIGNMENT = re.compile(r".*\][ )]*[-+*|]?=(?!=)")
_ENDINGS = {"(": "", "[": "[", "": "="}
_GLOBAL = re.compile(r"global\b((?:[\w, \t]|\\\n)++)")


def normalised(text: str) -> str:
    """Returns the text with its names spelled as Python compares them."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def words_in(text: str) -> frozenset[str]:
    """Returns the words that may be names."""
    return frozenset(_WORD.findall(normalised(text)))


def methods_in(text: str) -> frozenset[str]:
    """Returns the attributes that may be called, assigned (ending in `=`) or indexed (ending in `[`)."""
    return frozenset(name + _ENDINGS[sign] for name, sign in _METHOD.findall(normalised(text)))


def globals_in(text: str) -> frozenset[str]:
    """Returns the names that may stand in a `global` statement."""
    return words_in(" ".join(_GLOBAL.findall(text)))


def may_fill(text: str, name: str) -> bool:
    """Whether the text may append to a name, or give it an item."""
    for found in re.finditer(re.escape(name), text):
        if use := _FILLING.match(text, found.end()):
            starts_line = not text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip(" \t(")
            if not use[1] or starts_line or _ITEM_ASSIGNMENT.match(text, use.end()):
                return True
    return False


def may_import_all(text: str) -> bool:
    """Whether the text may have an `import *`."""
    return re.search(r"import[\s\\]*\*", text) is not None
