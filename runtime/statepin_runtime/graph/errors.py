"""What can go wrong in building and running a graph. Each `category` is a stable identifier."""

from typing import Any

from ..checkpoint.errors import CategorisedError


class RunAborted(BaseException):
    """Carries a checkpoint error out of the graph. Like a cancellation, middleware can't swallow it."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error


class GraphError(CategorisedError):
    """The base of the errors in building and running a graph."""


class CompileError(GraphError):
    """The graph is malformed. Raised by the builder, before any node runs."""


class NoDeclaredEntry(CompileError):
    category = "no_declared_entry"

    def __init__(self) -> None:
        super().__init__("the graph has no entry node; call set_entry()")


class UnreachableNode(CompileError):
    category = "unreachable_node"

    def __init__(self, node_name: str) -> None:
        super().__init__(f"no edge leads from the entry to node {node_name!r}")
        self.node_name = node_name


class DanglingEdge(CompileError):
    category = "dangling_edge"

    def __init__(self, source: str, target: str) -> None:
        super().__init__(f"the edge {source!r} -> {target!r} names a node that is not declared")
        self.source = source
        self.target = target


class MultipleOutgoingEdges(CompileError):
    category = "multiple_outgoing_edges"

    def __init__(self, source: str) -> None:
        super().__init__(f"node {source!r} has more than one outgoing edge; use one conditional edge")
        self.source = source


class ConflictingReducers(CompileError):
    category = "conflicting_reducers"

    def __init__(self, field_name: str) -> None:
        super().__init__(f"field {field_name!r} declares more than one reducer")
        self.field_name = field_name


class ReducerConfigurationInvalid(CompileError):
    category = "reducer_configuration_invalid"


class MappingReferencesUndeclaredField(CompileError):
    category = "mapping_references_undeclared_field"

    def __init__(self, *, direction: str, side: str, field_name: str, kind: str = "a field") -> None:
        super().__init__(f"{direction} names {field_name!r}, which is not {kind} of the {side} state")
        self.direction = direction
        self.side = side
        self.field_name = field_name


class ConflictingProjectionForms(CompileError):
    category = "conflicting_projection_forms"

    def __init__(self, *, node_name: str | None = None) -> None:
        super().__init__(f"node {node_name!r} projects both by same-name sets and by inputs or outputs")
        self.node_name = node_name


class FanOutCountModeAmbiguous(CompileError):
    category = "fan_out_count_mode_ambiguous"

    def __init__(self, node_name: str, message: str) -> None:
        super().__init__(f"fan-out {node_name!r}: {message}")
        self.node_name = node_name


class FanOutFieldNotList(CompileError):
    category = "fan_out_field_not_list"

    def __init__(self, node_name: str, field_name: str) -> None:
        super().__init__(f"fan-out {node_name!r}: field {field_name!r} is not a list")
        self.node_name = node_name
        self.field_name = field_name


class FanOutDegradedUpdateMissingCollectField(CompileError):
    category = "fan_out_degraded_update_missing_collect_field"

    def __init__(self, node_name: str, collect_field: str) -> None:
        super().__init__(f"fan-out {node_name!r}: degraded_update must give a value for {collect_field!r}")
        self.node_name = node_name
        self.collect_field = collect_field


class ParallelBranchesNoBranches(CompileError):
    category = "parallel_branches_no_branches"

    def __init__(self, node_name: str) -> None:
        super().__init__(f"node {node_name!r} has no branches")
        self.node_name = node_name


class ParallelBranchesInvalidBranchSpec(CompileError):
    category = "parallel_branches_invalid_branch_spec"

    def __init__(self, node_name: str, branch_name: str, reason: str) -> None:
        super().__init__(f"branch {branch_name!r} of node {node_name!r}: {reason}")
        self.node_name = node_name
        self.branch_name = branch_name


class RuntimeGraphError(GraphError):
    invocation_id: str | None = None
    """The run that failed, and so the id to resume."""


class NodeException(RuntimeGraphError):
    category = "node_exception"

    def __init__(self, node_name: str, cause: BaseException, recoverable_state: Any) -> None:
        super().__init__(f"node {node_name!r} raised {type(cause).__name__}: {cause}")
        self.node_name = node_name
        self.recoverable_state = recoverable_state
        self.__cause__ = cause


class ParallelBranchesBranchFailed(NodeException):
    category = "parallel_branches_branch_failed"

    def __init__(
        self, node_name: str, cause: BaseException, recoverable_state: Any, *, branch_name: str
    ) -> None:
        super().__init__(node_name, cause, recoverable_state)
        self.args = (f"branch {branch_name!r} of {self}",)
        self.branch_name = branch_name


class FanOutEmpty(NodeException):
    fan_out_category = "fan_out_empty"

    def __init__(self, node_name: str, recoverable_state: Any) -> None:
        cause = ValueError('there is nothing to fan out over; pass on_empty="noop" to allow that')
        super().__init__(node_name, cause, recoverable_state)


class FanOutInvalidCount(NodeException):
    fan_out_category = "fan_out_invalid_count"

    def __init__(self, node_name: str, returned: object, recoverable_state: Any) -> None:
        cause = ValueError(f"count must be an int of 0 or more, got {returned!r}")
        super().__init__(node_name, cause, recoverable_state)
        self.returned = returned


class FanOutInvalidConcurrency(NodeException):
    fan_out_category = "fan_out_invalid_concurrency"

    def __init__(self, node_name: str, returned: object, recoverable_state: Any) -> None:
        cause = ValueError(f"concurrency must be None or an int of 1 or more, got {returned!r}")
        super().__init__(node_name, cause, recoverable_state)
        self.returned = returned


class EdgeException(RuntimeGraphError):
    category = "edge_exception"

    def __init__(self, source_node: str, cause: BaseException, recoverable_state: Any) -> None:
        super().__init__(f"the edge from {source_node!r} raised {type(cause).__name__}: {cause}")
        self.source_node = source_node
        self.recoverable_state = recoverable_state
        self.__cause__ = cause


class ReducerError(RuntimeGraphError):
    category = "reducer_error"

    def __init__(
        self,
        field_name: str,
        reducer_name: str,
        producing_node: str,
        cause: BaseException,
        recoverable_state: Any,
    ) -> None:
        super().__init__(
            f"reducer {reducer_name} of field {field_name!r} raised {type(cause).__name__} "
            f"on the update from node {producing_node!r}: {cause}"
        )
        self.field_name = field_name
        self.reducer_name = reducer_name
        self.producing_node = producing_node
        self.recoverable_state = recoverable_state
        self.__cause__ = cause


class RoutingError(RuntimeGraphError):
    category = "routing_error"

    def __init__(
        self, source_node: str, returned: object, recoverable_state: Any, problem: str | None = None
    ) -> None:
        problem = problem or f"routes to {returned!r}, which is neither a node nor END"
        super().__init__(f"node {source_node!r} {problem}")
        self.source_node = source_node
        self.returned = returned
        self.recoverable_state = recoverable_state


class StateValidationError(RuntimeGraphError):
    category = "state_validation_error"

    def __init__(self, message: str, fields: list[str], cause: BaseException | None = None) -> None:
        super().__init__(message)
        self.fields = fields
        self.__cause__ = cause


class SuspensionInUnsupportedContext(RuntimeGraphError):
    """`suspend` was called where a run can't wait. No fallback or error policy hides it."""

    category = "suspension_in_unsupported_context"

    def __init__(self, where: str) -> None:
        super().__init__(f"suspend() can't be called {where}")
