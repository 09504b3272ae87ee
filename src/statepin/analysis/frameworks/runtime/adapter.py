"""Finds the runtime's graphs. They are written as OpenArmature's are, and differ only in what is set here."""

from statepin.analysis.frameworks.openarmature.adapter import OpenArmatureAdapter
from statepin.analysis.frameworks.openarmature.fields import StateRules
from statepin.analysis.frameworks.runtime.description import FRAMEWORK
from statepin.analysis.schemas.fields import FieldRules
from statepin.model.schema import Inactivity


class RuntimeStateRules(StateRules):
    """The runtime also takes plain functions as reducers, and sees through aliases and unions."""

    package = FRAMEWORK.name
    takes_plain_functions = True
    sees_through = (Inactivity.TYPE_ALIAS, Inactivity.IN_UNION)


class RuntimeAdapter(OpenArmatureAdapter):
    """Reads the runtime's `GraphBuilder` and `State`."""

    framework = FRAMEWORK

    def field_rules(self) -> FieldRules:
        return RuntimeStateRules(self.resolver, self.framework.chat)


ADAPTER = RuntimeAdapter
