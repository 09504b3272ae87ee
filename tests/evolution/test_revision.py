"""Reading an old version of a project from real git repositories."""

import re
import subprocess

import pytest

from statepin.errors import StatepinError
from statepin.source.files.revision import RevisionTree, find_commit
from tests.evolution.repository import Repository


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "origin")


def clone(repository, *flags):
    folder = repository.root.with_name("clone")
    repository.git("clone", "-q", *flags, repository.root.as_uri(), str(folder))
    return folder


def follow_the_advice(folder, revision):
    with pytest.raises(StatepinError) as caught:
        find_commit(folder, revision)
    [command] = re.findall(r"`(git fetch.*)`", str(caught.value))
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return find_commit(folder, revision)


def test_a_branch_means_the_merge_base_and_anything_else_its_commit(repository):
    base = repository.commit({"a.py": "1"})
    tip = repository.commit({"a.py": "2"})
    repository.git("tag", "-a", "-m", "release", "v1")
    repository.git("switch", "-qc", "topic", base)
    head = repository.commit({"b.py": "3"})
    found = [find_commit(repository.root, name) for name in ("main", "v1", tip[:10], "HEAD", "HEAD~1")]
    assert found == [base, tip, tip, head, base]
    repository.git("merge", "-q", "--no-commit", "main")
    assert find_commit(repository.root, "main") == tip


@pytest.mark.parametrize("revision", ["origin/main", "main", "v1.0", "HEAD~1", "the hash"])
def test_a_shallow_clone_is_told_a_command_that_works(repository, revision):
    base = repository.commit({"a.py": "1"})
    repository.git("tag", "v1.0")
    repository.git("switch", "-qc", "topic")
    repository.commit({"a.py": "2"})
    folder = clone(repository, "--depth=1")
    assert follow_the_advice(folder, base if revision == "the hash" else revision) == base


def test_a_shallow_clone_may_lack_only_the_merge_base(repository):
    base = repository.commit({"a.py": "1"})
    repository.commit({"a.py": "2"})
    repository.git("switch", "-qc", "topic", base)
    repository.commit({"a.py": "3"})
    assert follow_the_advice(clone(repository, "--depth=1", "--no-single-branch"), "origin/main") == base


@pytest.mark.parametrize(
    ("revision", "cause"),
    [
        ("origin/main", '"origin/main", and the repository has no remote'),
        ("mian", 'did you mean "main"'),
        ("HEAD~9", "doesn't go back"),
        ("--all", "not a git"),
        ("", "not a git"),
    ],
)
def test_a_bad_revision_is_named(repository, revision, cause):
    repository.commit({"a.py": "1"})
    with pytest.raises(StatepinError, match=cause):
        find_commit(repository.root, revision)


def test_a_revision_that_a_remote_may_have_is_to_be_fetched(repository):
    repository.commit({"a.py": "1"})
    repository.git("remote", "add", "origin", "../elsewhere")
    with pytest.raises(StatepinError, match='"nope": run `git fetch origin nope:nope`'):
        find_commit(repository.root, "nope")


def test_a_missing_history_or_git_is_named(repository, tmp_path, monkeypatch):
    with pytest.raises(StatepinError, match="no commit yet"):
        find_commit(repository.root, "HEAD")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(StatepinError, match="can't read the git history"):
        find_commit(tmp_path, "HEAD")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(StatepinError, match="needs git"):
        find_commit(repository.root, "HEAD")


def test_a_tree_holds_the_wanted_files_below_its_root(repository, monkeypatch):
    files = {
        "top.py": "",
        "sub/é b.py": "x = 1\n\n",
        "sub/empty.py": "",
        "sub/notes.txt": "",
        "sub/skip.py": "",
    }
    repository.write(files)
    (repository.root / "sub/link.py").symlink_to("é b.py")
    (repository.root / "sub/loop.py").symlink_to("loop.py")
    commit = repository.commit({})
    repository.write({"sub/é b.py": "changed"})
    monkeypatch.setenv("GIT_DIR", str(repository.root / ".git"))
    with RevisionTree(repository.root / "sub", commit, lambda path: path == "skip.py") as tree:
        assert tree.paths == ["empty.py", "link.py", "loop.py", "é b.py"]
        assert [tree.read(path) for path in ("é b.py", "empty.py", "link.py")] == [
            b"x = 1\n\n",
            b"",
            b"x = 1\n\n",
        ]
        assert tree.stamp("é b.py") == repository.git("rev-parse", "HEAD:sub/é b.py")
        for path in ("loop.py", "top.py"):
            with pytest.raises(OSError):
                tree.read(path)


def test_a_lost_object_stops_the_comparison(repository):
    commit = repository.commit({"a.py": "1"})
    blob = repository.git("rev-parse", "HEAD:a.py")
    (repository.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with RevisionTree(repository.root, commit) as tree, pytest.raises(StatepinError, match=blob):
        tree.read("a.py")
