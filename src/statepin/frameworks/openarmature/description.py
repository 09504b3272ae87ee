"""What rules may ask about OpenArmature."""

from statepin.frameworks.openarmature.resume import RESUME
from statepin.frameworks.openarmature.saving import SAVING
from statepin.frameworks.openarmature.updating import UPDATING
from statepin.model.framework import Framework
from statepin.model.saving import Serializer

FRAMEWORK = Framework(
    name="openarmature",
    title="OpenArmature",
    builder="GraphBuilder",
    versioned=True,
    resumes_with_extra_fields=False,
    default_serializer=Serializer.PICKLE,
    resume=RESUME,
    saving=SAVING,
    updating=UPDATING,
)
