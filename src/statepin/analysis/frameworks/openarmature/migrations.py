"""Reads the migrations that a builder registers."""

from collections.abc import Iterator

from statepin.analysis.dataflow.symbolic import AccessLog, StateValue
from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Collection,
    Function,
    Item,
    Located,
    Mapping,
    Value,
)
from statepin.analysis.schemas.versions import is_no_string
from statepin.model.location import Branches
from statepin.model.uses import Migration


def registered(resolver: Resolver, method: str, call: Call) -> Iterator[Migration]:
    """Yields the migrations that one call on a builder registers."""
    if method == "with_state_migration":
        yield _migration(resolver, call, call.context.when)
    elif method == "with_state_migrations":
        items = [Item(each.value, each.site) for each in call.arguments.positional]
        items += [each._replace(unpacked=True) for each in call.arguments.unpacked]
        for item in containers.flattened(resolver, Collection("tuple", items, call.site)):
            made, when = resolver.only(item.value), call.context.when | item.context.when
            if (
                isinstance(made, Call)
                and not item.unpacked
                and resolver.called_name(made).endswith(".StateMigration")
            ):
                yield _migration(resolver, made, when)
            else:
                yield Migration(None, None, item.site.location, when)


def _migration(resolver: Resolver, call: Call, when: Branches) -> Migration:
    source, target = call.arguments.value(0, "from_version"), call.arguments.value(1, "to_version")
    given = call.arguments.get(2, "migrate")
    function = resolver.only(given.value) if given else None
    return Migration(
        resolver.string(source),
        resolver.string(target),
        call.own_site.location,
        when,
        function=function.site.location if isinstance(function, Function) else None,
        mentions=given and _mentions(resolver, given, call),
        not_strings=any(end and is_no_string(resolver, end) for end in (source, target)),
    )


def _mentions(resolver: Resolver, function: Located, call: Call) -> frozenset[str] | None:
    log = AccessLog(resolver)
    record = StateValue(log, function.site, by_attribute=False, cls=None)
    run = Call(
        function.value, Arguments([Located(record, function.site)]), function.site, Context(), call.scope
    )
    keys: list[str | None] = []
    waiting: list[Value] = list(resolver.options(run))
    for result in waiting:
        if not resolver.spend() or not isinstance(result, StateValue | Mapping):
            return None
        for entry in mappings.history(resolver, result.changes if isinstance(result, StateValue) else result):
            if entry.key is None and isinstance(entry.value, StateValue):
                waiting += [entry.value] if entry.value not in waiting else []
            else:
                keys.append(resolver.string(entry.key))
    if log.escapes or None in keys:
        return None
    return frozenset(filter(None, keys)) | {access.key for access in log.accesses}
