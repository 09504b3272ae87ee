"""Finds saved fields whose values can't be saved, or come back as something else."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.saving import LossKind, Shape
from statepin.model.schema import Field
from statepin.rules.notes import note_at, writers
from statepin.rules.rule import Rule
from statepin.rules.state.saved import Damage, evidence, path_to, way_to, worst_damage

_OUTSIDE = "keep it outside the state, and store only what is needed to get it again"
_MODULE_LEVEL = "define the class at the top level of its module"
_PLAIN = "store the plain value, and convert it in the node"

_HELP = {
    Shape.OBJECT: "store its data in a dataclass or a pydantic model, or keep it outside the state",
    Shape.RESOURCE: _OUTSIDE,
    Shape.CHAT_MODEL: "store the model's name, and make the model in the node; its API key is saved too",
    Shape.CALLABLE: "store a name, and look the function up in the node",
    Shape.ITERATOR: "store a list",
    Shape.EXCEPTION: "store the error's message, and its name if you need it",
    Shape.NESTED_CLASS: _MODULE_LEVEL,
    Shape.LOCAL_CLASS: _MODULE_LEVEL,
    Shape.PARAMETRISED_MODEL: "give it a name of its own: `class IntPage(Page[int]): ...`",
    Shape.ALIASED_MODEL: "set `model_config = ConfigDict(populate_by_name=True)` in the model",
    Shape.PARTIAL_DATACLASS: "let the constructor take the field, or make it a property",
    Shape.TUPLE_ENUM: "give the members strings or numbers as values",
    Shape.SET_OF_TUPLES: "store a list, or a set of strings",
    Shape.TUPLE_KEYS: "use strings as keys",
    Shape.RICH_KEYS: "use strings as keys",
    Shape.MESSAGE_BASE: "annotate it as {chat.any_message}, which keeps each message's class",
    Shape.BYTES: "keep an id, and fetch the data in the node",
    Shape.ARRAY: "keep an id, and fetch the data in the node",
    Shape.SECRET: _OUTSIDE,
    Shape.UNLISTED_CLASS: "add the class to the serializer's `allowed_msgpack_modules`",
}


def check(model: Model) -> Iterator[Finding]:
    """Reports the worst that the graph's checkpointers do to each field."""
    for graph in model.graphs:
        for field in graph.fields if graph.saved else ():
            if field.location and (damage := worst_damage(graph, field)):
                yield _finding(graph, field, damage)


def _finding(graph: Graph, field: Field, damage: Damage) -> Finding:
    part, loss = damage.part, damage.loss
    consequence = {
        LossKind.REFUSED: "so saving it will fail",
        LossKind.UNLOADABLE: "so a resume will fail",
        LossKind.CHANGED: "which a resume will bring back",
    }[loss.kind]
    related = way_to(part)
    if (schema := graph.class_of(part.type)) and schema.location:
        related.append(Related(schema.location, f"{schema.name} is defined here"))
        for each in schema.fields:
            if each.alias or not each.in_constructor:
                related += note_at(each.location, f"`{each.name}` can't be restored")
    held = f"holds {part.type}"
    if live := damage.live:
        held = f"is given {live.what}"
        related.append(Related(live.location, "it is made here"))
        related += note_at(live.definition, f"{live.what} is defined here")
    related += writers(graph, field.name) + evidence(damage.checkpointer)
    unsure = loss.shape is Shape.CHAT_MODEL or (loss.kind is not LossKind.CHANGED and loss.detail)
    severity = Severity.WARNING if unsure else Severity.ERROR
    message = f"`{path_to(field, part)}` {held}, {loss.shape}, {consequence} {loss.detail}".rstrip()
    advice = _HELP.get(loss.shape, _PLAIN).format(chat=graph.framework.chat)
    return Finding(RULE.name, severity, field.location or graph.location, message, advice, tuple(related))


RULE = Rule("unrestorable-field", check)
