"""Defines what rules may ask about a framework."""

from typing import NamedTuple

from statepin.model.chat import ChatLibrary
from statepin.model.pausing import Pausing
from statepin.model.resume import Resume
from statepin.model.routing import Routing
from statepin.model.saving import Saving, Serializer
from statepin.model.updating import Updating


class Release(NamedTuple):
    """A version of a framework, and why it is assumed."""

    version: str
    origin: str
    """The setting, file or environment that says so. Empty if nothing does."""
    tested: bool = True


class Framework(NamedTuple):
    """How one graph framework updates, saves and resumes its state."""

    name: str
    """As it is imported. Rules show it, and never branch on it."""
    title: str
    builder: str
    """The class that declares a graph."""
    versioned: bool
    """Whether checkpoints carry the declared class's `schema_version`, and migrations exist."""
    resumes_with_extra_fields: bool
    """Whether a run can resume after it was given an instance with more fields than the declared class."""
    chat: ChatLibrary
    default_serializer: Serializer = Serializer.JSON
    """What a checkpointer that can't be followed is taken to use."""
    resume: Resume = Resume()
    saving: Saving = Saving()
    updating: Updating = Updating()
    routing: Routing = Routing()
    pausing: Pausing = Pausing()
    release: Release | None = None
    """The one that the project is taken to use, where releases differ."""
