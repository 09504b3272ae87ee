"""Checks the state of checkpointed agent graphs as the database schema it is."""

__version__ = "0.1.0"
__all__ = ["Finding", "Problem", "Related", "Result", "StatepinError", "__version__", "check"]

# Every command and the mypy plugin import this package, so the library is loaded only on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from statepin.api import Finding, Problem, Related, Result, check
    from statepin.errors import StatepinError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'statepin' has no attribute {name!r}")
        from statepin import api, errors

        return getattr(errors if name == "StatepinError" else api, name)

    def __dir__() -> list[str]:
        return __all__
