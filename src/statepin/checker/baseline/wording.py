"""How to speak of a project's lock, which need not be the lock of the working directory."""

import shlex
from pathlib import Path

from statepin.checker.roots import group_by_root
from statepin.checker.workspace import Workspace
from statepin.source.files.walk import LOCK_NAME


def lock_command(workspace: Workspace) -> str:
    """The command that writes this project's lock, from where the user is."""
    if _is_here(workspace):
        return "statepin lock"
    folder = workspace.display("")
    return f"statepin lock {shlex.quote(f'./{folder}' if folder.startswith('-') else folder)}"


def baseline_name(workspace: Workspace, against: str | None) -> str:
    """It differs between the projects of one run, whose notes would otherwise be taken for repeats."""
    if _is_here(workspace):
        return against or LOCK_NAME
    return f"{against} in {workspace.display('')}" if against else workspace.display(LOCK_NAME)


def _is_here(workspace: Workspace) -> bool:
    return workspace.root in group_by_root([Path.cwd()], [Path.cwd()])
