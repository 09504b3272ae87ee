"""Holds the decisions and wording that the linter and the mypy plugin share.

It imports nothing of the model, whose import alone would cost more than the plugin may add to a mypy run.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from statepin.wording import listed, with_article

SHADOWED = "shadowed-schema-version"
SUBCLASS_INSTANCE = "subclass-instance"
INVALID = "invalid-schema-version"


class StateClass(NamedTuple):
    """A state class, as far as its version is concerned."""

    key: str
    name: str
    version: str | None
    """None if it is unknown or at fault, or the framework has no versions."""
    ancestors: frozenset[str]
    """Their keys."""


class Declarations(NamedTuple):
    """The classes that graphs declare."""

    outermost: Collection[StateClass]
    nested: Collection[StateClass]
    """Those of graphs that are used only as subgraphs."""


class Additions(NamedTuple):
    """What a subclass has that the declared class lacks."""

    fields: Sequence[str]
    attributes: Collection[str]
    """New and overriding methods, properties and class variables."""


class Verdict(NamedTuple):
    """A finding's text and severity, without its place."""

    message: str
    help: str
    is_error: bool


def shadowed_ancestor(
    subclass: StateClass, ancestors: Sequence[StateClass], declarations: Declarations
) -> StateClass | None:
    """Returns the ancestor whose version a subclass shadows, preferring one that a graph declares.

    The ancestors are in method resolution order.
    """
    if subclass.version is None or any(
        each.version in (subclass.version, None) and subclass.key in (each.key, *each.ancestors)
        for each in declarations.outermost
    ):
        return None
    outermost = {each.key for each in declarations.outermost}
    declared = outermost | {each.key for each in declarations.nested}
    # A difference that the subclass only inherits is its parent's to answer for.
    inherited: set[str] = set()
    shadowed = None
    for each in ancestors:
        if each.key in inherited:
            continue
        if each.version == subclass.version:
            inherited |= each.ancestors
        elif each.version is not None and (each.version or each.key in declared):
            if each.key in outermost:
                return each
            shadowed = shadowed or each
    return shadowed


def shadowing(subclass: StateClass, ancestor: StateClass, declarations: Declarations) -> Verdict:
    """Words the finding for a subclass that shadows an ancestor's version."""
    has = f'{subclass.name} has schema_version "{subclass.version}"'
    saves = f'a graph that declares {ancestor.name} saves it as "{ancestor.version}"'
    if any(each.key == subclass.key for each in declarations.nested):
        return Verdict(
            f"{has}, but a subgraph's version is never saved, and {saves}",
            f"remove schema_version from {subclass.name}, and version the outermost graph's class instead",
            is_error=True,
        )
    return Verdict(
        f"{has}, but {saves}",
        f"remove schema_version from {subclass.name}, or {_declare('GraphBuilder', subclass, ancestor)}",
        is_error=any(each.key == ancestor.key for each in declarations.outermost),
    )


def saved_subclass_instance(
    subclass: StateClass, declared: StateClass, additions: Additions, *, builder: str, resumable: bool
) -> Verdict:
    """Words the finding where a framework runs the instance, but saves it as the declared class."""
    help_ = f"pass {with_article(declared.name)}, or {_declare(builder, subclass, declared)}"
    if resumable:
        fate = f"a resume will drop {_them(additions.fields)}"
    else:
        fate = f"its checkpoints can't be resumed as {declared.name}"
    if _changes_version(subclass, declared):
        message = (
            f'{subclass.name} has schema_version "{subclass.version}", '
            f'but its checkpoints will be saved as "{declared.version}"'
        )
        if additions.fields:
            return Verdict(f"{message}; it also adds {_fields(additions.fields)}, so {fate}", help_, True)
        return Verdict(f"{message} and resumed as {declared.name}", help_, True)
    if additions.fields:
        adds = f"{subclass.name} adds {_fields(additions.fields)} to {declared.name}"
        return Verdict(f"{adds}, so {fate}", help_, True)
    rebuilt = f"a resume rebuilds the state as {with_article(declared.name)}"
    if behaviour := _behaviour(additions):
        adds = f"{subclass.name} only adds behaviour ({listed(behaviour)})"
        return Verdict(f"{adds}, which is gone once {rebuilt}", help_, False)
    message = f"{subclass.name} adds no field, but {rebuilt}, not {with_article(subclass.name)}"
    return Verdict(message, help_, False)


def rebuilt_subclass_instance(
    subclass: StateClass, declared: StateClass, additions: Additions, *, builder: str
) -> Verdict | None:
    """Words the finding, if any, where a framework keeps only the instance's declared fields."""
    help_ = f"pass {with_article(declared.name)}, or {_declare(builder, subclass, declared)}"
    if additions.fields:
        adds = f"{subclass.name} adds {_fields(additions.fields)} to {declared.name}"
        fate = f"the graph will drop {_them(additions.fields)} before any node runs or anything is saved"
        return Verdict(f"{adds}, so {fate}", help_, True)
    if behaviour := _behaviour(additions):
        adds = f"{subclass.name} only adds behaviour ({listed(behaviour)})"
        given = f"nodes are given {with_article(declared.name)}"
        return Verdict(f"{adds}, which is gone because {given}", help_, False)
    return None


def version_is_a_field(name: str) -> Verdict:
    """Words the finding for a version that is declared as a field."""
    fate = "it will never be saved as a checkpoint's version"
    message = f"{name} declares schema_version as a field, so {fate}"
    return Verdict(message, "annotate it as ClassVar[str], or not at all", is_error=True)


def version_is_not_a_string(name: str) -> Verdict:
    """Words the finding for a version that isn't a string."""
    message = f"the schema_version of {name} is not a string, so no run can be resumed from a database"
    return Verdict(message, 'write it as a string, such as schema_version = "1"', is_error=True)


def _changes_version(subclass: StateClass, declared: StateClass) -> bool:
    return None not in (subclass.version, declared.version) and subclass.version != declared.version


def _declare(builder: str, subclass: StateClass, ancestor: StateClass) -> str:
    advice = f"declare {builder}({subclass.name})"
    if _changes_version(subclass, ancestor) and subclass.version:
        return f'{advice} and register a migration from "{ancestor.version}" to "{subclass.version}"'
    return advice


def _behaviour(additions: Additions) -> list[str]:
    return sorted(set(additions.attributes) - {"schema_version", "model_config"})


def _fields(names: Sequence[str]) -> str:
    return f"the {'fields' if len(names) > 1 else 'field'} {listed(sorted(names))}"


def _them(names: Sequence[str]) -> str:
    return "them" if len(names) > 1 else "it"
