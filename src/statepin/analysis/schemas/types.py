"""Reads an annotation as a type that is the same however it was spelled."""

from collections.abc import Callable

from statepin.analysis.resolve.annotations import type_arguments, typing_name, union_arms, unquoted
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Const, External, Located, Subscript, TypeAlias, Value
from statepin.model.types import ANY, ELLIPSIS, NONE, Type, TypeKind, union

QUALIFIERS = ("Annotated", "Required", "NotRequired", "ReadOnly", "Final", "ClassVar")
_DEEPEST = 24
_SPECIAL = {"typing.Any": ANY, "builtins.object": ANY, "builtins.Ellipsis": ELLIPSIS, "types.NoneType": NONE}
_SPELLINGS = {
    **{name: name.lower() for name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")},
    "Text": "str",
    "LiteralString": "str",
    "Deque": "collections.deque",
    "DefaultDict": "collections.defaultdict",
    "OrderedDict": "collections.OrderedDict",
    "Counter": "collections.Counter",
    "Pattern": "re.Pattern",
    "AbstractSet": "collections.abc.Set",
}
_ABSTRACT = (
    "Sequence", "MutableSequence", "Mapping", "MutableMapping", "MutableSet", "Collection", "Iterable",
    "Iterator", "Generator", "AsyncIterable", "AsyncIterator", "AsyncGenerator", "Awaitable", "Coroutine",
    "Callable", "Hashable",
)  # fmt: skip


class TypeReader:
    """Reads annotations, through aliases and quotes."""

    def __init__(self, resolver: Resolver, class_type: Callable[[Value], Type | None]) -> None:
        self._resolver = resolver
        self._class_type = class_type
        self._open: list[Value] = []
        self.aliased: set[str] = set()
        """The keys of the generic classes that an alias gives their arguments."""

    def read(self, annotation: Located) -> Type:
        """Returns an annotation's type, which is of the unknown kind if it can't be followed."""
        value = unquoted(self._resolver, annotation.value)
        found = None
        if value not in self._open and len(self._open) < _DEEPEST and self._resolver.spend():
            self._open.append(value)
            found = self._read(value, annotation)
            self._open.pop()
        return found or Type(TypeKind.UNKNOWN, annotation.site.code.strip("\"'"))

    def _read(self, value: Value, annotation: Located) -> Type | None:
        if (arms := union_arms(self._resolver, value)) is not None:
            return union([self.read(arm) for arm in arms]) if arms else None
        match value:
            case Const(value=None):
                return NONE
            case TypeAlias():
                return self.read(value.value)
            case External():
                return named(value.name)
            case Subscript():
                return self._generic(value, annotation)
            case Call() if typing_name(self._resolver, value.callee) == "TypeVar":
                return ANY
            case Call() if typing_name(self._resolver, value.callee) == "NewType":
                base = value.arguments.get(1, "tp")
                return self.read(base) if base else None
        return self._class_type(value)

    def _generic(self, value: Subscript, annotation: Located) -> Type | None:
        form, arguments = typing_name(self._resolver, value.base), type_arguments(value)
        if form in QUALIFIERS and arguments:
            return self.read(arguments[0])
        if form == "Literal" and arguments:
            return union([self._literal(each) for each in arguments])
        origin = self.read(annotation._replace(value=value.base))
        if origin.kind not in (TypeKind.NAMED, TypeKind.CLASS) or origin.args:
            return origin if origin.kind is TypeKind.UNKNOWN else None
        if origin.name == "collections.abc.Callable":
            return origin
        if origin.key and not annotation.site.contains(value.site):
            self.aliased.add(origin.key)
        args = tuple(self.read(each) for each in arguments)
        is_bare = (
            all(each == ANY for each in args) and origin.name != "tuple" and origin.kind is TypeKind.NAMED
        )
        return (
            origin if is_bare or args == (ANY, ELLIPSIS) else Type(origin.kind, origin.name, args, origin.key)
        )

    def _literal(self, argument: Located) -> Type:
        value = self._resolver.only(argument.value)
        if isinstance(value, Const) and value.value is not None:
            return Type(TypeKind.LITERAL, repr(value.value))
        return self.read(argument)


def named(dotted: str) -> Type:
    """Returns the type for a name from outside the project."""
    module, _, name = dotted.rpartition(".")
    if module in ("typing", "typing_extensions"):
        dotted = f"collections.abc.{name}" if name in _ABSTRACT else _SPELLINGS.get(name, f"typing.{name}")
    return _SPECIAL.get(dotted) or Type(TypeKind.NAMED, dotted.removeprefix("builtins."))
