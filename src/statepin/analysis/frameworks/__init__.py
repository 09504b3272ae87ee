"""One package for each framework, which finds its graphs and holds all that is known of its behaviour.

A warm run imports this and each package's `__init__`, so they hold only these constants:

- `PACKAGES`: the top-level packages that the framework's names come from.
- `DISTRIBUTIONS`: what a library that is built on the framework requires.
- `KEYWORDS`: for each word that makes a file worth parsing, the names to track in it.
- `GRAPH_METHODS`: the methods whose receiver may be a graph. An attribute that is assigned ends in `=`.
- `CLASS_ATTRIBUTES`, if there are any: those that make the class that sets them worth examining.
- `PAUSING`, if there are any: the dotted names of the functions that pause a run from inside a node.
- `RELEASED_AS`, if its releases differ: the distributions whose versions matter.
- `MANIFESTS`, if there are any: the names of files that list graphs for a server to run.

Each package also has `description.FRAMEWORK` and `adapter.ADAPTER`.
"""

from statepin.analysis.frameworks import langgraph, openarmature, runtime

FRAMEWORK_PACKAGES = (langgraph, openarmature, runtime)


def _gathered(constant: str) -> frozenset[str]:
    return frozenset(each for package in FRAMEWORK_PACKAGES for each in getattr(package, constant, ()))


FOREIGN_PACKAGES = _gathered("PACKAGES")
DISTRIBUTIONS = _gathered("DISTRIBUTIONS")
RELEASED_AS = _gathered("RELEASED_AS")
GRAPH_METHODS = _gathered("GRAPH_METHODS")
CLASS_ATTRIBUTES = _gathered("CLASS_ATTRIBUTES")
PAUSING = _gathered("PAUSING")
MANIFESTS = _gathered("MANIFESTS")
KEYWORDS: dict[str, tuple[str, ...]] = dict.fromkeys(sorted(CLASS_ATTRIBUTES), ())
KEYWORDS.update(each for package in FRAMEWORK_PACKAGES for each in package.KEYWORDS.items())
ENTRY_NAMES = frozenset(name for names in KEYWORDS.values() for name in names)
"""The frameworks' own names that declare a graph or a state class, or annotate a graph."""
