"""Follows a value to the classes, functions, instances, graphs or constants that it may be.

Code is interpreted forwards, but a call is put off unless it is given something that a framework
watches, or has a name that is in play. So only the files and functions that matter are parsed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence, Set
from typing import Protocol, TypeVar, cast

from statepin.analysis.resolve import calls, objects
from statepin.analysis.resolve.imports import ImportRoots, is_test
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.steps import STEPS
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Definition,
    Either,
    Element,
    External,
    Global,
    Hinted,
    Instance,
    Lazy,
    Mapping,
    Native,
    Operation,
    Subscript,
    Unknown,
    Value,
    distinct,
)
from statepin.source.files.words import mentions
from statepin.source.syntax.source_file import SourceFile, SourceFiles, Span

_DEEPEST = 300
_MOST_SEARCHED_NAMES = 12
_TOO_FAR = (Unknown("it takes too many steps to follow"),)
_REACH = 8
_REACH_FROM_A_TEST = 3
_STEPS_PER_TASK = 100_000

Memory = dict[Hashable, tuple[object, dict[str, SourceFile], frozenset[str]]]
"""What the surveys of one run share, each with the files and the sought modules that it depends on."""
Result = TypeVar("Result")


class Frameworks(Protocol):
    """What the resolver needs to know of the frameworks."""

    graph_methods: frozenset[str]
    """Methods whose receiver must be worked out, since it may be a graph."""

    def is_typed_dict(self, name: str) -> bool: ...

    def call(self, name: str, call: Call) -> Value | None:
        """The result of calling something from outside the project, if a framework knows it."""

    def missed(self, call: Call) -> None:
        """One of the verbs was called on something that couldn't be followed."""

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        """An object of the type that an annotation names, if a framework knows it."""


class Resolver:
    frameworks: Frameworks

    def __init__(self, files: SourceFiles, roots: ImportRoots, main: str, shared: Memory) -> None:
        self.roots = roots
        self.main = main
        self.reach = _REACH_FROM_A_TEST if is_test(main) else _REACH
        self.tracked_names: set[str] = set()
        self.open_names: set[str] = set()
        """Those of the names in play whose arguments may reach a graph."""
        self.shunned_names: set[str] = set()
        """The factories that the main file isn't followed into, when it gives them arguments but no class."""
        self.opened: dict[str, SourceFile] = {}
        self.sought: set[str] = set()
        """The last word of each module that was looked for, whether or not it was found."""
        self.scopes: dict[str, Scope] = {}
        self.entered: set[str] = set()
        """The key of each function that has been run."""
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
        self.imports: dict[str, set[str]] = defaultdict(set)
        """For each module, those that it has been followed into."""
        self.filled_by_importers = files.filled_by_importers
        self._files = files
        self._shared = shared
        self._depth = 0
        self._steps = _STEPS_PER_TASK

    def file(self, path: str) -> SourceFile:
        return self.opened.setdefault(path, self._files.get(path))

    def remembered(self, site: Span, key: Hashable, work_out: Callable[[], Result]) -> Result:
        """For a plain value that any survey would work out alike, from a site and its file's imports."""
        key = (site, key)
        if key not in self._shared:
            value, paths = work_out(), [site.file.path]
            for path in paths:
                paths += self.imports[path].difference(paths)
            files = {path: self.opened[path] for path in paths if path in self.opened}
            self._shared[key] = (value, files, frozenset(self.sought))
        known, files, sought = self._shared[key]
        self.opened.update(files)
        self.sought |= sought
        return cast(Result, known)

    def begin_task(self) -> None:
        self._steps = _STEPS_PER_TASK

    def spend(self, steps: int = 1) -> bool:
        """Count some steps, and say whether the task may go on."""
        self._steps -= steps
        return self._steps > 0

    @property
    def exhausted(self) -> bool:
        return self._steps <= 0

    def options(self, value: Value) -> tuple[Value, ...]:
        """Each thing that a value may be. Never empty."""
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
            found = distinct([each for option in value.result for each in self.options(option)])
        else:
            found = (value,)
        if value.pending:
            self._catch_up(value, found)
        return found or (Unknown("it never gets a value"),)

    def only(self, value: Value | None) -> Value | None:
        """The one thing that a value is, or None if it may be several."""
        found = self.options(value) if value else ()
        return found[0] if len(found) == 1 else None

    def constants(self, value: Value | None) -> list[object] | None:
        """Each constant that a value may be, or None if it may be anything else."""
        found = self.options(value) if value else ()
        known = [option.value for option in found if isinstance(option, Const)]
        return list(dict.fromkeys(known)) if found and len(known) == len(found) else None

    def string(self, value: Value | None) -> str | None:
        known = self.constants(value)
        return known[0] if known and len(known) == 1 and isinstance(known[0], str) else None

    def keys(self, value: Value | None) -> list[object] | None:
        """As `constants`, but with no call followed, since mappings are everywhere and few of them matter."""
        if isinstance(value, Const):
            return [value.value]
        return self.constants(value) if value and _is_plain(value) else None

    def key(self, value: Value | None) -> str | None:
        known = self.keys(value)
        return known[0] if known and len(known) == 1 and isinstance(known[0], str) else None

    def external_name(self, value: Value | None) -> str:
        """The dotted name of something from outside the project, or nothing."""
        names = (
            [option.name for option in self.options(value) if isinstance(option, External)] if value else []
        )
        return names[0] if names else ""

    def called_name(self, value: Value) -> str:
        """For the result of a call that wasn't followed, the dotted name of what was called."""
        if not isinstance(value, Call):
            return ""
        callee = self.options(value.callee)[0]
        return self.external_name(callee.base if isinstance(callee, Subscript) else value.callee)

    def class_value(self, instance: Instance, name: str) -> Value | None:
        """What an instance's class gives an attribute, unless that is a method or a constant."""
        member = objects.class_attribute(self, instance.of, name)
        return member if isinstance(member, Class | Attribute | Global) else None

    def is_iterable(self, instance: Instance) -> bool:
        return any(objects.class_attribute(self, instance.of, name) for name in ("__iter__", "__aiter__"))

    def attribute(self, base: Value, name: str, site: Span) -> Value:
        return Attribute(base, name, site, Context())

    call = calls.make_call
    run_for_effect = calls.run_for_effect

    def mentions(self, site: Span, names: Set[str], *, verbs: bool = False) -> bool:
        """Whether some code holds one of the names or, with `verbs`, uses one of the frameworks' verbs."""
        if len(names) > _MOST_SEARCHED_NAMES:
            found = not site.words.isdisjoint(names)
        else:
            text = site.text
            found = any(mentions(text, name) for name in names)
        return found or (verbs and not site.methods.isdisjoint(self.frameworks.graph_methods))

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
        self._depth += 1
        try:
            for result in STEPS[type(value)](self, value):
                found += itself if result is value else self.options(result)
        finally:
            self._depth -= 1
        value.result = distinct(found) or itself
        return value.result


def _is_plain(value: Value, depth: int = 6) -> bool:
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
        case Hinted():
            parts = [value.value]
        case Operation():
            parts = [each.value for each in value.operands]
    return depth > 0 and all(_is_plain(part, depth - 1) for part in parts)
