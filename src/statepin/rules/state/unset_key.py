"""Finds declared keys that are needed where nothing can have given them a value."""

from collections.abc import Iterator

from statepin.model.behaviour import Read
from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import EdgeKind, Graph, Node, Step
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import Field, SchemaKind, Storage
from statepin.rules.notes import declaration, note_at
from statepin.rules.rule import Rule
from statepin.rules.state.supply import Supply

_BUILT = (SchemaKind.PYDANTIC, SchemaKind.DATACLASS)


def check(model: Model) -> Iterator[Finding]:
    """Reports each read, required field and send that is sure to find a key missing."""
    parents = model.parents()
    for graph in (each for each in model.graphs if each.typed and not each.fragment):
        if not graph.framework.resume.stores_fields_apart:
            yield from _unprojected(graph)
            continue
        supply = Supply(graph, parents.get(graph.key, []))
        for step in (each for each in graph.steps if each.view_known):
            view = step.view or graph.state
            if view.kind is SchemaKind.TYPED_DICT:
                reads = [each for each in step.behaviour.reads if not each.guarded and not each.conditions]
                reads = [each for each in reads if graph.prebuilt or view.field(each.key)]
                if not graph.framework.updating.gives_unset_keys:
                    yield from _unread(graph, supply, step, reads)
                yield from _unsent(graph, step, reads)
            elif view.kind in _BUILT and isinstance(step, Node) and "*" not in view.validators:
                yield from _unbuilt(graph, supply, step, [each for each in view.fields if _is_required(each)])


def _is_required(field: Field) -> bool:
    return field.required and field.in_constructor and not (field.alias or field.other_names)


def _starts_absent(field: Field | None) -> bool:
    if field is None or field.location is None:
        return False
    return (
        field.understood and field.storage is Storage.SAVED and not (field.reducer or field.inactive_reducer)
    )


def _unread(graph: Graph, supply: Supply, step: Step, reads: list[Read]) -> Iterator[Finding]:
    for read in reads:
        field = graph.field(read.key)
        # That a TypedDict's default never applies is another rule's finding.
        if field is None or not _starts_absent(field) or field.default:
            continue
        # A tool is given None for an optional key that it asks for.
        if isinstance(step, Node) and step.tools and not field.required:
            continue
        if notes := supply.why_missing(step, read.key, is_conditional=bool(read.behind)):
            message = f"nothing gives `{read.key}` a value before {step.name} reads it, so the run will fail"
            advice = f'pass it in the input, write it earlier, or read it with `.get("{read.key}", ...)`'
            yield _finding(read.location, message, advice, [*declaration(field), *notes], field.location)


def _unbuilt(graph: Graph, supply: Supply, node: Node, fields: list[Field]) -> Iterator[Finding]:
    for field in (each for each in fields if _starts_absent(graph.field(each.name))):
        if field.location and (notes := supply.why_missing(node, field.name, is_conditional=False)):
            message = (
                f"`{field.name}` is required, but nothing gives it a value before {node.name} runs, "
                f"so building {field.owner} will fail"
            )
            notes = [Related(node.location, f"{node.name} is given the whole class"), *notes]
            yield _finding(field.location, message, "give it a default", notes, field.location)


def _unsent(graph: Graph, step: Step, reads: list[Read]) -> Iterator[Finding]:
    edges = graph.edges_into(step.name) if isinstance(step, Node) else ()
    wording = f"this input lacks {{}}, and is all that {step.name} gets, so the run will fail"
    for edge in (each for each in edges if each.kind is EdgeKind.SEND):
        for read in (each for each in reads if not each.behind):
            if edge.keys is not None and read.key not in edge.keys:
                key = f"`{read.key}`"
                notes = (Related(read.location, f"{step.name} reads {key}"),)
                cause = Cause(edge.location, key, wording, "add them to the input")
                message, advice = wording.replace("{}", key, 1), f"add {key} to the input"
                yield Finding(RULE.name, Severity.ERROR, edge.location, message, advice, notes, cause=cause)


def _unprojected(graph: Graph) -> Iterator[Finding]:
    """Where the state is one object, a subgraph's is made of its defaults and the inputs that it gets."""
    for node in (each for each in graph.nesting_nodes if not each.behaviour.reads_unknown):
        for inner in (each for each in node.subgraphs if not each.restarts):
            given, state = {key for _, key in inner.inputs}, inner.graph.state
            for field in state.fields if "*" not in state.validators else ():
                if field.location and _is_required(field) and field.name not in given:
                    message = (
                        f"`{field.name}` is required, but {node.name} doesn't pass it in, "
                        f"so building {state.name} will fail"
                    )
                    advice = "give it a default, or name it in the subgraph's inputs"
                    notes = note_at(node.location, "the subgraph is added here")
                    yield _finding(field.location, message, advice, notes, field.location)


def _finding(
    place: Location, message: str, advice: str, notes: list[Related], cause: Location | None
) -> Finding:
    return Finding(RULE.name, Severity.ERROR, place, message, advice, tuple(notes), cause=Cause(cause))


RULE = Rule("unset-key", check)
