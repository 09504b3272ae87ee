"""Stands for a compiled graph that is known only from an annotation, as of a parameter with no caller."""

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import invocation
from statepin.analysis.frameworks.langgraph import RUNNING
from statepin.analysis.resolve.annotations import unquoted
from statepin.analysis.resolve.values import Call, Collection, Located, Mapping, Native, Value
from statepin.source.syntax.source_file import Span


class AnnotatedGraph(Native):
    """Its state is its first type argument, or else the class that its input is annotated with."""

    followed = False

    def __init__(self, adapter: Adapter, argument: Value | None, site: Span) -> None:
        self._adapter = adapter
        self._state = (
            argument.items[0].value if isinstance(argument, Collection) and argument.items else argument
        )
        self._site = site

    def invoke(self, method: str, call: Call) -> Value | None:
        given = call.arguments.get(0, "input") if method in RUNNING else None
        declared = given and (self._state or self._class_of(given))
        if given and declared:
            state = unquoted(self._adapter.resolver, declared)
            schema = self._adapter.schemas.read(state)
            use = invocation(self._adapter, given, call)
            # An input that fits the state says nothing that is worth a graph of its own.
            if schema and (use.instances or not all(schema.field(key) for key, _ in use.keys)):
                builder = Builder(self._adapter, self._site, Located(state, self._site), None)
                Compiled(builder, None).invoke(method, call)
        return None

    def _class_of(self, given: Located) -> Value | None:
        mapping = self._adapter.resolver.only(given.value)
        if not isinstance(mapping, Mapping):
            return None
        return mapping.annotation.value if mapping.annotation else mapping.of
