"""Finds where a run of a node pauses, what it does before that, and which handlers let a pause through."""

import re
from collections.abc import Iterator
from functools import cached_property

from statepin.analysis.dataflow.provenance import inputs_of, source_keys
from statepin.analysis.nodes import effects
from statepin.analysis.nodes.callees import dotted_name, task_started_by
from statepin.analysis.nodes.events import Event, walk
from statepin.analysis.resolve import functions
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Exit,
    Function,
    Instance,
    Mapping,
    Partial,
    Unknown,
    Value,
)
from statepin.model.calls import LONGEST_QUESTION, Effect, Handler
from statepin.model.location import exclusive
from statepin.model.pausing import Pausing
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import SourceFile, Span

_DEEPEST = 6
_RUNNING = ("invoke", "ainvoke", "stream", "astream")
_DATA_METHODS = frozenset([*dir(str), *dir(dict)])
_PURE = ("builtins.", "json.", "re.")


def follow_to_pauses(resolver: Resolver, pausing: Pausing, events: list[Event]) -> None:
    """Follows the calls that may lead to a pause. If there is one, it then follows them all."""
    follow_calls(resolver, events, only_pausing=True)
    if PauseReader(resolver, pausing, events).stops:
        follow_calls(resolver, events)


def follow_calls(resolver: Resolver, events: list[Event], *, only_pausing: bool = False) -> None:
    """Follows each call of the project's functions, whether or not it bears on the state."""
    for call, depth in walk(events):
        if not isinstance(call, Call) or call.context.events or depth >= _DEEPEST:
            continue
        if only_pausing and call.site.file.path not in resolver.pausing:
            continue
        callees = list(_functions(resolver, call.callee))
        if any(not only_pausing or each.scope.file.path in resolver.pausing for each in callees):
            resolver.options(call)
        elif isinstance(call.callee, Attribute) and call.method in _RUNNING:
            tools = [each for each in _functions(resolver, call.callee.base) if "tool" in each.marks]
            for arm, tool in enumerate(each for each in tools if each.scope.file.path in resolver.pausing):
                context = call.context.taking(call.site.key, arm)
                functions.run(resolver, tool, functions.unknown_arguments(call.site), context, call.site)


def _functions(resolver: Resolver, callee: Value) -> Iterator[Function]:
    for option in resolver.options(callee):
        if isinstance(option, Function):
            yield option
        elif isinstance(option, Partial):
            yield from _functions(resolver, option.callee)


