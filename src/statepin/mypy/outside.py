"""Tells whether a class may get its version from outside its body. Only the linter can tell which."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mypy.nodes import CallExpr, MypyFile, RefExpr, TypeInfo

from statepin.mypy import VERSION, is_state_class
from statepin.mypy.builders import Builders

_SUBCLASS_HOOKS = ("__init_subclass__", "__pydantic_init_subclass__")


def may_be_set_outside(info: TypeInfo, builders: Builders, modules: Mapping[str, MypyFile]) -> bool:
    """Whether a later assignment, a parent's hook or a decorator may set a class's version."""
    if info in builders.reassigned:
        return True
    parents = filter(is_state_class, info.mro[1:])
    setters = [base.fullname for base in parents if not base.names.keys().isdisjoint(_SUBCLASS_HOOKS)]
    for decorator in info.defn.decorators:
        callee = decorator.callee if isinstance(decorator, CallExpr) else decorator
        setters.append(callee.fullname if isinstance(callee, RefExpr) else "")
    return any(_may_name_version(name, modules) for name in setters)


def _may_name_version(fullname: str, modules: Mapping[str, MypyFile]) -> bool:
    """mypy keeps no bodies of imported functions, so this searches the text of the module."""
    while fullname and fullname not in modules:
        fullname = fullname.rpartition(".")[0]
    with suppress(KeyError, OSError):
        return VERSION.encode() in Path(modules[fullname].path).read_bytes()
    return True
