"""A state that is stored in one piece, and validated before any node runs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from statepin.evolution.diff.loading import state_loading
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.diff.versions import may_set
from statepin.model.graph import Graph
from statepin.model.schema import Field
from statepin.store.verify.values import Misfit, Place, Values
from statepin.store.verify.verdict import FIELD_ADDED, FIELD_REMOVED, Cause, Effect
from statepin.store.verify.versions import UnrunChain


def whole_state_causes(
    graph: Graph, values: Values, stored: Mapping[str, object], chain: UnrunChain | None
) -> Iterator[Cause]:
    state = graph.state
    misfits = values.fields(stored, state, Place("", state_loading(graph, state)))
    if chain is not None:
        yield chain.doubt
        for misfit in misfits:
            # A migration that builds a new mapping drops fields without naming them.
            if misfit.rule != FIELD_REMOVED and not may_set(
                chain.steps, set(re.findall(r"\w+", misfit.path))
            ):
                cause = _cause(graph, misfit)
                yield replace(cause, message=f"{cause.message}: no migration mentions it")
        return
    gone = [name for name in stored if state.complete and not state.field(name)]
    renames = renamed(
        graph, values, stored, gone, [field for field in state.fields if field.name not in stored]
    )
    for misfit in misfits:
        if misfit.path in renames:
            problem = f"{misfit.problem} (it looks renamed to `{renames[misfit.path]}`)"
            yield _cause(graph, replace(misfit, problem=problem))
        elif misfit.rule != FIELD_ADDED or misfit.path not in renames.values() or state.extra != "forbid":
            yield _cause(graph, misfit)
    for old, new in renames.items() if state.extra == "ignore" else ():
        if (field := state.field(new)) and not field.required and graph.readers(new):
            effect = Effect.UNDECIDED if "*" in state.validators else Effect.LOSES
            yield Cause(FIELD_REMOVED, effect, lost_by_rename(old, new), field.location, old)


def renamed(
    graph: Graph, values: Values, stored: Mapping[str, object], gone: list[str], came: list[Field]
) -> dict[str, str]:
    """Guesses the new name of each stored field that the state has lost."""
    place = Place("", state_loading(graph, graph.state)).validating(True)
    types = {field.name: field.type for field in came}
    return guess_renames(gone, types, lambda old, new: not values.check(stored[old], types[new], place))


def lost_by_rename(old: str, new: str) -> str:
    return f"`{old}` looks renamed to `{new}`, which will be read without the stored value"


def top_field(path: str) -> str:
    return re.split(r"[.\[]", path, maxsplit=1)[0]


def _cause(graph: Graph, misfit: Misfit) -> Cause:
    field = graph.state.field(top_field(misfit.path))
    location = (field and field.location) or graph.state.location
    if misfit.doubtful:
        return Cause(
            misfit.rule, Effect.UNDECIDED, f"{misfit}, which a validator may mend", location, in_loading=True
        )
    message = f"{misfit}, so {graph.state.name} will fail validation"
    return Cause(misfit.rule, Effect.FAILS, message, location, in_loading=True)
