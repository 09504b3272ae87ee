"""What the evolution rules are given, and what they give back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from statepin.evolution.diff.differences import ClassPair, Differences, differences
from statepin.evolution.diff.fit import TypeComparer
from statepin.evolution.diff.identity import HiddenGraph
from statepin.evolution.diff.loading import schema_with
from statepin.evolution.diff.versions import covering_migrations
from statepin.evolution.lock.snapshot import StoredGraph
from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph, Migration
from statepin.model.location import Location
from statepin.model.schema import SchemaKind


class Effect(StrEnum):
    """What a break does to an old thread."""

    FAILS = "fails"
    STICKS = "sticks"
    LOSES = "loses"
    """It goes on without a value that it had."""
    MISREADS = "misreads"
    """A node is given a value that its type rules out."""
    STRAYS = "strays"
    """It skips a node, or repeats one."""
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Break(Finding):
    effect: Effect = Effect.UNKNOWN
    graph: str = ""
    """The key of the new graph, or the id of the old one if there is no new."""
    changes: tuple[str, ...] = ()
    """What accepting it accepts, in words that stay the same whichever baseline found it."""


@dataclass(frozen=True)
class Change:
    """One graph, as it was when threads were stored and as it is."""

    old: StoredGraph
    new: Graph
    imports: Mapping[str, str | None] = field(default_factory=dict)
    """As for `TypeComparer`."""
    outermost: "Change | None" = None
    """For a subgraph, the graph that saves it."""

    @cached_property
    def comparer(self) -> TypeComparer:
        return TypeComparer(self.old, self.new, self.imports)

    @cached_property
    def differences(self) -> Differences:
        return differences(self.comparer)

    @cached_property
    def migrations(self) -> Sequence[Migration] | None:
        """Those that cover a change to the fields. None if nothing does."""
        if not self.can_be_migrated:
            return None
        saver = self.outermost or self
        return covering_migrations(saver.old, saver.new)

    @property
    def changes_layout(self) -> bool:
        """Whether a state with declared fields became one with none, or the reverse."""
        was_typed = self.old.state.kind is not SchemaKind.UNTYPED
        return was_typed != self.new.typed and self.new.framework.resume.stores_fields_apart

    @property
    def owns_version(self) -> bool:
        return self.outermost is None and self.new.outermost and self.new.framework.versioned

    @property
    def can_be_migrated(self) -> bool:
        return self.owns_version or (
            self.outermost is not None and self.new.framework.resume.migrates_subgraphs
        )

    @property
    def old_nodes(self) -> list[str]:
        """An old thread may wait at any of them."""
        return [node.name for node in self.old.nodes]

    def place(self, pair: ClassPair, name: str = "") -> Location:
        """A field's declaration or else its class's, falling back on the graph for the framework's own."""
        declared = pair.schema.field(name) or (None if pair.path else self.new.field(name))
        return (declared and declared.location) or pair.schema.location or self.new.location

    def holder(self, pair: ClassPair) -> list[Related]:
        """Where the state holds a nested class."""
        top = self.new.field(pair.path[0]) if pair.path else None
        if top is None or top.location is None:
            return []
        path = ".".join([schema_with(self.new, top.name).name, *pair.path])
        return [Related(top.location, f"{pair.schema.name} is stored in {path}")]

    def broken(
        self,
        rule: str,
        subjects: str | Iterable[str],
        effect: Effect,
        location: Location,
        message: str,
        advice: str,
        related: Iterable[Related] = (),
        *,
        sure: bool = True,
    ) -> Break:
        severity = Severity.ERROR if sure else Severity.WARNING
        notes = tuple(note for note in dict.fromkeys(related) if note.location != location)
        changes = [f"{rule} {subject}" for subject in ([subjects] if isinstance(subjects, str) else subjects)]
        return Break(
            rule, severity, location, message, advice, notes, None, effect, self.new.key, tuple(changes)
        )


@dataclass(frozen=True)
class Comparison:
    changes: tuple[Change, ...] = ()
    hidden: tuple[HiddenGraph, ...] = ()
    deleted: tuple[StoredGraph, ...] = ()


def subject(pair: ClassPair, name: str) -> str:
    """A field as an acceptance names it. The state's class is left out, since it may be renamed freely."""
    return pair.label(name) if pair.path else name
