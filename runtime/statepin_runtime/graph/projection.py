"""Which fields cross between a graph and its subgraph."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, Protocol, TypeVar

from .errors import MappingReferencesUndeclaredField
from .state import State, validated

ParentT = TypeVar("ParentT", bound=State)
ChildT = TypeVar("ChildT", bound=State)
ParentT_contra = TypeVar("ParentT_contra", bound=State, contravariant=True)


class ProjectionStrategy(Protocol[ParentT_contra, ChildT]):
    """`compile()` also calls `validate(parent_cls, subgraph_state_cls)`, if there is one."""

    def project_in(self, parent_state: ParentT_contra, subgraph_state_cls: type[ChildT]) -> ChildT: ...

    def project_out(
        self, subgraph_final_state: ChildT, parent_state: ParentT_contra, subgraph_state_cls: type[ChildT]
    ) -> Mapping[str, Any]: ...


def require_fields(cls: type[State], names: Iterable[str | None], *, direction: str, side: str) -> None:
    for name in names:
        if name is not None and name not in cls.model_fields:
            raise MappingReferencesUndeclaredField(direction=direction, side=side, field_name=name)


class FieldMapping(Generic[ParentT, ChildT]):
    """Copies `inputs` in and `outputs` out. With no `outputs`, fields of the same name come out."""

    def __init__(self, inputs: Mapping[str, str], outputs: Mapping[str, str] | None) -> None:
        self._inputs = dict(inputs)
        self._outputs = None if outputs is None else dict(outputs)

    def project_in(self, parent_state: ParentT, subgraph_state_cls: type[ChildT]) -> ChildT:
        values = {inner: getattr(parent_state, outer) for inner, outer in self._inputs.items()}
        return validated(subgraph_state_cls, values, "the subgraph's first state")

    def project_out(
        self, subgraph_final_state: ChildT, parent_state: ParentT, subgraph_state_cls: type[ChildT]
    ) -> Mapping[str, Any]:
        outputs = self._outputs
        if outputs is None:
            parent_fields = type(parent_state).model_fields
            outputs = {name: name for name in subgraph_state_cls.model_fields if name in parent_fields}
        return {outer: getattr(subgraph_final_state, inner) for outer, inner in outputs.items()}

    def validate(self, parent_cls: type[ParentT], subgraph_state_cls: type[ChildT]) -> None:
        outputs = self._outputs or {}
        require_fields(subgraph_state_cls, self._inputs, direction="inputs", side="subgraph")
        require_fields(parent_cls, self._inputs.values(), direction="inputs", side="parent")
        require_fields(parent_cls, outputs, direction="outputs", side="parent")
        require_fields(subgraph_state_cls, outputs.values(), direction="outputs", side="subgraph")

    def round_tripped_parent_fields(self) -> set[str]:
        if self._outputs is None:
            return {outer for inner, outer in self._inputs.items() if inner == outer}
        return {outer for outer, inner in self._outputs.items() if self._inputs.get(inner) == outer}


class FieldNameMatching(FieldMapping[ParentT, ChildT]):
    """The default: nothing goes in, and fields of the same name come out."""

    def __init__(self) -> None:
        super().__init__({}, None)


class ExplicitMapping(FieldMapping[ParentT, ChildT]):
    """`inputs` maps subgraph fields to parent fields, and `outputs` parent fields to subgraph fields."""

    def __init__(
        self, *, inputs: Mapping[str, str] | None = None, outputs: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(inputs or {}, outputs)
        self.inputs = self._inputs
        self.outputs = self._outputs


class DeclaredSameName(FieldMapping[ParentT, ChildT]):
    """Exactly the named fields cross, each under its own name."""

    def __init__(self, *, in_fields: Iterable[str] = (), out_fields: Iterable[str] = ()) -> None:
        if isinstance(in_fields, str) or isinstance(out_fields, str):
            raise TypeError("in_fields and out_fields are collections of field names, not one name")
        super().__init__({name: name for name in in_fields}, {name: name for name in out_fields})
        self.in_fields = frozenset(self._inputs)
        self.out_fields = frozenset(self._outputs or ())
