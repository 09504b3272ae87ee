"""Imports the graph that `--app` names."""

import inspect
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from statepin.analysis.frameworks.langgraph.description import FRAMEWORK as LANGGRAPH
from statepin.analysis.frameworks.openarmature.description import FRAMEWORK as OPENARMATURE
from statepin.analysis.frameworks.runtime.description import FRAMEWORK as RUNTIME
from statepin.checker.workspace import display_path
from statepin.errors import StatepinError, suggestion
from statepin.store.address import without_passwords
from statepin.store.verify.app.base import App
from statepin.store.verify.app.langgraph import LangGraphApp
from statepin.store.verify.app.migrating import MigratingApp

_APPS: dict[str, Callable[[str, Any], App]] = {
    LANGGRAPH.name: partial(LangGraphApp, LANGGRAPH),
    OPENARMATURE.name: partial(MigratingApp, OPENARMATURE),
    RUNTIME.name: partial(MigratingApp, RUNTIME),
}
_CHECKPOINTER = re.compile(r"checkpoint|saver|memory", re.IGNORECASE)


def load_app(name: str, roots: Sequence[Path], stored_by: str) -> App:
    """Imports `module:attr` or `file.py:attr`: a graph, its builder, or a function that returns either.

    Such a function is given a checkpointer if it wants one, in memory and of the framework `stored_by`.
    """
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise StatepinError(f'--app takes module:attr, not "{name}"')
    if "/" in module and not module.endswith(".py"):
        raise StatepinError(f'--app takes a module with dots or a path that ends in .py, not "{module}"')
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise StatepinError(f"--app: {module}: no such file")
        module, roots = _module_of(Path(module).absolute(), roots)
    sys.path[:0] = [str(root) for root in roots]
    try:
        found = reduce(getattr, attribute.split("."), import_module(module))
        if isinstance(found, type) and issubclass(found, dict | BaseModel):
            raise StatepinError(f"{name} is a state class: name a graph, or a function that returns one")
        if _framework_of(found) is None and callable(found):
            found = _called(found, name, stored_by)
        framework = _framework_of(found)
        compiled = found.compile() if framework and hasattr(found, "add_node") else found
    except StatepinError:
        raise
    except (Exception, SystemExit) as error:
        cause = without_passwords(str(error), str(error).split())
        raise StatepinError(
            f"can't import {name}: {type(error).__name__}: {cause}{_hint(error, module, roots)}"
        ) from error
    if framework is None or not (hasattr(compiled, "get_state") or hasattr(compiled, "state_cls")):
        raise StatepinError(f"{name} is a {type(found).__name__}, not a graph with a state schema")
    return _APPS[framework](name, compiled)


def _hint(error: BaseException, module: str, roots: Sequence[Path]) -> str:
    """Where in the user's code an import failed, and what may mend it."""
    places = [(Path(each.filename), each.lineno) for each in traceback.extract_tb(error.__traceback__)]
    own = [
        f", at {display_path(path)}:{line}"
        for path, line in places
        if path != Path(__file__)
        and "site-packages" not in path.parts
        and any(map(path.is_relative_to, roots))
    ]
    if not own and isinstance(error, AttributeError):
        return suggestion(error.name or "", dir(error.obj))
    hint = own[-1] if own else ""
    if isinstance(error, ModuleNotFoundError) and not f"{module}.".startswith(f"{error.name}."):
        hint += "; --app needs statepin to be installed in the same environment as the app's dependencies"
    return hint


def _module_of(path: Path, roots: Sequence[Path]) -> tuple[str, list[Path]]:
    top = path.parent
    while (top / "__init__.py").exists() and top != top.parent:
        top = top.parent
    return ".".join(path.with_suffix("").relative_to(top).parts), [top, *roots]


def _framework_of(value: object) -> str | None:
    packages = (cls.__module__.partition(".")[0] for cls in type(value).__mro__)
    return next((package for package in packages if package in _APPS), None)


def _called(factory: Any, name: str, framework: str) -> Any:
    packing = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = inspect.signature(factory).parameters.values()
    needed = [each for each in parameters if each.default is each.empty and each.kind not in packing]
    if len(needed) > 1 or not all(_CHECKPOINTER.search(f"{each.name} {each.annotation}") for each in needed):
        raise StatepinError(
            f"{name} needs arguments: name a graph, or a function that needs only a checkpointer"
        )
    given = {each.name: _in_memory(framework) for each in needed}
    is_positional = any(each.kind is each.POSITIONAL_ONLY for each in needed)
    result = factory(*given.values()) if is_positional else factory(**given)
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return result


def _in_memory(framework: str) -> object:
    if framework == LANGGRAPH.name:
        return import_module("langgraph.checkpoint.memory").InMemorySaver()
    return import_module(f"{framework}.checkpoint").InMemoryCheckpointer()
