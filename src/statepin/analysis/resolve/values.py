"""The values that an expression may stand for. Values are equal only if they are the same object.

A `Lazy` value is worked out when `Resolver.options` asks. If it can't be, it stays as it is: a
term that still says how it was made.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from statepin.analysis.resolve.scope import Context, Moment, Scope, new_tuple
from statepin.model.location import Branches
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

_MOST_OPTIONS = 48


class Value:
    """The base of all values."""

    pending: list[Lazy] | None = None
    """Deferred work that may change it, such as a call that was given it. That is done before it is read."""
    result: tuple[Value, ...] | None = None
    """What it stands for: the options of an `Either`, or those of a `Lazy` once it is worked out."""
    result_uses: list[Lazy | Entry] | None = None
    """For what a graph gives back: each subscript of it, call that is given it, and item that is set."""
    may_hold_native = False
    """Whether it is a `Native`, or has contents. Quicker to ask than its class."""


class Located(NamedTuple):
    """A value with the expression that gave it."""

    value: Value
    site: Span
    key_site: Span | None = None
    """For a keyword argument, the keyword."""


@dataclass(eq=False, repr=False)
class Unknown(Value):
    """Something that couldn't be followed."""

    reason: str


@dataclass(eq=False, repr=False)
class Const(Value):
    """A string, a number, a truth value or None."""

    value: str | int | float | bool | None
    site: Span | None = None
    scope: Scope | None = None
    """Where it was written, in case it is a quoted annotation."""


@dataclass(eq=False, repr=False)
class External(Value):
    """Something from outside the project, by its dotted name."""

    name: str


@dataclass(eq=False, repr=False)
class Module(Value):
    """A module or a package of the project."""

    path: str
    name: str


class Either(Value):
    """One of several values."""

    result: tuple[Value, ...]
    operation: Operation | None = None
    """The `and` or `or` that it is the result of."""

    def __init__(self, options: tuple[Value, ...]) -> None:
        self.result = options


@dataclass(eq=False, repr=False)
class Function(Value):
    """A function or a lambda, parsed, with the scope that it was defined in."""

    definition: ir.FunctionDef
    scope: Scope
    moment: Moment | None
    defaults: dict[str, Value]
    kind: str = ""
    """`staticmethod`, `classmethod` or `property`, if it is one."""
    is_cached: bool = False
    wraps: Function | None = None
    marks: dict[str, Call] = field(default_factory=dict)
    """The calls of a framework's decorators that it has passed through, such as `tool`, by their names."""

    @property
    def site(self) -> Span:
        start = self.definition.name_start
        anonymous = self.definition.name == "<lambda>"
        return Span(
            self.scope.file, start, self.definition.end if anonymous else start + len(self.definition.name)
        )

    @property
    def original(self) -> Function:
        """The function whose name and annotations this one shows."""
        return self.wraps.original if self.wraps else self


@dataclass(eq=False, repr=False)
class Partial(Value):
    """A callable with some arguments given already: a bound method, or a `functools.partial`."""

    callee: Value
    arguments: Arguments
    is_method: bool = False


class Declaration(NamedTuple):
    """An assignment or an annotation in a class body."""

    site: Span
    annotation: Located | None
    value: Located | None


@dataclass(eq=False, repr=False)
class Class(Value):
    """A class of the project. Its body is run when a member is first asked for."""

    definition: ir.ClassDef
    scope: Scope
    bases: Arguments
    decorators: list[Value]
    moment: Moment | None
    body: Scope | None = None
    declarations: dict[str, Declaration] = field(default_factory=dict)
    assignments: list[tuple[str, Entry, Scope]] = field(default_factory=list)
    """The attributes that were set on it from outside its body, each with the scope that did so."""
    order: list[Value] | None = None
    methods: dict[str, Definition] | None = None
    abstract_instance: Instance | None = None

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def has_constructor(self) -> bool:
        """Whether its own body defines `__init__`."""
        return any(getattr(each, "name", "") == "__init__" for each in self.definition.body)

    @property
    def site(self) -> Span:
        return Span(self.scope.file, self.definition.name_start, self.definition.name_start + len(self.name))


@dataclass(eq=False, repr=False)
class Instance(Value):
    """An object of one of the project's classes."""

    of: Class
    call: Call | None = None
    """None if nothing is known of how it was made."""
    attributes: dict[str, tuple[Value, Branches]] = field(default_factory=dict)
    initialised: bool = False
    searched: set[str] = field(default_factory=set)
    type_arguments: tuple[Value, ...] = ()
    is_doubtful: bool = False
    """Whether a test that wasn't understood may have kept it from getting here."""
    may_hold_native = True


@dataclass(eq=False, repr=False)
class Super(Value):
    """What `super()` gives."""

    after: Class
    receiver: Value


@dataclass(eq=False, repr=False)
class TypeAlias(Value):
    """What a `type` statement makes. Unlike an assignment, it hides its value at run time."""

    name: str
    value: Located


