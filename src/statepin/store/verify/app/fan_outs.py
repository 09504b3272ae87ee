"""Dry-runs the fan-outs that a thread stopped in, whose results no migration is given."""

from collections.abc import Iterator
from typing import Any

from statepin.store.records import FanOut
from statepin.store.verify.app.base import refusals
from statepin.store.verify.fan_outs import no_longer_a_fan_out, not_validated
from statepin.store.verify.verdict import NODE_CHANGED, Cause, Impact
from statepin_runtime.graph import State


def fan_out_causes(graph: Any, state: Any, fan_out: FanOut, depth: int) -> Iterator[Cause]:
    """Yields why a fan-out can't go on. `graph` and its `state` are `depth` nodes down its path."""
    *around, name = fan_out.path[depth:]
    if (around or [name])[0] not in graph.nodes:
        return  # That the node is gone is a cause already.
    try:
        if isinstance(state, State):
            yield from _on_the_runtime(graph, around, fan_out)
        elif not around:
            _merge(graph, state, fan_out)
        elif fan_out.results:
            yield not_validated(fan_out)
    except Exception as error:
        yield from _unusable(error, "", name)
    if not around and _count(graph, state, name) not in (None, fan_out.count):
        message = f"the fan-out `{name}` now has another number of instances, so the resume is refused"
        yield Cause(NODE_CHANGED, Impact.FAILS, message)


def _on_the_runtime(graph: Any, around: list[str], fan_out: FanOut) -> Iterator[Cause]:
    graphs = [graph]
    for name in around:
        graphs = [inner for each in graphs if name in each.nodes for inner in each.nodes[name].subgraphs()]
    for parent in graphs:
        if hasattr(node := parent.nodes.get(fan_out.path[-1]), "results"):
            for result in fan_out.results:
                for key, error in node.misfits(parent, node.results.to_outcome(result, as_json=True)):
                    yield from _unusable(error, key, node.name)
            return
    yield no_longer_a_fan_out(fan_out)


def _unusable(error: Exception, key: str, name: str) -> Iterator[Cause]:
    return refusals(error, key, Impact.FAILS, f"the stored results of the fan-out `{name}` can't be used")


def _merge(graph: Any, state: Any, fan_out: FanOut) -> None:
    """OpenArmature takes the results on trust until it merges them."""
    config = getattr(graph.nodes[fan_out.path[-1]], "config", None)
    if fan_out.results and (key := getattr(config, "target_field", None)):
        values = state.model_dump()
        type(state).model_validate({**values, key: graph.reducers[key](values[key], list(fan_out.results))})


def _count(graph: Any, state: Any, name: str) -> int | None:
    """None where only the user's function can tell, or their middleware may hand over another state."""
    node = graph.nodes[name]
    config = getattr(node, "config", None)
    if config is None:
        return None
    home = type(node).__module__.partition(".")[0]
    if any(
        type(layer).__module__.partition(".")[0] != home for layer in (*graph.middleware, *node.middleware)
    ):
        return None
    if config.items_field is not None:
        items = getattr(state, config.items_field)
        return len(items) if isinstance(items, list) else None
    return config.count if isinstance(config.count, int) else None
