"""Checks eight published LangGraph packages, and scores the result against model-made labels.

    python benchmarks/real_code.py [FOLDER]

The wheels are downloaded into FOLDER, or a temporary one, and are parsed but never run. The exit
status is 1 if a target is missed, or if a finding has no label: read it, and add one.
"""

import ast
import json
import subprocess
import sys
import tempfile
import tomllib
import warnings
import zipfile
from pathlib import Path
from typing import Any

LABELS = Path(__file__).with_name("real_code.toml")
LEAST_RESOLVED = 46
LEAST_PRECISION = 0.95


def unpack(name: str, version: str, folder: Path) -> Path:
    project = folder / name
    if not project.exists():
        with tempfile.TemporaryDirectory() as downloads:
            options = ["--quiet", "--no-deps", "--python-version", "3.13", "--only-binary=:all:"]
            pip = [sys.executable, "-m", "pip", "download", *options, "--dest", downloads]
            subprocess.run([*pip, f"{name}=={version}"], check=True)
            with zipfile.ZipFile(next(Path(downloads).glob("*.whl"))) as wheel:
                wheel.extractall(project)
    return project


def statepin(project: Path, *arguments: str) -> Any:
    command = [sys.executable, "-m", "statepin", *arguments, "--no-cache", "--output-format", "json"]
    run = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        raise SystemExit(f"{project.name}: {run.stderr.strip()}")
    return json.loads(run.stdout)


def sites(project: Path) -> set[tuple[str, int]]:
    """The calls of `StateGraph`, counted without statepin's help."""
    found = set()
    for file in project.rglob("*.py"):
        if b"StateGraph" in (source := file.read_bytes()):
            with warnings.catch_warnings(action="ignore"):
                calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
            lines = [
                call.lineno for call in calls if ast.unparse(call.func).partition("[")[0] == "StateGraph"
            ]
            found |= {(file.relative_to(project).as_posix(), line) for line in lines}
    return found


def score(project: Path, labels: dict[str, Any]) -> list[int]:
    """Sites, those resolved, findings, those labelled true, and labels or findings that lack the other."""
    declared = sites(project)
    resolved = declared & {(graph["path"], graph["line"]) for graph in statepin(project, "show")["graphs"]}
    findings = {f"{each['path']}:{each['line']} {each['rule']}" for each in statepin(project, "check")}
    true, false = set(labels.get("true", ())), set(labels.get("false", ()))
    surprises = [f"missed: {each}" for each in sorted(true - findings)]
    surprises += [f"has no label: {each}" for each in sorted(findings - true - false)]
    for surprise in surprises:
        print(f"{project.name}: {surprise}", file=sys.stderr)
    return [len(declared), len(resolved), len(findings), len(findings & true), len(surprises)]


def main(folder: Path) -> int:
    print("| wheel | sites | resolved | findings | true |\n|---|---|---|---|---|")
    rows = []
    for name, labels in tomllib.loads(LABELS.read_text()).items():
        rows.append(score(unpack(name, labels["version"], folder), labels))
        print(f"| {name} {labels['version']} | {' | '.join(map(str, rows[-1][:4]))} |")
    declared, resolved, findings, true, surprises = map(sum, zip(*rows, strict=True))
    print(f"| all | {declared} | {resolved} | {findings} | {true} |")
    return int(bool(surprises) or resolved < LEAST_RESOLVED or true < LEAST_PRECISION * findings)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve()))
