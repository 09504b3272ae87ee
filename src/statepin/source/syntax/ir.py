"""The intermediate representation (IR): a small form of Python that keeps what the analysis needs.

The nodes follow those of Python's `ast` module. `start` and `end` are offsets in the text.
Long chains of calls, operators and `elif`s are flat here, so that nothing recurses along them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias


class Name(NamedTuple):
    start: int
    end: int
    name: str


class Constant(NamedTuple):
    start: int
    end: int
    value: str | int | float | bool | None


class Argument(NamedTuple):
    value: "Expression"
    keyword: str = ""
    """Or `*` or `**` for an argument that is unpacked."""
    keyword_start: int = 0


class AttributeStep(NamedTuple):
    end: int
    name: str


class CallStep(NamedTuple):
    end: int
    arguments: tuple[Argument, ...]


class IndexStep(NamedTuple):
    end: int
    key: "Expression"


class Chain(NamedTuple):
    """An expression followed by attributes, calls and subscripts: `a.b(c)[d]`."""

    start: int
    end: int
    base: "Expression"
    steps: tuple[AttributeStep | CallStep | IndexStep, ...]


class Display(NamedTuple):
    """A list, a tuple or a set that is written out."""

    start: int
    end: int
    kind: str
    """`list`, `tuple` or `set`."""
    items: tuple["Expression", ...]


class DictDisplay(NamedTuple):
    start: int
    end: int
    pairs: tuple[tuple["Expression | None", "Expression"], ...]
    """A pair with no key is unpacked."""


class Operator(NamedTuple):
    start: int
    end: int
    operator: str
    """An operator as written, or one of `format`, `slice`, `star`, `yield`, `bytes`, `text`, `other`.

    `last` gives its last operand, as when a guard follows the captures of a pattern.
    """
    operands: tuple["Expression", ...]
    """A slice has its lower bound, upper bound and step, with a `None` constant for each that is left out."""


class Conditional(NamedTuple):
    start: int
    end: int
    test: "Expression"
    then: "Expression"
    otherwise: "Expression"


class Clause(NamedTuple):
    """One `for` of a comprehension, with its `if`s."""

    target: "Expression"
    iterable: "Expression"
    tests: tuple["Expression", ...]


class Comprehension(NamedTuple):
    start: int
    end: int
    kind: str
    """`list` (a generator too), `set` or `dict`."""
    key: "Expression | None"
    element: "Expression"
    clauses: tuple[Clause, ...]


class Walrus(NamedTuple):
    start: int
    end: int
    name: str
    value: "Expression"


class Param(NamedTuple):
    name: str
    kind: str
    """Empty if it can be given by position, or `keyword`, `*` or `**`."""
    annotation: "Expression | None"
    default: "Expression | None"


class FunctionDef(NamedTuple):
    """A `def`, or a lambda, whose name is `<lambda>`."""

    start: int
    end: int
    name: str
    name_start: int
    parameters: tuple[Param, ...]
    returns: "Expression | None"
    decorators: tuple["Expression", ...]
    body: tuple["Statement", ...]
    is_async: bool = False


class UnparsedDef(NamedTuple):
    """A `def` that is parsed only when something needs it."""

    start: int
    end: int
    name: str
    decorators: tuple[str, ...]
    """The name that each starts with."""


class ClassDef(NamedTuple):
    start: int
    end: int
    name: str
    name_start: int
    arguments: tuple[Argument, ...]
    decorators: tuple["Expression", ...]
    body: tuple["Statement", ...]
    type_parameters: tuple[str, ...]


class Import(NamedTuple):
    module: str
    """With a leading dot for each level of a relative import."""
    name: str
    """What is taken from the module. Empty for the module itself."""
    alias: str


class Block(NamedTuple):
    """The body of a `with` statement."""

    end: int
    yields: bool
    """Whether it stays open while its function's caller runs."""
    last_result: int
    """Where the last value that it assigns or returns ends, if it does no work after that. Otherwise 0."""


