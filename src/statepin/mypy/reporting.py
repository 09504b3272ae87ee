"""Gives the linter the last word on what the plugin is about to report."""

import os

from mypy.checker import TypeChecker
from mypy.nodes import MypyFile
from mypy.semanal import SemanticAnalyzer
from mypy.server.trigger import make_wildcard_trigger

from statepin.mypy.linter import Linter, Report


def linter_reports(
    linter: Linter, phase: SemanticAnalyzer | TypeChecker, module: MypyFile, place: str
) -> list[Report] | None:
    """Returns the linter's findings at a place in a module, or None if it can't tell."""
    if module.path in phase.errors.ignored_files:
        return []
    reports = linter.reports(module.fullname, module.path, place)
    if phase.options.fine_grained_incremental:
        target = phase.errors.current_target() or module.fullname
        for name, other in phase.modules.items():
            if os.path.realpath(other.path) in linter.consulted:
                module.plugin_deps.setdefault(make_wildcard_trigger(name), set()).add(target)
    return reports
