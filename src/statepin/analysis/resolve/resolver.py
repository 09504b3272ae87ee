"""Follows a value to the classes, functions, instances, graphs or constants that it may be.

Code is interpreted forwards, but a call is deferred unless it is given something that a framework
watches, or has a name that is tracked. So only the files and functions that matter are parsed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from statepin.analysis.resolve import calls, hints, objects
from statepin.analysis.resolve.imports import ImportRoots
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.steps import STEPS
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Definition,
    Either,
    Element,
    Entered,
    External,
    Function,
    Global,
    Hinted,
    Instance,
    Lazy,
    Mapping,
    Narrowed,
    Native,
    Operation,
    Subscript,
    Unknown,
    Value,
    alternatives,
    distinct,
    is_variable,
)
from statepin.source.syntax.source_file import SourceFile, SourceFiles, Span

_DEEPEST = 300
_TOO_FAR = (Unknown("it takes too many steps to follow"),)
_STEPS_PER_TASK = 100_000


class Codebase(NamedTuple):
    """The files that the resolvers of one run share, and how they import each other."""

    files: SourceFiles
    roots: ImportRoots
    fillers: dict[str, list[str]]
    """For each name, the files that may import it and add to it."""
    pausing: frozenset[str] = frozenset()
    """The files that import a function which pauses a run, themselves or through others."""


class Frameworks(Protocol):
    """What the resolver needs to know of the frameworks."""

    graph_methods: frozenset[str]
    """Methods whose receiver must be worked out, since it may be a graph."""

    def is_typed_dict(self, name: str) -> bool:
        """Whether a dotted name is one of a framework's own TypedDicts."""

    def is_state_base(self, name: str) -> bool:
        """Whether a dotted name is the class that all of a framework's states extend."""

    def call(self, name: str, call: Call) -> Value | None:
        """The result of calling something from outside the project, if a framework knows it."""

    def decorate(self, decorator: Call, arguments: Arguments) -> Value | None:
        """The result of calling what a call from outside the project gave, if a framework knows it."""

    def missed(self, call: Call) -> None:
        """One of the graph methods was called on something that couldn't be followed."""

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        """An object of the type that an annotation names, if a framework knows it."""


