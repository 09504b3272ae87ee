"""Defines field types, in a form that is the same however they were spelled."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple


class TypeKind(StrEnum):
    """What a type's name and arguments stand for."""

    NAMED = "named"
    """A builtin or a class from outside the project, such as `list` or `datetime.datetime`."""
    CLASS = "class"
    """A class of the project. `Graph.class_of` gives its definition."""
    UNION = "union"
    LITERAL = "literal"
    """One literal value, whose `repr` is the name. `Literal["a", "b"]` is a union of two."""
    ANY = "any"
    UNKNOWN = "unknown"
    """An annotation that couldn't be followed. The name is its source text."""


class Type(NamedTuple):
    """An annotation, with its aliases resolved."""

    kind: TypeKind
    name: str = ""
    """Dotted in full, but for builtins. For a project class, its module and qualified name."""
    args: tuple["Type", ...] = ()
    """Type arguments, or the members of a union, sorted and without repeats."""
    key: str = ""
    """For a project class, its `Schema.key`."""

    @property
    def members(self) -> tuple["Type", ...]:
        """The members of a union, or else the type itself."""
        return self.args if self.kind is TypeKind.UNION else (self,)

    def walk(self) -> Iterator["Type"]:
        """Yields this type and its arguments at any depth, without entering the fields of classes."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    def __str__(self) -> str:
        if self.kind is TypeKind.UNION:
            literals = [member.name for member in self.args if member.kind is TypeKind.LITERAL]
            others = [str(member) for member in self.args if member.kind is not TypeKind.LITERAL]
            return " | ".join([f"Literal[{', '.join(literals)}]", *others] if literals else others)
        if self.kind is TypeKind.LITERAL:
            return f"Literal[{self.name}]"
        if self.kind is TypeKind.UNKNOWN or self == ELLIPSIS:
            return self.name
        short = self.name.rpartition(".")[2]
        return f"{short}[{', '.join(map(str, self.args))}]" if self.args else short


ANY = Type(TypeKind.ANY, "Any")
NONE = Type(TypeKind.NAMED, "None")
ELLIPSIS = Type(TypeKind.NAMED, "...")


def union(types: list[Type]) -> Type:
    """Joins types into one, flattened, sorted and without repeats."""
    members = {member for each in types for member in each.members}
    if ANY in members:
        return ANY
    ordered = sorted(members, key=lambda member: (member == NONE, str(member), member.name, member.key))
    return ordered[0] if len(ordered) == 1 else Type(TypeKind.UNION, args=tuple(ordered))
