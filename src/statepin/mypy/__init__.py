"""Routes mypy's hooks to the checks. Enable it with `plugins = ["statepin.mypy"]`.

What the hooks need is imported when one first runs, so a run that mypy answers from its cache pays nothing.
"""

import os
from collections.abc import Callable
from functools import partial
from itertools import count

from mypy.errorcodes import ErrorCode
from mypy.nodes import GDEF, AssignmentStmt, MypyFile, NameExpr, SymbolTableNode, TypeInfo, Var
from mypy.options import Options
from mypy.plugin import ClassDefContext, MethodSigContext, Plugin, ReportConfigContext
from mypy.types import FunctionLike

from statepin import __version__ as __version__  # mypy drops its cache when a plugin's version changes.
from statepin.mypy.linter import Linter

# They must exist once the plugin is loaded, when mypy checks the codes that were disabled.
CODES = {
    name: ErrorCode(name, description, "statepin")
    for name, description in [
        ("shadowed-schema-version", "Check that a subclass's schema_version can be saved"),
        ("subclass-instance", "Check that a graph is given an instance of the class that it declares"),
        ("invalid-schema-version", "Check that schema_version is a string and a class variable"),
    ]
}

VERSION = "schema_version"
VERSIONED_PACKAGES = ("openarmature.", "statepin_runtime.")
_STATES = tuple(f"{package}graph.state.State" for package in VERSIONED_PACKAGES)
RUN_METHODS = (".invoke", ".invoke_for_outcome", ".ainvoke", ".stream", ".astream")


def is_framework_state(info: TypeInfo) -> bool:
    """Tells whether a class is a framework's own `State`."""
    return info.fullname in _STATES


def is_state_class(info: TypeInfo) -> bool:
    """Tells whether a class is a strict subclass of a framework's `State`."""
    return not is_framework_state(info) and any(map(info.has_base, _STATES))


def version_assignment(info: TypeInfo) -> AssignmentStmt | None:
    """Returns the last statement in a class body that assigns `schema_version`, if any does."""
    for statement in reversed(info.defn.defs.body):
        if type(statement) is AssignmentStmt:
            for target in statement.lvalues:
                if type(target) is NameExpr and target.name == VERSION:
                    return statement
    return None


def graph_base(info: TypeInfo) -> TypeInfo | None:
    """Returns the framework's class of compiled graphs that a class is or extends, if any."""
    for base in info.mro:
        if base.name == "CompiledGraph" and base.fullname.startswith(VERSIONED_PACKAGES):
            return base
        if base.fullname == "langgraph.graph.state.CompiledStateGraph":
            return base
    return None


class StatepinPlugin(Plugin):
    """The plugin. It asks only for hooks where it has work, as mypy gives each to the first that asks."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._linter = Linter(options)
        self._edits = count()

    def get_customize_class_mro_hook(self, fullname: str) -> Callable[[ClassDefContext], None] | None:
        """Asks to check each class that is a state class or sets a version."""
        # pydantic's plugin needs the base class hook of these same classes.
        module = self._modules.get(fullname.rpartition(".")[0]) if self._modules else None
        # Most classes that mypy meets are in stubs, which don't tell a version's value.
        info = None if module and module.is_stub else self._class(fullname)
        if info is None or is_framework_state(info) or not (is_state_class(info) or version_assignment(info)):
            return None
        from statepin.mypy.definitions import check_definition

        return partial(check_definition, self._linter)

    def get_method_signature_hook(self, fullname: str) -> Callable[[MethodSigContext], FunctionLike] | None:
        """Asks to check each call that runs a compiled graph."""
        # A report from the method hook would make an overloaded `invoke` fail to match.
        if not fullname.endswith(RUN_METHODS):
            return None
        info = self._class(fullname.rpartition(".")[0])
        if info is None or graph_base(info) is None:
            return None
        from statepin.mypy.invocations import check_invocation

        return partial(check_invocation, self._linter)

    def report_config_data(self, ctx: ReportConfigContext) -> object:
        """Has mypy check a module again when the linter's answers about it change."""
        return self._linter.cache_key(ctx.id, ctx.path, is_check=ctx.is_check)

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        """Does the same under dmypy, which notices an edit only if it changes a module's names."""
        if self.options.fine_grained_incremental and os.path.realpath(file.path) in self._linter.consulted:
            name = f"__statepin-edit-{next(self._edits)}"
            file.names[name] = SymbolTableNode(GDEF, Var(name), module_public=False, plugin_generated=True)
        return []

    def _class(self, fullname: str) -> TypeInfo | None:
        symbol = self.lookup_fully_qualified(fullname)
        return symbol.node if symbol and isinstance(symbol.node, TypeInfo) else None


def plugin(version: str) -> type[Plugin]:
    """Returns the plugin's class. This is the entry point that mypy calls."""
    return StatepinPlugin
