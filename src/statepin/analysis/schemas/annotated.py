"""Reads what an annotation says beside its type: qualifiers and `Annotated` metadata."""

from dataclasses import dataclass, field
from typing import NamedTuple

from statepin.analysis.resolve.annotations import type_arguments, typing_name, union_arms, unquoted
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Class,
    Const,
    External,
    Located,
    Subscript,
    TypeAlias,
    Value,
)
from statepin.analysis.schemas.types import QUALIFIERS, named
from statepin.model.schema import Inactivity
from statepin.source.syntax.source_file import Span

_DEEPEST = 12
_LISTS = ("list", "collections.abc.Sequence")


class Buried(NamedTuple):
    """Metadata that isn't at the top of the annotation, where frameworks look."""

    item: Located
    cause: Inactivity
    inside: Subscript
    """The `Annotated[...]` that holds it."""
    outside: Span
    """The expression that hides it."""


@dataclass
class Markings:
    """The qualifiers and metadata of one annotation."""

    qualifiers: list[str] = field(default_factory=list)
    metadata: list[Located] = field(default_factory=list)
    qualified: list[Located] = field(default_factory=list)
    """The part of the metadata that stands inside `Required` or `NotRequired`."""
    buried: list[Buried] = field(default_factory=list)
    core: Value | None = None
    """What is left with the qualifiers taken off."""
    understood: bool = True


def markings_of(resolver: Resolver, annotation: Located) -> Markings:
    """Returns an annotation's qualifiers and metadata, at any depth."""
    markings = Markings()
    _gather(resolver, annotation, markings, None, _DEEPEST)
    return markings


def _gather(
    resolver: Resolver,
    annotation: Located,
    markings: Markings,
    hidden: tuple[Inactivity, Span] | None,
    depth: int,
) -> None:
    value = unquoted(resolver, annotation.value)
    form = typing_name(resolver, value.base if isinstance(value, Subscript) else value)
    arms = union_arms(resolver, value)
    if not depth or not resolver.spend():
        markings.understood = False
    elif form in QUALIFIERS:
        is_qualified = markings.qualifiers[:1] in (["Required"], ["NotRequired"])
        markings.qualifiers += [] if hidden and hidden[0] is not Inactivity.WRAPPED else [form]
        if isinstance(value, Subscript) and (arguments := type_arguments(value)):
            wraps = (Inactivity.WRAPPED, annotation.site) if form == "ReadOnly" else None
            _gather(resolver, arguments[0], markings, hidden or wraps, depth - 1)
            if hidden:
                markings.buried += [Buried(item, hidden[0], value, hidden[1]) for item in arguments[1:]]
            else:
                markings.metadata += arguments[1:]
                markings.qualified += arguments[1:] if is_qualified else []
    elif isinstance(value, Subscript) and isinstance(
        origin := unquoted(resolver, value.base), Subscript | TypeAlias
    ):
        _gather(resolver, annotation._replace(value=origin), markings, hidden, depth - 1)
    else:
        markings.core = markings.core or value
        if isinstance(value, TypeAlias):
            _gather(
                resolver, value.value, markings, hidden or (Inactivity.TYPE_ALIAS, annotation.site), depth - 1
            )
        if isinstance(value, Subscript) and named(resolver.external_name(value.base)).name in _LISTS:
            _gather(resolver, value.key, markings, hidden or (Inactivity.WRAPPED, annotation.site), depth - 1)
        for arm in arms or ():
            _gather(resolver, arm, markings, hidden or (Inactivity.IN_UNION, annotation.site), depth - 1)
        if not (hidden or arms or isinstance(value, TypeAlias | Class | External | Subscript | Const)):
            called = resolver.called_name(value) if isinstance(value, Call) else ""
            markings.understood = called.startswith(("typing", "enum.", "collections.", "pydantic."))
