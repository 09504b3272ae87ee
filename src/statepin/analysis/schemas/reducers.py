"""Works out what a reducer does, from its name or by running it on symbolic values."""

from statepin.analysis.dataflow.echoes import keeps_all
from statepin.analysis.dataflow.provenance import inputs_of, keys_behind
from statepin.analysis.dataflow.symbolic import GROWING, Access, AccessLog, FieldValue
from statepin.analysis.resolve import containers
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Collection,
    Const,
    External,
    Function,
    Instance,
    Item,
    Located,
    Mapping,
    Operation,
    Partial,
    Subscript,
    Value,
    alternatives,
)
from statepin.model.chat import ChatLibrary
from statepin.model.location import Location
from statepin.model.schema import MESSAGE_LIKE, Reducer, ReducerKind
from statepin.model.types import Type
from statepin.source.syntax import ir

_OLD, _NEW = "old", "new"
_STANDARD = {
    "operator.add": ReducerKind.ADDITIVE, "operator.concat": ReducerKind.ADDITIVE,
    "operator.iadd": ReducerKind.ADDITIVE, "operator.iconcat": ReducerKind.ADDITIVE,
    "operator.or_": ReducerKind.MERGE, "operator.ior": ReducerKind.MERGE,
}  # fmt: skip
_IN_PLACE = ("operator.iadd", "operator.iconcat")
_NUMBERS = ("int", "float", "bool")
_OPERANDS = {
    ("operator.add", "list"): ("list",), ("operator.concat", "list"): ("list",),
    ("operator.add", "str"): ("str",), ("operator.add", "int"): _NUMBERS, ("operator.add", "float"): _NUMBERS,
    ("operator.or_", "dict"): ("dict",), ("operator.or_", "set"): ("set",),
}  # fmt: skip
_COMPARISONS = ("==", "!=", "is", "is not", "in", "not in", "<", "<=", ">", ">=", "other")


class ReducerReader:
    """Recognises a reducer in a field's metadata, and works out its kind."""

    def __init__(self, resolver: Resolver, chat: ChatLibrary) -> None:
        self._resolver = resolver
        self._chat = chat
        self._effects: dict[tuple[Value | None, str, bool], tuple[ReducerKind, Location | None]] = {}

    def read(self, given: Located, field_type: Type) -> Reducer | None:
        """Returns the reducer, or None if the metadata isn't seen to be a function of two arguments."""
        resolver, location = self._resolver, given.site.location
        value = resolver.only(given.value)
        if isinstance(value, Call) and _merges_messages(self._chat, resolver.called_name(value)):
            return Reducer(self._chat.message_reducer, "", ReducerKind.MESSAGES, location)
        if isinstance(value, External):
            return self._foreign(value.name, location, field_type)
        if isinstance(value, Function) and _takes_two(value.original):
            name = value.original.definition.name
            kind, mutation = self._run(given, field_type)
            if kind is ReducerKind.ADDITIVE and self._handles_removal(value):
                kind = ReducerKind.OTHER
            identity = "" if name == "<lambda>" else value.site.key
            return Reducer(name, identity, kind, location, mutation, value.original.site.location)
        if isinstance(value, Partial) or (
            isinstance(value, Instance) and _is_callable(resolver, value, given)
        ):
            kind, mutation = self._run(given, field_type)
            return Reducer(given.site.code, "", kind, location, mutation)
        return None

    def read_batched(self, given: Located, field_type: Type) -> Reducer:
        """Like `read`, for a function that is given a list of updates."""
        is_own = isinstance(self._resolver.only(given.value), Function | Partial)
        kind = self._run(given, field_type, batched=True)[0] if is_own else ReducerKind.OTHER
        if "messages" in self._resolver.external_name(given.value).rpartition(".")[2]:
            kind = ReducerKind.MESSAGES
        return Reducer(given.site.code, "", kind, given.site.location)

    def reshapes(self, given: Located) -> bool:
        """Whether a reducer wraps or rewrites an update's items when the old value is None."""
        resolver, new = self._resolver, FieldValue(AccessLog(self._resolver), _NEW)
        if not isinstance(resolver.only(given.value), Function):
            return _merges_messages(self._chat, resolver.external_name(given.value))
        results = resolver.options(_call(resolver, given, Const(None), new))
        return all(_is_reshaped(resolver, each) for each in results if not isinstance(each, Const)) and any(
            _is_reshaped(resolver, each) for each in results
        )

    def read_misplaced(self, given: Located, field_type: Type) -> Reducer | None:
        """Like `read`, where no reducer is expected, so that an unknown function may be other metadata."""
        reducer, name = self.read(given, field_type), self._resolver.external_name(given.value)
        is_known = name.startswith(("operator.", "builtins.")) or _merges_messages(self._chat, name)
        return reducer if is_known or not name else None

    def _foreign(self, name: str, location: Location, field_type: Type) -> Reducer | None:
        name = name.replace("_operator.", "operator.").replace(".__add__", ".add")
        if _merges_messages(self._chat, name):
            own = self._chat.message_reducer
            return Reducer(own, own, ReducerKind.MESSAGES, location, takes=MESSAGE_LIKE)
        if name.startswith("builtins.") and not name.endswith((".max", ".min", ".add")):
            return None
        if not name.rpartition(".")[2][:1].islower() or name.startswith(("pydantic", "typing")):
            return None
        mutation = location if name in _IN_PLACE and _is_list(field_type) else None
        kind, held = (
            _STANDARD.get(name, ReducerKind.OTHER),
            "list" if _is_list(field_type) else field_type.name,
        )
        # A field with no empty value takes its first update as it is.
        takes = _OPERANDS.get((name, held), ()) if len(field_type.members) == 1 else ()
        return Reducer(name.removeprefix("builtins."), name, kind, location, mutation, takes=takes)

    def _run(
        self, given: Located, field_type: Type, batched: bool = False
    ) -> tuple[ReducerKind, Location | None]:
        key = (self._resolver.only(given.value), str(field_type), batched)
        if key not in self._effects:
            self._effects[key] = _effects(self._resolver, self._chat, given, field_type, batched)
        return self._effects[key]

    def _handles_removal(self, function: Function) -> bool:
        markers, definition = self._chat.removal_markers, function.definition
        has_string = any(
            isinstance(each, ir.Constant) and each.value in markers for each in ir.walk(definition.body)
        )
        return has_string or function.scope.file.uses(
            definition, [each for each in markers if each[0].isupper()]
        )


