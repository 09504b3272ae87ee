"""`statepin lock`, and `statepin check` with either baseline."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from statepin.cli import main
from tests.evolution.repository import Repository
from tests.evolution.support import langgraph

LOCK = Path("statepin.lock")
OLD = langgraph("x: int", "y: int")
ONE_BREAK, TWO_BREAKS = langgraph("x: str", "y: int"), langgraph("x: str", "y: str")


class Project(Repository):
    def __init__(self, root, capsys):
        super().__init__(root)
        self._capsys = capsys

    def run(self, *words):
        status = main([*words, "--no-cache"])
        self.output = "".join(self._capsys.readouterr())
        return status

    def check(self, *words):
        status = self.run("check", "--output-format", "json", *words)
        found, _ = json.JSONDecoder().raw_decode(self.output)
        assert status == bool(found)
        return found

    def ids(self, *words):
        return [re.search(r"--accept (\w+)", each["help"])[1] for each in self.check(*words)]

    def accept(self, name, *words):
        return self.run("lock", "--accept", name, "--reason", "threads drained", *words)


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, capsys)
    project.write({"app.py": OLD})
    assert project.run("lock") == 0
    project.commit({})
    return project


def test_both_baselines_give_the_same_findings(project):
    project.write({"app.py": TWO_BREAKS})
    assert len(project.check()) == 2
    with_git = [
        {**each, "help": each["help"].replace(" --against HEAD", "")}
        for each in project.check("--against", "HEAD")
    ]
    assert project.check() == with_git
    assert project.git("status", "--porcelain") == "M app.py"


def test_the_lock_needs_no_git(project, monkeypatch):
    project.write({"app.py": ONE_BREAK})
    monkeypatch.setenv("PATH", "")
    assert [each["rule"] for each in project.check()] == ["field-retyped"]


def test_check_fails_when_the_lock_is_missing_or_out_of_date(project):
    assert project.run("lock", "--check") == 0
    before = LOCK.read_bytes()
    project.write({"app.py": langgraph("x: int", "y: int", "z: int")})
    assert (project.run("lock", "--check"), LOCK.read_bytes()) == (1, before)
    assert project.run("lock") == project.run("lock", "--check") == 0
    assert set(LOCK.read_bytes().splitlines()) - set(before.splitlines()) == {b'z = "int"'}
    LOCK.unlink()
    assert (project.run("lock", "--check"), LOCK.exists()) == (1, False)


def test_a_lock_with_windows_line_ends_is_up_to_date(project):
    LOCK.write_bytes(LOCK.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run("lock", "--check") == 0


def test_a_break_is_never_written_over(project):
    before = LOCK.read_bytes()
    project.write({"app.py": ONE_BREAK})
    assert (project.run("lock"), LOCK.read_bytes()) == (1, before)
    assert "changed from int to str" in project.output and "--accept" in project.output


def test_each_break_is_accepted_alone(project):
    project.write({"app.py": TWO_BREAKS})
    first, second = project.ids()
    assert project.accept(first) == 1
    assert project.ids() == project.ids("--against", "HEAD") == [second]
    assert project.accept(second) == 0
    assert project.ids() == project.ids("--against", "HEAD") == []
    assert LOCK.read_text().count('reason = "threads drained"') == 2
    assert project.run("lock", "--check") == 0


def test_an_acceptance_is_confirmed_while_other_breaks_are_open(project):
    project.write({"app.py": TWO_BREAKS})
    assert project.accept(project.ids()[0]) == 1
    assert project.output.startswith("Accepted 1 break.\n")


def test_several_breaks_are_accepted_with_commas(project):
    project.write({"app.py": TWO_BREAKS})
    first, second = project.ids()
    assert project.run("lock", "--accept", first, second, "--reason", "drained") == 2
    assert f"--accept {first},{second}" in project.output
    assert project.accept(f"{first},{second}") == 0
    assert project.ids() == []


@pytest.fixture
def monorepo(project):
    for folder in ("api", "my jobs"):
        project.write({f"{folder}/app.py": OLD, f"{folder}/pyproject.toml": ""})
        assert project.run("lock", folder) == 0
    project.commit({})
    return project


@pytest.mark.parametrize("words", [("check",), ("check", "--against", "HEAD"), ("lock", "my jobs")])
def test_the_command_in_the_help_works_from_outside_the_project(monorepo, words):
    monorepo.write({"my jobs/app.py": ONE_BREAK})
    assert monorepo.run(*words) == 1
    assert monorepo.run(*shlex.split(re.search(r"`statepin (lock .*)`", monorepo.output)[1])) == 0
    assert monorepo.run(*words) == 0


def test_each_project_has_its_own_note(monorepo):
    assert monorepo.run("check") == 0
    for name in ("statepin.lock", "api/statepin.lock", "my jobs/statepin.lock"):
        assert f"note: 1 graph compared with {name}\n" in monorepo.output
    assert monorepo.run("check", "--against", "HEAD") == 0
    assert "note: 1 graph compared with HEAD in api\n" in monorepo.output


def test_the_locks_of_inner_projects_are_not_passed_over_in_silence(monorepo):
    monorepo.write({"api/app.py": langgraph("x: int", "y: int", "z: int")})
    assert monorepo.run("lock") == 0
    assert "api/statepin.lock is another project's, and needs `statepin lock api`" in monorepo.output
    assert monorepo.run("lock", "api", "--check") == 1
    assert "api/statepin.lock is out of date: run `statepin lock api`" in monorepo.output


def test_a_file_with_no_graph_is_not_said_to_go_uncompared(project):
    project.write({"nodes.py": ""})
    assert project.run("check", "nodes.py") == 0
    assert "compared" not in project.output


def test_an_acceptance_excuses_no_repeat(project):
    for source in (ONE_BREAK, OLD):
        project.write({"app.py": source})
        assert project.accept(*project.ids()) == 0
    project.commit({})
    project.write({"app.py": ONE_BREAK})
    [name] = project.ids()
    assert project.ids("--against", "HEAD") == [name]
    assert project.accept(name) == 0
    assert project.ids("--against", "HEAD") == []


def test_an_acceptance_follows_its_graph(project):
    project.write({"app.py": ONE_BREAK})
    assert project.accept(*project.ids()) == 0
    Path("app.py").rename("graph.py")
    assert project.run("lock") == 0
    assert project.ids("--against", "HEAD") == []


def test_a_break_can_be_accepted_before_there_is_a_lock(project):
    LOCK.unlink()
    project.commit({})
    project.write({"app.py": ONE_BREAK})
    [finding] = project.check("--against", "HEAD")
    words = re.search(r"`statepin (lock .*)`", finding["help"])[1].split()
    assert project.run(*words) == 0
    assert project.ids("--against", "HEAD") == []


def test_a_revision_remembers_what_its_lock_did(project):
    project.write({"app.py": langgraph("x: int")})
    assert project.run("lock") == 0
    project.commit({})
    project.write({"app.py": langgraph("x: int", "y: str")})
    [finding] = project.check("--against", "HEAD")
    assert "is back as str" in finding["message"]


def test_a_path_limits_only_what_is_reported(project):
    Path("app.py").unlink()
    project.write({"new/app.py": ONE_BREAK, "other/empty.py": ""})
    for flags in ([], ["--against", "HEAD"]):
        assert (len(project.check("new", *flags)), project.check("other", *flags)) == (1, [])


def test_a_graph_is_followed_into_a_subproject(project):
    Path("app.py").unlink()
    project.write({"sub/app.py": ONE_BREAK, "sub/pyproject.toml": "[tool.statepin]\n"})
    assert [each["path"] for each in project.check("--against", "HEAD")] == ["sub/app.py"]


def test_skipped_graphs_are_counted_with_the_setting_that_includes_them(project):
    project.commit({"bare.py": OLD.replace("checkpointer=saver, ", "")})
    project.write({"bare.py": ONE_BREAK.replace("checkpointer=saver, ", "")})
    assert project.run("check", "--against", "HEAD") == 0
    assert "1 graph skipped" in project.output and "assume-checkpointed" in project.output
    project.write({"pyproject.toml": "[tool.statepin]\nassume-checkpointed = true\n"})
    assert len(project.check("--against", "HEAD")) == 1


def test_an_ignored_rule_does_not_hold_up_the_lock(project):
    project.write({"app.py": ONE_BREAK, "pyproject.toml": '[tool.statepin]\nignore = ["field-retyped"]\n'})
    assert project.run("lock") == 0


def test_a_file_that_does_not_parse_leaves_the_lock_alone(project):
    before = LOCK.read_bytes()
    project.write({"app.py": OLD + "def ("})
    assert (project.run("lock"), LOCK.read_bytes()) == (2, before)
    assert "app.py:" in project.output
    assert project.run("check") == 2


@pytest.mark.parametrize("command", ["lock", "check"])
def test_a_conflict_stops_both_commands(project, command):
    LOCK.write_text(text := LOCK.read_text() + "<<<<<<< HEAD\n")
    assert (project.run(command), LOCK.read_text()) == (2, text)
    assert "merge conflict" in project.output


def test_two_branches_that_each_add_a_field_merge_cleanly(project):
    def add(field):
        project.write({"app.py": langgraph(*sorted(["x: int", "y: int", field]))})
        assert project.run("lock") == 0
        project.commit({})

    project.git("branch", "other")
    add("a: int")
    project.git("switch", "-q", "other")
    add("z: int")
    project.git("merge", "-q", "--no-edit", "main")
    assert project.run("lock", "--check") == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["lock", "--accept", "abc"], "needs --reason"),
        (["lock", "--reason", "why"], "goes with --accept"),
        (["lock", "--accept", "abc", "--reason", "why"], 'no break has the id "abc"'),
        (["lock", "--accept", "abc", "--reason", "why", "--check"], "writes nothing"),
        (["check", "--against", "nope"], "no remote to fetch it from"),
    ],
)
def test_a_bad_command_names_its_cause(project, words, cause):
    assert project.run(*words) == 2
    assert cause in project.output


def test_a_misspelt_framework_does_not_pass_for_a_deleted_graph(project):
    LOCK.write_text(LOCK.read_text().replace("langgraph", "LangGraph"))
    assert project.run("check") == 2
    assert 'unknown framework "LangGraph"' in project.output


def test_two_branches_that_each_accept_a_break_merge_by_keeping_both_sides(project):
    def accept(source):
        project.write({"app.py": source})
        assert project.accept(*project.ids()) == 0
        project.commit({})

    project.git("tag", "v1")
    project.git("branch", "other")
    accept(ONE_BREAK)
    project.git("switch", "-q", "other")
    accept(OLD.replace('"work"', '"act"'))
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "-q", "--no-edit", "main")
    LOCK.write_text(re.sub(r"(?m)^[<=>|]{7}.*\n", "", LOCK.read_text()))

    assert project.run("lock") == 0
    assert LOCK.read_text().count("threads drained") == 2
    assert project.check("--against", "v1") == []
