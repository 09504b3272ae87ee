"""Says why a value couldn't be followed, in words for a user."""

import sys

from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Attribute, Call, Element, External, Parameter, Unknown, Value
from statepin.source.syntax.source_file import Span


def why_unknown(resolver: Resolver, value: Value) -> str:
    """Says why a value couldn't be followed, for a message."""
    options = resolver.options(value)
    for option in options:
        if isinstance(option, Unknown):
            return option.reason
        if isinstance(option, Parameter):
            return (
                f"it is a parameter of {option.function.definition.name}, and no caller was seen to fill it"
            )
        if isinstance(option, External):
            return f"{option.name} is defined outside the project"
        if isinstance(option, Call):
            name = resolver.called_name(option).removeprefix("builtins.") or option.method
            return f"it comes from {f'{name}()' if name else 'a call'}, which can't be followed"
        if isinstance(option, Element) and option.of is not value:
            return why_unknown(resolver, option.of)
        if isinstance(option, Attribute):
            return f"nothing was seen to set {option.name}"
    return "it may be several things" if len(options) > 1 else "it is worked out at run time"


def brief(site: Span) -> str:
    """Returns some code in a form that is short enough for a message."""
    text = site.code
    return text if len(text) <= 60 else f"{text[:57]}..."


def package_of(resolver: Resolver, value: Value | None) -> str:
    """Returns the package outside the project that a value comes from or is made by, if there is one."""
    options = resolver.options(value) if value else ()
    names = [resolver.external_name(each) or resolver.called_name(each) for each in options]
    package = next(filter(None, names), "").partition(".")[0]
    return "" if package in sys.stdlib_module_names else package
