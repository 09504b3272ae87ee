"""Reads a field as LangGraph does: a channel anywhere in `Annotated`, or else a function in last place."""

from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    External,
    Instance,
    Located,
    Mapping,
    Operation,
)
from statepin.analysis.schemas.annotated import Markings
from statepin.analysis.schemas.fields import FieldRules, unburying
from statepin.model.finding import Edit
from statepin.model.location import Location
from statepin.model.schema import (
    Field,
    InactiveReducer,
    Inactivity,
    Reducer,
    ReducerKind,
    Schema,
    SchemaKind,
    Storage,
)
from statepin.model.types import ANY, Type, TypeKind

_INT = Type(TypeKind.NAMED, "int")
_MANAGED = {"RemainingSteps": _INT, "IsLastStep": Type(TypeKind.NAMED, "bool")}
_STORAGE = {"EphemeralValue": Storage.TRANSIENT, "UntrackedValue": Storage.UNSAVED}
_HARMLESS_PACKAGES = ("pydantic", "typing", "annotated_types", "langchain", "dataclasses")
_NOWHERE = Location("", 0, 0, 0, 0, 0)


def _prebuilt(module: str, name: str, kind: SchemaKind, *others: Field) -> Schema:
    messages = Type(TypeKind.NAMED, "list", (Type(TypeKind.NAMED, "langchain_core.messages.AnyMessage"),))
    reducer = Reducer("add_messages", "add_messages", ReducerKind.MESSAGES, _NOWHERE)
    fields = (
        Field("messages", messages, None, name, reducer=reducer),
        *(each._replace(owner=name) for each in others),
    )
    return Schema(f"{module}.{name}", name, kind, None, module, name, fields)


_STEPS = Field("remaining_steps", _INT, None, "", required=False, storage=Storage.MANAGED)
_RESPONSE = Field("structured_response", ANY, None, "", required=False)
_JUMP = Field("jump_to", ANY, None, "", required=False, storage=Storage.TRANSIENT)
_REACT = "langgraph.prebuilt.chat_agent_executor"
AGENT_STATE = _prebuilt("langchain.agents", "AgentState", SchemaKind.TYPED_DICT, _JUMP, _RESPONSE)
REACT_STATE = _prebuilt(_REACT, "AgentState", SchemaKind.TYPED_DICT, _STEPS)
REACT_RESPONSE_STATE = _prebuilt(
    _REACT, "AgentStateWithStructuredResponse", SchemaKind.TYPED_DICT, _STEPS, _RESPONSE
)
_PREBUILT = {
    (schema.module.partition(".")[0], schema.name): schema
    for schema in (
        AGENT_STATE,
        REACT_STATE,
        REACT_RESPONSE_STATE,
        _prebuilt("langgraph.graph", "MessagesState", SchemaKind.TYPED_DICT),
        _prebuilt(_REACT, "AgentStatePydantic", SchemaKind.PYDANTIC, _STEPS),
        _prebuilt(_REACT, "AgentStateWithStructuredResponsePydantic", SchemaKind.PYDANTIC, _STEPS, _RESPONSE),
    )
}


class ChannelRules(FieldRules):
    """LangGraph's own state classes, and the meaning of a field's metadata."""

    def foreign_schema(self, name: str) -> Schema | None:
        return _PREBUILT.get((name.partition(".")[0], name.rpartition(".")[2]))

    def with_reducer(self, field: Field, markings: Markings, annotation: Located) -> Field:
        core = self.resolver.external_name(markings.core)
        if core.startswith("langgraph.") and (managed := _MANAGED.get(core.rpartition(".")[2])):
            return field._replace(type=managed, storage=Storage.MANAGED, required=False)
        for item in markings.metadata:
            if found := self._with_channel(field, item):
                return found
        if markings.metadata:
            *others, last = markings.metadata
            if reducer := self.reducers.read(last, field.type):
                return field._replace(reducer=reducer)
            if not self._is_inert(last):
                return field._replace(understood=False)
            for item in reversed(others):
                if reducer := self.reducers.read_misplaced(item, field.type):
                    inactive = InactiveReducer(
                        reducer, Inactivity.NOT_LAST, _moving_last(item, markings, annotation)
                    )
                    return field._replace(inactive_reducer=inactive)
        for buried in reversed(markings.buried):
            if reducer := self.reducers.read_misplaced(buried.item, field.type):
                inactive = InactiveReducer(reducer, buried.cause, unburying(buried, annotation))
                return field._replace(inactive_reducer=inactive)
        return field

    def _with_channel(self, field: Field, item: Located) -> Field | None:
        value = self.resolver.only(item.value)
        name = (
            self.resolver.called_name(value)
            if isinstance(value, Call)
            else self.resolver.external_name(value)
        )
        if name.startswith("langgraph.managed"):
            return field._replace(storage=Storage.MANAGED, required=False)
        if not name.startswith("langgraph.channels"):
            return None
        channel = name.rpartition(".")[2]
        if channel in _STORAGE or channel == "LastValue":
            return field._replace(storage=_STORAGE.get(channel, Storage.SAVED))
        operator = value.arguments.get(1, "operator") if isinstance(value, Call) else None
        if channel == "BinaryOperatorAggregate" and operator:
            reducer = self.reducers.read(operator, field.type)
            return field._replace(reducer=reducer, understood=reducer is not None)
        kind = ReducerKind.REPLACE if channel == "AnyValue" else ReducerKind.OTHER
        return field._replace(reducer=Reducer(channel, "", kind, item.site.location))

    def _is_inert(self, item: Located) -> bool:
        """Whether metadata is sure to be neither a reducer nor a channel."""
        value = self.resolver.only(item.value)
        if isinstance(value, Call | External):
            name = self.resolver.called_name(value) or self.resolver.external_name(value)
            return name.startswith(_HARMLESS_PACKAGES) or name == "builtins.Ellipsis"
        if isinstance(value, Instance):
            return not value.of.bases.positional
        return isinstance(value, Const | Operation | Collection | Mapping)


def _moving_last(item: Located, markings: Markings, annotation: Located) -> Edit | None:
    after = markings.metadata[markings.metadata.index(item) + 1 :]
    whole = annotation.site
    span = item.site._replace(end=after[-1].site.end)
    inside = all(whole.contains(each.site) for each in (item, *after))
    between = whole.file.text[item.site.end : after[0].site.start]
    if not inside or between.strip() != ",":
        return None
    return Edit(span.location, whole.file.text[after[0].site.start : span.end] + between + item.site.text)