def _takes_two(function: Function) -> bool:
    parameters = [each for each in function.definition.parameters if each.kind in ("", "*")]
    required = [each for each in parameters if not each.kind and each.default is None]
    return len(required) <= 2 and (len(parameters) >= 2 or any(each.kind for each in parameters))


def _is_callable(resolver: Resolver, instance: Instance, given: Located) -> bool:
    return isinstance(resolver.only(resolver.attribute(instance, "__call__", given.site)), Partial)


def _merges_messages(chat: ChatLibrary, name: str) -> bool:
    return name.endswith(f".{chat.message_reducer}")


def _is_list(field_type: Type) -> bool:
    return any(each.name == "list" or each.name.endswith("Sequence") for each in field_type.members)


def _call(resolver: Resolver, reducer: Located, *operands: Value) -> Call:
    arguments = Arguments([Located(each, reducer.site) for each in operands])
    return Call(reducer.value, arguments, reducer.site, Context(), resolver.scopes[reducer.site.file.path])


def _is_reshaped(resolver: Resolver, result: Value) -> bool:
    """Whether it is a list with the whole update as one item, or with something computed from each item."""
    items = containers.flattened(resolver, result) if isinstance(result, Collection) else []
    made = [each for item in items if not item.unpacked for each in alternatives(item.value)]
    return any(
        isinstance(each, FieldValue | Call | Operation) and _NEW in keys_behind([each]) for each in made
    )


def _effects(
    resolver: Resolver, chat: ChatLibrary, given: Located, field_type: Type, batched: bool
) -> tuple[ReducerKind, Location | None]:
    log = AccessLog(resolver)
    old, new = FieldValue(log, _OLD), FieldValue(log, _NEW)
    old.followed = True
    update = Collection("list", [Item(new, given.site)], given.site) if batched else new
    outer_trace, resolver.trace = resolver.trace, []
    results = resolver.options(_call(resolver, given, old, update))
    trace, resolver.trace = resolver.trace, outer_trace
    # One that compares the update with what it has may well leave repeats out.
    comparisons = [each for each in trace if isinstance(each, Operation) and _compares_both(resolver, each)]
    # That a mapping has a key already says nothing of what is then added under it.
    only_keys = all(
        each.operator in ("in", "not in") and old in alternatives(each.operands[1].value)
        for each in comparisons
    )
    doubling = [
        access.site
        for access in log.accesses
        if _doubles(resolver, access, field_type)
        and (not comparisons or (only_keys and (access.of_part or access.how == "[]=")))
    ]
    calls = [
        each
        for each in results
        if isinstance(each, Call) and each.arguments.value(0) is old and not comparisons
    ]
    doubling += [
        each.site for each in calls if resolver.called_name(each) in _IN_PLACE and _is_list(field_type)
    ]
    mutation = doubling[0].location if doubling and not old.cleared else None
    return _kind(resolver, chat, results, bool(comparisons)), mutation


def _compares_both(resolver: Resolver, value: Operation) -> bool:
    if value.operator not in _COMPARISONS or any(isinstance(each.value, Const) for each in value.operands):
        return False
    return keys_behind([value]) >= {_OLD, _NEW}


def _doubles(resolver: Resolver, access: Access, field_type: Type) -> bool:
    if access.key != _OLD or access.value is None:
        return False
    if access.how == "[]=":
        parts = inputs_of(resolver, access.value, follow=False)
        sums = [each for each in parts if isinstance(each, Operation) and each.operator == "+"]
        return any(keys_behind([each]) >= {_OLD, _NEW} for each in sums)
    if access.how == "update":
        return any(each.name == "collections.Counter" for each in field_type.members)
    return access.how in GROWING and (access.how != "+=" or (_is_list(field_type) and not access.of_part))


def _kind(resolver: Resolver, chat: ChatLibrary, results: tuple[Value, ...], compares: bool) -> ReducerKind:
    if any(_merges_messages(chat, resolver.called_name(each)) for each in results):
        return ReducerKind.MESSAGES
    if any(map(_is_merge, results)):
        return ReducerKind.MERGE
    if all(isinstance(each, FieldValue) and not each.added for each in results):
        return ReducerKind.REPLACE
    # One that cuts a marker off the update lets a node replace the value.
    if any(
        isinstance(each, Subscript) and isinstance(each.base, FieldValue) and each.base.key == _NEW
        for each in results
    ):
        return ReducerKind.OTHER
    adds = any(keeps_all(resolver, each, _OLD) and keeps_all(resolver, each, _NEW) for each in results)
    return ReducerKind.ADDITIVE if adds and not compares else ReducerKind.OTHER


def _is_merge(result: Value) -> bool:
    if isinstance(result, FieldValue):
        return result.merged
    return isinstance(result, Mapping) or (isinstance(result, Operation) and result.operator == "|")
