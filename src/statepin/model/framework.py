"""What rules may ask about a framework."""

from dataclasses import dataclass, field

from statepin.model.resume import Resume
from statepin.model.saving import Saving, Serializer
from statepin.model.updating import Updating


@dataclass(frozen=True)
class Framework:
    name: str
    """As it is imported. Rules show it, and never branch on it."""
    title: str
    builder: str
    """The class that declares a graph."""
    versioned: bool
    """Whether checkpoints carry the declared class's `schema_version`, and migrations exist."""
    resumes_with_extra_fields: bool
    """Whether a run can resume after it was given an instance with more fields than the declared class."""
    default_serializer: Serializer = Serializer.JSON
    """What a checkpointer that can't be followed is taken to use."""
    resume: Resume = field(default_factory=Resume)
    saving: Saving = field(default_factory=Saving)
    updating: Updating = field(default_factory=Updating)
