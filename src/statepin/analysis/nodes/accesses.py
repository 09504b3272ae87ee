"""Turns a log of accesses to the state into the model's reads and mutations."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TypeGuard

from statepin.analysis.dataflow.provenance import KeyTracer, keys_behind, names_in
from statepin.analysis.dataflow.symbolic import READING, Access, AccessLog, FieldValue, StateValue
from statepin.analysis.nodes.updates import Update
from statepin.analysis.resolve.values import Const, Mapping, Operation, Subscript, Value, alternatives
from statepin.model.behaviour import Mutation, Read
from statepin.model.graph import Graph
from statepin.model.location import Location, exclusive
from statepin.model.schema import SchemaKind

_COPING = ("KeyError", "LookupError", "AttributeError")
_MUTABLE = ("list", "set", "dict")
_CONTAINERS = (*_MUTABLE, "collections.")
_RECORDS = (SchemaKind.TYPED_DICT, SchemaKind.PYDANTIC, SchemaKind.DATACLASS)


def reads(log: AccessLog, trace: Sequence[Value]) -> Iterator[Read]:
    """Yields each read of a key, and says whether it copes with the key's absence."""
    earlier: dict[str, set[str]] = {}
    tracer = KeyTracer()
    last_items = {(each.site.file, each.site.start) for each in trace if _is_last_item(each)}
    choices = [each for each in trace if isinstance(each, Operation) and each.operator == "or"]
    fallbacks = {operand.site for each in choices for operand in each.operands[1:]}
    for access in log.accesses:
        before = earlier.setdefault(access.key, set())
        if access.how in READING:
            guarded = _is_guarded(tracer, access, before)
            tested = _tested(log, tracer, access) - {access.key}
            yield Read(
                access.key,
                access.site.location,
                guarded,
                frozenset() if guarded else tested & _sought(earlier),
                is_probe="test" in (access.how, *before) or (guarded and access.site in fallbacks),
                behind=tested,
                takes_last=(access.site.file, access.site.start) in last_items,
            )
        before.add(access.how)


def _is_last_item(value: Value) -> TypeGuard[Subscript]:
    if not isinstance(value, Subscript) or not all(
        isinstance(each, FieldValue) for each in alternatives(value.base)
    ):
        return False
    key = value.key.value
    if isinstance(key, Operation) and key.operator == "negative":
        return isinstance(one := key.operands[0].value, Const) and one.value == 1
    return isinstance(key, Const) and key.value == -1


def _sought(earlier: dict[str, set[str]]) -> set[str]:
    """The keys that were only looked for with `.get` or `in`, so a thread without them likely turns back."""
    return {key for key, hows in earlier.items() if hows & {"peek", "test"} and "read" not in hows}


def _tested(log: AccessLog, tracer: KeyTracer, access: Access) -> frozenset[str]:
    tested = set(tracer.keys_behind(access.context.tests))
    for test in access.context.tests:
        if isinstance(test, Operation) and test.operator in ("in", "not in"):
            tested.add(log.resolver.key(test.operands[0].value) or "")
    return frozenset(tested - {"", "*"})


def _is_guarded(tracer: KeyTracer, access: Access, before: set[str]) -> bool:
    if access.how != "read" or access.context.catches(*_COPING) or before & {"test", "set"}:
        return True
    tests = [test for test in access.context.tests if not _looks_for_other_key(test, access.key)]
    tested = tracer.keys_behind(tests)
    # A test of the whole state, such as a pattern or one on its keys, may well be about this key.
    return "*" in tested or ("peek" in before and access.key in tested)


def _looks_for_other_key(test: Value, key: str) -> bool:
    if not (isinstance(test, Operation) and test.operator in ("in", "not in")):
        return False
    sought = test.operands[0].value
    return isinstance(sought, Const) and sought.value != key


def item_reads(trace: Iterable[Value]) -> Iterator[Read]:
    """Yields the reads by a constant subscript of values other than the state."""
    names = cache(names_in)

    def may_test_for(test: Value, key: str) -> bool:
        return test.is_part if isinstance(test, FieldValue) else key in names(test)

    for access in trace:
        if not isinstance(access, Subscript) or not isinstance(key := access.key.value, Const):
            continue
        is_own = any(isinstance(base, StateValue | Mapping) for base in alternatives(access.base))
        if isinstance(key.value, str) and not is_own:
            tested = any(may_test_for(test, key.value) for test in access.context.tests)
            yield Read(key.value, access.site.location, tested or access.context.catches(*_COPING))


def mutations(
    log: AccessLog, graph: Graph, returned: Iterable[Value], updates: Iterable[Update]
) -> Iterator[Mutation]:
    """Yields each direct change to the state, given the node's updates and the values in them."""
    uses = (*READING, "use")
    if all(access.how in uses for access in log.accesses):
        return
    handed_on = keys_behind(returned)
    last_use = {access.key: position for position, access in enumerate(log.accesses) if access.how in uses}
    last_escape = max(log.escapes, default=0)
    for position, access in enumerate(log.accesses):
        in_place = access.how != "set"
        if access.how in uses or (in_place and not _changes_data(graph, access)):
            continue
        # What is popped goes into the update, but the shorter list doesn't.
        kept = access.how not in ("set", "pop") and access.key in handed_on
        used = kept or max(last_use.get(access.key, 0), last_escape) > position
        skipped_by = None if in_place else _skipping(log, access, updates)
        yield Mutation(
            access.key, access.site.location, in_place, used, access.context.when, False, skipped_by
        )


def _skipping(log: AccessLog, change: Access, updates: Iterable[Update]) -> Location | None:
    """An update that may follow an assignment and leaves its key out, unlike the node's other updates."""
    assigned = {access.key for access in log.accesses if access.how == "set"}
    is_returned = any(key == change.key for update in updates for key, _, _ in update.entries)
    for update in updates if is_returned else ():
        site, keys = update.site, {key for key, _, _ in update.entries}
        if site is None or update.states or update.unknown or change.key in keys or not keys & assigned:
            continue
        is_later = site.file is change.site.file and site.start > change.site.start
        is_apart = exclusive(update.entries[0][2].when, change.context.when)
        if (is_later and not is_apart) or any(loop.contains(site) for loop in change.context.loops):
            return site.location
    return None


def _changes_data(graph: Graph, access: Access) -> bool:
    """A method of a client or a widget acts on the world, and `+=` on a number changes only a local."""
    field = graph.field(access.key)
    if field is None:
        return access.how in ("append", "extend")
    if access.how == "+=":
        return not access.of_part and any(each.name in _MUTABLE for each in field.type.members)
    return any(
        schema.kind in _RECORDS if (schema := graph.class_of(each)) else each.name.startswith(_CONTAINERS)
        for each in field.type.members
    )
