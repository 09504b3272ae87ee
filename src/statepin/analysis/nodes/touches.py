"""The reads and mutations that a log of touches amounts to."""

from collections.abc import Iterable, Iterator

from statepin.analysis.dataflow.provenance import keys_behind
from statepin.analysis.dataflow.symbolic import READING, Access, AccessLog, FieldValue, StateValue
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Const,
    Mapping,
    Operation,
    Subscript,
    Value,
    alternatives,
)
from statepin.model.behaviour import Mutation, Read
from statepin.model.graph import Graph
from statepin.model.schema import SchemaKind

_COPING = frozenset({"KeyError", "LookupError", "AttributeError"})
_MUTABLE = ("list", "set", "dict")
_CONTAINERS = (*_MUTABLE, "collections.")
_RECORDS = (SchemaKind.TYPED_DICT, SchemaKind.PYDANTIC, SchemaKind.DATACLASS)


def reads(log: AccessLog) -> Iterator[Read]:
    earlier: dict[str, set[str]] = {}
    for touch in log.touches:
        before = earlier.setdefault(touch.key, set())
        if touch.how in READING:
            guarded = _is_guarded(log, touch, before)
            conditions = frozenset() if guarded else _sought_first(log, touch, earlier)
            yield Read(touch.key, touch.site.location, guarded, conditions)
        before.add(touch.how)


def _sought_first(log: AccessLog, touch: Access, earlier: dict[str, set[str]]) -> frozenset[str]:
    """The keys whose `.get` or `in` was tested on the way, so a thread without them likely turns back."""
    sought = {key for key, hows in earlier.items() if hows & {"peek", "test"} and "read" not in hows}
    tested = set(keys_behind(log.resolver, touch.context.tests))
    for test in touch.context.tests:
        if isinstance(test, Operation) and test.operator in ("in", "not in"):
            tested.add(log.resolver.key(test.operands[0].value) or "")
    return frozenset(sought & tested - {touch.key})


def _is_guarded(log: AccessLog, touch: Access, before: set[str]) -> bool:
    if touch.how != "read" or touch.context.caught & _COPING or before & {"test", "set"}:
        return True
    tests = [test for test in touch.context.tests if not _looks_for_other_key(test, touch.key)]
    tested = keys_behind(log.resolver, tests)
    # A test of the whole state, such as a pattern or one on its keys, may well be about this key.
    return "*" in tested or ("peek" in before and touch.key in tested)


def _looks_for_other_key(test: Value, key: str) -> bool:
    if not (isinstance(test, Operation) and test.operator in ("in", "not in")):
        return False
    sought = test.operands[0].value
    return isinstance(sought, Const) and sought.value != key


def item_reads(trace: Iterable[Value]) -> Iterator[Read]:
    """The reads by a constant subscript of values other than the state."""
    for access in trace:
        if not isinstance(access, Subscript) or not isinstance(key := access.key.value, Const):
            continue
        is_own = any(isinstance(base, StateValue | Mapping) for base in alternatives(access.base))
        if isinstance(key.value, str) and not is_own:
            tested = any(_may_test_for(test, key.value) for test in access.context.tests)
            yield Read(key.value, access.site.location, tested or bool(access.context.caught & _COPING))


def _may_test_for(test: Value, key: str) -> bool:
    if isinstance(test, FieldValue):
        return test.is_part
    return isinstance(test, Attribute | Subscript | Call | Operation) and key in test.site.text


def mutations(log: AccessLog, graph: Graph, returned: Iterable[Value]) -> Iterator[Mutation]:
    uses = (*READING, "use")
    if all(touch.how in uses for touch in log.touches):
        return
    handed_on = keys_behind(log.resolver, returned)
    last_use = {touch.key: position for position, touch in enumerate(log.touches) if touch.how in uses}
    last_escape = max(log.escapes, default=0)
    for position, touch in enumerate(log.touches):
        in_place = touch.how != "set"
        if touch.how in uses or (in_place and not _changes_data(graph, touch)):
            continue
        # What is popped goes into the update, but the shorter list doesn't.
        kept = touch.how not in ("set", "pop") and touch.key in handed_on
        used = kept or max(last_use.get(touch.key, 0), last_escape) > position
        yield Mutation(touch.key, touch.site.location, in_place, used, touch.context.when)


def _changes_data(graph: Graph, touch: Access) -> bool:
    """A method of a client or a widget acts on the world, and `+=` on a number changes only a local."""
    field = graph.field(touch.key)
    if field is None:
        return touch.how in ("append", "extend")
    if touch.how == "+=":
        return not touch.of_part and any(each.name in _MUTABLE for each in field.type.members)
    return any(
        schema.kind in _RECORDS if (schema := graph.class_of(each)) else each.name.startswith(_CONTAINERS)
        for each in field.type.members
    )
