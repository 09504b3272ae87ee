"""Finds echoes: values that hold what a key of the state holds already."""

from collections.abc import Iterator

from statepin.analysis.dataflow.provenance import inputs_of, keys_behind, source_keys
from statepin.analysis.dataflow.symbolic import FieldValue, slice_bounds
from statepin.analysis.resolve import containers
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Element,
    Mapping,
    Operation,
    Subscript,
    Value,
    alternatives,
)
from statepin.model.finding import Edit
from statepin.source.syntax.source_file import Span

_SUMS = ("operator.add", "operator.concat", "operator.iadd", "operator.iconcat", "itertools.chain")
_CONVERSIONS = ("builtins.round", "builtins.int", "builtins.float", "builtins.str")
_THINNING = {"builtins.filter": 1, "builtins.dict.fromkeys": 0}
_TRIMMING = ("strip", "lstrip", "rstrip")
_SHORTEST_WINDOW = 5


def echoes(resolver: Resolver, value: Value, key: str) -> bool:
    """Whether a value may hold some of the key's contents."""
    return _holds(resolver, value, key, whole=False)


def keeps_all(resolver: Resolver, value: Value, key: str) -> bool:
    """Whether a value may hold the key's contents with nothing filtered out, and no repeats taken away."""
    return _holds(resolver, value, key, whole=True)


def _holds(resolver: Resolver, value: Value, key: str, whole: bool) -> bool:
    seen: set[Value] = set()
    waiting = [value]
    while waiting and resolver.spend():
        for option in [each for each in resolver.options(waiting.pop()) if each not in seen]:
            if (
                isinstance(option, FieldValue)
                and option.key == key
                and not (option.is_part or option.cleared)
            ):
                return True
            seen.add(option)
            waiting += _carried(resolver, option, whole)
    return False


def _carried(resolver: Resolver, value: Value, whole: bool) -> Iterator[Value]:
    """The values whose contents pass into this one."""
    match value:
        case Operation(operator="+" | "format"):
            yield from (each.value for each in value.operands)
        case Operation(operator="-", operands=[first, second, *_]) if not whole:
            # The difference between a new total and the old one is what a reducer should get.
            if not keys_behind([first.value]) & keys_behind([second.value]):
                yield first.value
        case Subscript() if bounds := slice_bounds(value):
            measures = any(_has_length(resolver, each) for each in bounds if each)
            is_cut = isinstance(value.base, FieldValue) and not value.base.added
            if not measures and (_is_window(resolver, value.base, *bounds) or (is_cut and not whole)):
                yield value.base
        case Call() if resolver.called_name(value) in _SUMS:
            yield from value.arguments.values()
        case Operation(operator="|") if not whole:
            yield from (each.value for each in value.operands)
        case Call():
            yield from _passed_through(resolver, value, whole)
        case Collection() if not (whole and value.kind == "set"):
            for item in list(value.items) if whole else containers.flattened(resolver, value):
                yield from _contents(resolver, item.value, item.unpacked, item.context, whole)
        case FieldValue(is_part=False):
            for item in list(value.added):
                yield from _contents(resolver, item.value, item.unpacked, item.context, whole)


def _has_length(resolver: Resolver, bound: Value) -> bool:
    """A bound such as `len(old)` picks out what is new."""
    return any(resolver.called_name(each) == "builtins.len" for each in inputs_of(resolver, bound))


def _is_window(
    resolver: Resolver, base: Value, lower: Value | None, upper: Value | None, step: Value | None
) -> bool:
    """`[-20:]` and `[:limit]` keep a list short, where `[-1:]` picks out what is new."""
    if step or (lower and upper):
        return False
    bound, is_negated = lower or upper, False
    if isinstance(bound, Operation) and bound.operator == "negative":
        bound, is_negated = bound.operands[0].value, True
    options = resolver.options(bound) if bound else ()
    numbers = [each.value for each in options if isinstance(each, Const) and isinstance(each.value, int)]
    if lower is None:
        return not is_negated and all(number >= 0 for number in numbers)
    if not numbers:
        # A number that comes from the state, or that a call works out, may well count what is new.
        parts = inputs_of(resolver, lower)
        return is_negated and not (source_keys(parts) or any(_may_count(resolver, each) for each in parts))
    added = base.operands[-1].value if isinstance(base, Operation) else None
    items = containers.listed(resolver, added) if isinstance(added, Collection) else None
    shortest = _SHORTEST_WINDOW if items is None else len(items) + 1
    return any((number if is_negated else -number) >= shortest for number in numbers)


