"""What rules may ask about statepin_runtime."""

from statepin.frameworks.runtime.resume import RESUME
from statepin.frameworks.runtime.saving import SAVING
from statepin.frameworks.runtime.updating import UPDATING
from statepin.model.framework import Framework
from statepin.model.saving import Serializer

FRAMEWORK = Framework(
    name="statepin_runtime",
    title="statepin_runtime",
    builder="GraphBuilder",
    versioned=True,
    resumes_with_extra_fields=True,
    default_serializer=Serializer.JSON,
    resume=RESUME,
    saving=SAVING,
    updating=UPDATING,
)
