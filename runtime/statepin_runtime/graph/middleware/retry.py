"""Trying a node again after a transient failure."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..cause_chain import category_of
from ..chain import NextCall
from ..context import current_attempt
from ..dispatch import current_dispatch
from ..errors import ParallelBranchesBranchFailed

Classifier = Callable[[Exception, Any], bool]
BackoffStrategy = Callable[[int], float]
OnRetryCallback = Callable[[Exception, int], Awaitable[None]]

TRANSIENT_CATEGORIES = frozenset({"provider_unavailable", "provider_rate_limit", "provider_model_not_loaded"})


def default_classifier(exc: Exception, _state: Any) -> bool:
    """Whether the exception, or its direct cause, has a transient `category`.

    A failure buried deeper is for a retry placed deeper, which would repeat less work.
    """
    if isinstance(exc, ParallelBranchesBranchFailed) and isinstance(exc.__cause__, Exception):
        return default_classifier(exc.__cause__, _state)
    return category_of(exc) in TRANSIENT_CATEGORIES or category_of(exc.__cause__) in TRANSIENT_CATEGORIES


def exponential_jitter_backoff(attempt: int, *, base: float = 1.0, cap: float = 30.0) -> float:
    # The exponent is bounded because a float overflows after about a thousand doublings.
    return random.uniform(0, min(cap, base * 2 ** min(attempt, 512)))


def deterministic_backoff(seconds: float) -> BackoffStrategy:
    return lambda _attempt: seconds


@dataclass(frozen=True)
class RetryConfig:
    max_attempts: int = 3
    classifier: Classifier | None = None
    backoff: BackoffStrategy | None = None
    on_retry: OnRetryCallback | None = None

    def __post_init__(self) -> None:
        if self.max_attempts < 1:
            raise ValueError(
                f"max_attempts counts the first call, so must be 1 or more, got {self.max_attempts}"
            )


class RetryMiddleware:
    def __init__(self, config: RetryConfig | None = None) -> None:
        if config is not None and not isinstance(config, RetryConfig):
            raise TypeError(f"RetryMiddleware takes a RetryConfig, got {type(config).__name__}")
        self.config = config or RetryConfig()

    async def __call__(self, state: Any, next_: NextCall) -> Mapping[str, Any]:
        config, dispatch = self.config, current_dispatch.get()
        attempt = dispatch.first_attempt if dispatch else 0
        is_transient = config.classifier or default_classifier
        while True:
            token = current_attempt.set(attempt)
            try:
                return await next_(state)
            except Exception as error:
                if attempt + 1 >= config.max_attempts or not is_transient(error, state):
                    raise
                if dispatch:
                    dispatch.first_attempt = 0
                    # Observers should not have to wait out the backoff to hear of the failure.
                    dispatch.report_ended_attempts()
                if config.on_retry is not None:
                    await config.on_retry(error, attempt)
            finally:
                current_attempt.reset(token)
            await asyncio.sleep((config.backoff or exponential_jitter_backoff)(attempt))
            attempt += 1
