"""Finds the files that may hold suppression comments, without reading those that haven't changed."""

import json
import re

from statepin.source.cache import Cache
from statepin.source.tree import SOURCE_SUFFIXES
from statepin.workspace import Workspace

_MARK = re.compile(rb"statepin[ \t]*:[ \t]*ignore")
_ENTRY = "files with no suppression"


def marked_files(workspace: Workspace) -> list[str]:
    tree, cache = workspace.tree, Cache(workspace.cache_dir)
    known: dict[str, str] = json.loads(cache.get(_ENTRY) or "{}")
    plain: dict[str, str] = {}
    marked = []
    for path in tree.paths:
        stamp = tree.stamp(path)
        if stamp and known.get(path) == stamp:
            plain[path] = stamp
        elif path.endswith(SOURCE_SUFFIXES) and workspace.covers(path):
            try:
                if _MARK.search(tree.read(path)):
                    marked.append(path)
                elif stamp:
                    plain[path] = stamp
            except OSError:
                # The model names it as a problem.
                continue
    if plain != known:
        cache.put(_ENTRY, json.dumps(plain))
    return marked
