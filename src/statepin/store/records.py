"""Defines a stored thread, in a form that is the same for every kind of store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from statepin.store.task_ids import Step


class Obstacle(StrEnum):
    """Why a record can't be read."""

    PICKLED = "pickled"
    ENCRYPTED = "encrypted"
    CORRUPT = "corrupt"
    FOREIGN = "custom-serialized"
    OUTDATED = "outdated"
    """Saved by a release so old that only the graph of its day could tell where it stands."""
    UNKNOWN = "unknown"
    """Written by some other program, in a way whose meaning isn't known."""
    TOO_DEEP = "too-deeply-nested"


class UnreadableRecord(Exception):
    """One record can't be read, though the rest of the store may be fine."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle


class Form(StrEnum):
    """How a class is rebuilt from what was stored for it."""

    MODEL = "model"
    """A pydantic model: validated if it can be, and otherwise filled in unchecked."""
    KEYWORDS = "keywords"
    ARGUMENTS = "arguments"
    ARGUMENT = "argument"
    PARSED = "parsed"
    """From text, by a method of the class."""


@dataclass(frozen=True, eq=False)
class StoredObject:
    """An object that was stored with the name of its class. The class is never imported."""

    module: str
    name: str
    form: Form
    payload: object


class Opaque:
    """A value that is there, but whose content isn't known."""


OPAQUE = Opaque()


class Status(StrEnum):
    """Whether a thread's run has come to its end."""

    FINISHED = "finished"
    UNFINISHED = "unfinished"
    SUSPENDED = "suspended"
    """It paused on purpose, and waits for a signal."""
    UNKNOWN = "unknown"
    """The store doesn't record the end of a run. Only the graph can tell."""
    SUPERSEDED = "superseded"
    """A later run took over from it."""


@dataclass(frozen=True)
class Task:
    """A node that will run when the thread is resumed."""

    node: str
    sent: bool = False
    """Whether it has an input of its own, in place of the state."""
    input: object = None
    done: bool = False
    """Whether it ran, and what it wrote waits for the rest of its step."""
    id: str = ""
    """The id that its writes are stored under, if it has any."""
    answers: int = 0
    """How many of its pauses have been answered."""
    question: object = None
    """What the pause that it waits at asked."""
    paused: bool = False
    results: tuple[tuple[int, str], ...] = ()
    """The position and the id of each function that it has started, and whose result is stored."""
    path: str = ""
    """Its place in its step, as the store spells that."""


@dataclass(frozen=True)
class Signal:
    """What the store holds to start a node."""

    name: str
    node: str
    sources: str = ""
    """For a join, the nodes that it waits for, as the store spells them."""
    raised: bool = False
    """Whether it holds anything now."""
    deferred: bool | None = None
    """Whether it was stored in the form for a deferred node. None if only its name was stored."""


@dataclass(frozen=True)
class StoredFrame:
    """The state of one graph: the outermost, or a subgraph that the thread stopped inside."""

    path: tuple[str, ...] = ()
    """The nodes that lead to the subgraph."""
    values: Mapping[str, object] = field(default_factory=dict)
    updates: tuple[tuple[str, object], ...] = ()
    """What nodes wrote in a step that didn't end."""
    tasks: tuple[Task, ...] = ()
    signals: tuple[Signal, ...] = ()
    written: frozenset[str] = frozenset()
    """Every key that was ever given a value, whether or not it still has one."""
    unseen: frozenset[str] = frozenset()
    """The keys and signals that changed since the thread was last resumed."""
    version: str | None = None
    ran: frozenset[str] = frozenset()
    """The nodes that are on record as having run."""
    step: Step | None = None
    """What the ids of its tasks are made from, where they are."""


@dataclass(frozen=True)
class FanOut:
    """A fan-out under way."""

    path: tuple[str, ...]
    results: tuple[object, ...]
    """Of the instances that have finished, as their framework records them."""
    count: int
    """How many instances it has in all."""


@dataclass(frozen=True)
class Thread:
    """The latest checkpoint of a thread or a run."""

    id: str
    status: Status = Status.UNKNOWN
    saved_at: float | None = None
    version: str | None = None
    """None where the framework has no schema versions."""
    frames: tuple[StoredFrame, ...] = ()
    """The outermost first. Their values are filled in only on request."""
    completed: tuple[tuple[str, ...], ...] = ()
    """The paths of the nodes that have run, in order, where the store resumes by them."""
    fan_outs: tuple[FanOut, ...] = ()
    obstacle: Obstacle | None = None
    size: int = 0
    """Of the records that a resume loads. 0 if the store doesn't say."""

    @property
    def waiting_at(self) -> tuple[str, ...]:
        """The nodes that run next, each with the subgraph nodes around it."""
        paths = {(*frame.path, task.node) for frame in self.frames for task in frame.tasks if not task.done}
        around = {path[:length] for path in paths for length in range(1, len(path))}
        return tuple("/".join(path) for path in sorted(paths - around))

    @property
    def stopped_after(self) -> str | None:
        """The last node that ran, with the subgraph nodes around it, if the store records that."""
        return "/".join(self.completed[-1]) if self.completed else None
