"""Runs the project's functions: binds their parameters, gathers their results and applies decorators."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from statepin.analysis.resolve import dispatch, hints
from statepin.analysis.resolve.expressions import Evaluator
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.statements import Frame
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Collection,
    Const,
    Definition,
    Either,
    Entry,
    Function,
    Hinted,
    Instance,
    Item,
    Lazy,
    Located,
    Mapping,
    Native,
    Parameter,
    Unknown,
    Value,
    alternatives,
    either,
    followed_natives,
)
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_MOST_CALLERS = 24
_REACH = 8
_METHOD_KINDS = {
    "staticmethod": "staticmethod",
    "classmethod": "classmethod",
    "property": "property",
    "cached_property": "property",
}


def run(resolver: Resolver, function: Function, arguments: Arguments, context: Context, *site: Span) -> Value:
    """Runs a function's body for the call at a site, if there is one, and returns what it may give."""
    key = function.site.key
    watched = [native for value in arguments.values() for native in followed_natives(value)]
    reach = (_REACH if context.reach is None else context.reach) - 1
    if watched or function.definition.name in resolver.tracked_names:
        reach = min([_REACH, *(native.reach for native in watched)])
    if resolver.reading_result:
        reach = max(reach, 0)
    if context.callers.count(key) == 1 and not watched:
        # One more pass, with no branch decided by an argument, reaches the way out of the recursion.
        arguments = unknown_arguments(
            function.site,
            *[each.value for each in arguments.positional[:1] if isinstance(each.value, Instance)],
        )
    elif key in context.callers:
        reach = -1
    if len(context.callers) >= _MOST_CALLERS or reach < 0 or resolver.exhausted:
        for native in watched:
            native.escape(function.site)
        if watched and key not in context.callers:
            resolver.abandoned.append(function.site)
        return Unknown(f"{function.definition.name} is recursive, or too deep to follow")
    resolver.entered[key] = function
    definition = function.definition
    scope = Scope(function.scope.file, function.scope, function.scope.qualify(f"{definition.name}.<locals>"))
    given = _bind(resolver, function, arguments)
    scope.names = given | dict(dispatch.narrowed_argument(resolver, function, given))
    if context.events is None:
        scope.runs_graphs = not scope.file.usage(definition).methods.isdisjoint(
            resolver.frameworks.graph_methods
        )
    callers, sites = (*context.callers, key), context.sites + site
    frame = Frame(resolver, scope, context._replace(callers=callers, reach=reach, sites=sites))
    was_constructing, was_reading = resolver.constructing, resolver.reading_result
    resolver.reading_result = False
    resolver.constructing = was_constructing or definition.name in ("__init__", "__post_init__")
    if frame.run(definition.body) and not frame.returns and not _is_stub(definition):
        frame.returns.append(Const(None))
    resolver.constructing, resolver.reading_result = was_constructing, was_reading
    if resolver.exhausted or not frame.returns:
        frame.returns.append(Unknown(f"{definition.name} wasn't followed to a return"))
    # The bound is for values that multiply, and a function has only so many `return` statements.
    result = either(frame.returns, most=len(frame.returns))
    if definition.returns and any(isinstance(each, Lazy | Unknown) for each in _written_options(result)):
        return Hinted(result, hints.return_annotation(resolver, function, definition.returns, given))
    if definition.returns and isinstance(result, Collection | Mapping):
        hints.declare_items(resolver, result, evaluator_for(resolver, function).located(definition.returns))
    return result


def _written_options(result: Value) -> tuple[Value, ...]:
    """The result, or what it may be beside None."""
    options = [each for each in alternatives(result) if not (isinstance(each, Const) and each.value is None)]
    return (
        (*options,)
        if isinstance(result, Either) and len(options) == 1 and not result.operation
        else (result,)
    )


def _is_stub(definition: ir.FunctionDef) -> bool:
    """Whether its body is only `...`, as in a protocol, so that only its annotation says what it gives."""
    is_bare = all(
        isinstance(each, ir.Assign) and isinstance(each.value, ir.Name) and not each.targets
        for each in definition.body
    )
    return is_bare and definition.returns is not None and not isinstance(definition.returns, ir.Constant)


def evaluator_for(resolver: Resolver, function: Function) -> Evaluator:
    """Returns an evaluator for a function's decorators, defaults and annotations."""
    return Evaluator(resolver, function.scope, Context(moment=function.moment, callers=("",)))


