"""Tells whether a value comes straight from the environment."""

from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Subscript, Value


def environment_variable(resolver: Resolver, value: Value) -> str:
    """Returns the name of the environment variable that a value may be, or nothing."""
    for option in resolver.options(value):
        if isinstance(option, Subscript) and resolver.external_name(option.base) == "os.environ":
            return resolver.string(option.key.value) or ""
        if isinstance(option, Call) and resolver.called_name(option) in ("os.getenv", "os.environ.get"):
            return resolver.string(option.arguments.value(0, "key")) or ""
    return ""
