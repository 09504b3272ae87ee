"""Finds the tools in what an agent is given, however the list was put together and each tool was made."""

from collections.abc import Iterator
from typing import NamedTuple

from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Element,
    Function,
    Instance,
    Item,
    Located,
    Mapping,
    Partial,
    Value,
)
from statepin.source.syntax.source_file import Span

_WRAPPING_CLASSES = ("StructuredTool.from_function", "Tool.from_function", "StructuredTool", "Tool")


class FoundTool(NamedTuple):
    """One item of a list of tools."""

    name: str
    """Empty if it couldn't be told."""
    action: Value
    """Its function or method, or else what couldn't be followed."""
    site: Span


def find_tools(resolver: Resolver, given: Located) -> Iterator[FoundTool]:
    """Yields each tool in a list or a `ToolNode`. A provider's tool, which is a dict, is left out."""
    resolver.begin_task()
    whole = Collection("list", [Item(given.value, given.site, unpacked=True)], given.site)
    for item in containers.flattened(resolver, whole):
        if (
            item.unpacked
            and isinstance(node := resolver.only(item.value), Call)
            and is_tool_node(resolver, node)
        ):
            inner = node.arguments.get(0, "tools")
            yield from find_tools(resolver, inner) if inner else ()
        elif not (item.unpacked and resolver.constants(item.value)):
            for option in resolver.options(Element(item.value) if item.unpacked else item.value):
                if not isinstance(option, Const | Mapping):
                    yield _found(resolver, option, item.site)


def is_tool_node(resolver: Resolver, value: Value) -> bool:
    """Whether a value is one of LangGraph's nodes that run tools."""
    return resolver.called_name(value).endswith(".ToolNode")


def _found(resolver: Resolver, tool: Value, site: Span) -> FoundTool:
    if isinstance(tool, Call) and resolver.called_name(tool).endswith(_WRAPPING_CLASSES):
        first = 0 if resolver.called_name(tool).endswith("from_function") else 1
        given = (tool.arguments.value(first, "func"), tool.arguments.value(None, "coroutine"))
        functions = [found for each in given if isinstance(found := resolver.only(each), Function | Partial)]
        name = resolver.string(tool.arguments.value(None if first == 0 else 0, "name"))
        inner = _found(resolver, functions[0], site) if functions else FoundTool("", tool, site)
        return inner._replace(name=name or inner.name)
    if isinstance(tool, Instance):
        methods = objects.methods_of(resolver, tool.of)
        method = next((each for each in ("_run", "_arun", "__call__") if each in methods), None)
        action = resolver.options(resolver.attribute(tool, method, site))[0] if method else tool
        return FoundTool(resolver.string(resolver.attribute(tool, "name", site)) or "", action, site)
    function = tool.callee if isinstance(tool, Partial) else tool
    if not isinstance(function, Function):
        return FoundTool("", tool, site)
    options = function.marks["tool"].arguments if "tool" in function.marks else None
    given_name = resolver.string(options.value(0, "name_or_callable")) if options else None
    return FoundTool(given_name or function.original.definition.name, tool, site)
