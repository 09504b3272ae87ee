"""Describes a value and all that it closes over, so that work on one value can serve for an equal one."""

from collections.abc import Hashable, Iterable
from functools import cached_property

from statepin.analysis.resolve.resolver import Resolver, is_plain
from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Either,
    Element,
    External,
    Function,
    Hinted,
    Instance,
    Lazy,
    Located,
    Mapping,
    Module,
    Narrowed,
    Native,
    Operation,
    Parameter,
    Partial,
    Subscript,
    Unknown,
    Value,
)
from statepin.source.syntax import ir

_MOST_VALUES = 300
_OPEN = "open parameter"


class Fingerprint:
    """Its `key` is the same for values that behave alike, whichever resolver made them."""

    def __init__(self, resolver: Resolver, values: Iterable[Value | None]) -> None:
        self.paths: set[str] = set()
        """The files that the values come from."""
        self.parameters: list[Parameter] = []
        """The unfilled ones among them. The key doesn't tell one from another."""
        self.doubts: list[int] = []
        """Where an unknown stands beside one of them, which may be anything already. The key omits it."""
        self._resolver = resolver
        self._seen: dict[Value, Hashable] = {}
        self.key = self._all(values)

    @cached_property
    def details(self) -> Hashable:
        """All that the key omits."""
        return *[(each.function.site, each.name) for each in self.parameters], *self.doubts

    def _all(self, values: Iterable[Value | None]) -> Hashable:
        # Working one value out may add to the object that the rest come from.
        return tuple([self._of(each) if each else None for each in list(values)])

    def _of(self, value: Value) -> Hashable:
        if value not in self._seen:
            if len(self._seen) > _MOST_VALUES:
                return value
            self._seen[value] = "itself"
            if isinstance(value, Either) or (isinstance(value, Lazy) and is_plain(value)):
                self._seen[value] = self._options(value)
            else:
                self._seen[value] = self._described(value)
        return self._seen[value]

    def _options(self, value: Value) -> Hashable:
        """It is the same whether or not a choice's calls have been worked out yet."""
        found: set[Hashable] = set()
        for each in self._resolver.options(value) if is_plain(value) else value.result or ():
            key = self._described(each) if each is value else self._of(each)
            found |= key if isinstance(key, frozenset) else {key}
        if found >= {_OPEN, Unknown}:
            found.remove(Unknown)
            self.doubts.append(len(self._seen))
        return found.pop() if len(found) == 1 else frozenset(found)

    def _described(self, value: Value) -> Hashable:
        match value:
            case Const():
                return repr(value.value)
            case Parameter():
                self.parameters.append(value)
                return _OPEN if value.is_open else Parameter
            case Unknown():
                return Unknown
            case Element(of=inner) | Subscript(base=inner, key=Located(value=Const())) if (
                self._of(inner) is Unknown
            ):
                return Unknown
            case External():
                return External, value.name
            case Module():
                self.paths.add(value.path)
                return Module, value.path
            case Function():
                return self._closure(value.scope, value.definition), self._all(value.defaults.values())
            case Class():
                return self._closure(value.scope, value.definition)
            case Native():
                return value.fingerprint()
        return type(value).__name__, self._parts(value)

    def _parts(self, value: Value) -> Hashable:
        match value:
            case Partial():
                return self._of(value.callee), self._arguments(value.arguments)
            case Instance() if value is value.of.abstract_instance:
                return self._of(value.of)
            case Instance():
                held = self._all(each for each, _ in value.attributes.values())
                return self._of(value.of), value.call and self._parts(value.call), *value.attributes, held
            case Collection():
                places = [(each.site, each.context.when, each.unpacked) for each in value.items]
                return *places, self._all(each.value for each in value.items)
            case Mapping():
                parts = self._all(part for each in value.entries for part in (each.key, each.value))
                return *[(each.site, each.when) for each in value.entries], parts
            case Call():
                self.paths.add(value.site.file.path)
                return value.site, self._of(value.callee), self._arguments(value.arguments)
            case Attribute():
                return value.name, self._of(value.base)
            case Subscript():
                return self._all([value.base, value.key.value])
            case Operation():
                return value.operator, self._all(each.value for each in value.operands)
            case Narrowed():
                return value.outcome, self._all([value.value, value.test])
            case Element(of=inner) | Hinted(value=inner):
                return self._of(inner)
        return value

    def _arguments(self, arguments: Arguments) -> Hashable:
        return len(arguments.positional), *arguments.keywords, self._all(arguments.values())

    def _closure(self, scope: Scope, node: ir.FunctionDef | ir.ClassDef) -> Hashable:
        self.paths.add(scope.file.path)
        names = sorted(scope.file.usage(node).variables) if scope.parent else []
        # A method sees the locals around its class, and not the class's own names.
        outer = scope.parent if scope.owner and scope.parent else scope
        return scope.file.path, node.start, self._all(map(outer.local, names))