class Item(NamedTuple):
    """One element of a collection."""

    value: Value
    site: Span
    context: Context = Context()
    unpacked: bool = False
    """Whether it stands for all the elements of its value."""

    def reached_by(self, when: Branches) -> Item:
        """Returns the same item under other branches."""
        value, site, context, unpacked = self
        return new_tuple(Item, (value, site, new_tuple(Context, (when, *context[1:])), unpacked))


@dataclass(eq=False, repr=False)
class Collection(Value):
    """A list, a tuple or a set."""

    kind: str
    items: list[Item]
    site: Span
    reordered: bool = False
    """Whether items may have been moved or taken out."""
    made_by: str = ""
    """For a queue, the dotted name of its class."""
    outlives_step: bool = False
    """Whether it was made before any node ran, as a global or an object's attribute is."""
    may_hold_native = True


class Entry(NamedTuple):
    """One change to a mapping."""

    key: Value | None
    """None if the value is another mapping, unpacked into this one."""
    value: Value | None
    """None if the key is taken out."""
    site: Span
    key_site: Span
    when: Branches = frozenset()
    tests: tuple[Value, ...] = ()


@dataclass(eq=False, repr=False)
class Mapping(Value):
    """A dict, as the history of its entries."""

    entries: list[Entry]
    """In the order that they were made. Later ones may replace earlier ones."""
    site: Span
    of: Class | None = None
    """The TypedDict that was called to make it."""
    annotation: Located | None = None
    """That of the name that it was first given."""
    may_hold_native = True


@dataclass(eq=False, repr=False)
class Arguments:
    """What a call is given."""

    positional: list[Located] = field(default_factory=list)
    keywords: dict[str, Located] = field(default_factory=dict)
    unpacked: list[Item] = field(default_factory=list)
    """The `*` and `**` arguments whose contents aren't known."""

    def get(self, position: int | None, *names: str) -> Located | None:
        """Returns the argument at a position, or else the one with any of the keywords."""
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def value(self, position: int | None, *names: str) -> Value | None:
        """Like `get`, without the place."""
        found = self.get(position, *names)
        return found.value if found else None

    def values(self) -> list[Value]:
        """Returns the value of every argument."""
        if not (self.keywords or self.unpacked):
            return [each.value for each in self.positional]
        given: list[Located | Item] = [*self.positional, *self.keywords.values(), *self.unpacked]
        return [each.value for each in given]


class Lazy(Value):
    """A term that is worked out on demand."""


@dataclass(eq=False, repr=False)
class Imported(Lazy):
    """The module that an import names."""

    importer: str
    module: str


@dataclass(eq=False, repr=False)
class Definition(Lazy):
    """A `def`, before it is parsed and decorated."""

    statement: ir.FunctionDef | ir.UnparsedDef
    scope: Scope
    moment: Moment | None
    function: Function | None = None

    @property
    def site(self) -> Span:
        return Span(self.scope.file, self.statement.start, self.statement.end)

    def uses(self, names: Set[str] = frozenset(), methods: Set[str] = frozenset()) -> bool:
        """Whether the function uses one of the names, or calls one of the methods."""
        return self.scope.file.uses(self.statement, names, methods)


@dataclass(eq=False, repr=False)
class Global(Lazy):
    """A name that a star import, a builtin or another function's `global` statement may supply."""

    scope: Scope
    name: str


@dataclass(eq=False, repr=False)
class PossibleAdditions(Lazy):
    """What functions and other modules may add to a global list or dict."""

    container: Collection | Mapping
    scope: Scope
    name: str


@dataclass(eq=False, repr=False)
class Attribute(Lazy):
    """`base.name`"""

    base: Value
    name: str
    site: Span
    context: Context


@dataclass(eq=False, repr=False)
class Subscript(Lazy):
    """`base[key]`"""

    base: Value
    key: Located
    site: Span
    context: Context


@dataclass(eq=False, repr=False)
class Call(Lazy):
    """`callee(arguments)`"""

    callee: Value
    arguments: Arguments
    site: Span
    context: Context
    scope: Scope
    head: int = 0
    """Where the method's name starts, in a chain of calls."""
    is_statement: bool = False
    """Whether it stands alone, so that its result is thrown away."""
    assigned: dict[str, Value] | None = None
    """Those attributes of its result that were set, and that a framework cares for."""

    @property
    def method(self) -> str:
        return self.callee.name if isinstance(self.callee, Attribute) else ""

    @property
    def own_site(self) -> Span:
        """Without the chain that comes before it."""
        return self.site._replace(start=self.head or self.site.start)


@dataclass(eq=False, repr=False)
class Operation(Lazy):
    """An operator with its operands, as in `ir.Operator`."""

    operator: str
    operands: list[Located]
    site: Span
    in_place: bool = False
    """Whether it is an augmented assignment, such as `+=`."""


@dataclass(eq=False, repr=False)
class Element(Lazy):
    """Any one element of a collection."""

    of: Value


