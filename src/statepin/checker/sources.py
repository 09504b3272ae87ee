"""The text of the files that have something to show, read once."""

from statepin.source.errors import SourceError
from statepin.source.files.text import SourceText, decode
from statepin.source.files.tree import SOURCE_SUFFIXES, SourceTree
from statepin.source.syntax.layout import Layout


class Sources:
    def __init__(self, tree: SourceTree) -> None:
        self._tree = tree
        self._paths = frozenset(tree.paths)
        self._texts: dict[str, SourceText | None] = {}
        self._layouts: dict[str, Layout] = {}
        self.bytes_of: dict[str, bytes] = {}
        """What each text was decoded from."""

    def text(self, path: str) -> SourceText | None:
        """None for what isn't readable source today, such as the lock or a file of an older revision."""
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
        if path not in self._layouts and (text := self.text(path)):
            self._layouts[path] = Layout(text)
        return self._layouts.get(path)
