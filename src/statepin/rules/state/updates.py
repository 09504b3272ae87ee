"""Questions and words about reducers, which several rules share."""

from statepin.model.schema import Field, ReducerKind


def has_reducer(field: Field, kind: ReducerKind) -> bool:
    return field.reducer is not None and field.reducer.kind is kind


def reducer_name(field: Field) -> str:
    return field.reducer.name if field.reducer else "no reducer"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
