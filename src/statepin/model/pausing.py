"""Describes how a framework pauses a run from inside a node."""

from typing import NamedTuple


class Pausing(NamedTuple):
    """What pauses a run, and what a resume then needs."""

    functions: tuple[str, ...] = ()
    """The dotted names of the function that does it."""
    completion_keyword: str = ""
    """The argument that must be False for a resume to run the node again. Empty if a resume always does."""
    caught_by: tuple[str, ...] = ()
    """The exception classes that stop a pause when a handler names them, the most general last."""
    signal_class: tuple[str, str] = ("", "")
    """The module and name of the class to catch first, and raise again."""
    task_decorator: str = ""
    """What makes a function's result be saved, so that a resume doesn't call it again."""
    thread_key: str = ""
    """The setting that a call of a saved graph must have, if there is one."""
    saver_argument: str = "`with_checkpointer(...)`"
    """How a graph is given a checkpointer."""
