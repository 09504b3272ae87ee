"""Reads a field as OpenArmature does: only its own `Reducer` objects count, anywhere in `Annotated`."""

from statepin.analysis.resolve import objects
from statepin.analysis.resolve.values import Call, Const, External, Instance, Located
from statepin.analysis.schemas.annotated import Markings
from statepin.analysis.schemas.fields import FieldRules, unburying
from statepin.model.schema import (
    Field,
    InactiveReducer,
    Inactivity,
    Reducer,
    ReducerKind,
    Schema,
    SchemaKind,
    Version,
)

_BUILT_IN = {
    "append": ReducerKind.ADDITIVE,
    "concat_flatten": ReducerKind.ADDITIVE,
    "bounded_append": ReducerKind.ADDITIVE,
    "merge": ReducerKind.MERGE,
    "merge_all": ReducerKind.MERGE,
    "last_write_wins": ReducerKind.REPLACE,
}


class StateRules(FieldRules):
    """The `State` class, and the meaning of a field's metadata."""

    package = "openarmature"
    takes_plain_functions = False
    sees_through: tuple[Inactivity, ...] = ()

    def foreign_schema(self, name: str) -> Schema | None:
        if not (self._is_ours(name) and name.endswith(".State")):
            return None
        key = f"{self.package}.State"
        return Schema(
            key,
            "State",
            SchemaKind.PYDANTIC,
            None,
            version=Version(""),
            framework=self.package,
            extra="forbid",
        )

    def with_reducer(self, field: Field, markings: Markings, annotation: Located) -> Field:
        for item in markings.metadata:
            if reducer := self._working(item, field):
                return field._replace(reducer=reducer)
        for buried in markings.buried:
            if reducer := self._working(buried.item, field):
                if buried.cause in self.sees_through:
                    return field._replace(reducer=reducer)
                inactive = InactiveReducer(reducer, buried.cause, unburying(buried, annotation))
                return field._replace(inactive_reducer=inactive)
        for item in (*markings.metadata, *[each.item for each in markings.buried]):
            # A lower-case name from another package may well be a `Reducer` object.
            if reducer := self.reducers.read_misplaced(item, field.type):
                return field._replace(inactive_reducer=InactiveReducer(reducer, Inactivity.PLAIN_FUNCTION))
        return field._replace(
            understood=field.understood and not any(map(self._may_reduce, markings.metadata))
        )

    def _may_reduce(self, item: Located) -> bool:
        value = self.resolver.only(item.value)
        name = (
            self.resolver.called_name(value)
            if isinstance(value, Call)
            else self.resolver.external_name(value)
        )
        return not (isinstance(value, Const) or name.startswith(("pydantic", "annotated_types", "typing")))

    def _is_ours(self, name: str) -> bool:
        return name.partition(".")[0] == self.package

    def _working(self, item: Located, field: Field) -> Reducer | None:
        resolver = self.resolver
        value = resolver.only(item.value)
        name = resolver.called_name(value) if isinstance(value, Call) else resolver.external_name(value)
        if self._is_ours(name):
            short = name.rpartition(".")[2]
            kind = _BUILT_IN.get(short, ReducerKind.OTHER)
            takes = () if kind is ReducerKind.REPLACE else ("dict",) if short == "merge" else ("list",)
            return Reducer(short, short, kind, item.site.location, takes=takes if short in _BUILT_IN else ())
        if isinstance(value, Instance):
            bases = objects.resolution_order(resolver, value.of)
            if any(isinstance(each, External) and each.name.endswith(".Reducer") for each in bases):
                found = self.reducers.read(item, field.type)
                return found or Reducer(value.of.name, "", ReducerKind.OTHER, item.site.location)
        return self.reducers.read(item, field.type) if self.takes_plain_functions else None
