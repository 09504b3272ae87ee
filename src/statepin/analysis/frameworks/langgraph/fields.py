"""Reads a field as LangGraph does: a channel anywhere in `Annotated`, or else a function in last place."""

from statepin.analysis.frameworks.langgraph.prebuilt import INT, built_in_state
from statepin.analysis.resolve.values import (
    Arguments,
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
from statepin.model.schema import (
    Field,
    InactiveReducer,
    Inactivity,
    Reducer,
    ReducerKind,
    Schema,
    Storage,
)
from statepin.model.types import Type, TypeKind

_MANAGED = {"RemainingSteps": INT, "IsLastStep": Type(TypeKind.NAMED, "bool")}
_STORAGE = {"EphemeralValue": Storage.TRANSIENT, "UntrackedValue": Storage.UNSAVED}
_HARMLESS_PACKAGES = ("pydantic", "typing", "annotated_types", "langchain", "dataclasses")
_TAKING_THE_LAST = ("AnyValue", "LastValueAfterFinish")


class ChannelRules(FieldRules):
    """LangGraph's own state classes, and the meaning of a field's metadata."""

    def foreign_schema(self, name: str) -> Schema | None:
        return built_in_state(name)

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
                has_no_start = field.type.kind in (TypeKind.UNION, TypeKind.ANY)
                reshapes = has_no_start and self.reducers.reshapes(last)
                reducer = reducer._replace(reshapes=reshapes, in_qualifier=last in markings.qualified)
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
        options = value.arguments if isinstance(value, Call) else Arguments()
        field = field._replace(storage=_STORAGE.get(channel, Storage.SAVED))
        flag = self.resolver.constants(options.value(1, "guard", "accumulate"))
        if channel == "LastValue" or (channel in _STORAGE and flag != [False]):
            return field
        if channel == "BinaryOperatorAggregate" and (operator := options.get(1, "operator")):
            reducer = self.reducers.read(operator, field.type)
            return field._replace(reducer=reducer, understood=reducer is not None)
        if channel == "DeltaChannel" and (operator := options.get(0, "reducer")):
            return field._replace(reducer=self.reducers.read_batched(operator, field.type))
        kind = ReducerKind.REPLACE if channel in (*_TAKING_THE_LAST, *_STORAGE) else ReducerKind.OTHER
        if channel == "Topic" and flag == [True]:
            kind = ReducerKind.ADDITIVE
        return field._replace(reducer=Reducer(channel, "", kind, item.site.location, starts_filled=False))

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
