"""Warnings about graphs that run, but likely not as their author meant."""

import warnings
from collections.abc import Sequence
from contextlib import suppress


def warn_of_failed_callback(callback: str, error: BaseException) -> None:
    """Report an error in code that only watches a run, and so must not stop it."""
    # A filter may turn the warning into an error.
    with suppress(Warning):
        warnings.warn(f"{callback} raised {error!r}", RuntimeWarning, stacklevel=2)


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
    """A subclass instance adds or redeclares fields, but a checkpoint knows only the declared class."""

    def __init__(
        self, declared: type, actual: type, fields: list[str], redeclared: Sequence[str] = ()
    ) -> None:
        effects = [f"will drop {', '.join(map(repr, fields))}"] if fields else []
        if redeclared:
            names = ", ".join(map(repr, redeclared))
            effects.append(f"will read {names} as {declared.__name__} does, and may trim or refuse the value")
        super().__init__(
            f"the graph declares {declared.__name__} but was given a {actual.__name__}; "
            f"a resume {', and '.join(effects)}"
        )
        self.fields = fields
        self.redeclared = tuple(redeclared)


class RunReplacedWarning(UserWarning):
    """A new run was given the id of a stored run that could still have been resumed."""

    def __init__(self, invocation_id: str, status: str = "unfinished") -> None:
        payload = " and a signal_payload" if status == "suspended" else ""
        super().__init__(
            f"this run will replace the record of the {status} run {invocation_id!r}; "
            f"to go on with that one, pass resume_invocation={invocation_id!r}{payload}"
        )
        self.invocation_id = invocation_id


class RunRepeatedWarning(UserWarning):
    """`invoke` was asked to resume a run that has been resumed before."""

    def __init__(self, invocation_id: str) -> None:
        super().__init__(
            f"run {invocation_id!r} was resumed already, so this repeats what its successor did; "
            "graph.resume() refuses such a run"
        )
        self.invocation_id = invocation_id
