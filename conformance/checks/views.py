"""The engine's errors, events and states, under the names that fixtures use."""

from collections.abc import Iterator
from dataclasses import asdict

from conformance.checks.matching import Test, View
from conformance.evidence import Drained, Evidence
from conformance.format.base import Values
from conformance.format.queries import errors_fields
from statepin_runtime.graph import (
    FailureIsolatedEvent,
    GraphError,
    NodeEvent,
    SignalDescriptor,
    default_classifier,
)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then each one behind it."""
    while error is not None:
        yield error
        error = error.__cause__


def origin(error: BaseException | None) -> BaseException | None:
    """The error as the user's code raised it, without the engine's wrappers."""
    return next((each for each in causes(error) if not isinstance(each, GraphError)), error)


def category(error: BaseException | None) -> str | None:
    return getattr(error, "category", None)


def error_view(evidence: Evidence, error: Exception) -> View:
    blamed = (getattr(error, name, None) for name in ("node_name", "source_node", "producing_node"))
    return View(
        category=category(error),
        raised_from=next(filter(None, blamed), None),
        message=str(origin(error)),
        cause_message=str(origin(error.__cause__)),
        cause=View(exception_type=type(error.__cause__).__name__),
        recoverable_state=getattr(error, "recoverable_state", None),
        fan_out_category=getattr(error, "fan_out_category", None),
        branch_name=getattr(error, "branch_name", None),
        transient=default_classifier(error, None),
        carries=View(vars(error)),
        execution_order=evidence.run.execution_order,
        flaky_call_count=len(evidence.run.calls),
    )


def event_view(event: NodeEvent) -> View:
    kind = category(event.error)
    return View(
        step=event.step,
        phase=event.phase,
        node_name=event.node_name,
        namespace=event.namespace,
        attempt_index=event.attempt_index,
        fan_out_index=event.fan_out_index,
        branch_name=event.branch_name,
        pre_state=event.pre_state,
        post_state=event.post_state,
        parent_states=event.parent_states,
        error=Test(kind, lambda expected: expected in (kind, {"category": kind})),
        error_absent=event.error is None,
        error_category=category(origin(event.error)),
        descriptor=event.descriptor and descriptor_view(event.descriptor),
    )


def descriptor_view(descriptor: SignalDescriptor) -> View:
    metadata = descriptor.metadata
    return View(signal_id=descriptor.signal_id, metadata=metadata, metadata_includes=View(metadata or {}))


def isolation_view(event: FailureIsolatedEvent) -> View:
    caught = event.caught_exception
    return View(
        event_name=event.event_name,
        wrapped_node_lineage=View(
            namespace=event.namespace,
            attempt_index=event.attempt_index,
            fan_out_index=event.fan_out_index,
            branch_name=event.branch_name,
        ),
        pre_state=event.pre_state,
        post_state=event.post_state,
        caught_exception=View(
            category=caught.category,
            message=caught.message,
            chain=[View(asdict(link)) for link in caught.chain],
        ),
    )


def drain_view(drained: Drained) -> View:
    count = drained.undelivered_count
    return View(
        timeout_reached=drained.timeout_reached,
        undelivered_count=count,
        undelivered_count_min=Test(count, lambda least: isinstance(least, int) and count >= least),
    )


def state_view(evidence: Evidence, state: Values, expected: Values) -> Values:
    """Every field must be expected, by its value or as `<field>_list_length`."""
    view: Values = {}
    for name, value in state.items():
        if f"{name}_list_length" in expected:
            view[f"{name}_list_length"] = len(value)
        elif name in errors_fields(evidence.case):
            # A runtime may say more about a collected error than the fixture does.
            view[name] = [View(entry) for entry in value]
        else:
            view[name] = value
    return view
