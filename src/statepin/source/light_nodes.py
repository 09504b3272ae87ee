"""libcst's native parser, made to build light nodes that have the names and fields of libcst's own.

The parser takes each class from the module named `libcst`, so for the length of a call that name is given
to a stand-in. This halves the cost of parsing, and saves importing libcst's classes, which takes longer
than checking most projects.

`cst` is libcst itself with a release that wasn't tested, and in a program that has imported libcst
already, whose other threads must never meet the stand-in.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

_TESTED_RELEASES = ("1.10.",)
_LAYOUT = "SimpleWhitespace ParenthesizedWhitespace TrailingWhitespace Newline EmptyLine Comment"


class _Node(SimpleNamespace):
    __slots__ = ()

    def __getattr__(self, field: str) -> None:
        """The parser leaves out a field that has nothing in it."""

    @property
    def children(self) -> list["_Node"]:
        """Unlike libcst's, they are in no particular order."""
        fields = [each if isinstance(each, tuple) else (each,) for each in vars(self).values()]
        return [each for field in fields for each in field if isinstance(each, _Node)]


class _ParserSyntaxError(Exception):
    def __init__(self, *_: object, **__: object) -> None:
        super().__init__()


def _new_class(name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    kind = vars(_STAND_IN)[name] = type(name, (_Node,), {"__slots__": ()})
    return kind


def _part_of_libcst(name: str) -> Any:
    """One of its modules, without running the package's own. None if it isn't where it is looked for."""
    package = find_spec("libcst")
    spec = package and PathFinder.find_spec(name, package.submodule_search_locations)
    if not (spec and spec.loader):
        return None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_STAND_IN = ModuleType("libcst")
vars(_STAND_IN).update(__getattr__=_new_class, ParserSyntaxError=_ParserSyntaxError)
# Over half of all nodes, and never read. This takes any keywords, and builds nothing.
vars(_STAND_IN).update(dict.fromkeys(_LAYOUT.split(), "".format))
_RELEASE = getattr(_part_of_libcst("libcst._version"), "version", "")
_is_tested = _RELEASE.startswith(_TESTED_RELEASES)
_native = _part_of_libcst("libcst.native") if _is_tested and "libcst" not in sys.modules else None
IS_LIGHT = _native is not None

if TYPE_CHECKING or not IS_LIGHT:
    import libcst as cst
else:
    cst = _STAND_IN

__all__ = ["IS_LIGHT", "cst", "parse_lightly"]


def parse_lightly(text: str, *, expression: bool = False) -> Any:
    """A module or an expression, with no node validated. None if it has a syntax error."""
    assert _native is not None
    real = sys.modules.get("libcst")
    sys.modules["libcst"] = _STAND_IN
    try:
        return _native.parse_expression(text) if expression else _native.parse_module(text, None)
    except (_ParserSyntaxError, UnicodeError):
        return None
    finally:
        if real is None:
            del sys.modules["libcst"]
        else:
            sys.modules["libcst"] = real
