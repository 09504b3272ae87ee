"""Verifies a state whose fields are stored apart, and put together anew for each node that runs."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from statepin.evolution.diff.loading import state_loading
from statepin.evolution.diff.needs import NeedKind, is_needed_to_build, needs_of, starts_filled
from statepin.model.graph import START, Graph, Node, Step
from statepin.model.location import Location
from statepin.model.route import FieldUse, Route
from statepin.model.schema import Field, Storage
from statepin.model.types import ANY
from statepin.store.records import OPAQUE, StoredFrame, StoredObject, Task
from statepin.store.verify.values import Mismatch, ValueChecker, ValuePlace
from statepin.store.verify.verdict import FIELD_ADDED, FIELD_REMOVED, Cause, Impact
from statepin.store.verify.whole_state import lost_by_rename, renamed


class PerFieldVerifier:
    """Checks the fields of all the threads that wait at the same nodes of one graph."""

    def __init__(self, graph: Graph, values: ValueChecker, route: Route) -> None:
        self._graph = graph
        self._values = values
        self._route = route
        self._start = start = route.start
        self._blind = not graph.nodes or not start <= {START, *(node.name for node in graph.nodes)}
        """Whether the node that runs next is out of sight."""
        self._views = {view.key: view for view in (graph.state, *(step.view for step in graph.steps)) if view}
        self._missing = cache(self._missing_cause)
        self._misread = cache(self._misread_cause)

    def causes(self, frame: StoredFrame) -> Iterator[Cause]:
        """Yields what goes wrong on a resume for each field that is missing or no longer fits."""
        graph = self._graph
        if not graph.typed:
            return
        stored = current_values(graph, frame)
        absent = [
            field for field in graph.fields if field.name not in stored and field.storage is Storage.SAVED
        ]
        # What a finished node wrote is applied when the rest of its step has run.
        pending = {name: value for name, value in frame.updates if not graph.field(name)}
        gone = [name for name in pending | stored if graph.all_keys_known and not graph.field(name)]
        wanted = [field for field in absent if gone and self._is_read(field.name)]
        old_names = {
            new: old for old, new in renamed(graph, self._values, pending | stored, gone, wanted).items()
        }
        for field in absent:
            cause = self._missing(field.name)
            if old := old_names.get(field.name):
                yield _as_rename(old, field, cause)
            elif cause:
                yield cause
        for name, value in stored.items():
            for view in self._views.values():
                if declared := view.field(name):
                    place = ValuePlace(name, state_loading(graph, view))
                    mismatches = self._values.check(value, declared.type, place)
                    yield from filter(
                        None, (self._misread(name, view.key, mismatch) for mismatch in mismatches)
                    )
        for name, value in frame.updates:
            if (plain := graph.field(name)) and not plain.reducer and stored.get(name) is not value:
                place = ValuePlace(name, state_loading(graph, graph.state))
                yield from filter(
                    None,
                    (
                        self._pending_misfit(plain, each)
                        for each in self._values.check(value, plain.type, place)
                    ),
                )
            if (reduced := graph.field(name)) and reduced.reducer:
                yield from self._unrebuilt(value, name, reduced.location)
        for task in frame.tasks:
            if task.sent and not task.done and task.node != START:
                yield from self._sent_causes(task)

    def _pending_misfit(self, field: Field, mismatch: Mismatch) -> Cause | None:
        if not (mismatch.raises or mismatch.outcome or self._graph.readers(field.name)):
            return None
        is_sure = (
            (mismatch.raises or mismatch.outcome)
            and not mismatch.doubtful
            and not self._graph.state.validators
        )
        effect = Impact.UNDECIDED if not is_sure else Impact.FAILS if mismatch.raises else Impact.LOSES
        return Cause(
            mismatch.rule, effect, f"in what a finished node wrote, {mismatch}", field.location, field.name
        )

    def _is_read(self, key: str) -> bool:
        def uses(step: Step) -> bool:
            return is_needed_to_build(step.view or self._graph.state, key) or _reads(self._graph, step, key)

        field = self._graph.field(key)
        return self._route.first_use(key, uses, kept=bool(field and field.reducer)) is not None

    def _missing_cause(self, key: str) -> Cause | None:
        graph = self._graph
        field = graph.field(key)
        if field is None:
            return None
        if starts_filled(graph, field):
            return self._ignored_default(field)
        if self._blind and is_needed_to_build(graph.state, key):
            message = f"`{key}` is missing, so {graph.state.name} can't be built"
            return Cause(FIELD_ADDED, Impact.FAILS, message, field.location, key, in_loading=True)
        use = self._route.first_use(key, lambda step: bool(needs_of(graph, step, key)))
        if use is None or use.step is None:
            return None
        need = needs_of(graph, use.step, key)[0]
        when = "" if use.sure else " if it is reached"
        if need.kind is NeedKind.READS:
            message, location = f"`{need.step}` will raise KeyError{when}", need.location
        else:
            message = f"{need.schema.name} can't be built for `{need.step}`{when}"
            location = field.location or need.schema.location
        if use.doubtful:
            message += ", unless a node whose writes can't be followed sets it first"
        effect = Impact.UNDECIDED if use.doubtful else Impact.FAILS
        in_loading = need.kind is NeedKind.LOADS and need.step in self._start
        return Cause(FIELD_ADDED, effect, f"`{key}` is missing, so {message}", location, key, in_loading)

    def _ignored_default(self, field: Field) -> Cause | None:
        default = field.default
        if not field.reducer or default is None or default.empty is not False or default.is_none:
            return None
        use = self._route.first_use(field.name, lambda step: _reads(self._graph, step, field.name))
        if use is None or use.step is None or use.doubtful:
            return None
        outcome = f"`{use.step.name}` gets it empty, and not its default"
        message = f"`{field.name}` is missing and has a reducer, so {outcome}"
        return Cause(FIELD_ADDED, Impact.LOSES, message, default.location, field.name)

    def _misread_cause(self, key: str, view_key: str, mismatch: Mismatch) -> Cause | None:
        graph, view = self._graph, self._views[view_key]
        field = view.field(key)
        location = (field and field.location) or view.location
        reduced = bool((in_force := graph.field(key)) and in_force.reducer)

        def find(uses: Callable[[Step], bool], by_caller: bool = False) -> FieldUse | None:
            if self._blind and view.key == graph.state.key and (mismatch.raises or by_caller):
                return FieldUse(None, sure=True)
            return self._route.first_use(
                key,
                lambda step: (step.view or graph.state).key == view.key and uses(step),
                kept=reduced,
                by_caller=by_caller and view.key == graph.state.key,
            )

        doubtful = mismatch.doubtful
        if mismatch.raises:
            if (use := find(lambda step: True)) is None:
                return None
            if doubtful or view.validators & {key, "*"}:
                message = f"{mismatch}, which a validator may mend"
                return Cause(mismatch.rule, Impact.UNDECIDED, message, location, key, in_loading=True)
            next_up = use.step is None or use.step.name in self._start
            effect = Impact.UNDECIDED if use.doubtful else Impact.FAILS
            message = f"{mismatch}, so {view.name} will fail validation"
            return Cause(mismatch.rule, effect, message, location, key, in_loading=next_up)

        def uses(step: Step) -> bool:
            updates = isinstance(step, Node) and reduced and key in graph.written_by(step)
            return updates or _reads(graph, step, key)

        # A value may never have fitted its annotation, so it counts only where it is seen to be used.
        use = find(uses, by_caller=bool(mismatch.outcome))
        if use is None:
            use, doubtful = find(lambda step: step.behaviour.reads_unknown), True
        if use is None:
            return None
        if mismatch.outcome:
            message = f"{mismatch}, so {mismatch.outcome}"
        else:
            message = f"{mismatch}, and `{use.step.name if use.step else ''}` gets it as it is"
        effect = Impact.UNDECIDED if doubtful or use.doubtful else Impact.LOSES
        return Cause(mismatch.rule, effect, message, location, key, in_loading=mismatch.doubtful)

    def _unrebuilt(self, value: object, path: str, location: Location | None) -> Iterator[Cause]:
        place = ValuePlace(path, state_loading(self._graph, self._graph.state)).validating(False)
        for mismatch in self._values.check(value, ANY, place):
            if mismatch.outcome and not mismatch.doubtful:
                yield Cause(mismatch.rule, Impact.LOSES, f"{mismatch}, so {mismatch.outcome}", location, path)

    def _sent_causes(self, task: Task) -> Iterator[Cause]:
        """A node gets the input that it was sent as it is, with no schema applied."""
        for node in self._graph.nodes_named(task.node):
            yield from self._unrebuilt(task.input, f"Send({task.node})", node.location)
            if isinstance(task.input, dict):
                for read in node.behaviour.reads:
                    if not read.guarded and read.key not in task.input:
                        message = (
                            f"the input sent to `{node.name}` lacks `{read.key}`, so it will raise KeyError"
                        )
                        yield Cause(FIELD_ADDED, Impact.FAILS, message, read.location, read.key)


def current_values(graph: Graph, frame: StoredFrame) -> dict[str, object]:
    """Returns the stored values, with any pending input and with what finished nodes wrote."""
    values = dict(frame.values)
    updates = list(frame.updates) if all(task.done for task in frame.tasks) else []
    for task in frame.tasks:
        given = task.input.payload if isinstance(task.input, StoredObject) else task.input
        if task.node == START and isinstance(given, Mapping):
            updates += [(name, value) for name, value in given.items() if graph.field(name)]
    for name, value in updates:
        field = graph.field(name)
        values[name] = values.get(name, OPAQUE) if field and field.reducer else value
    return values


def _reads(graph: Graph, step: Step, key: str) -> bool:
    if any(read.key == key for read in step.behaviour.reads):
        return True
    inner = (
        [(each.graph, dict(each.inputs).get(key)) for each in step.subgraphs]
        if isinstance(step, Node)
        else []
    )
    return any(name is not None and subgraph.readers(name) for subgraph, name in inner)


def _as_rename(old: str, field: Field, cause: Cause | None) -> Cause:
    if cause is None or cause.effect is not Impact.FAILS:
        return Cause(FIELD_REMOVED, Impact.LOSES, lost_by_rename(old, field.name), field.location, old)
    message = f"`{old}` looks renamed: {cause.message}"
    return Cause(FIELD_REMOVED, cause.effect, message, cause.location, cause.key, cause.in_loading)
