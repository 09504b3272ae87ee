"""Models the methods that the project's classes don't define: pydantic's, a string's, a builder's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from statepin.analysis.resolve import constants, hints, library, models, objects
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Const,
    Entered,
    External,
    Function,
    Instance,
    Native,
    Partial,
    Super,
    Value,
)

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_MODEL_COPIES = {"model_copy", "copy", "__replace__", "_replace"}
_RUNNABLE_OPTIONS = {"with_config", "with_retry"}
_INHERITED = "<base>"
_HANDING_OVER = {"submit": 0, "start_soon": 0, "add_task": 0, "run_in_executor": 1}
"""Where each takes the function that it will call."""
_ENTERING = {"enter_context", "enter_async_context"}


def result_of(resolver: Resolver, base: Value, call: Call) -> Value | None:
    """Returns what such a method gives, if that is known."""
    if isinstance(base, Class) and call.method in hints.MODEL_MAKERS:
        return Instance(base)
    if isinstance(base, Instance) and call.method in _MODEL_COPIES:
        return Instance(base.of, is_doubtful=base.is_doubtful)
    if isinstance(base, Instance | Super) and (inherited := _inherited_object(resolver, base, call)):
        return Const(None) if call.method == "__init__" else inherited.invoke(call.method, call)
    if isinstance(base, Partial | Function) and call.method in _RUNNABLE_OPTIONS:
        return base
    if isinstance(base, Class) and (made := models.made_by_factory(resolver, base, call.method, call)):
        return made
    if (
        isinstance(base, Call)
        and base.method in resolver.frameworks.graph_methods
        and call.method in _MODEL_COPIES
    ):
        # A copy of a run's result is of the same class.
        return base
    if call.method == "with_structured_output" and (schema := call.arguments.get(0, "schema")):
        is_state = isinstance(cls := resolver.only(schema.value), Class) and objects.is_state_subclass(
            resolver, cls
        )
        return hints.Maker(resolver, schema) if is_state else None
    if isinstance(base, Instance) and call.method == "result":
        # An instance stands for the task or the future that gives it.
        return base if objects.is_state_subclass(resolver, base.of) else None
    if isinstance(base, Const) and isinstance(base.value, str):
        return constants.of_method(resolver, base.value, call)
    if call.method == "map" and any(resolver.runs_graph(each, True) for each in call.arguments.values()[:1]):
        # An executor's or a pool's.
        return library.mapped(resolver, call)
    if call.method in _HANDING_OVER and (function := call.arguments.value(at := _HANDING_OVER[call.method])):
        _run_if_graph_method(resolver, function, call, at)
    manager = call.arguments.value(0) if call.method in _ENTERING else None
    if manager:
        resolver.managers.append(Entered(manager, call.site, None, call.context))
    return manager


def _run_if_graph_method(resolver: Resolver, function: Value, call: Call, at: int) -> None:
    """An executor calls a graph's method with the arguments that follow it."""
    method = function.callee if isinstance(function, Partial) else function
    if isinstance(method, Attribute) and method.name in resolver.frameworks.graph_methods:
        rest = Arguments(call.arguments.positional[at + 1 :], call.arguments.keywords)
        resolver.options(Call(Partial(function, rest), Arguments(), call.site, call.context, call.scope))


def _inherited_object(resolver: Resolver, base: Instance | Super, call: Call) -> Native | None:
    """The framework's object that an instance of a subclass of its builder acts as."""
    instance = base.receiver if isinstance(base, Super) else base
    is_constructor = call.method == "__init__"
    if not isinstance(instance, Instance) or not (
        is_constructor or call.method in resolver.frameworks.graph_methods
    ):
        return None
    made = call if is_constructor else instance.call
    if made and _INHERITED not in instance.attributes:
        for ancestor in objects.resolution_order(resolver, instance.of):
            if isinstance(ancestor, External) and (found := resolver.frameworks.call(ancestor.name, made)):
                instance.attributes[_INHERITED] = (found, frozenset())
    held = instance.attributes[_INHERITED][0] if _INHERITED in instance.attributes else None
    return held if isinstance(held, Native) else None
