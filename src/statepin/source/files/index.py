"""An index of every file, made from its bytes alone, which is enough to choose the few worth parsing.

A warm run imports this before anything else, so it keeps to modules that load at once.
"""

from __future__ import annotations

import json
import re

from xxhash import xxh3_128_hexdigest

from statepin.source.files.cache import Cache
from statepin.source.files.tree import SOURCE_SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from statepin.source.files.tree import SourceTree

_LIST = rb"(?:\\\r?\n|[^\n\r#;\0])*+"
_MODULE = rb"([\w\x80-\xff]*+(?:[ \t]*+\.[ \t]*+(?:(?!import\b)[\w\x80-\xff]++)?)*+)"
_NAMES = rb"(\((?:[^()#\0]|#.*+)*+\)|" + _LIST + rb")"
# These only look ahead, so that what seems to be an import in a comment can't swallow a real one.
_FROM_IMPORT = rb"from(?=[ \t]*+" + _MODULE + rb"[ \t\\\r\n]*+import\b[ \t]*+" + _NAMES + rb")"
_PLAIN_IMPORT = rb"import(?<![\w.][ \t]import)(?=[ \t]++(" + _LIST + rb"))"
_FILLING = rb"\.\s*+(?:append|extend|insert|add|update|setdefault)\b|\[|\. *+\w++ *+=(?!=)"
_FILLED_AT_TOP_LEVEL = rb"\n(?:\([( ]*+)?(\w++(?:[ )]*+\. *+\w++)*?)[ )]*+(?:" + _FILLING + rb")"
_SUPPRESSION = rb"statepin[ \t]*:[ \t]*ignore"
_STAMP, _DIGEST, _KEYWORDS, _IMPORTS, _MARKED, _FILLED = range(6)
"""The places in a file's entry, which is a plain list so that it loads quickly."""
_SEPARATORS = bytes.maketrans(b"(),\\\t\r\n", b"       ")


def digest_of(data: bytes) -> str:
    """Returns a short hash of some bytes."""
    return xxh3_128_hexdigest(data)


def digest_of_values(*values: object) -> str:
    """Returns a short hash of values whose `repr` is the same in every run, which rules out sets."""
    return digest_of(ascii(values).encode())


class Consulted:
    """What a run has asked about a project. Its result holds for as long as the answers stay the same."""

    def __init__(self, files: Iterable[str] = (), modules: Iterable[str] = (), imports: Iterable[str] = ()):
        self.files = set(files)
        """Those whose bytes mattered. `tests/*` stands for all in a folder."""
        self.modules = set(modules)
        """The last word of each module that was looked for."""
        self.imports = set(imports)
        """The names whose importers were looked for."""


class FileIndex:
    """For each file, a digest, the keywords that it holds, what it imports, and what it adds to."""

    def __init__(self, tree: SourceTree, cache: Cache, keywords: Collection[str]) -> None:
        self.consulted = Consulted()
        stored = json.loads(cache.get("index") or "{}")
        self._entries: dict[str, list[str]] = {}
        self._by_line: dict[str, list[str]] = {}
        self._lines: dict[str, list[str]] = {}
        for path in tree.paths:
            stamp = tree.stamp(path) or ""
            entry = stored.get(path)
            if not (stamp and entry and entry[_STAMP] == stamp):
                entry = [stamp, *_describe(tree, path, keywords, entry)]
            self._entries[path] = entry
        if self._entries != stored:
            cache.put("index", json.dumps(self._entries).encode())

    def digest(self, path: str) -> str:
        """Returns the digest of a file's bytes. It is empty for a file that is missing or can't be read."""
        self.consulted.files.add(path)
        return self._entries[path][_DIGEST] if path in self._entries else ""

    def keywords(self, path: str) -> list[str]:
        """Returns those of the keywords that a file holds."""
        return self._entries[path][_KEYWORDS].split()

    def with_suppressions(self) -> list[str]:
        """Returns the source files that may hold a suppression comment."""
        return [path for path, entry in self._entries.items() if entry[_MARKED]]

    def unreadable(self) -> list[str]:
        """Returns the files whose bytes can't be had."""
        return [path for path, entry in self._entries.items() if not entry[_DIGEST]]

    def fillers(self) -> dict[str, list[str]]:
        """For each name, the files that may import it and then, at their top level, change it."""
        found: dict[str, list[str]] = {}
        for path, entry in self._entries.items():
            for name in entry[_FILLED].split():
                found.setdefault(name, []).append(path)
        return found

    def modules_under(self, folder: str) -> list[str]:
        """Returns the `.py` files in a folder, which is empty or ends in a slash, and below it."""
        self.consulted.files.add(f"{folder}*")
        return [path for path in self._entries if path.startswith(folder) and path.endswith(".py")]

    def outside_imports(self) -> set[str]:
        """Returns the top-level packages that are imported, less those that a file or a folder may be."""
        imports = "\n".join(["", *(entry[_IMPORTS] for entry in self._entries.values())])
        own = "/".join(self._entries).replace(".py/", "/").removesuffix(".py").split("/")
        return set(re.findall(r"\n(\w+)", imports)).difference(own)

    def is_in_an_import(self, word: str) -> bool:
        """Whether any import ends in the word or takes it."""
        self.consulted.imports.add(word)
        return word in self._lines_by_word()

    def importers(self, word: str) -> Iterator[tuple[str, str, list[str]]]:
        """Yields each file, module and imported names, for the imports that end in the word or take it."""
        self.consulted.imports.add(word)
        for line in self._lines_by_word().get(word, ()):
            module, *names = line.split(" ")
            for path in self._by_line[line]:
                yield path, module, names

    def _lines_by_word(self) -> dict[str, list[str]]:
        if not self._by_line:
            for path, entry in self._entries.items():
                for line in entry[_IMPORTS].split("\n"):
                    self._by_line.setdefault(line, []).append(path)
            for line in self._by_line:
                for word in _words_of(line):
                    self._lines.setdefault(word, []).append(line)
        return self._lines

    def digest_of_files(self, paths: Iterable[str]) -> str:
        """Returns a digest of some files' bytes."""
        return _digest_of_text(
            self._entries[path][_DIGEST] if path in self._entries else "" for path in paths
        )

    def fingerprint(self) -> str:
        """Returns a digest of all that the index says about every file, but for its bytes."""
        return _digest_of_text(map(self._summary, self._entries))

    def narrow_fingerprint(self, consulted: Consulted) -> str:
        """Like `fingerprint`, but of a plain file it covers only the imports that were looked for."""
        parts, imported = [], consulted.imports
        folders = tuple(each.removesuffix("*") for each in consulted.files if each.endswith("*"))
        for path, (_, digest, keywords, imports, marked, filled) in self._entries.items():
            if keywords or marked or filled or not digest or path.startswith(folders):
                parts.append(self._summary(path))
            elif path not in consulted.files and not imported.isdisjoint(imports.replace(".", " ").split()):
                lines = imports.split("\n")
                parts += [f"{path} {line}" for line in lines if not imported.isdisjoint(_words_of(line))]
        return _digest_of_text(parts)

    def _summary(self, path: str) -> str:
        _, digest, *described = self._entries[path]
        return "\0".join([path, "readable" if digest else "", *described])