class Resolver:
    """Infers values for the analysis of one file, the main one. It runs other modules as it needs them."""

    frameworks: Frameworks

    def __init__(self, codebase: Codebase, main: str) -> None:
        self._files, self.roots, self.fillers, self.pausing = codebase
        self.main = main
        self.tracked_names: set[str] = set()
        """Those that lead to a graph or a state class. Code that uses one is run, and not deferred."""
        self.specialising_names: set[str] = set()
        """The tracked functions and classes whose arguments may reach a graph."""
        self.opened: dict[str, SourceFile] = {}
        self.sought: set[str] = set()
        """The last word of each module that was looked for, and each global that others may add to."""
        self.imports: dict[str, set[str]] = defaultdict(set)
        """For each module, the other files that it has been followed into."""
        self.scopes: dict[str, Scope] = {}
        self.entered: dict[str, Function] = {}
        """Each function that has been run, by its key."""
        self.managers: list[Entered] = []
        self.running_alone: set[str] = set()
        self.constructing = False
        """Whether a constructor is running. The methods that it calls on its instance can't wait."""
        self.definitions: list[Definition | Class] = []
        """The functions and classes that the main file has defined so far."""
        self.holders: list[Instance] = []
        """The instances that were made with a graph, or with what may shape one."""
        self.stored_outside: dict[tuple[str, str], Value] = {}
        """Graphs that were put on objects from outside, by the last two words of the name: `state.graph`."""
        self.searched_globals: set[tuple[Scope, str]] = set()
        self.trace: list[Subscript | Operation] | None = None
        """While it is a list, it gathers every subscript and operation that is evaluated."""
        self.deferred_calls: dict[str, list[Call]] = {}
        """The main file's calls that weren't followed, by the last word of the callee."""
        self.decorated: list[tuple[Value, Value]] = []
        """Definitions whose decorators are still to be applied, each after what those start with."""
        self.narrowed: set[tuple[Value, Value]] = set()
        """Each test, with each value that it has narrowed a name for."""
        self.reading_input = False
        """Whether a graph's input is being worked out, so that any test on the way may matter."""
        self.reading_result = False
        """Whether a node's result is being worked out, so that helpers are followed to any depth."""
        self.has_results = False
        """Whether any graph has been run, so that what is done with its result is worth recording."""
        self.abandoned: list[Span] = []
        """The functions that were given a builder or the state, but lay too deep to be run."""
        self._depth = 0
        self._steps = _STEPS_PER_TASK

    def file(self, path: str) -> SourceFile:
        """Returns a file, and notes that the analysis depends on it."""
        return self.opened.setdefault(path, self._files.get(path))

    def begin_task(self) -> None:
        """Renews the budget of steps, which is for one function or node."""
        self._steps = _STEPS_PER_TASK

    def spend(self, steps: int = 1) -> bool:
        """Counts some steps, and says whether the task may go on."""
        self._steps -= steps
        return self._steps > 0

    @property
    def exhausted(self) -> bool:
        return self._steps <= 0

    def options(self, value: Value) -> tuple[Value, ...]:
        """Returns each thing that a value may be. Never empty."""
        if isinstance(value, Lazy):
            found = value.result or self._work_out(value)
            if found[0] is value:
                return found
            for option in found:
                if option.pending:
                    self._catch_up(option, found)
        elif isinstance(value, Either):
            if not self.spend(len(value.result)):
                return _TOO_FAR
            found = distinct(
                [each for option in value.result for each in self.options(option)], len(value.result)
            )
        else:
            found = (value,)
        if value.pending:
            self._catch_up(value, found)
        return found or (Unknown("it never gets a value"),)

    def only(self, value: Value | None) -> Value | None:
        """Returns the one thing that a value is, or None if it may be several."""
        found = self.options(value) if value else ()
        return found[0] if len(found) == 1 else None

    def constants(self, value: Value | None) -> list[object] | None:
        """Returns each constant that a value may be, or None if it may be anything else."""
        known: dict[object, None] = {}
        for each in alternatives(value) if isinstance(value, Either) else [value]:
            for option in self.options(each) if each else [None]:
                if not isinstance(option, Const):
                    return None
                known[option.value] = None
        return list(known) or None

    def string(self, value: Value | None) -> str | None:
        """Returns the one string that a value is, if there is one."""
        known = self.constants(value)
        return known[0] if known and len(known) == 1 and isinstance(known[0], str) else None

    def keys(self, value: Value | None) -> list[object] | None:
        """Like `constants`, but with no call followed, since mappings are everywhere and few matter."""
        if isinstance(value, Const):
            return [value.value]
        return self.constants(value) if value and is_plain(value) else None

    def key(self, value: Value | None) -> str | None:
        """Like `string`, but with no call followed."""
        known = self.keys(value)
        return known[0] if known and len(known) == 1 and isinstance(known[0], str) else None

    def external_name(self, value: Value | None) -> str:
        """Returns the dotted name of something from outside the project, or nothing."""
        names = (
            [option.name for option in self.options(value) if isinstance(option, External)] if value else []
        )
        return names[0] if names else ""

    def called_name(self, value: Value) -> str:
        """For the result of a call that wasn't followed, returns the dotted name of what was called."""
        if not isinstance(value, Call):
            return ""
        callee = self.options(value.callee)[0]
        return self.external_name(callee.base if isinstance(callee, Subscript) else value.callee)

    def class_value(self, instance: Instance, name: str) -> Value | None:
        """Returns what an instance's class gives an attribute, unless that is a method or a constant."""
        member = objects.class_attribute(self, instance.of, name)
        return member if isinstance(member, Class | Attribute | Global) else None

    def is_iterable(self, instance: Instance) -> bool:
        """Whether an instance's class says how to iterate over it."""
        return any(objects.class_attribute(self, instance.of, name) for name in ("__iter__", "__aiter__"))

    def attribute(self, base: Value, name: str, site: Span) -> Value:
        """Returns the lazy value of `base.name`."""
        return Attribute(base, name, site, Context())

    call = calls.make_call
    run_for_effect = calls.run_for_effect
    runs_graph = calls.runs_graph
    declare_items = hints.declare_items
    tuple_field = objects.tuple_field

    def uses_tracked(self, scope: Scope, node: tuple[Any, ...], *, or_graph_methods: bool = False) -> bool:
        """Whether some code uses a tracked name. A local variable of the same name doesn't count."""
        methods = self.frameworks.graph_methods if or_graph_methods else frozenset()
        for usage in scope.file.usages(node, self.tracked_names, methods):
            if not (usage.attributes.isdisjoint(self.tracked_names) and usage.methods.isdisjoint(methods)):
                return True
            if not all(is_variable(scope.local(name)) for name in usage.variables & self.tracked_names):
                return True
        return False

    def _catch_up(self, value: Value, found: tuple[Value, ...]) -> None:
        waiting, value.pending = value.pending or [], None
        if any(isinstance(option, Native | Mapping | Collection) for option in found):
            for call in waiting:
                self.options(call)

    def _work_out(self, value: Lazy) -> tuple[Value, ...]:
        if self._depth > _DEEPEST:
            return _TOO_FAR
        itself = value.result = (value,)
        found: list[Value] = []
        widest = 0
        self._depth += 1
        try:
            for result in STEPS[type(value)](self, value):
                options = itself if result is value else self.options(result)
                found += options
                widest = max(widest, len(options))
        finally:
            self._depth -= 1
        value.result = distinct(found, widest) or itself
        return value.result


def is_plain(value: Value, depth: int = 6) -> bool:
    """Whether a value can be worked out with no call followed."""
    if not isinstance(value, Lazy | Either) or (isinstance(value, Lazy) and value.result):
        return True
    parts: Sequence[Value] = ()
    match value:
        case Call():
            return False
        case Either():
            parts = value.result
        case Attribute() | Subscript():
            parts = [value.base]
        case Element():
            parts = [value.of]
        case Hinted() | Narrowed():
            parts = [value.value]
        case Operation():
            parts = [each.value for each in value.operands]
    return depth > 0 and all(is_plain(part, depth - 1) for part in parts)
