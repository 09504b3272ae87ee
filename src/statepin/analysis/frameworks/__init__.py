"""One package for each framework, which finds its graphs and holds all that we know of its behaviour.

A warm run imports this and each package's `__init__`, so they hold only these constants:

- `PACKAGES`: the top-level packages that the framework's names come from.
- `KEYWORDS`: for each word that makes a file worth parsing, the names that it puts in play.
- `CLASS_ATTRIBUTES`, if there are any: those that make the class that sets them worth examining.
- `MANIFESTS`, if there are any: the names of files that list graphs for a server to run.
- `GRAPH_METHODS`: methods whose receiver must be worked out, since it may be a graph. An attribute that is
  assigned ends in `=`.

Each package also has `description.FRAMEWORK` and `adapter.ADAPTER`.
"""

import os
from importlib import import_module

_HERE = os.path.dirname(__file__)
FRAMEWORK_PACKAGES = [
    import_module(f"{__name__}.{name}")
    for name in sorted(os.listdir(_HERE))
    if os.path.exists(os.path.join(_HERE, name, "description.py"))
]

CLASS_ATTRIBUTES: frozenset[str] = frozenset(
    name for each in FRAMEWORK_PACKAGES for name in getattr(each, "CLASS_ATTRIBUTES", ())
)
KEYWORDS: dict[str, tuple[str, ...]] = dict.fromkeys(sorted(CLASS_ATTRIBUTES), ())
for _package in FRAMEWORK_PACKAGES:
    for _needle, _names in _package.KEYWORDS.items():
        KEYWORDS[_needle] = (*KEYWORDS.get(_needle, ()), *_names)

ENTRY_NAMES = frozenset(name for names in KEYWORDS.values() for name in names)
FOREIGN_PACKAGES: frozenset[str] = frozenset(name for each in FRAMEWORK_PACKAGES for name in each.PACKAGES)
GRAPH_METHODS: frozenset[str] = frozenset(verb for each in FRAMEWORK_PACKAGES for verb in each.GRAPH_METHODS)