def _words_of(line: str) -> list[str]:
    """The last word of an import's module, and the names that it takes."""
    return line.rpartition(".")[2].split(" ")


def _digest_of_text(parts: Iterable[str]) -> str:
    return digest_of("\0".join(parts).encode("utf-8", "surrogatepass"))


def _describe(tree: SourceTree, path: str, keywords: Collection[str], earlier: list[str] | None) -> list[str]:
    try:
        data = tree.read(path)
    except OSError:
        return [""] * 5
    digest = digest_of(data)
    if earlier and earlier[_DIGEST] == digest:
        return earlier[_DIGEST:]
    # Python can't run UTF-16, but a graph in such a file must be seen, so that the file is reported.
    data = data.replace(b"\0", b"")
    data = _sources_of_cells(data) if path.endswith(".ipynb") else data
    held = " ".join(keyword for keyword in keywords if keyword.encode() in data)
    marked = "marked" if path.endswith(SOURCE_SUFFIXES) and re.search(_SUPPRESSION, data) else ""
    imports = "\n".join(dict.fromkeys(_imports(data)))
    targets = {
        each.translate(None, b"() \t").decode(): None for each in re.findall(_FILLED_AT_TOP_LEVEL, data)
    }
    filled = [each.rpartition(".")[2] for each in targets if "." in each or each in imports.split()]
    return [digest, held, imports, marked, " ".join(filled)]


def _sources_of_cells(notebook: bytes) -> bytes:
    """Most of a notebook is outputs. One that isn't valid is searched whole, so that it is reported."""
    from statepin.source.errors import SourceError
    from statepin.source.files.notebook import cell_sources

    try:
        return "".join(f"\n{source}" for _, source in cell_sources(notebook.decode("utf-8-sig"))).encode()
    except (SourceError, UnicodeError):
        return notebook.replace(b"\\n", b"\n")


def _imports(data: bytes) -> Iterator[str]:
    """It may list too much, such as an import in a string, which only costs time."""
    # Each pattern starts with a word, which is searched for far faster than a choice or a line's start.
    taken = [b"".join(module.split()) + b" " + names for module, names in re.findall(_FROM_IMPORT, data)]
    whole = [each for found in re.findall(_PLAIN_IMPORT, data) for each in found.split(b",")]
    whole = [re.sub(rb"\s*\.\s*", b".", each) if b"." in each else each for each in whole]
    text = b"\0".join(taken + whole)
    if b"#" in text:
        text = re.sub(rb"#[^\n\r\0]*", b"", text)
    listing = re.sub(rb" as ++[^ \0]++", b"", text.translate(_SEPARATORS)).decode("utf-8", "replace")
    if not listing.isascii():
        from statepin.source.files.words import normalised

        listing = normalised(listing)
    return (" ".join(each.split()) for each in listing.split("\0") if each.strip())