class Assign(NamedTuple):
    start: int
    end: int
    targets: tuple["Expression", ...]
    value: "Expression | None"
    annotation: "Expression | None" = None
    block: Block | None = None
    """If the value is a context manager that is entered, the block that it is open for."""


class Augment(NamedTuple):
    start: int
    end: int
    target: "Expression"
    operator: str
    value: "Expression"


class Alias(NamedTuple):
    """A `type` statement."""

    name: str
    value: "Expression"
    type_parameters: tuple[str, ...]


class Assert(NamedTuple):
    test: "Expression"


class Leave(NamedTuple):
    """A statement that leaves its block."""

    kind: str
    """`return`, `raise`, `break` or `continue`, or `reraise` for a `raise` that makes no new exception."""
    value: "Expression | None" = None


class Delete(NamedTuple):
    target: "Expression"


class Declare(NamedTuple):
    kind: str
    """`global` or `nonlocal`."""
    names: tuple[str, ...]


class Branch(NamedTuple):
    """An `if` statement with all its arms, or a `match` statement."""

    start: int
    arms: tuple[tuple["Expression | None", tuple["Statement", ...]], ...]
    """Each test with its body. The `else` has no test."""


class Loop(NamedTuple):
    start: int
    end: int
    target: "Expression | None"
    """None for a `while`, whose test is the subject."""
    subject: "Expression"
    body: tuple["Statement", ...]


class Except(NamedTuple):
    """An `except` clause, or a `with` statement that suppresses exceptions."""

    start: int
    end: int
    caught: tuple[str, ...]
    """The last word of each exception's name. A bare `except` is `BaseException`."""
    body: tuple["Statement", ...]
    attempt: int = 0
    """Where its `try` starts."""
    body_end: int = 0
    """0 for a `with` statement."""


class Try(NamedTuple):
    start: int
    body: tuple["Statement", ...]
    handlers: tuple[Except, ...]
    otherwise: tuple["Statement", ...]
    final: tuple["Statement", ...]


class MethodCalls(NamedTuple):
    """Statements in a row that only call methods of one variable, with no call among the arguments."""

    receiver: str
    methods: frozenset[str]
    body: tuple["Statement", ...]


Expression: TypeAlias = (
    Name
    | Constant
    | Chain
    | Display
    | DictDisplay
    | Operator
    | Conditional
    | Comprehension
    | Walrus
    | FunctionDef
)
Statement: TypeAlias = (
    FunctionDef
    | UnparsedDef
    | ClassDef
    | Import
    | Assign
    | Augment
    | Alias
    | Assert
    | Leave
    | Delete
    | Declare
    | Branch
    | Loop
    | Try
    | MethodCalls
)
"""An expression statement is an `Assign` with no targets."""


def walk(node: tuple[Any, ...]) -> Iterator[Any]:
    """Yields a node, or each of a tuple of nodes, and all the nodes inside."""
    waiting = [node]
    while waiting:
        each = waiting.pop()
        if type(each) is not tuple:
            yield each
        waiting += [part for part in reversed(each) if isinstance(part, tuple)]


def exits(body: tuple[Statement, ...]) -> Iterator[Leave]:
    """Yields the statements that leave a block, in order, but for those in functions that it defines."""
    for statement in body:
        match statement:
            case Leave():
                yield statement
            case Branch():
                for _, arm in statement.arms:
                    yield from exits(arm)
            case Loop():
                yield from exits(statement.body)
            case Try():
                handlers = [each.body for each in statement.handlers]
                for block in (statement.body, *handlers, statement.otherwise, statement.final):
                    yield from exits(block)


def first_word(node: Expression) -> str:
    """Returns the name that an expression starts with: `a` for `a.b.c()`."""
    base = node.base if isinstance(node, Chain) else node
    return base.name if isinstance(base, Name) else ""


def last_word(node: Expression) -> str:
    """Returns the name that an expression ends in, or calls: `c` for both `a.b.c` and `a.b.c()`."""
    parts = (node.base, *node.steps) if isinstance(node, Chain) else (node,)
    last = parts[-2] if isinstance(parts[-1], CallStep) else parts[-1]
    return last.name if isinstance(last, Name | AttributeStep) else ""
