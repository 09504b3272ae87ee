"""Verifies a state that is stored in one piece, and validated before any node runs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from statepin.evolution.diff.loading import state_loading
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.diff.versions import may_set
from statepin.model.graph import Graph
from statepin.model.schema import Field
from statepin.store.verify.values import Mismatch, ValueChecker, ValuePlace
from statepin.store.verify.verdict import FIELD_ADDED, FIELD_REMOVED, Cause, Impact
from statepin.store.verify.versions import UnrunChain


def whole_state_causes(
    graph: Graph, values: ValueChecker, stored: Mapping[str, object], chain: UnrunChain | None
) -> Iterator[Cause]:
    """Yields what would fail or be lost when a stored state is migrated and validated."""
    state = graph.state
    mismatches = values.fields(stored, state, ValuePlace("", state_loading(graph, state)))
    if chain is not None:
        yield chain.doubt
        for mismatch in mismatches:
            # A migration that builds a new mapping drops fields without naming them.
            if mismatch.rule != FIELD_REMOVED and not may_set(
                chain.steps, set(re.findall(r"\w+", mismatch.path))
            ):
                cause = _cause(graph, mismatch)
                yield replace(cause, message=f"{cause.message}: no migration mentions it")
        return
    gone = [name for name in stored if state.complete and not state.field(name)]
    renames = renamed(
        graph, values, stored, gone, [field for field in state.fields if field.name not in stored]
    )
    for mismatch in mismatches:
        if mismatch.path in renames:
            problem = f"{mismatch.problem} (it looks renamed to `{renames[mismatch.path]}`)"
            yield _cause(graph, replace(mismatch, problem=problem))
        elif mismatch.rule != FIELD_ADDED or mismatch.path not in renames.values() or state.extra != "forbid":
            yield _cause(graph, mismatch)
    for old, new in renames.items() if state.extra == "ignore" else ():
        if (field := state.field(new)) and not field.required and graph.readers(new):
            effect = Impact.UNDECIDED if "*" in state.validators else Impact.LOSES
            yield Cause(FIELD_REMOVED, effect, lost_by_rename(old, new), field.location, old)


def renamed(
    graph: Graph, values: ValueChecker, stored: Mapping[str, object], gone: list[str], came: list[Field]
) -> dict[str, str]:
    """Guesses the new name of each stored field that the state has lost."""
    place = ValuePlace("", state_loading(graph, graph.state)).validating(True)
    types = {field.name: field.type for field in came}
    return guess_renames(gone, types, lambda old, new: not values.check(stored[old], types[new], place))


def lost_by_rename(old: str, new: str) -> str:
    """Says that a field's value is lost because the field seems to be renamed."""
    return f"`{old}` looks renamed to `{new}`, which will be read without the stored value"


def top_field(path: str) -> str:
    """Returns the state field at the start of a path such as `items[].size`."""
    return re.split(r"[.\[]", path, maxsplit=1)[0]


def _cause(graph: Graph, mismatch: Mismatch) -> Cause:
    field = graph.state.field(top_field(mismatch.path))
    location = (field and field.location) or graph.state.location
    if mismatch.doubtful:
        return Cause(
            mismatch.rule,
            Impact.UNDECIDED,
            f"{mismatch}, which a validator may mend",
            location,
            in_loading=True,
        )
    message = f"{mismatch}, so {graph.state.name} will fail validation"
    return Cause(mismatch.rule, Impact.FAILS, message, location, in_loading=True)
