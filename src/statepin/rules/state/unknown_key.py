"""Finds keys that are written, passed or read, but that no schema of the graph has."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from statepin.model.finding import Cause, Edit, Finding, Fix, Related, Severity
from statepin.model.graph import Graph, Node
from statepin.model.project import Model
from statepin.model.schema import Schema
from statepin.model.traversal import grouped
from statepin.rules.notes import elsewhere, function_of, note_at, readers, way_out
from statepin.rules.rule import Rule
from statepin.rules.state.key_uses import KeyUse, UseKind, key_uses


def check(model: Model) -> Iterator[Finding]:
    """Reports each undeclared key at the use that is most to blame."""
    uses = [(graph, list(key_uses(graph))) for graph in model.graphs]
    # Code that serves several graphs may offer a key to those that want it.
    wanted = {(use.location, use.key) for _, found in uses for use in found if use.lacking is None}
    parents = model.parents()
    for graph, found in uses:
        lacking = sorted((use for use in found if use.lacking), key=lambda use: (*use[:3], use.call or ()))
        unknown = {use[:3]: use for use in lacking}.values()
        for group in grouped((use.key, use) for use in unknown).values():
            meant = _meant(graph, group[0].key)
            is_harmless = all(_is_scratch(use) or _tries_both(use, meant) for use in group) or (
                group[0].kind is UseKind.PROBE and not meant
            )
            if any(_raises(graph, use) or not (is_harmless or use[1:3] in wanted) for use in group):
                around = [parent for parent, _, inner in parents.get(graph.key, ()) if not inner.call]
                yield _finding(graph, group, meant, around)


def _meant(graph: Graph, key: str) -> str:
    names = [] if graph.field(key) else [each.name for each in graph.fields]
    return next((each for each in get_close_matches(key, names, 5, 0.75) if _is_slip(key, each)), "")


def _is_slip(key: str, name: str) -> bool:
    """A key with another word in it, such as `max_rounds` beside `rounds`, means another thing."""
    ours, theirs = (re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+", each) for each in (key, name))
    if len(ours) != len(theirs):
        return bool(get_close_matches("".join(ours).lower(), ["".join(theirs).lower()], 1, 0.92))
    pairs = zip(ours, theirs, strict=True)
    return all(get_close_matches(one.lower(), [other.lower()], 1, 0.7) for one, other in pairs)


def _is_scratch(use: KeyUse) -> bool:
    """Whether a node only sets the key on its state to read it back itself."""
    if use.step is None or use.kind is not UseKind.WRITE:
        return False
    is_read = any(read.key == use.key for read in use.step.behaviour.reads)
    return is_read and any(each.location == use.location for each in use.step.behaviour.mutations)


def _tries_both(use: KeyUse, meant: str) -> bool:
    """Whether a step looks for the declared spelling too, and copes with the absence of either."""
    reads = use.step.behaviour.reads if use.step and use.kind > UseKind.READ else ()
    return any(each.key == meant and each.guarded for each in reads)


def _raises(graph: Graph, use: KeyUse) -> bool:
    rejected = use.kind < UseKind.READ and graph.framework.updating.rejects_unknown_keys
    return rejected or (use.kind is UseKind.READ and use.step is not None)


def _finding(graph: Graph, group: list[KeyUse], meant: str, parents: list[Graph]) -> Finding:
    first, *rest = group
    schema, key = first.lacking or graph.state, first.key
    lost = "an error will be raised" if _raises(graph, first) else "it will be dropped"
    consequence = {
        UseKind.WRITE: f"written here, so {lost}",
        UseKind.INPUT: f"passed here, so {lost}",
        UseKind.READ: "read here, so the run will fail" if first.step else "read here, which will fail",
    }.get(first.kind, "read here, so it will never be found")
    advice = _declaring(schema, f"`{key}`")
    fix = None
    if meant:
        advice = f"did you mean `{meant}`? If not, {advice}"
        fix = Fix(f"Change it to {meant}", tuple(Edit(use.location, meant, key) for use in group), safe=False)
    waiting = _left_waiting(graph, first, meant, parents)
    related = [
        *_way_in(first),
        *(Related(use.location, _describe(use)) for use in rest if use.location != first.location),
    ]
    related += [*waiting, *note_at(schema.location, f"{schema.name} is defined here")]
    # A node that sets a key on its state finds it there itself.
    unmet = [use for use in group if not (use.step is first.step and _is_scratch(first))]
    is_read = any(use.kind is UseKind.READ or (use.kind > UseKind.READ > first.kind) for use in unmet)
    is_misread = first.kind > UseKind.READ and bool(meant and graph.writers(meant))
    severity = (
        Severity.ERROR if _raises(graph, first) or is_read or is_misread or waiting else Severity.WARNING
    )
    message = f"{schema.name} has no key `{key}`, which is {consequence}"
    cause = _cause(graph, first, schema)
    return Finding(RULE.name, severity, first.location, message, advice, tuple(related), fix, cause)


def _left_waiting(graph: Graph, use: KeyUse, meant: str, parents: list[Graph]) -> list[Related]:
    """The reads that a dropped value was meant for: of the key that it resembles, or in a parent graph."""
    if use.kind > UseKind.INPUT:
        return []
    is_misspelt = meant and not (isinstance(use.step, Node) and meant in graph.written_by(use.step))
    own = readers(graph, meant, guarded_too=True) if is_misspelt else []
    return own + [note for parent in parents for note in readers(parent, use.key, guarded_too=True)]


def _cause(graph: Graph, use: KeyUse, schema: Schema) -> Cause:
    subject = f"`{use.key}`"
    if use.kind > UseKind.INPUT:
        fate = "so the run will fail" if _raises(graph, use) else "and will never be found"
        message = f"{schema.name} has none of the keys {{}}, which are read here, {fate}"
        line = (use.location.path, use.location.cell, use.location.line)
        return Cause((line, use.kind), subject, message, _declaring(schema, "them"))
    lost = "an error will be raised" if _raises(graph, use) else "they will be dropped"
    source = f"{use.step.name} writes" if use.step else "the input has"
    message = f"{schema.name} has none of the keys {{}}, which {source}, so {lost}"
    return Cause(
        function_of(use.step) if use.step else use.call, subject, message, _declaring(schema, "them")
    )


def _declaring(schema: Schema, what: str) -> str:
    if schema.location is None:
        return f"declare {what} in a subclass of {schema.name}, and make that the graph's state schema"
    return f"declare {what} in {schema.name}"


def _way_in(use: KeyUse) -> list[Related]:
    if isinstance(use.step, Node) and use.kind is UseKind.WRITE:
        return way_out(use.step, use.location)
    return elsewhere(use.location, note_at(use.call, "the input is passed here"))


def _describe(use: KeyUse) -> str:
    if use.kind is UseKind.INPUT:
        return f"the input has `{use.key}`"
    who = use.step.name if use.step else "the caller"
    return f"{who} {'writes' if use.kind is UseKind.WRITE else 'reads'} `{use.key}`"


RULE = Rule("unknown-key", check)