def _may_count(resolver: Resolver, value: Value) -> bool:
    """Whether it is a call that does more than look a setting up."""
    if not isinstance(value, Call):
        return False
    return value.method != "get" and resolver.called_name(value) not in (*_CONVERSIONS, "os.getenv")


def _passed_through(resolver: Resolver, call: Call, whole: bool) -> Iterator[Value]:
    name, given = resolver.called_name(call), [each.value for each in call.arguments.positional]
    if name in _CONVERSIONS:
        yield from given[:1]
    elif name in _THINNING and not whole:
        yield from given[_THINNING[name] :][:1]
    elif isinstance(call.callee, Attribute) and call.method in _TRIMMING:
        yield call.callee.base
    elif (call.method == "join" or name == "builtins.sum") and given:
        pieces = resolver.only(given[0])
        items = pieces.items if isinstance(pieces, Collection) else []
        yield from (item.value for item in items if not (item.unpacked or item.context.looping))


def _contents(
    resolver: Resolver, value: Value, unpacked: bool, context: Context, whole: bool
) -> Iterator[Value]:
    if _is_filtered(context.tests) if whole else any(_leaves_out_old(each) for each in context.tests):
        return
    if unpacked:
        yield value
        return
    for option in resolver.options(value):
        # An element that isn't this loop's own has been through a mapping, which keeps one for each key.
        if isinstance(option, Element) and (option in context.tests or not whole):
            yield option.of
        elif isinstance(option, Mapping) and not whole:
            # An edited copy of each record doesn't replace the record.
            copied = [entry.value for entry in option.entries if entry.key is None]
            yield from (each.of for each in copied if isinstance(each, Element))


def _leaves_out_old(test: Value) -> bool:
    if not (isinstance(test, Operation) and test.operator == "not in"):
        return False
    return any(
        isinstance(each, FieldValue) and not each.is_part for each in alternatives(test.operands[1].value)
    )


def _is_filtered(tests: tuple[Value, ...]) -> bool:
    """Whether a test comes after the head of a loop, and so may leave elements out."""
    return any(isinstance(test, Element) for test in tests[:-1])


def without_echo(resolver: Resolver, value: Value, key: str, site: Span) -> Edit | None:
    """Returns the edit for `state[key] + new` or `[*state[key], new]`, if the update spells that out."""
    if isinstance(value, Operation) and value.operator == "+" and value.site == site and not value.in_place:
        first, *rest = value.operands
        if _is_unchanged(first.value, key) and not any(echoes(resolver, each.value, key) for each in rest):
            # Brackets around an operand lie outside its site.
            between = site.file.text[first.site.end : rest[0].site.start]
            new = site.file.text[rest[0].site.start : rest[-1].site.end]
            return Edit(site.location, new) if len(rest) == 1 or "(" not in between else None
    if isinstance(value, Collection) and value.site == site and value.kind == "list" and len(value.items) > 1:
        head, *tail = value.items
        is_display = site.text.startswith("[") and head.unpacked and head.site.end <= tail[0].site.start
        if is_display and _is_unchanged(head.value, key):
            between = site.file.text[head.site.end : tail[0].site.start]
            if between.strip() == "," and not any(echoes(resolver, each.value, key) for each in tail):
                return Edit(site._replace(start=head.site.start, end=tail[0].site.start).location, "")
    return None


def _is_unchanged(value: Value, key: str) -> bool:
    """Whether it is the key's value as it was given, or else an empty default."""
    options = [each for each in alternatives(value) if not (isinstance(each, Collection) and not each.items)]
    return bool(options) and all(
        isinstance(each, FieldValue) and each.key == key and not (each.added or each.is_part)
        for each in options
    )
