"""Reads the text of files for excerpts, suppressions and fixes."""

from statepin.source.errors import SourceError
from statepin.source.files.text import SourceText, decode
from statepin.source.files.tree import SOURCE_SUFFIXES, SourceTree
from statepin.source.syntax.layout import Layout


class Sources:
    """A project's files, each read and decoded once, when it is first needed."""

    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._paths = frozenset(tree.paths)
        self._texts: dict[str, SourceText | None] = {}
        self._layouts: dict[str, Layout] = {}
        self.bytes_of: dict[str, bytes] = {}
        """What each text was decoded from."""

    def text(self, path: str) -> SourceText | None:
        """Returns a file's text, or None if it isn't readable source, as for the lock."""
        if path not in self._texts:
            self._texts[path] = None
            if path in self._paths and path.endswith(SOURCE_SUFFIXES):
                try:
                    self.bytes_of[path] = self._tree.read(path)
                    self._texts[path] = decode(path, self.bytes_of[path])
                except (OSError, SourceError):
                    return None
        return self._texts[path]

    def layout(self, path: str) -> Layout | None:
        """Returns where a file's statements and comments are, or None if it has no text."""
        if path not in self._layouts and (text := self.text(path)):
            self._layouts[path] = Layout(text)
        return self._layouts.get(path)
