"""Describes the standard library's types, and which values each of them takes."""

from collections.abc import Iterable

from statepin.model.types import ANY, ELLIPSIS, Type, TypeKind

_STANDARD = ("collections", "datetime", "decimal", "pathlib", "typing", "typing_extensions", "uuid")

TEXTUAL = frozenset({"date", "datetime", "time", "timedelta", "Decimal", "Path", "UUID"})
"""JSON holds them as strings."""
SCALARS = frozenset({"None", "bool", "int", "float", "complex", "str", "bytes"}) | TEXTUAL
SEQUENCES = frozenset({"list", "tuple", "set", "frozenset", "deque"})
MAPPINGS = frozenset({"dict", "defaultdict", "OrderedDict"})
_ABSTRACT = {
    "Sequence": ("list", "tuple", "deque"),
    "MutableSequence": ("list", "deque"),
    "Collection": ("list", "tuple", "deque", "set", "frozenset"),
    "Iterable": ("list", "tuple", "deque", "set", "frozenset"),
    "Set": ("set", "frozenset"),
    "AbstractSet": ("set", "frozenset"),
    "MutableSet": ("set",),
    "Mapping": ("dict", "defaultdict", "OrderedDict"),
    "MutableMapping": ("dict", "defaultdict", "OrderedDict"),
}
"""What each admits, and first what such a field holds in practice."""
_WIDER = {"bool": ("int", "float", "complex"), "int": ("float", "complex"), "float": ("complex",)}

_KNOWN = SCALARS | SEQUENCES | MAPPINGS | _ABSTRACT.keys()
_NOT_CALLABLE_BARE = {"None", "date", "datetime", "UUID", "Collection", "Iterable"}


def declared_name(annotation: Type) -> str | None:
    """Returns the bare name of a standard type, or None for any other."""
    module, _, name = annotation.name.rpartition(".")
    standard = not module or module.partition(".")[0] in _STANDARD
    return name if annotation.kind is TypeKind.NAMED and standard and name in _KNOWN else None


def held_name(annotation: Type) -> str | None:
    """Returns the bare name of the standard class that a type's values have in practice."""
    if annotation.kind is TypeKind.LITERAL:
        return class_of_literal(annotation.name)
    name = declared_name(annotation)
    return _ABSTRACT[name][0] if name in _ABSTRACT else name


def admits(wanted: str, held: str) -> bool:
    """Tells whether a standard type takes the instances of a standard class as they are."""
    if wanted == "dict":
        return held in MAPPINGS
    return held in _ABSTRACT.get(wanted, (wanted,)) or wanted in _WIDER.get(held, ())


def is_abstract(name: str) -> bool:
    """Tells whether a standard type, such as `Sequence`, stands for several classes."""
    return name in _ABSTRACT


def is_fixed_tuple(annotation: Type) -> bool:
    """Tells whether a type is a tuple of a set length."""
    return declared_name(annotation) == "tuple" and bool(annotation.args) and ELLIPSIS not in annotation.args


def item_types(annotation: Type, length: int) -> tuple[Type, ...] | None:
    """Returns the type of each item in a collection of some length, or None if it takes another length."""
    if is_fixed_tuple(annotation):
        return annotation.args if len(annotation.args) == length else None
    return (annotation.args[:1] or (ANY,)) * length


def members_are_values(bases: Iterable[str]) -> bool:
    """Tells whether an enum with these bases has members that are also strings, numbers or the like."""
    names = {base.rpartition(".")[2] for base in bases}
    return not names.isdisjoint({*SCALARS, "StrEnum", "IntEnum", "IntFlag"})


def class_of_literal(text: str) -> str | None:
    """Names the class of a literal from its `repr`, or returns None if it isn't a plain value."""
    if text.startswith(("'", '"')):
        return "str"
    if text.startswith(("b'", 'b"')):
        return "bytes"
    if text.removeprefix("-").replace(".", "", 1).isdigit():
        return "float" if "." in text else "int"
    return {"True": "bool", "False": "bool", "None": "None"}.get(text)


def has_empty_value(annotation: Type) -> bool | None:
    """Tells whether calling a library type gives a value. Returns None if that can't be told."""
    if annotation.kind in (TypeKind.UNION, TypeKind.LITERAL, TypeKind.ANY):
        return False
    name = declared_name(annotation)
    return None if name is None else name not in _NOT_CALLABLE_BARE
