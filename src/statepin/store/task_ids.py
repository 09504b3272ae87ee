"""Computes the ids that LangGraph gives to tasks and pauses. A resume finds its stored writes by them."""

from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

BRANCH = "branch:to:"
JOIN = "join:"
PULL_PATH = "~__pregel_pull, "
_PULL, _PUSH = "__pregel_pull", "__pregel_push"
_IS_SEND, _IS_CALL = f"{0:010d}", f"{1:010d}"


class Step(NamedTuple):
    """The tasks that start from one checkpoint."""

    namespace: str
    checkpoint: str
    number: int

    def node_task(self, name: str, triggers: Iterable[str]) -> str:
        """Returns the id of a node's task, given all the channels that may start the node."""
        return self._id(name, _PULL, *sorted(triggers))

    def sent_task(self, name: str, index: int) -> str:
        """Returns the id of the task for one of the step's sends."""
        return self._id(name, _PUSH, str(index))

    def called_task(self, name: str, caller_path: str, index: int) -> str:
        """Returns the id of a `@task`. This step must be `inside` its caller."""
        return self._id(name, _PUSH, caller_path, str(index))

    def inside(self, name: str, task: str) -> "Step":
        """Returns the same step, in the namespace of one of its tasks."""
        return self._replace(namespace=f"{self._base(name)}:{task}")

    def _base(self, name: str) -> str:
        return f"{self.namespace}|{name}" if self.namespace else name

    def _id(self, name: str, *parts: str) -> str:
        text = "".join([self._base(name), str(self.number), name, *parts])
        digest = xxh3_128_hexdigest(bytes.fromhex(self.checkpoint.replace("-", "")) + text.encode())
        return f"{digest[:8]}-{digest[8:12]}-{digest[12:16]}-{digest[16:20]}-{digest[20:]}"


def interrupt_id(task_namespace: str, answers: int) -> str:
    """Returns the id of the pause that a task makes after some answers."""
    return xxh3_128_hexdigest((f"{task_namespace}|{answers}" if answers else task_namespace).encode())


def join_channel(sources: Iterable[str], node: str) -> str:
    """Returns the channel in which a node waits for several others."""
    return f"{JOIN}{'+'.join(sources)}:{node}"


def send_path(index: int) -> str:
    """Returns the path that is stored with the writes of a send's task."""
    return f"~{_PUSH}, {index:010d}, {_IS_SEND}"


def call_path(caller_path: str, index: int) -> str:
    """Returns the path that is stored with the writes of a `@task`."""
    return f"~{_PUSH}, {caller_path}, {index:010d}, {_IS_CALL}"


def caller_of(path: str) -> tuple[str, int] | None:
    """Splits the path of a `@task` into its caller's path and its position. None for any other path."""
    if not (path.startswith(f"~{_PUSH}, ~") and path.endswith(f", {_IS_CALL}")):
        return None
    caller, _, index = path.removeprefix(f"~{_PUSH}, ").removesuffix(f", {_IS_CALL}").rpartition(", ")
    return caller, int(index)
