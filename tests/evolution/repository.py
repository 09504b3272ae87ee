"""A scratch git repository."""

import subprocess

_SETTINGS = ("user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false", "tag.gpgsign=false")


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "-qb", "main")

    def git(self, *words):
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *words]
        return subprocess.run(
            command, cwd=self.root, check=True, capture_output=True, text=True
        ).stdout.strip()

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text, encoding="utf-8")

    def commit(self, files):
        self.write(files)
        self.git("add", ".")
        self.git("commit", "-qm", "change")
        return self.git("rev-parse", "HEAD")
