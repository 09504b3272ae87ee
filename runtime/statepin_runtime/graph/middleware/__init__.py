"""Code that wraps a node, a fan-out instance or a branch."""

from ..chain import ChainCall, Middleware, NextCall, compose_chain
from .failure_isolation import DegradedUpdate, FailureIsolationMiddleware
from .retry import (
    TRANSIENT_CATEGORIES,
    BackoffStrategy,
    Classifier,
    OnRetryCallback,
    RetryConfig,
    RetryMiddleware,
    default_classifier,
    deterministic_backoff,
    exponential_jitter_backoff,
)
from .timing import OnCompleteCallback, TimingMiddleware, TimingRecord

__all__ = [
    "TRANSIENT_CATEGORIES",
    "BackoffStrategy",
    "ChainCall",
    "Classifier",
    "DegradedUpdate",
    "FailureIsolationMiddleware",
    "Middleware",
    "NextCall",
    "OnCompleteCallback",
    "OnRetryCallback",
    "RetryConfig",
    "RetryMiddleware",
    "TimingMiddleware",
    "TimingRecord",
    "compose_chain",
    "default_classifier",
    "deterministic_backoff",
    "exponential_jitter_backoff",
]
