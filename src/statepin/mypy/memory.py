"""Remembers what a class says about its version, for modules that are checked later or in another run.

It is kept as the `Literal` type of a hidden class variable. mypy caches that with the module, and dmypy
sees it change, which it doesn't for `TypeInfo.metadata`.
"""

import json
from functools import lru_cache
from typing import Literal, NamedTuple

from mypy.nodes import MDEF, SymbolTableNode, TypeInfo, Var
from mypy.types import Instance, LiteralType, get_proper_type

from statepin.mypy import VERSION, is_framework_state, is_state_class
from statepin.rules.version.verdicts import StateClass

# mypy doesn't compare private names between base classes, and no source can spell this one.
HIDDEN = "__statepin-facts"


class VersionSetting(NamedTuple):
    """What one class body says about the version."""

    kind: Literal["inherited", "class-variable", "bare", "field", "not-a-string"]
    """`bare` has no annotation, so it is a field just when a parent's version is."""
    value: str | None = None


class ClassRecord(NamedTuple):
    """What the plugin remembers of one class."""

    setting: VersionSetting
    declared: Literal["outermost", "nested", "no"] = "no"
    """By a graph in the class's own module."""


def remember(info: TypeInfo, record: ClassRecord, string: Instance) -> None:
    """Stores a class's record in its hidden variable."""
    # With its ancestors' records in it, a module's interface changes when theirs do. Otherwise a grandchild
    # would keep its cached result.
    text = json.dumps([record, *map(recall, info.mro[1:])])
    variable = Var(HIDDEN, LiteralType(text, string))
    variable.info = info
    variable._fullname = f"{info.fullname}.{HIDDEN}"
    variable.is_classvar = True
    info.names[HIDDEN] = SymbolTableNode(MDEF, variable, plugin_generated=True)


def recall(info: TypeInfo) -> ClassRecord:
    """Returns a class's stored record, or what can be assumed of a class that has none."""
    symbol = info.names.get(HIDDEN)
    if symbol and isinstance(literal := get_proper_type(symbol.type), LiteralType):
        return _parse(str(literal.value))
    if is_framework_state(info):
        return ClassRecord(VersionSetting("class-variable", ""))
    return ClassRecord(VersionSetting("class-variable" if VERSION in info.names else "inherited"))


@lru_cache
def _parse(text: str) -> ClassRecord:
    setting, declared = json.loads(text)[0]
    return ClassRecord(VersionSetting(*setting), declared)


def triggers(info: TypeInfo) -> list[str]:
    """Lists what dmypy must watch for a result that depends on a class and its ancestors."""
    return [f"<{base.fullname}.{HIDDEN}>" for base in info.mro]


def setting_in_force(info: TypeInfo) -> tuple[TypeInfo, VersionSetting]:
    """Returns the class that sets the version of a state class, and what it sets."""
    settings = [(base, recall(base).setting) for base in info.mro]
    settings = [(base, setting) for base, setting in settings if setting.kind != "inherited"]
    annotated = next(each for each in settings if each[1].kind != "bare")
    return annotated if annotated[1].kind == "field" else settings[0]


def state_class(info: TypeInfo) -> StateClass:
    """Reduces a class to what the shared verdicts need to know of it."""
    version = None
    if is_state_class(info):
        owner, setting = setting_in_force(info)
        # A base that mypy can't see may come first, and set another version.
        version = setting.value if owner is info or not info.fallback_to_any else None
    return StateClass(info.fullname, info.name, version, frozenset(base.fullname for base in info.mro[1:]))
