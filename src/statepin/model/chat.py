"""Describes the library whose messages, documents and chat models a state may hold."""

from typing import NamedTuple

from statepin.model.saving import Shape


class ChatLibrary(NamedTuple):
    """What rules may ask about a chat library. Its classes go by their bare names."""

    prefix: str
    """How the name of each of its packages starts."""
    shapes: tuple[tuple[Shape, tuple[str, ...]], ...]
    """The classes that some serializer has trouble with."""
    documents: tuple[str, ...]
    """The classes that hold a whole document."""
    loader_suffix: str
    message_suffix: str
    any_message: str
    """The annotation under which each message keeps its own class."""
    removal: str
    """The message that asks for another to be removed."""
    removal_markers: tuple[str, ...]
    """The names and strings by which a reducer can tell such a message."""
    message_reducer: str
    """The reducer that honours a removal."""
    conversation_key: str
    """The usual name of the field that holds the conversation."""
    reply: str
    """The dotted name of the message that a chat model gives."""
    model_call: str
    """A pattern for the dotted name of a call that gives one."""
    trimmers: tuple[str, ...]
    """The functions that give some of a list of messages."""

    def own_name(self, dotted: str) -> str:
        """Returns the bare name of one of the library's classes, and nothing for any other class."""
        return dotted.rpartition(".")[2] if dotted.startswith(self.prefix) else ""

    def is_message(self, dotted: str) -> bool:
        """Tells whether a class is one of the library's messages."""
        return self.own_name(dotted).endswith(self.message_suffix)