@dataclass(eq=False, repr=False)
class Hinted(Lazy):
    """A value with an annotation to fall back on."""

    value: Value
    annotation: Located


@dataclass(eq=False, repr=False)
class Narrowed(Lazy):
    """A value in the arm where a test on it has had some outcome."""

    value: Value
    test: Value
    outcome: bool


@dataclass(eq=False, repr=False)
class Parameter(Lazy):
    """A parameter of a function that is looked at apart from any caller."""

    name: str
    function: Function
    annotation: Located | None
    is_open: bool = False
    """Whether its function was run with no caller at all, so that a real one may fill it."""


class Exit(NamedTuple):
    """A statement that has left a block."""

    kind: str
    """As in `ir.Leave`."""
    context: Context
    result: Located | None = None


class Entered(NamedTuple):
    """A context manager that has been entered."""

    manager: Value
    site: Span
    block: ir.Block | None
    """None if it is left to an exit stack to close."""
    context: Context


class Native(Value):
    """An object that a framework supplies. The resolver tells it of everything that is done to it."""

    may_hold_native = True
    followed = True
    """Whether a function that is given it must be followed at once."""
    reach = 8
    """How many calls deep to go beyond such a function."""

    def fingerprint(self) -> Hashable:
        """Returns something that is equal for objects which behave alike."""
        return self

    def defer(self, methods: Set[str], context: Context, run: Callable[[], object]) -> bool:
        """Offers it some calls of its methods to run later. It returns True if it takes them."""
        return False

    def attribute(self, access: Attribute) -> Value | None:
        """Returns an attribute's value, if that is known."""
        return None

    def item(self, access: Subscript) -> Value | None:
        """Returns an item's value, if that is known."""
        return None

    def invoke(self, method: str, call: Call) -> Value | None:
        """Calls a method, and returns its result if that is known."""
        return None

    def store(self, entry: Entry, context: Context) -> None:
        """An item or an attribute is set, or deleted."""

    def augmented(self, change: Located, site: Span, context: Context) -> None:
        """A name that holds it is the left side of a `+=` or the like."""

    def contains(self, key: Value, site: Span, context: Context) -> None:
        """It is the right side of an `in`."""

    def has_keys_as_attributes(self) -> bool:
        """Whether `hasattr` asks of it what `in` would."""
        return False

    def returned(self, site: Span, context: Context) -> None:
        """A `return` statement names it."""

    def escape(self, site: Span) -> None:
        """It is used in a way that can't be followed."""


def distinct(options: list[Value], most: int = 0) -> tuple[Value, ...]:
    """Returns the options without repeats. Past a bound, or `most`, one unknown stands for the rest."""
    if len(options) < 2:
        return tuple(options)
    found = tuple(dict.fromkeys(options))
    most = max(most, _MOST_OPTIONS)
    return found if len(found) <= most else (*found[:most], _TOO_MANY)


def either(values: Iterable[Value], most: int = 0) -> Value:
    """Returns a value that may be any of these."""
    options: list[Value] = []
    for value in values:
        if type(value) is Either:
            options += value.result
        else:
            options.append(value)
    found = distinct(options, most)
    return found[0] if len(found) == 1 else Either(found)


def alternatives(value: Value) -> tuple[Value, ...]:
    """Returns what a value is seen to be, with nothing worked out."""
    return (value,) if value.result is None else value.result


def seen_options(value: Value) -> list[Value]:
    """Like `alternatives`, but also opens those of a choice that have been worked out since."""
    return [each for option in alternatives(value) for each in alternatives(option)]


def note_use(value: Value, use: Lazy | Entry) -> None:
    """Records something that is done with a value, if that is what a graph gave back."""
    for option in alternatives(value.value if type(value) is Hinted else value):
        if option.result_uses is not None:
            option.result_uses.append(use)


def is_variable(held: Value | None) -> bool:
    """Whether a local name holds a computed value, and not a definition or an import."""
    is_import = isinstance(held, Imported) or (
        isinstance(held, Attribute) and isinstance(held.base, Imported)
    )
    return not (held is None or is_import or isinstance(held, Definition | Class))


def followed_natives(value: Value, depth: int = 2) -> list[Native]:
    """Returns the objects in or just inside a value that must not be lost sight of."""
    found: list[Native] = []
    for option in value.result or (value,):
        if not option.may_hold_native:
            continue
        if isinstance(option, Native):
            found += [option] if option.followed else []
        elif depth:
            for each in _held(option):
                if each.may_hold_native or each.result:
                    found += followed_natives(each, depth - 1)
    return found


def _held(holder: Value) -> list[Value]:
    if isinstance(holder, Mapping):
        return [entry.value for entry in holder.entries if entry.value]
    if isinstance(holder, Collection):
        return [item.value for item in holder.items]
    return [held for held, _ in holder.attributes.values()] if isinstance(holder, Instance) else []


_TOO_MANY = Unknown("it may be too many things")