class PauseReader:
    """Reads one run's record."""

    def __init__(self, resolver: Resolver, pausing: Pausing, events: list[Event]) -> None:
        self._resolver = resolver
        self._pausing = pausing
        self._events = [each for each, _ in walk(events)]
        made = [each for each in self._events if isinstance(each, Call)]
        near = [each for each in made if each.site.file.path in resolver.pausing]
        self.calls = [each for each in near if self._pauses(each)]
        """Those that pause."""
        self.stops = self.calls + [each for each in near if self._runs_a_graph(each)]
        """With the runs of other graphs, which may pause too."""
        self._handlers: dict[tuple[str, int], Handler] = {}

    def handler(self, file: SourceFile, clause: ir.Except) -> Handler:
        """Describes a handler around one of the run's calls."""
        key = (file.path, clause.start)
        if key not in self._handlers:
            self._handlers[key] = self._describe(file, clause)
        return self._handlers[key]

    def _describe(self, file: SourceFile, clause: ir.Except) -> Handler:
        body = Span(file, clause.start, clause.body_end)
        raises = any(each.kind == "reraise" for each in ir.exits(clause.body)) or _keeps_error(clause)
        raises |= any(map(body.contains, self._reraising_calls))
        attempt = Span(file, clause.attempt, clause.attempt).location
        location = Span(file, clause.start, clause.end).location
        indent = (
            file.text[file.text.rfind("\n", 0, clause.start) + 1 : clause.start] if clause.body_end else ""
        )
        return Handler(location, clause.caught, raises, attempt, indent)

    def question(self, pause: Call) -> str:
        """Returns what tells a pause from the others of its node."""
        given = pause.arguments.values()[:1]
        parts = [
            part for each in given for part in inputs_of(self._resolver, each, follow=False, stops=self.calls)
        ]
        texts = [
            each.value for each in reversed(parts) if isinstance(each, Const) and isinstance(each.value, str)
        ]
        return " ".join(" ".join(texts or sorted(source_keys(parts))).split())[:LONGEST_QUESTION]

    def effect_of(self, call: Call) -> Effect | None:
        """Returns what a call does, if a resume may make it a second time."""
        if not self.stops or call in self.stops:
            return None
        is_draw = effects.is_random(self._resolver, call)
        what = "makes a random value" if is_draw else effects.effect_of(self._resolver, call)
        stops = [each for each in self.stops if what and self._may_follow(call, each)]
        if is_draw:
            stops = [each for each in stops if each in self.calls and self._is_on_both_sides(call, each)]
        before = tuple(dict.fromkeys(each.site.location for each in stops))
        return Effect(what, before, is_draw, what in effects.MAY_BE_HARMLESS) if before else None

    def _pauses(self, call: Call) -> bool:
        if dotted_name(self._resolver, call.callee) not in self._pausing.functions:
            return False
        keyword = self._pausing.completion_keyword
        return not keyword or self._resolver.constants(call.arguments.value(None, keyword)) == [False]

    def _runs_a_graph(self, call: Call) -> bool:
        return call.method in _RUNNING and self._resolver.runs_graph(call.callee, True)

    @cached_property
    def _reraising_calls(self) -> set[Span]:
        exits = [each for each in self._events if isinstance(each, Exit) and each.kind == "reraise"]
        return {site for each in exits for site in each.context.sites}

    @cached_property
    def _positions(self) -> dict[Call, int]:
        return {each: at for at, each in enumerate(self._events) if isinstance(each, Call)}

    @cached_property
    def _task_sites(self) -> set[Span]:
        return {each.site for each in self._positions if task_started_by(each)}

    def _may_follow(self, effect: Call, stop: Call) -> bool:
        here, there = effect.context, stop.context
        if exclusive(here.when, there.when) or not self._task_sites & {*here.sites} <= {*there.sites}:
            return False
        # A pause in the effect's own handler asks whether to try again.
        clauses = [Span(file, each.start, each.body_end) for file, each in here.handlers]
        if any(clause.contains(site) for clause in clauses for site in (*there.sites, stop.site)):
            return False
        if not all(self._is_steady(test) for test in here.tests if test not in there.tests):
            return False
        start, end = self._positions[effect], self._positions[stop]
        if start < end:
            return not any(_cuts(each, effect, stop) for each in self._events[start:end])
        shared = [loop for loop in here.loops if loop in there.loops]
        if not (shared and here.looping):
            return False
        # Only a `for` is sure to go round again after some one arm has been taken.
        goes_on = here.when <= there.when or not re.match(r"while\b", shared[-1].text)
        return goes_on and not any(_cuts(each, effect, None) for each in self._events[start:])

    def _is_steady(self, test: Value) -> bool:
        """Whether a test comes out the same on a resume. One that looks outside may see the work done."""
        for part in inputs_of(self._resolver, test):
            if isinstance(part, Call) and part not in self.calls:
                name = self._resolver.called_name(part)
                if not (name.startswith(_PURE) if name else part.method in _DATA_METHODS):
                    return False
            elif isinstance(part, Instance | Unknown | Collection | Mapping) and _is_outside(part):
                return False
        return True

    def _is_on_both_sides(self, draw: Call, pause: Call) -> bool:
        later = self._events[self._positions[pause] + 1 :]
        results = [each.result.value for each in later if isinstance(each, Exit) and each.result]
        given = [value for each in later if isinstance(each, Call) for value in each.arguments.values()]
        return all(
            any(draw in inputs_of(self._resolver, each, stops=[pause]) for each in side)
            for side in (pause.arguments.values(), results + given)
        )


def _is_outside(part: Value) -> bool:
    """A container that a test looks into may be the record of what has been done."""
    return not isinstance(part, Collection) or (part.outlives_step and part.kind != "tuple")


def _cuts(event: Event, effect: Call, stop: Call | None) -> bool:
    """Whether an event is sure to come after an effect, and leaves the stop, or else the loop, behind."""
    if not isinstance(event, Exit) or not event.context.when <= effect.context.when:
        return False
    frame = event.context.sites
    if effect.context.sites[: len(frame)] != frame or event.kind == "continue":
        return False
    if stop is None:
        return bool(event.context.loops) and (not frame or event.context.loops[-1].file is effect.site.file)
    if event.kind == "return":
        return stop.context.sites[: len(frame)] == frame
    return event.kind != "break" and not event.context.handlers


def _keeps_error(clause: ir.Except) -> bool:
    """Whether it puts the exception aside, as a loop of retries does to raise the last one."""
    error, *rest = clause.body or (None,)
    names = [ir.first_word(each) for each in error.targets] if isinstance(error, ir.Assign) else []
    assigned = [each.value for each in rest if isinstance(each, ir.Assign) and each.targets]
    return any(isinstance(each, ir.Name) and each.name in names for each in assigned)
