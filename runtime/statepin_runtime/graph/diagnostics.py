"""Warnings about graphs that run, but likely not as their author meant."""


class CompileWarning(UserWarning):
    category: str


class ProjectionReducerRoundTrip(CompileWarning):
    category = "projection_reducer_round_trip"

    def __init__(self, *, field_name: str, reducer_name: str, node_name: str | None = None) -> None:
        super().__init__(
            f"node {node_name!r} passes field {field_name!r} into a subgraph and merges it back, "
            f"so reducer {reducer_name} is applied to the same value twice"
        )
        self.field_name = field_name
        self.reducer_name = reducer_name
        self.node_name = node_name


class UndeclaredFieldsWarning(UserWarning):
    """A subclass instance has fields that the declared class lacks, so no checkpoint holds them."""

    def __init__(self, declared: type, actual: type, fields: list[str]) -> None:
        super().__init__(
            f"the graph declares {declared.__name__} but was given a {actual.__name__}; "
            f"a resume will drop {', '.join(map(repr, fields))}"
        )
        self.fields = fields
