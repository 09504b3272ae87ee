"""Lists the calls that a node makes, in order, with the loops and handlers around each."""

from collections.abc import Iterator

from statepin.analysis.dataflow.symbolic import FieldValue, StateValue
from statepin.analysis.nodes.callees import dotted_name, task_started_by
from statepin.analysis.nodes.events import Event, walk
from statepin.analysis.nodes.pauses import PauseReader
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Mapping,
    alternatives,
)
from statepin.model.calls import CallSite
from statepin.model.pausing import Pausing

_IMPURE_BUILTINS = ("builtins.open", "builtins.print", "builtins.input", "builtins.exec", "builtins.eval")


def call_sites(resolver: Resolver, pausing: Pausing, events: list[Event]) -> Iterator[CallSite]:
    """Yields each call, followed by those that its function makes, if that was followed."""
    pauses = PauseReader(resolver, pausing, events)
    for call, depth in walk(events):
        if not isinstance(call, Call):
            continue
        effect = pauses.effect_of(call)
        name = dotted_name(resolver, call.callee) if effect or not _is_on_own_data(call) else "builtins."
        if effect or not name.startswith("builtins.") or name.startswith(_IMPURE_BUILTINS):
            loops = tuple(loop.location for loop in call.context.loops)
            handlers = tuple(pauses.handler(*each) for each in call.context.handlers)
            site = CallSite(
                name,
                call.site.location,
                call.context.when,
                loops,
                handlers,
                depth,
                task_started_by(call),
                effect=effect,
            )
            yield site._replace(pauses=True, question=pauses.question(call)) if call in pauses.calls else site


def _is_on_own_data(call: Call) -> bool:
    """Whether it is a method of the state, of a constant, or of a container that this run made."""
    receivers = alternatives(call.callee.base) if isinstance(call.callee, Attribute) else ()
    return any(
        isinstance(each, StateValue | FieldValue | Const)
        or (isinstance(each, Collection | Mapping) and each not in call.scope.module.names.values())
        for each in receivers
    )
