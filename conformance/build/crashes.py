"""Where a run is cut short."""

import asyncio
import itertools
from collections.abc import Mapping
from typing import Any

from conformance.format.case import CrashInjection
from conformance.harness import Boundary, Crash, Harness
from statepin_runtime.graph import State
from statepin_runtime.graph.middleware import Middleware, NextCall


def boundary_of(crash: CrashInjection) -> Boundary:
    if crash.after_fan_out_instance:
        return _instance_completed(crash.after_fan_out_instance.node, crash.after_fan_out_instance.index)
    if crash.after_node:
        return lambda record: any(each.node_name == crash.after_node for each in record.completed_positions)
    saves = itertools.count(1)
    return lambda record: next(saves) == crash.after_save


def abort_after_instance(harness: Harness, node: str, index: int) -> Middleware:
    """A crash that, as the fixtures ask, reaches the caller as a failure of the fan-out node."""

    async def abort(state: State, next_: NextCall) -> Mapping[str, Any]:
        if harness.run.resumed:
            return await next_(state)
        fan_out = asyncio.ensure_future(next_(state))
        harness.crash = Crash(_instance_completed(node, index), fan_out)
        try:
            return await fan_out
        except asyncio.CancelledError:
            if harness.run.crashed:
                raise RuntimeError(f"aborted after instance {index}") from None
            raise

    return abort


def _instance_completed(node: str, index: int) -> Boundary:
    return lambda record: any(
        instance.state == "completed"
        for progress in record.fan_out_progress
        if progress.fan_out_node_name == node
        for instance in progress.instances[index : index + 1]
    )
