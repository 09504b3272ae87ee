"""Symbolic values for a builder and a compiled graph, which only record what is done to them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Set
from typing import TYPE_CHECKING

from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Either,
    Entry,
    Located,
    Native,
    Parameter,
    Value,
)
from statepin.model.location import Branches
from statepin.model.uses import Checkpointer
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.frameworks.adapter import Adapter


class Builder(Native):
    """A graph's builder, with the calls that were made on it."""

    def __init__(self, adapter: Adapter, site: Span, state: Located | None, declaration: Call | None) -> None:
        self.adapter = adapter
        self.site = site
        self.state = state
        self.declaration = declaration
        """None for a graph that is known only from an annotation."""
        self.steps: list[tuple[str, Call]] = []
        self.compiled: list[Compiled] = []
        self.escaped: Span | None = None
        """Where it was handed to code that couldn't be followed."""
        self.owner: Class | None = None
        """The class that stands for it, if it is only a part of some graph."""
        self._deferred: list[tuple[int, int, Callable[[], object]]] = []
        """Steps that are still to be run, each after how many steps and compilations came before it."""
        self._doubts: dict[Span, Branches] = {}
        adapter.discoveries.builders.append(self)
        adapter.discoveries.changes += 1

    def fingerprint(self) -> Hashable:
        state = self.adapter.resolver.only(self.state.value) if self.state else None
        declared = state.site if isinstance(state, Class) else state
        return self.site, declared, len(self.steps), len(self._deferred)

    def invoke(self, method: str, call: Call) -> Value | None:
        self.adapter.discoveries.changes += 1
        if method == "compile":
            return Compiled(self, call)
        if method not in self.adapter.building:
            return None
        call.context = call.context._replace(when=call.context.when | self._doubt(call))
        self.steps.append((method, call))
        return self

    def defer(self, methods: Set[str], context: Context, run: Callable[[], object]) -> bool:
        entry = self.declaration.context.callers[:1] if self.declaration else None
        if entry != context.callers[:1] or not methods <= set(self.adapter.wiring):
            return False
        self._deferred.append((len(self.steps), len(self.compiled), run))
        return True

    def catch_up(self) -> None:
        """Runs the deferred steps, and puts them in their places."""
        while self._deferred:
            position, compilations, run = self._deferred.pop()
            later, self.steps = self.steps[position:], self.steps[:position]
            self.adapter.resolver.begin_task()
            run()
            for compiled in self.compiled[compilations:]:
                compiled.step_count += len(self.steps) - position
            self.steps += later

    def _doubt(self, step: Call) -> Branches:
        """A function that adds to a builder from outside it, and wasn't seen being called, may never be."""
        if step.site not in self._doubts:
            entry = step.context.callers[:1]
            is_apart = self.declaration is not None and self.declaration.context.callers[:1] != entry
            alone = self.adapter.resolver.running_alone
            self._doubts[step.site] = frozenset(
                (f"{key} runs", 0) for key in entry if is_apart and key in alone
            )
        return self._doubts[step.site]

    def escape(self, site: Span) -> None:
        self.escaped = self.escaped or site
        self.adapter.discoveries.changes += 1


class Compiled(Native):
    """A compiled graph, with the calls that were made on it."""

    def __init__(self, builder: Builder, call: Call | None) -> None:
        self.builder = builder
        self.call = call
        self.step_count = len(builder.steps)
        self.uses: list[tuple[str, Call]] = []
        self.assignments: list[Entry] = []
        self.server: Checkpointer | None = None
        """That of a server which runs it."""
        builder.compiled.append(self)

    def fingerprint(self) -> Hashable:
        return self.builder.fingerprint(), self.call and self.call.site

    def attribute(self, access: Attribute) -> Value | None:
        if access.name == "state_cls" and self.builder.state:
            return self.builder.state.value
        return self.builder if access.name == "builder" else None

    def invoke(self, method: str, call: Call) -> Value | None:
        self.builder.adapter.discoveries.changes += 1
        if not self._is_one_of_pairs(call):
            self.uses.append((method, call))
        adapter = self.builder.adapter
        return self if method in adapter.configuring else adapter.result_of(method, call)

    def store(self, entry: Entry, context: Context) -> None:
        self.builder.adapter.discoveries.changes += 1
        self.assignments.append(entry)

    def _is_one_of_pairs(self, call: Call) -> bool:
        """Whether both the graph and its input may be several things, with no telling which go together."""
        if not isinstance(call.callee, Attribute):
            return False
        resolver = self.builder.adapter.resolver
        receiver, given = call.callee.base, call.arguments.values()[:1]
        graphs = {each.builder.site for each in resolver.options(receiver) if isinstance(each, Compiled)}
        if len(graphs) > 1:
            return any(len(resolver.options(each)) > 1 for each in given)
        # A parameter is another graph only if a branch picks it, and not when its annotation stands for it.
        is_picked = isinstance(receiver, Either) and any(
            isinstance(each, Parameter) for each in receiver.result
        )
        return is_picked and any(isinstance(each, Either) for each in given)
