"""The failure mocks: which attempt of a node raises, and what."""

from conformance.evidence import Call, Run
from conformance.format.base import Values
from conformance.format.behaviour import (
    CategorisedMock,
    Failure,
    FlakyByIndex,
    FlakyInstanceOnly,
    FlakyOnce,
    FlakyPerIndex,
    FlakyResumeAware,
    FlakySequence,
    Raises,
)

Mock = FlakySequence | FlakyOnce | FlakyByIndex | FlakyPerIndex | FlakyInstanceOnly | FlakyResumeAware
EXCEPTION_KINDS = {kind.__name__: kind for kind in (ValueError, KeyError, RuntimeError, TypeError)}


class MockFailure(Exception):
    def __init__(self, spec: Failure) -> None:
        super().__init__(spec.message or "")
        self.category = spec.category
        self.declared_transient = spec.transient
        self.__cause__ = MockFailure(spec.cause) if spec.cause else None


def plain_failure(raises: str | Raises, category: str | None) -> Exception:
    spec = Raises(message=raises) if isinstance(raises, str) else raises
    error = EXCEPTION_KINDS[spec.exception_kind](spec.message)
    if category is not None:
        vars(error)["category"] = category
    return error


def attempt(mock: Mock, run: Run, earlier: list[Call], call: Call, item: object) -> Values:
    """Raise if this attempt is one that fails, or else give the mock's update.

    `earlier` holds the calls of the same node so far in this run.
    """
    index = call.fan_out_index
    instance_attempt = sum(other.fan_out_index == index for other in earlier)
    match mock:
        case FlakySequence(failure_sequence=sequence):
            if len(earlier) < len(sequence) and (failure := sequence[len(earlier)]):
                raise MockFailure(failure)
            return mock.success_update
        case FlakyOnce():
            if mock.fail_first_invocation_only and not run.resumed:
                raise MockFailure(Failure(message="fails until resumed", cause=mock.cause))
            return mock.on_success
        case FlakyResumeAware():
            limit = mock.fail_resumed_invocation_count if run.resumed else mock.fail_first_invocation_count
            _fail_if(len(earlier) < limit, mock, call)
            return mock.on_success
        case FlakyByIndex():
            _fail_if(mock.fail_when_idx is not None and item == mock.fail_when_idx, mock, call)
            _fail_if(instance_attempt < mock.fail_count_per_idx, mock, call)
        case FlakyPerIndex():
            _fail_if(index in mock.always_fail_indices, mock, call)
            _fail_if(index in mock.fail_first_run_indices and not run.resumed, mock, call)
        case FlakyInstanceOnly():
            _fail_if(instance_attempt < mock.fail_count_per_instance, mock, call)
    return mock.success_compute


def _fail_if(condition: bool, mock: CategorisedMock, call: Call) -> None:
    if condition:
        raise MockFailure(Failure(message=f"{call.name} failed", category=mock.category, cause=mock.cause))
