"""A scratch project that real mypy checks."""

import importlib.util
import os
import re
import subprocess
import sys
from typing import NamedTuple

from tests.rules.version.cases import VERSIONED

RULES = ("shadowed-schema-version", "subclass-instance", "invalid-schema-version")
INSTALLED = [framework for framework in VERSIONED if importlib.util.find_spec(framework)]
# The frameworks import these, which have no bearing on the plugin and would double mypy's time.
UNFOLLOWED = (
    "langchain_core langsmith langgraph_sdk httpx numpy openai opentelemetry langfuse jsonschema jinja2 rich "
    "hypothesis openarmature.llm openarmature.prompts openarmature.retrieval"
)
_LINE = re.compile(r"(.+?):(\d+): (error|note): (.*?)(?:  \[([\w-]+)\])?")


class Report(NamedTuple):
    path: str
    line: int
    severity: str
    message: str
    code: str | None


class Project:
    def __init__(self, folder):
        self.folder = folder
        self._clock = 1_700_000_000

    def configure(self, *plugins, follow_all=False):
        unfollowed = ",".join(f"{name}.*" for name in UNFOLLOWED.split())
        settings = f"[mypy]\nplugins = {', '.join(plugins)}\nwarn_unused_ignores = True\n"
        skipping = "" if follow_all else f"[mypy-{unfollowed}]\nfollow_imports = skip\n"
        self.write({"mypy.ini": settings + skipping})

    def write(self, files):
        # mypy takes a file for unchanged if its size and whole-second time are the same.
        self._clock += 10
        for path, text in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            os.utime(file, (self._clock, self._clock))

    def replace(self, path, old, new):
        text = (self.folder / path).read_text(encoding="utf-8")
        assert old in text
        self.write({path: text.replace(old, new)})

    def run(self, module, *arguments):
        command = [sys.executable, "-m", module, *arguments]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert run.returncode in (0, 1) and not run.stderr, run.stdout + run.stderr
        lines = [match.groups() for line in run.stdout.splitlines() if (match := _LINE.fullmatch(line))]
        return [Report(path.replace(os.sep, "/"), int(line), *rest) for path, line, *rest in lines]

    def mypy(self, *flags):
        return self.run("mypy", *flags, ".")


def errors(reports):
    return [(each.path, each.line, each.code, each.message) for each in reports if each.severity == "error"]
