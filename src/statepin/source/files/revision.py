"""Reads a project's files as they were at a git revision, from git's objects alone."""

import errno
import os
import posixpath
import re
import shlex
import subprocess
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Self, cast

from statepin.errors import StatepinError
from statepin.source.files.tree import is_wanted

_LINK = b"120000"
_MOST_LINKS = 40


def find_commit(root: Path, revision: str) -> str:
    """The commit to compare with: for a branch, where HEAD left it, and for anything else, that commit."""
    shallow = _git(root, "rev-parse", "--is-shallow-repository", must_work=True) == b"true"
    if not revision or revision.startswith("-") or not revision.isprintable():
        raise StatepinError(f'"{revision}" is not a git revision: give a branch, a tag or a hash')
    commit = _commit(root, revision)
    if not commit:
        raise StatepinError(_missing(root, revision, shallow))
    name = _git(root, "rev-parse", "--symbolic-full-name", revision)
    if not name.startswith((b"refs/heads/", b"refs/remotes/")):
        return commit
    # During a merge, the work tree already holds the other side's changes.
    heads = filter(None, [_commit(root, "HEAD"), _commit(root, "MERGE_HEAD")])
    if base := _git(root, "merge-base", commit, *heads):
        return base.decode()
    if shallow:
        raise StatepinError(
            f'this clone is shallow, and lacks the commit where HEAD left "{revision}": '
            "run `git fetch --unshallow`"
        )
    raise StatepinError(f'HEAD shares no history with "{revision}": to compare with its tip, give {commit}')


def _commit(root: Path, revision: str) -> str:
    return _git(root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}").decode()


def _missing(root: Path, revision: str, shallow: bool) -> str:
    """Says that a revision is missing, and how to get it."""
    problem = f'git has no revision "{revision}"'
    if shallow:
        problem += " in this shallow clone"
    remotes = os.fsdecode(_git(root, "remote")).split()
    name = re.split(r"[~^@]", revision)[0] or "HEAD"
    if not remotes and not _commit(root, "HEAD"):
        return f"{problem}, since the repository has no commit yet"
    for remote in remotes:
        if _commit(root, f"{remote}/{revision}"):
            return f'{problem}: give "{remote}/{revision}", or run `git fetch {remote} {name}:{name}`'
    is_known = bool(_commit(root, name))
    if not is_known:
        refs = os.fsdecode(_git(root, "for-each-ref", "--format=%(refname:short)")).split()
        # A remote's branch that was never fetched looks much like the local one, and is no slip.
        if near := [each for each in get_close_matches(name, refs, cutoff=0.75) if "/" not in each + name]:
            problem += f' (did you mean "{near[0]}"?)'
        if not remotes:
            return f"{problem}, and the repository has no remote to fetch it from"
    remote = next((each for each in remotes if name.startswith(f"{each}/")), "")
    if is_known:
        wanted = []
    elif remote:
        wanted = [remote, f"{name.removeprefix(f'{remote}/')}:refs/remotes/{name}"]
    else:
        remote = "origin" if "origin" in remotes else remotes[0]
        if re.fullmatch(r"[0-9a-f]{7,64}", name):
            wanted = [remote, name] if len(name) >= 40 else [remote]
        else:
            # A name with a version's look is most likely a tag, which must not be fetched as a branch.
            wanted = [remote, "tag", name] if re.match(r"v?\d+\.", name) else [remote, f"{name}:{name}"]
    if not wanted and not shallow:
        return f"{problem}: the history doesn't go back that far"
    flags = ["--unshallow"] if shallow else []
    return f"{problem}: run `{shlex.join(['git', 'fetch', *flags, *wanted])}`"


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    # A hook may be given GIT_DIR alone, with which git takes any working directory for the top.
    if "GIT_WORK_TREE" not in environment:
        environment.pop("GIT_DIR", None)
    return environment


def _git(root: Path, *words: str, must_work: bool = False) -> bytes:
    """What git prints, or nothing if it fails."""
    try:
        run = subprocess.run(
            ["git", *words], cwd=root, env=_environment(), stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise StatepinError(f"--against needs git, which can't be run: {error.strerror}") from error
    if run.returncode and must_work:
        reason = run.stderr.decode(errors="replace").strip().removeprefix("fatal: ").partition("\n")[0]
        raise StatepinError(f"--against can't read the git history of {root}: {reason}")
    return b"" if run.returncode else run.stdout.removesuffix(b"\n")


class RevisionTree:
    """A `SourceTree` of the files below the root at one commit. Use it in a `with` block."""

    def __init__(self, root: Path, commit: str, excludes: Callable[[str], bool] = lambda path: False) -> None:
        self._root = root
        self._reader: subprocess.Popen[bytes] | None = None
        self._blobs: dict[str, bytes] = {}
        self._links: set[str] = set()
        # Run below the top of the repository, git lists only that folder, and relative to it.
        for entry in filter(None, _git(root, "ls-tree", "-r", "-z", commit, must_work=True).split(b"\0")):
            about, _, name = entry.partition(b"\t")
            mode, kind, blob = about.split()
            if kind == b"blob":
                self._blobs[os.fsdecode(name)] = blob
                if mode == _LINK:
                    self._links.add(os.fsdecode(name))
        self.paths = sorted(
            path for path in self._blobs if is_wanted(path.rpartition("/")[2]) and not excludes(path)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._reader:
            # Forked workers may hold its input open, so that it would never see the end of it.
            self._reader.kill()
            with suppress(BrokenPipeError), self._reader:
                self._reader = None

    def __contains__(self, path: str) -> bool:
        """Whether the commit has a file, wanted or not."""
        return path in self._blobs

    def read(self, path: str) -> bytes:
        """Returns a file's bytes, following symbolic links within the commit, or raises OSError."""
        for _ in range(_MOST_LINKS):
            if path not in self._blobs:
                raise OSError(errno.ENOENT, "no such file in the project at that revision")
            data = self._contents(self._blobs[path])
            if path not in self._links:
                return data
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(data)))
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))

    def stamp(self, path: str) -> str | None:
        """The hash that git has for a file's bytes, or None for a link or a missing file."""
        blob = self._blobs.get(path)
        return None if blob is None or path in self._links else blob.decode()

    def _contents(self, blob: bytes) -> bytes:
        if self._reader is None:
            self._reader = subprocess.Popen(
                ["git", "cat-file", "--batch"],
                cwd=self._root,
                env=_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        requests, answers = cast(IO[bytes], self._reader.stdin), cast(IO[bytes], self._reader.stdout)
        with suppress(BrokenPipeError):
            requests.write(blob + b"\n")
            requests.flush()
        header = answers.readline().split()
        size = int(header[2]) if len(header) == 3 else None
        if size is not None and len(data := answers.read(size + 1)) > size:
            return data[:size]
        # Not an OSError, which would pass for one bad file and leave its graphs uncompared.
        raise StatepinError(f"git can't read the object {blob.decode()}: run `git fetch --refetch`")
