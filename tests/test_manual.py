"""The manual's first commands and programs work as they are written."""

import re
import shlex
import subprocess
import sys
import textwrap

import pytest
import yaml

from tests.support import REPOSITORY, needs_openarmature


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / page).read_text(encoding="utf-8"), re.S)


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def run_transcript(transcript, folder):
    """Runs the commands of a console block. Returns what they print, and what the block says they do."""
    lines = transcript.splitlines(keepends=True)
    printed = ""
    for command in (shlex.split(line[2:]) for line in lines if line.startswith("$ ")):
        if command[0] == "cd":
            folder /= command[1]
        else:
            run = python(folder, "-m", *command, "--no-cache")
            printed += run.stdout + run.stderr
    return printed, "".join(line for line in lines if not line.startswith("$ "))


@pytest.fixture
def orders(tmp_path):
    """A project that holds the README's first program."""
    (tmp_path / "orders.py").write_text(blocks("README.md", "python")[0], encoding="utf-8")
    return tmp_path


def test_the_readme_opens_with_a_program_and_its_finding(orders):
    printed, shown = run_transcript(blocks("README.md", "console")[0], orders)

    assert printed == shown
    assert shown.startswith("error[shadowed-schema-version]")


@needs_openarmature
def test_the_readmes_program_runs_without_complaint(orders):
    code = "import asyncio, orders; print(asyncio.run(orders.graph.invoke(orders.RushOrder())) is not None)"

    run = python(orders, "-c", code)

    assert (run.stdout, run.stderr) == ("True\n", "")


@pytest.mark.parametrize(("page", "index"), [("README.md", 1), ("docs/command-line.md", 0)])
def test_a_transcript_shows_what_its_commands_print(page, index):
    printed, shown = run_transcript(blocks(page, "console")[index], REPOSITORY)

    assert printed == shown


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md"):
        for page in REPOSITORY.glob(pattern):
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.relative_to(REPOSITORY)}: {path}#{anchor}")

    assert broken == []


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
