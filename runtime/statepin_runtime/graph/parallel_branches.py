"""A node that runs different subgraphs or functions side by side, and merges them in declared order."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, Literal

from ..checkpoint.values import fields_of
from .cause_chain import category_of
from .chain import Middleware
from .concurrency import run_each
from .context import Scope, current_scope
from .dispatch import Dispatch, InnerDispatch, Suspending, Update
from .engine import run_frame
from .errors import (
    NodeException,
    ParallelBranchesBranchFailed,
    ParallelBranchesInvalidBranchSpec,
    ParallelBranchesNoBranches,
    SuspensionInUnsupportedContext,
)
from .events import ParallelBranchesEventConfig
from .frames import Frame
from .merging import Contributions
from .nodes import Graph, Node
from .projection import ChildT, FieldMapping, ParentT, require_fields
from .state import State
from .suspension import call_node

BranchCallable = Callable[[Any], Awaitable[Mapping[str, Any]]]


@dataclass(frozen=True)
class BranchSpec(Generic[ChildT]):
    """Either a `subgraph` with its `inputs` and `outputs`, or a `call` on the parent's state."""

    subgraph: Graph[ChildT] | None = None
    call: BranchCallable | None = None
    when: Callable[[Any], bool] | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)
    middleware: tuple[Middleware, ...] = ()


@dataclass(frozen=True)
class ParallelBranchesNode(Node[ParentT]):
    name: str
    branches: Mapping[str, BranchSpec[Any]]
    error_policy: Literal["fail_fast", "collect"] = "fail_fast"
    errors_field: str | None = None
    middleware: tuple[Middleware, ...] = ()

    def subgraphs(self) -> Iterable[Graph[Any]]:
        return [spec.subgraph for spec in self.branches.values() if spec.subgraph is not None]

    async def execute(self, dispatch: Dispatch, frame: Frame, state: ParentT) -> Update:
        chosen = [name for name, spec in self.branches.items() if spec.when is None or spec.when(state)]
        config = ParallelBranchesEventConfig(tuple(self.branches), len(chosen), self.error_policy, self.name)
        body = partial(self._run_branches, dispatch.scope, frame, chosen)
        return await dispatch.attempt(body, state, parallel_branches_config=config)

    async def _run_branches(self, scope: Scope, frame: Frame, chosen: list[str], state: State) -> Update:
        updates: dict[str, Update] = {}
        errors: dict[str, dict[str, str]] = {}
        if self.error_policy == "collect":
            obstacle = f'inside parallel branches {self.name!r}, whose error_policy is "collect"'
            scope = replace(scope, obstacle_to_suspending=obstacle)

        def finished() -> list[Update]:
            return [updates[name] for name in chosen if name in updates]

        async def run_branch(name: str) -> None:
            spec = self.branches[name]
            try:
                if spec.subgraph is not None:
                    inner = scope.descend(frame, self.name, spec.subgraph, branch_name=name)
                    updates[name] = await _run_subgraph(spec, spec.subgraph, inner, state)
                elif spec.call is not None:
                    inner = replace(scope, branch_name=name)
                    updates[name] = await _run_call(spec, spec.call, inner, name, state)
            except Suspending as suspending:
                suspending.leave_concurrent_node(_combine(finished()), branch_name=name)
                raise
            except SuspensionInUnsupportedContext:
                raise
            except Exception as error:
                if self.error_policy == "fail_fast":
                    raise ParallelBranchesBranchFailed(self.name, error, state, branch_name=name) from error
                errors[name] = {
                    "branch_name": name,
                    "category": category_of(error) or NodeException.category,
                    "message": str(error),
                    "cause_type": type(error.__cause__ or error).__name__,
                }

        await run_each(run_branch, chosen, None)
        ordered = finished()
        if errors and self.errors_field is not None:
            ordered.append({self.errors_field: [errors[name] for name in chosen if name in errors]})
        return _combine(ordered)

    def check(self, parent: type[State]) -> Iterable[str]:
        if not self.branches:
            raise ParallelBranchesNoBranches(self.name)
        require_fields(parent, [self.errors_field], direction="parallel_branches.errors_field", side="parent")
        round_tripped: set[str] = set()
        for name, spec in self.branches.items():
            if not name:
                raise ValueError(f"node {self.name!r} has a branch with an empty name")
            if (spec.subgraph is None) == (spec.call is None):
                raise ParallelBranchesInvalidBranchSpec(
                    self.name, name, "give exactly one of subgraph and call"
                )
            if spec.subgraph is not None:
                mapping = FieldMapping[Any, Any](spec.inputs, spec.outputs)
                mapping.validate(parent, spec.subgraph.state_cls)
                round_tripped |= mapping.round_tripped_parent_fields()
            elif spec.inputs or spec.outputs:
                raise ParallelBranchesInvalidBranchSpec(self.name, name, "a call has no inputs or outputs")
        return round_tripped


async def _run_subgraph(spec: BranchSpec[Any], graph: Graph[Any], scope: Scope, state: State) -> Update:
    async def run(first_state: State) -> Update:
        return fields_of(await run_frame(graph, graph.first_frame(first_state), scope))

    current_scope.set(scope)
    first_state = FieldMapping[Any, Any](spec.inputs, spec.outputs).project_in(state, graph.state_cls)
    values = await InnerDispatch(scope).through(spec.middleware, run, first_state)
    return {outer: values[inner] for outer, inner in spec.outputs.items() if inner in values}


async def _run_call(
    spec: BranchSpec[Any], call: BranchCallable, scope: Scope, name: str, state: State
) -> Update:
    dispatch = Dispatch(scope, name, is_step=True, runs_graphs=False)
    try:
        body = partial(dispatch.attempt, partial(call_node, dispatch, call))
        update = await dispatch.through(spec.middleware, body, state)
    except Suspending as suspending:
        suspending.dispatches.append(dispatch)
        raise
    except Exception as error:
        dispatch.report_outcome(None, dispatch.as_graph_error(error, state))
        raise
    # Nothing is merged until every branch has ended.
    dispatch.report_outcome(state)
    return update


def _combine(updates: Iterable[Update]) -> Update:
    by_field: dict[str, list[Any]] = {}
    for update in updates:
        for name, value in update.items():
            by_field.setdefault(name, []).append(value)
    return {name: vs[0] if len(vs) == 1 else Contributions(tuple(vs)) for name, vs in by_field.items()}