def _bind(resolver: Resolver, function: Function, arguments: Arguments) -> dict[str, Value]:
    positional, keywords = list(arguments.positional), dict(arguments.keywords)
    names: dict[str, Value] = {}
    for parameter in function.definition.parameters:
        name = parameter.name
        if parameter.kind == "*":
            rest = [Item(each.value, each.site) for each in positional]
            rest += [each._replace(unpacked=True) for each in arguments.unpacked if not each.unpacked]
            if arguments.unpacked and (declared := _declared(resolver, function, parameter)):
                rest.append(Item(declared, function.site, Context(looping=True)))
            names[name], positional = Collection("tuple", rest, function.site), []
        elif parameter.kind == "**":
            entries = [
                Entry(None, each.value, each.site, each.site) for each in arguments.unpacked if each.unpacked
            ]
            entries += [
                Entry(Const(key), each.value, each.site, each.key_site or each.site)
                for key, each in keywords.items()
            ]
            if arguments.unpacked and (declared := _declared(resolver, function, parameter)):
                entries.insert(
                    0, Entry(Unknown("it may be any keyword"), declared, function.site, function.site)
                )
            names[name] = Mapping(entries, function.site)
        elif positional and not parameter.kind:
            names[name] = positional.pop(0).value
        elif name in keywords:
            names[name] = keywords.pop(name).value
        elif name in function.defaults and not arguments.unpacked:
            names[name] = function.defaults[name]
        else:
            annotation = parameter.annotation and evaluator_for(resolver, function).located(
                parameter.annotation
            )
            names[name] = Parameter(name, function, annotation, function.site.key in resolver.running_alone)
    return names


def _declared(resolver: Resolver, function: Function, parameter: ir.Param) -> Value | None:
    """One of the values in `*args` or `**kwargs`, if their annotation names a tracked class."""
    node = parameter.annotation
    if node is None or not resolver.uses_tracked(function.scope, (node,)):
        return None
    return Hinted(Unknown("the caller isn't known"), evaluator_for(resolver, function).located(node))


def unknown_arguments(site: Span, *given: Value) -> Arguments:
    """Returns the given arguments, followed by any others."""
    rest = Unknown("the caller isn't known")
    return Arguments(
        [Located(each, site) for each in given], {}, [Item(rest, site), Item(rest, site, unpacked=True)]
    )


def run_alone(
    resolver: Resolver,
    definition: Definition,
    receiver: Instance | None = None,
    keywords: dict[str, Located] | None = None,
) -> Value:
    """Runs a function with no caller, so that only annotations and defaults speak for its parameters."""
    function = undecorated(resolver, definition)
    if function is None:
        return Unknown("its source can't be parsed")
    first: list[Value] = []
    if receiver and function.kind != "staticmethod":
        first = [receiver.of if function.kind == "classmethod" else receiver]
    # A notebook rebinds its names, and the ones meant are those of the cells so far.
    moment = definition.moment if definition.scope.file.source.cells else None
    key = function.site.key
    if key in resolver.running_alone:
        return Unknown(f"{function.definition.name} is recursive")
    resolver.running_alone.add(key)
    result = run(
        resolver,
        function,
        replace(unknown_arguments(function.site, *first), keywords=keywords or {}),
        Context(moment=moment, specialised_at=_specialised_at(resolver, receiver)),
    )
    resolver.running_alone.discard(key)
    return result


def _specialised_at(resolver: Resolver, receiver: Instance | None) -> Span | None:
    """Where the main file made an instance, or its class, and so may have shaped what its methods build."""
    if receiver and receiver.call and receiver.call.context.specialised_at:
        return receiver.call.context.specialised_at
    return receiver.of.site if receiver and receiver.of.site.file.path == resolver.main else None


def undecorated(resolver: Resolver, definition: Definition) -> Function | None:
    """Parses a definition, and returns the function as it is before its decorators."""
    if definition.function is None and isinstance(definition.statement, ir.UnparsedDef):
        parsed = definition.scope.file.function(definition.statement)
        context = Context(moment=definition.moment, callers=("",))
        definition.function = parsed and Evaluator(resolver, definition.scope, context).function(parsed)
    function = definition.function
    for decorator in function.definition.decorators if function else ():
        if function and (name := ir.last_word(decorator)):
            function.kind = _METHOD_KINDS.get(name, function.kind)
            function.is_cached |= name == "cached_property"
    return function


def decorated(resolver: Resolver, definition: Definition) -> Value:
    """Applies a definition's decorators. One that can't be followed leaves the function as it is."""
    function = undecorated(resolver, definition)
    if function is None:
        return Unknown("its source can't be parsed")
    evaluator = evaluator_for(resolver, function)
    current: Value = function
    for node in reversed(function.definition.decorators):
        arguments = Arguments([Located(current, function.site)])
        call = Call(evaluator.value(node), arguments, evaluator.site(node), evaluator.context, function.scope)
        found = [option for option in resolver.options(call) if isinstance(option, Function | Native)]
        for option in found:
            if isinstance(option, Function):
                option.kind = option.kind or function.kind
        current = either(found) if found else current
    return current
