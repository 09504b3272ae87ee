"""Finds changes to the state that don't count as an update."""

from collections.abc import Iterator

from statepin.model.behaviour import Mutation
from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import EdgeKind, Graph, NodeKind, Router, Step
from statepin.model.location import exclusive
from statepin.model.project import Model
from statepin.model.schema import SchemaKind
from statepin.rules.notes import declaration, elsewhere, function_of, note_at, readers, way_out
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each change by a node or a router that will be lost, or will raise."""
    for graph in model.graphs:
        for step in graph.steps:
            for mutation in step.behaviour.mutations:
                if _is_lost(graph, step, mutation):
                    yield _finding(graph, step, mutation)


def _is_lost(graph: Graph, step: Step, mutation: Mutation) -> bool:
    updating = graph.framework.updating
    if mutation.in_place and updating.keeps_changes_in_place:
        return False
    if updating.frozen:
        return not graph.state.thawed
    if mutation.in_place and not graph.saved and (step.view or graph.state).kind is not SchemaKind.PYDANTIC:
        # With nothing saved and nothing copied, later nodes get the very same object.
        return False
    if isinstance(step, Router):
        sends = any(edge.kind is EdgeKind.SEND for edge in graph.edges_from(step.source))
        return not (sends and mutation.used_later)
    if step.kind is NodeKind.TASK:
        return graph.saved and not mutation.used_later
    if mutation.skipped_by:
        return True
    if mutation.unreturned:
        return not mutation.used_later
    behaviour = step.behaviour
    writes = [write for write in behaviour.writes if not exclusive(write.when, mutation.when)]
    returned = behaviour.state_returns or any(write.key == mutation.key for write in writes)
    return not (returned or behaviour.writes_unknown or mutation.used_later)


def _finding(graph: Graph, step: Step, mutation: Mutation) -> Finding:
    key = f"`{mutation.key}`"
    if isinstance(step, Router):
        cause = f"a router changes {key}"
        advice = f"return {key} from a node: a router can only choose the way"
        notes = elsewhere(mutation.location, [Related(step.location, f"{step.name} is made a router here")])
    elif step.kind is NodeKind.TASK:
        cause = f"the task {step.name} changes its argument {key}, but a resume reuses only its result"
        advice, notes = "return the new value, and let the caller keep it", []
    else:
        cause, advice = f"{key} is changed but not returned", f"return {key} in the update"
        notes = note_at(mutation.skipped_by, "this update leaves it out") or way_out(step, mutation.location)
    fate = "will be lost"
    if mutation.in_place:
        fate = "may be missing after a resume" if graph.saved else "may be lost when the state is validated"
    message = f"{cause}, so the change {fate}"
    if graph.framework.updating.frozen:
        message = f"the state is frozen, so assigning to {key} will raise"
    field = graph.field(mutation.key)
    missed_by = [
        note for note in readers(graph, mutation.key, guarded_too=True) if note.location != mutation.location
    ]
    related = (*(declaration(field) if field else ()), *notes, *missed_by)
    is_sure = graph.framework.updating.frozen or (not mutation.in_place and bool(missed_by))
    severity = Severity.ERROR if is_sure else Severity.WARNING
    several = (
        message.replace(key, "{}").replace("{} is", "each of {} is").replace("the change", "each change")
    )
    same = Cause((function_of(step), mutation.in_place), key, several, advice.replace(key, "them"))
    return Finding(RULE.name, severity, mutation.location, message, advice, related, cause=same)


RULE = Rule("state-mutation", check)
