"""The manual's first commands and programs work as they are written."""

import re
import shlex
import subprocess
import sys
import textwrap

import yaml

from tests.support import REPOSITORY


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(encoding="utf-8"), re.S)


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_the_readme_shows_what_its_commands_print():
    *commands, output = blocks("README.md", "console")[0].split("\n", 3)
    _, (_, _, folder), (_, *check) = (shlex.split(each, comments=True) for each in commands)

    assert python(REPOSITORY / folder, "-m", *check, "--no-cache").stdout == output


def test_the_stores_example_goes_on_from_the_runtimes(tmp_path):
    graph = blocks("docs/runtime.md", "python")[0]
    resuming = blocks("docs/checkpoint-stores.md", "python")[0]
    builder = (
        'builder = GraphBuilder(Essay).add_node("draft", draft).set_entry("draft").add_edge("draft", END)'
    )
    body = textwrap.indent(f"{builder}\n{resuming}    print(len(await store.list()))", "    ")

    run = python(tmp_path, "-c", f"{graph}async def main():\n{body}\nasyncio.run(main())")

    assert (run.stdout, run.stderr) == ("['draft 1', 'draft 2', 'draft 3']\n1\n", "")


def test_no_step_before_the_sarif_upload_fails_on_findings():
    [workflow] = [yaml.safe_load(each) for each in blocks("docs/ci.md", "yaml") if "upload-sarif" in each]
    job = workflow["jobs"]["statepin"]
    checks = [step["run"] for step in job["steps"] if step.get("run", "").startswith("statepin")]

    assert checks and all("--exit-zero" in each for each in checks)
    assert job["permissions"]["contents"] == "read"
