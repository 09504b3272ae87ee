import os
import random
import time
from pathlib import Path

import pytest

from statepin.checker.workspace import Workspace
from statepin.errors import StatepinError
from tests.project import PARENT, git, write


def sources(*paths, **options):
    return [path for path in Workspace.open(paths, **options).tree.paths if path.endswith(".py")]


def touch(project, *names):
    project.write(dict.fromkeys(names, ""))


def test_environments_and_tool_folders_are_skipped(project):
    touch(project, "app.py", ".hidden.py", ".#app.py", "env/pyvenv.cfg", "env/a.py", "conda/conda-meta/x")
    touch(project, "conda/a.py", "node_modules/a.py", ".tox/a.py", "venv/mine.py")
    assert sources() == [".hidden.py", "app.py", "venv/mine.py"]


def test_what_is_named_outright_is_checked(project):
    touch(project, "gen/a.py", "gen/b.py", "gen/c_pb2.py", ".tools/d.py", "old/e.py")
    project.write({".gitignore": "gen/\n*_pb2.py\n", "pyproject.toml": '[tool.statepin]\nexclude = ["old"]'})
    assert sources() == []
    assert sources("gen/a.py", "old/e.py") == ["gen/a.py", "old/e.py"]
    assert sources("gen", ".tools", "old") == [".tools/d.py", "gen/a.py", "gen/b.py", "old/e.py"]


@pytest.mark.parametrize("seed", range(25))
def test_ignore_files_mean_what_they_mean_to_git(project, seed):
    chance = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "a/b/a/", "b/c d/"]
    files = [folder + name for folder in folders for name in ("x.py", "y.py")]
    lines = [
        "a",
        "b/",
        "/a",
        "/b/",
        "x.py",
        "/x.py",
        "*.py",
        "a/b",
        "**/b/y.py",
        "a/*",
        "**/a/*",
        "**/a/*/",
        "**/b/**",
        "a/**/x.py",
        "*/b",
        "**/*",
        "c d/",
        "*",
        "*/",
        "a/**",
        "b/**/",
        "y.py  ",
        "#x.py",
        "[x].py",
        "[",
        "\\",
    ]
    touch(project, *files)
    for folder in chance.sample(folders, 3):
        chosen = [chance.choice(["", "", "!"]) + line for line in chance.sample(lines, 3)]
        project.write({f"{folder}.gitignore": chance.choice(["\n", "\r\n"]).join(chosen)})
    git(project.root, "init", "-q")
    listed = git(project.root, "ls-files", "-z", "--others", "--exclude-standard").decode().split("\0")
    expected = sorted(path for path in listed if path.endswith(".py"))
    assert sources() == expected
    tree = Workspace.open([]).tree
    assert sorted(path for path in files if not tree.excludes(path)) == expected


def test_a_pattern_may_match_both_a_folder_and_what_is_in_it(project):
    touch(project, "a/a/x.py", "b/x.py")
    project.write({".gitignore": "*.py\n!**/a/*\n"})
    assert sources() == ["a/a/x.py"]


def test_ignore_files_above_the_project_count_within_a_repository(project):
    touch(project, "api/pyproject.toml", "api/a.py", "api/gen/b.py", "api/mine.py", ".git/HEAD")
    project.write({".gitignore": "/api/gen\n", ".git/info/exclude": "mine.py\n"})
    assert sources("api") == ["a.py"]


def test_a_project_in_a_repository_that_ignores_everything_is_still_checked(project):
    touch(project, "api/pyproject.toml", "api/src/a.py", "gen/deep/b.py", ".git/HEAD")
    project.write({".gitignore": "*\ngen/**\n"})
    assert (sources("api"), sources("gen")) == (["src/a.py"], ["gen/deep/b.py"])


def test_a_gitignore_cannot_undo_exclude(project):
    touch(project, "old/a.py", "new/b.py", "c.py")
    project.write({".gitignore": "!old\n", "pyproject.toml": "[tool.statepin]\nexclude = ['.\\old']"})
    assert sources(exclude=["c.py"]) == ["new/b.py"]


def test_links_that_loop_end(project):
    project.write({"pkg/app.py": PARENT})
    (project.root / "pkg/again").symlink_to(project.root)
    assert sources() == ["pkg/app.py"]
    (project.root / "self.py").symlink_to("self.py")
    run = project.run("check")
    assert run.status == 2
    assert "self.py" in run.err and "symbolic links" in run.err


def test_a_named_pipe_is_named_and_not_waited_for(project):
    os.mkfifo(project.root / "pipe.py")
    run = project.run("check")
    assert run.status == 2
    assert "pipe.py" in run.err and "not a regular file" in run.err


def test_a_huge_file_is_refused_without_being_read(project):
    touch(project, "huge.py")
    os.truncate("huge.py", 2**36)
    run = project.run("check")
    assert run.status == 2
    assert "huge.py" in run.err and "larger than the limit" in run.err


def test_an_unreadable_folder_is_a_problem_only_under_the_given_paths(project, monkeypatch):
    touch(project, "secret/a.py", "open/b.py")
    scandir = os.scandir

    # Permissions don't stop root, which is who runs the tests in a container.
    def refusing(path):
        if Path(path).name == "secret":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    run = project.run("check")
    assert (run.status, run.err) == (2, "statepin: error: secret: can't read the folder: Permission denied\n")
    assert project.run("check", "open").status == 0


def test_a_file_has_no_stamp_until_its_clock_has_moved_on(project, monkeypatch):
    touch(project, "a.py")
    changed = os.stat("a.py").st_ctime_ns
    monkeypatch.setattr(time, "time_ns", lambda: changed + 1000)
    assert Workspace.open([]).tree.stamp("a.py") is None
    monkeypatch.setattr(time, "time_ns", lambda: changed + 3 * 10**9)
    assert Workspace.open([]).tree.stamp("a.py")
    assert Workspace.open([], overlays={project.root / "a.py": b""}).tree.stamp("a.py") is None


@pytest.mark.parametrize("mark", ["pyproject.toml", "statepin.lock", ".git"])
def test_the_root_is_the_nearest_marked_folder(project, mark):
    touch(project, f"inner/{mark}", "inner/src/a.py")
    workspace = Workspace.open(["inner/src/a.py"])
    assert (workspace.root, workspace.within) == (project.root / "inner", ("src/a.py",))


def test_the_root_of_an_unmarked_project(tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys(["p/one/a.py", "p/two/b.py", "p/pkg/__init__.py", "elsewhere/x"], ""))
    monkeypatch.chdir(tmp_path / "p")
    assert Workspace.open(["one/a.py"]).root == tmp_path / "p"
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert Workspace.open(["../p/one/a.py"]).root == tmp_path / "p/one"
    assert Workspace.open(["../p/one/a.py", "../p/two"]).root == tmp_path / "p"
    assert Workspace.open(["../p/pkg"]).root == tmp_path / "p"


def test_a_command_for_one_project_refuses_two(project):
    touch(project, "a/pyproject.toml", "b/pyproject.toml")
    with pytest.raises(StatepinError, match="give paths in one project"):
        Workspace.open(["a", "b"])
