"""Finds, reads and validates a project's settings, the `[tool.statepin]` table."""

import os
import re
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, NamedTuple

from statepin.analysis.frameworks import RELEASED_AS
from statepin.errors import StatepinError, suggestion
from statepin.source.files.walk import way_down

LIST_KEYS = ("select", "extend-select", "ignore", "exclude", "source-roots")
KEYS = (*LIST_KEYS, "per-file-ignores", "assume-checkpointed", "python", "target-versions", "fail-on")
FAIL_ON = ("warning", "error")


# Not a dataclass, since importing that module costs as much as a fifth of a cached run.
class Settings(NamedTuple):
    """A project's settings, with the defaults for those that it doesn't give."""

    select: tuple[str, ...] | None = None
    """None stands for the rules that are on by default."""
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()
    source_roots: tuple[str, ...] = ()
    """Relative to the project root."""
    assume_checkpointed: bool = False
    python: str = ""
    """An interpreter or an environment. Empty if it is to be found."""
    target_versions: tuple[tuple[str, str], ...] = ()
    """Distributions, each with the version to assume."""
    fail_on: str = "warning"
    """The mildest severity that fails a check."""
    file: str = ""
    """Where the settings were read. Empty for the defaults."""
    prefix: str = ""
    """What to put before a root-relative path to match it with a pattern of a config above the root."""


def find_settings(root: Path) -> Settings:
    """The settings of the nearest pyproject.toml that has any, up to the top of the repository."""
    for folder in (root, *root.parents):
        file = folder / "pyproject.toml"
        if (table := statepin_table(file)) is not None:
            return _settings(table, file, folder, root)
        if os.path.exists(folder / ".git"):
            break
    return Settings()


def read_settings(file: Path, root: Path) -> Settings:
    """The settings in a file that the user named, under `[tool.statepin]` or at its top level."""
    document = _parse(_read(file), file)
    table = _table(document, file)
    if table is None and (file.name == "pyproject.toml" or "tool" in document):
        raise StatepinError(f"{file}: there is no [tool.statepin] table")
    return _settings(document if table is None else table, file, root, root)


def statepin_table(file: Path) -> dict[str, Any] | None:
    """The `[tool.statepin]` table of a TOML file, or None if there is no such file or table."""
    if not os.path.isfile(file):
        return None
    data = _read(file)
    # A fault in a file that holds nothing of ours is some other tool's to report. Null bytes hide no name.
    if b"statepin" not in data.replace(b"\0", b"").lower():
        return None
    return _table(_parse(data, file), file)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise StatepinError(f"{file}: can't read the config: {error.strerror}") from error


def _parse(data: bytes, file: Path) -> dict[str, Any]:
    import tomllib

    try:
        text = TextIOWrapper(BytesIO(data), "utf-8-sig").read()
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise StatepinError(
            f"{file}: line {line} is not UTF-8, which TOML must be: save it as UTF-8"
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise StatepinError(f"{file}: invalid TOML: {error}{_quoted_line(text, str(error))}") from error
    except RecursionError as error:
        raise StatepinError(f"{file}: the TOML is nested too deeply") from error


def _quoted_line(text: str, message: str) -> str:
    """In ASCII, since the cause is often a pasted character that looks like a space or a quote."""
    found = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    return f": {line[:100]!a}" if line else ""


def _table(document: dict[str, Any], file: Path) -> dict[str, Any] | None:
    tools = document.get("tool")
    if isinstance(tools, dict) and "statepin" in tools:
        table = tools["statepin"]
        if not isinstance(table, dict):
            raise StatepinError(f"{file}: tool.statepin must be a table")
        return table
    tables = [*document]
    for outer, inner in document.items():
        if isinstance(inner, dict):
            tables += [f"{outer}.{name}" for name in inner]
    for name in tables:
        if name.lower() in ("statepin", "tool.statepin", "tools.statepin"):
            raise StatepinError(f"{file}: the settings belong under [tool.statepin], not [{name}]")
    return None


def _settings(table: dict[str, Any], file: Path, base: Path, root: Path) -> Settings:
    for key in table:
        if key not in KEYS:
            hint = suggestion(key, KEYS) or f"; the settings are {', '.join(KEYS)}"
            raise StatepinError(f'{file}: unknown setting "{key}"{hint}')
    lists = {key: _strings(table.get(key, []), key, file) for key in LIST_KEYS}
    per_file = table.get("per-file-ignores", {})
    if not isinstance(per_file, dict):
        raise StatepinError(f"{file}: per-file-ignores must be a table of patterns and lists of rules")
    checkpointed = table.get("assume-checkpointed", False)
    if not isinstance(checkpointed, bool):
        raise StatepinError(f"{file}: assume-checkpointed must be true or false, without quotes")
    python = table.get("python", "")
    if not isinstance(python, str):
        raise StatepinError(f'{file}: python must be a path, such as ".venv"')
    if (fail_on := table.get("fail-on", "warning")) not in FAIL_ON:
        raise StatepinError(f'{file}: fail-on must be "warning" or "error"')
    return Settings(
        select=lists["select"] if "select" in table else None,
        extend_select=lists["extend-select"],
        ignore=lists["ignore"],
        exclude=tuple(map(as_pattern, lists["exclude"])),
        per_file_ignores=tuple(
            (as_pattern(pattern), _strings(names, f'per-file-ignores."{pattern}"', file))
            for pattern, names in per_file.items()
        ),
        source_roots=_source_roots(lists["source-roots"], file, base, root),
        assume_checkpointed=checkpointed,
        python=python and os.path.join(base, os.path.expanduser(python)),
        target_versions=_versions(table.get("target-versions", {}), file),
        fail_on=fail_on,
        file=str(file),
        prefix=way_down(base, root),
    )


def _strings(value: object, key: str, file: Path) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        example = f', such as ["{value}"]' if isinstance(value, str) else ""
        raise StatepinError(f"{file}: {key} must be a list of strings{example}")
    return tuple(item.strip() for item in value)


def _versions(table: object, file: Path) -> tuple[tuple[str, str], ...]:
    if not isinstance(table, dict):
        raise StatepinError(f'{file}: target-versions must be a table, such as {{ langgraph = "1.0" }}')
    for name, version in table.items():
        if name not in RELEASED_AS:
            raise StatepinError(
                f'{file}: target-versions takes {" and ".join(sorted(RELEASED_AS))}, not "{name}"'
            )
        if not isinstance(version, str) or not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})*", version):
            raise StatepinError(f'{file}: target-versions.{name} must be a version in quotes, such as "1.0"')
    return tuple(sorted(table.items()))


def as_pattern(pattern: str) -> str:
    """Turns a path as people write it in a shell, such as `./old`, into a .gitignore pattern."""
    pattern = pattern.replace("\\", "/")
    return pattern[1:] if pattern.startswith("./") else pattern


def _source_roots(names: tuple[str, ...], file: Path, base: Path, root: Path) -> tuple[str, ...]:
    roots = []
    for name in names:
        folder = Path(os.path.abspath(base / name.replace("\\", "/")))
        if not os.path.isdir(folder):
            raise StatepinError(f'{file}: the source root "{name}" is not a folder')
        if not folder.is_relative_to(base):
            raise StatepinError(f'{file}: the source root "{name}" is outside the project')
        if folder.is_relative_to(root):
            roots.append("/".join(folder.relative_to(root).parts))
    return tuple(roots)
