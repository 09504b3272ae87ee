"""The shape of middleware, and how a chain of it composes."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol


class NextCall(Protocol):
    async def __call__(self, state: Any, /) -> Mapping[str, Any]: ...


class Middleware(Protocol):
    """Returns an update. It may call `next` once, several times or not at all."""

    async def __call__(self, state: Any, next: NextCall, /) -> Mapping[str, Any]: ...


ChainCall = NextCall


def compose_chain(middlewares: Sequence[Middleware], innermost: ChainCall) -> ChainCall:
    """The first middleware is the outermost."""
    chain = innermost
    for middleware in reversed(middlewares):
        chain = _wrap(middleware, chain)
    return chain


def _wrap(middleware: Middleware, inner: ChainCall) -> ChainCall:
    async def call(state: Any, /) -> Mapping[str, Any]:
        return await middleware(state, inner)

    return call
