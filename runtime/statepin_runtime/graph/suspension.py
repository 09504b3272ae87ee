"""Pausing a run from inside a node, until a signal arrives."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, NoReturn

from ..checkpoint.protocol import SignalDescriptor
from .dispatch import Dispatch, Suspending, Update
from .errors import SuspensionInUnsupportedContext


@dataclass(eq=False, slots=True)
class _RunningNode:
    dispatch: Dispatch
    suspending: Suspending | None = None
    ended: bool = False


running_node: ContextVar[_RunningNode | None] = ContextVar("statepin_node", default=None)


async def suspend(descriptor: SignalDescriptor, mark_node_completed: bool = True) -> NoReturn:
    """End this node, and store the run until `resume` brings the signal that `descriptor` names.

    The run then goes on along this node's edge. With `mark_node_completed=False`, this node runs again.
    """
    if not isinstance(descriptor, SignalDescriptor):
        raise TypeError(f"suspend takes a SignalDescriptor, got {type(descriptor).__name__}")
    node = running_node.get()
    if node is None or node.ended:
        raise SuspensionInUnsupportedContext("from middleware, or anywhere else outside a running node")
    if obstacle := node.dispatch.scope.obstacle_to_suspending:
        raise SuspensionInUnsupportedContext(obstacle)
    node.suspending = node.suspending or Suspending(descriptor, mark_node_completed, node.dispatch.namespace)
    raise node.suspending


async def call_node(
    dispatch: Dispatch, function: Callable[[Any], Awaitable[Mapping[str, Any]]], state: Any
) -> Update:
    """Run a node's function. Once it has called `suspend`, nothing that it returns or raises counts."""
    node = _RunningNode(dispatch)
    token = running_node.set(node)
    try:
        result = function(state)
        if not isawaitable(result):
            kind = type(result).__name__
            raise TypeError(f"a node must be an async function, but this one returned {kind}")
        update = await result
        if node.suspending is None:
            return update
    except BaseException as error:
        if node.suspending is None or isinstance(error, asyncio.CancelledError):
            raise
    finally:
        node.ended = True
        running_node.reset(token)
    raise node.suspending
