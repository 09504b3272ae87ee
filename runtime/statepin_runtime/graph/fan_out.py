"""A node that runs one subgraph many times, side by side, and collects the results in order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Generic, Literal, get_origin

from .cause_chain import category_of
from .concurrency import is_being_cancelled, run_each
from .context import Scope, current_scope
from .dispatch import Dispatch, InnerDispatch, Suspending, Update
from .engine import run_frame
from .errors import (
    FanOutCountModeAmbiguous,
    FanOutDegradedUpdateMissingCollectField,
    FanOutEmpty,
    FanOutFieldNotList,
    FanOutInvalidConcurrency,
    FanOutInvalidCount,
    MappingReferencesUndeclaredField,
    NodeException,
    SuspensionInUnsupportedContext,
)
from .events import FanOutEventConfig
from .fan_out_results import Outcome, ResultCodec
from .field_types import alternatives
from .frames import Frame
from .merging import check_contribution
from .middleware import FailureIsolationMiddleware, Middleware, RetryMiddleware, TimingMiddleware
from .nodes import Graph, Node
from .progress import InstanceTracker
from .projection import ChildT, FieldMapping, ParentT, require_fields
from .state import State, validated

CountResolver = Callable[[Any], int]
ConcurrencyResolver = Callable[[Any], int | None]

_BUNDLED_MIDDLEWARE = (RetryMiddleware, TimingMiddleware, FailureIsolationMiddleware)


@dataclass(frozen=True)
class FanOutConfig:
    subgraph: Graph[Any]
    collect_field: str
    target_field: str
    items_field: str | None = None
    item_field: str | None = None
    count: int | CountResolver | None = None
    concurrency: int | ConcurrencyResolver | None = 10
    error_policy: Literal["fail_fast", "collect"] = "fail_fast"
    on_empty: Literal["raise", "noop"] = "raise"
    count_field: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    extra_outputs: Mapping[str, str] = field(default_factory=dict)
    instance_middleware: tuple[Middleware, ...] = ()
    errors_field: str | None = None
    subgraph_identity: str | None = None


@dataclass(frozen=True)
class FanOutNode(Node[ParentT], Generic[ParentT, ChildT]):
    name: str
    config: FanOutConfig
    middleware: tuple[Middleware, ...] = ()

    @cached_property
    def results(self) -> ResultCodec:
        config = self.config
        return ResultCodec(config.subgraph.state_cls, config.collect_field, config.extra_outputs.values())

    @cached_property
    def _outputs(self) -> dict[str, str]:
        return {self.config.target_field: self.config.collect_field, **self.config.extra_outputs}

    def subgraphs(self) -> Iterable[Graph[Any]]:
        return (self.config.subgraph,)

    def _count_in(self, state: State) -> int:
        config = self.config
        if config.items_field is not None:
            return len(getattr(state, config.items_field) or ())
        count = config.count(state) if callable(config.count) else config.count
        if not isinstance(count, int) or count < 0:
            raise FanOutInvalidCount(self.name, count, state)
        return count

    def misfits(self, parent: Graph[Any], outcome: Outcome) -> Iterator[tuple[str, Exception]]:
        """Each of the parent's fields that can no longer take a saved result, with the reason."""
        # The user's own middleware may rewrite the update on its way.
        layers = parent.middleware + self.middleware
        if outcome.error is not None or not all(type(layer) in _BUNDLED_MIDDLEWARE for layer in layers):
            return
        for outer, inner in self._outputs.items():
            try:
                check_contribution(parent.state_cls, outer, parent.reducers[outer], outcome.values[inner])
            except Exception as error:
                yield outer, error

    async def execute(self, dispatch: Dispatch, frame: Frame, state: ParentT) -> Update:
        config = self.config
        count = self._count_in(state)
        limit = config.concurrency(state) if callable(config.concurrency) else config.concurrency
        if limit is not None and not (isinstance(limit, int) and limit > 0):
            raise FanOutInvalidConcurrency(self.name, limit, state)
        resolved = FanOutEventConfig(count, limit, config.error_policy, self.name)
        with dispatch.calls.begin(state) as call:
            body = partial(self._run_instances, dispatch.scope, frame, call, resolved)
            return await dispatch.attempt(body, state, fan_out_config=resolved)

    async def _run_instances(
        self, scope: Scope, frame: Frame, call: str, resolved: FanOutEventConfig, state: State
    ) -> Update:
        config, count, journal = self.config, resolved.item_count, scope.journal
        visit = scope.visit_at(frame)
        progress = journal.fan_outs.enter(scope.place, self.name, call, visit, count) if journal else None
        if count == 0 and config.on_empty == "raise":
            raise FanOutEmpty(self.name, state)
        outcomes = dict(progress.restored_outcomes) if progress else {}

        async def run_instance(index: int) -> None:
            tracker = InstanceTracker(progress, index) if progress else None
            inner = scope.descend(
                frame,
                self.name,
                config.subgraph,
                call=call,
                fan_out_index=index,
                identity=config.subgraph_identity,
                instance=tracker,
            )
            if config.error_policy == "collect":
                inner.obstacle_to_suspending = (
                    f'inside fan-out {self.name!r}, whose error_policy is "collect"'
                )
            current_scope.set(inner)
            try:
                outcomes[index] = await self._run_instance(InnerDispatch(inner), state, index)
            except Suspending as suspending:
                suspending.leave_concurrent_node(self._fan_in(outcomes, count), fan_out_index=index)
                raise
            except SuspensionInUnsupportedContext:
                raise
            except Exception as error:
                # A node may turn its cancellation into an error, which is no result to record.
                if config.error_policy == "fail_fast" or is_being_cancelled():
                    raise NodeException(self.name, error, state) from error
                category = category_of(error) or NodeException.category
                outcomes[index] = Outcome({}, error={"fan_out_index": str(index), "category": category})
            if journal and tracker:
                journal.instance_completed(tracker, outcomes[index], self.results)
                await InnerDispatch(inner).save(journal, frame.state)

        await run_each(run_instance, [i for i in range(count) if i not in outcomes], resolved.concurrency)
        return self._fan_in(outcomes, count)

    async def _run_instance(self, dispatch: Dispatch, state: State, index: int) -> Outcome:
        config, graph, scope = self.config, self.config.subgraph, dispatch.scope
        produced: dict[str, Any] = {}

        async def run_subgraph(first_state: State) -> Update:
            if scope.instance and scope.journal:
                scope.journal.instance_started(scope.instance)
            with dispatch.calls.begin(first_state) as call:
                final = await run_frame(graph, graph.first_frame(first_state), scope.in_instance_call(call))
            produced.update({name: getattr(final, name) for name in self.results.fields})
            return dict(produced)

        values = {inner: getattr(state, outer) for inner, outer in config.inputs.items()}
        if config.items_field is not None and config.item_field is not None:
            values[config.item_field] = getattr(state, config.items_field)[index]
        first_state = validated(graph.state_cls, values, f"instance {index} of fan-out {self.name!r}")
        update = await dispatch.through(config.instance_middleware, run_subgraph, first_state)
        result = {name: update.get(name) for name in self.results.fields}
        replaced = tuple(
            name for name in result if name not in produced or result[name] is not produced[name]
        )
        return Outcome(result, replaced_fields=replaced)

    def _fan_in(self, by_index: Mapping[int, Outcome], count: int) -> Update:
        config, outcomes = self.config, [by_index[index] for index in sorted(by_index)]
        successes = [outcome.values for outcome in outcomes if outcome.error is None]
        update: dict[str, Any] = {
            outer: [values[inner] for values in successes] for outer, inner in self._outputs.items()
        }
        if config.errors_field is not None:
            update[config.errors_field] = [outcome.error for outcome in outcomes if outcome.error is not None]
        if config.count_field is not None:
            update[config.count_field] = count
        return update

    def check(self, parent: type[State]) -> Iterable[str]:
        config, child = self.config, self.config.subgraph.state_cls
        if (config.items_field is None) == (config.count is None):
            raise FanOutCountModeAmbiguous(self.name, "give exactly one of items_field and count")
        if (config.items_field is None) != (config.item_field is None):
            raise FanOutCountModeAmbiguous(self.name, "items_field and item_field go together")
        for option in ("items_field", "target_field", "count_field", "errors_field"):
            require_fields(parent, [getattr(config, option)], direction=f"fan_out.{option}", side="parent")
        if config.items_field and not _may_be(parent.model_fields[config.items_field].annotation, list):
            raise FanOutFieldNotList(self.name, config.items_field)
        for option in ("item_field", "collect_field"):
            require_fields(child, [getattr(config, option)], direction=f"fan_out.{option}", side="subgraph")
        if config.count_field and not _may_be(parent.model_fields[config.count_field].annotation, int):
            raise MappingReferencesUndeclaredField(
                direction="fan_out.count_field", side="parent", field_name=config.count_field, kind="an int"
            )
        for layer in config.instance_middleware:
            degraded = layer.degraded_update if isinstance(layer, FailureIsolationMiddleware) else None
            if isinstance(degraded, Mapping) and config.collect_field not in degraded:
                raise FanOutDegradedUpdateMissingCollectField(self.name, config.collect_field)

        extras = FieldMapping[Any, Any](config.inputs, config.extra_outputs)
        extras.validate(parent, child)
        seeds = {config.inputs.get(config.collect_field)}
        if config.item_field == config.collect_field:
            seeds.add(config.items_field)
        return extras.round_tripped_parent_fields() | ({config.target_field} & seeds)


def _may_be(annotation: Any, kind: type) -> bool:
    origins = [get_origin(member) or member for member, _ in alternatives(annotation)]
    return any(
        origin in (Any, Sequence) or (isinstance(origin, type) and issubclass(origin, kind))
        for origin in origins
    )
