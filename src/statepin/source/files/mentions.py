"""Tells whether a file that can't be parsed may bear on a graph, or only speaks of one in its prose."""

import re
from collections.abc import Collection

from statepin.source.errors import SourceError
from statepin.source.files.text import decode
from statepin.source.files.tree import SourceTree
from statepin.source.files.words import may_import_all, words_in
from statepin.source.syntax.limits import MAX_FILE_BYTES
from statepin.source.syntax.tokens import Kind, tokens


def may_mention(tree: SourceTree, path: str, names: Collection[str]) -> bool:
    """Whether one of the names may stand in a file's code, outside its comments and docstrings."""
    try:
        data = tree.read(path)
        # Names can be read from a file in the wrong encoding too, even from UTF-16.
        text = decode(path, data).text if path.endswith(".ipynb") else data.decode(errors="ignore")
    except (OSError, SourceError):
        return True
    if len(text) > MAX_FILE_BYTES:
        return True
    code = _without_prose(text.replace("\0", "").replace("\r", "\n"))
    return may_import_all(code) or not words_in(code).isdisjoint(names)


def _without_prose(text: str) -> str:
    code = []
    for token in tokens(text):
        if token.kind is Kind.UNCLOSED_STRING:
            # After a stray quote, code looks like a string.
            return text
        if token.kind is not Kind.COMMENT and not _is_docstring(token.text):
            code.append(token.text)
    return " ".join(code)


def _is_docstring(text: str) -> bool:
    """Two stray quotes make a string of the code between them, which then has statements in it."""
    is_long_string = text.lstrip("rRuU").startswith(('"""', "'''"))
    return is_long_string and not re.search(r"\n\s*(?:from|import|def|async|class)\s", text)
