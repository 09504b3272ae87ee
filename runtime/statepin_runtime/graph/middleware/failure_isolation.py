"""Going on with a fallback update after a failure."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from ..cause_chain import classify_cause_chain
from ..chain import NextCall
from ..diagnostics import warn_of_failed_callback
from ..dispatch import current_dispatch
from ..errors import SuspensionInUnsupportedContext
from ..events import FailureIsolatedEvent

DegradedUpdate = Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]


class FailureIsolationMiddleware:
    """Place it outside RetryMiddleware, or it catches the failures that a retry would have cured.

    `catch` matches the category beneath any NodeException carriers. `predicate` sees the outermost
    exception. A failure must pass both. An exception in `on_caught` is only a warning.
    """

    def __init__(
        self,
        *,
        degraded_update: DegradedUpdate,
        event_name: str,
        catch: Collection[str] | None = None,
        predicate: Callable[[Exception], bool] | None = None,
        on_caught: Callable[[Exception], Awaitable[None]] | None = None,
    ) -> None:
        if isinstance(catch, str):
            raise TypeError(f"catch is a collection of categories; write catch=[{catch!r}]")
        self.degraded_update = degraded_update
        self.event_name = event_name
        self.catch = None if catch is None else frozenset(catch)
        self.predicate = predicate
        self.on_caught = on_caught

    async def __call__(self, state: Any, next_: NextCall) -> Mapping[str, Any]:
        try:
            return await next_(state)
        except SuspensionInUnsupportedContext:
            # A fallback would let the run pass a gate at which nobody was asked.
            raise
        except Exception as error:
            caught = classify_cause_chain(error)
            if self.catch is not None and caught.category not in self.catch:
                raise
            if self.predicate is not None and not self.predicate(error):
                raise
            update = self.degraded_update(state) if callable(self.degraded_update) else self.degraded_update
            if dispatch := current_dispatch.get():
                dispatch.report_ended_attempts()
                scope = dispatch.scope
                event = FailureIsolatedEvent(
                    event_name=self.event_name,
                    namespace=dispatch.namespace,
                    attempt_index=dispatch.attempt_index,
                    fan_out_index=scope.fan_out_index,
                    branch_name=scope.branch_name,
                    pre_state=state,
                    post_state=update,
                    caught_exception=caught,
                    fan_out_index_chain=scope.fan_out_index_chain,
                    branch_name_chain=scope.branch_name_chain,
                    caller_invocation_metadata=scope.run.metadata,
                    invocation_id=scope.run.invocation_id,
                )
                scope.emit(event)
            if self.on_caught is not None:
                try:
                    await self.on_caught(error)
                except Exception as hook_error:
                    warn_of_failed_callback(f"the on_caught hook of {self.event_name!r}", hook_error)
            return update
