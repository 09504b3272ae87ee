"""Defines what the evolution rules are given, and what they give back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from statepin.evolution.diff.differences import ClassPair, Differences, differences
from statepin.evolution.diff.fit import TypeComparer
from statepin.evolution.diff.identity import HiddenGraph
from statepin.evolution.diff.loading import schema_with
from statepin.evolution.diff.versions import covering_migrations
from statepin.evolution.lock.snapshot import StoredGraph
from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import SchemaKind
from statepin.model.uses import Migration

_MENDED_IN_STORE = ("unsafe-field-added", "field-removed", "field-retyped", "class-moved", "node-changed")


@dataclass(frozen=True)
class Break(Finding):
    """A finding about a change that harms stored threads."""

    graph: str = ""
    """The key of the new graph, or the id of the old one if there is no new."""
    changes: tuple[str, ...] = ()
    """What accepting it accepts, in words that stay the same whichever baseline found it."""

    def is_about(self, rule: str, subject: str) -> bool:
        """Tells whether one of its changes is by some rule and to some subject, with or without a detail."""
        return any(f"{each}: ".startswith(f"{rule} {subject}: ") for each in self.changes)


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
        """What compares the old graph's types with the new one's."""
        return TypeComparer(self.old, self.new, self.imports)

    @cached_property
    def differences(self) -> Differences:
        """The fields that were added, removed and kept, at any depth."""
        return differences(self.comparer)

    @cached_property
    def migrations(self) -> Sequence[Migration] | None:
        """The migrations that cover a change to the fields, or None if nothing covers it."""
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
        """Whether checkpoints carry this graph's own `schema_version`."""
        return self.outermost is None and self.new.outermost and self.new.framework.versioned

    @property
    def can_be_migrated(self) -> bool:
        """Whether a migration would be given this graph's stored state."""
        return self.owns_version or (
            self.outermost is not None and self.new.framework.resume.migrates_subgraphs
        )

    @property
    def old_nodes(self) -> list[str]:
        """The names of the old graph's nodes, at any of which a thread may wait."""
        wrappers = self.new.framework.resume.wrapper_hooks
        return [node.name for node in self.old.nodes if not node.name.endswith(wrappers)]

    def place(self, pair: ClassPair, name: str = "") -> Location:
        """Locates a field, or else its class, or else the graph if the framework declares both."""
        declared = pair.schema.field(name) or (None if pair.path else self.new.field(name))
        return (declared and declared.location) or pair.schema.location or self.new.location

    def is_read(self, pair: ClassPair, name: str = "") -> bool:
        """Tells whether some step is seen to read a field of the state, or the one that holds a class."""
        return bool(self.new.readers(pair.path[0] if pair.path else name))

    def holder(self, pair: ClassPair) -> list[Related]:
        """Points at the state field that holds a nested class."""
        top = self.new.field(pair.path[0]) if pair.path else None
        if top is None or top.location is None:
            return []
        path = ".".join([schema_with(self.new, top.name).name, *pair.path])
        return [Related(top.location, f"{pair.schema.name} is stored in {path}")]

    def broken(
        self,
        rule: str,
        subjects: str | Iterable[str],
        location: Location,
        message: str,
        advice: str,
        related: Iterable[Related] = (),
        *,
        sure: bool = True,
    ) -> Break:
        """Makes a finding about this graph, which is an error if its harm is sure."""
        severity = Severity.ERROR if sure else Severity.WARNING
        notes = tuple(note for note in dict.fromkeys(related) if note.location != location)
        changes = [f"{rule} {subject}" for subject in ([subjects] if isinstance(subjects, str) else subjects)]
        if self.new.framework.resume.is_migrated_in_store and rule in _MENDED_IN_STORE:
            advice += "; or repair old threads with `statepin store draft`"
        return Break(
            rule, severity, location, message, advice, notes, None, None, self.new.key, tuple(changes)
        )


@dataclass(frozen=True)
class Comparison:
    """What became of each graph in a baseline."""

    changes: tuple[Change, ...] = ()
    hidden: tuple[HiddenGraph, ...] = ()
    deleted: tuple[StoredGraph, ...] = ()


def subject(pair: ClassPair, name: str) -> str:
    """Names a field for an acceptance, leaving out the state's class, which may be renamed freely."""
    return pair.label(name) if pair.path else name
