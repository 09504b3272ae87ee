"""Node bodies: real async functions that carry out their directives in the order written."""

import asyncio
from dataclasses import dataclass, field

from conformance.build.failures import Mock, attempt, plain_failure
from conformance.errors import InvalidFixture
from conformance.evidence import Call, Run
from conformance.format.base import Values
from conformance.format.behaviour import Behaviour, ConditionalSuspend, Descriptor, DrainEventsFor, Raises
from conformance.harness import Harness, note_ids
from statepin_runtime.graph import (
    SignalDescriptor,
    State,
    current_fan_out_index,
    current_invocation_id,
    suspend,
)


@dataclass
class Body:
    harness: Harness
    name: str
    behaviour: Behaviour
    # Where a fan-out over this node's graph puts each item.
    item_field: str | None = None
    is_outer_node: bool = False
    _history: list[tuple[Run, Call]] = field(default_factory=list)

    async def __call__(self, state: State) -> Values:
        run = self.harness.run
        note_ids(run)
        earlier = [call for of, call in self._history if of is run]
        is_retry = bool(earlier and earlier[-1] is run.calls[-1] and earlier[-1].error)
        if self.is_outer_node and not is_retry:
            run.execution_order.append(self.name)
        call = Call(self.name, state.model_dump(), current_fan_out_index())
        run.calls.append(call)
        self._history.append((run, call))
        try:
            # Real nodes wait on something. Without this, instances would never overlap.
            await asyncio.sleep(0)
            update = await self._behave(self.behaviour, earlier, call)
        except asyncio.CancelledError:
            call.cancelled = True
            raise
        except Exception as error:
            call.error = error
            raise
        call.update = dict(update)
        return update

    async def _behave(self, behaviour: Behaviour, earlier: list[Call], call: Call) -> Values:
        update: Values = {}
        for directive in behaviour.written_order:
            update |= await self._carry_out(behaviour, directive, earlier, call)
        return update

    async def _carry_out(
        self, behaviour: Behaviour, directive: str, earlier: list[Call], call: Call
    ) -> Values:
        written, state = getattr(behaviour, directive), call.state
        if directive == "update":
            return behaviour.update
        if directive == "update_pure":
            return _read_fields(written, state, keep_text=True)
        if directive == "update_from_field":
            return _multiplied(written, state)
        if directive == "sleep_ms":
            await asyncio.sleep(written / 1000)
        elif directive == "raises" and isinstance(written, str | Raises):
            raise plain_failure(written, behaviour.error_category)
        elif isinstance(written, DrainEventsFor):
            await self._drain(written)
        elif isinstance(written, Descriptor):
            await _suspend(written, call)
        elif isinstance(written, ConditionalSuspend):
            if state.get(self.item_field or "") == written.suspend_on_item_index:
                await _suspend(written.descriptor, call)
            if behaviour.on_other_indices:
                return await self._behave(behaviour.on_other_indices, earlier, call)
        elif isinstance(written, Mock):
            item = state.get(self.item_field or "")
            return _read_fields(attempt(written, self.harness.run, earlier, call, item), state)
        return {}

    async def _drain(self, spec: DrainEventsFor) -> None:
        run, timeout = self.harness.run, spec.timeout_seconds
        drain = self.harness.graph.drain_events_for(str(current_invocation_id()), timeout=timeout)
        drained = await self.harness.watch_drain(drain, timeout)
        accumulators = [each.name for each in self.harness.case.observers if each.behavior == "accumulate"]
        if spec.snapshot_observer not in accumulators:
            raise InvalidFixture(f"no accumulating observer is called {spec.snapshot_observer!r}")
        drained.held = {spec.snapshot_observer: drained.held[spec.snapshot_observer]}
        run.node_drains[self.name] = drained


async def _suspend(written: Descriptor, call: Call) -> None:
    call.suspended = True
    await suspend(SignalDescriptor(written.signal_id, written.metadata))


def _read_fields(update: Values, state: Values, *, keep_text: bool = False) -> Values:
    """A string that names a field stands for its value. With `keep_text`, not if text is wanted."""

    def is_reference(target: str, value: object) -> bool:
        is_text = keep_text and isinstance(state.get(target), str)
        return isinstance(value, str) and value in state and not is_text

    return {
        target: state[value] if is_reference(target, value) else value for target, value in update.items()
    }


def _multiplied(written: Values, state: Values) -> Values:
    sources = dict(written)
    multiplier = sources.pop("multiplier", 1)
    return {target: state[source] * multiplier for target, source in sources.items()}
