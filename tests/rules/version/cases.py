"""Reads tables of small projects.

`=== title` starts a case, whose first file is main.py, and `--- path` starts another file. Files that come
before the first case belong to every case. A line that must get a finding ends in `# expect: RULE`, or in
`# linter only: RULE` or `# mypy only: RULE`, and a part of the message may follow the rule.
"""

import re
from dataclasses import dataclass

MARKER = re.compile(r"  # (expect|linter only|mypy only): ([\w-]+) ?(.*)")
VERSIONED = ("openarmature", "statepin_runtime")


@dataclass(frozen=True)
class Case:
    title: str
    files: dict[str, str]

    def sources(self, framework):
        return {
            path: MARKER.sub("", text).replace("openarmature", framework) for path, text in self.files.items()
        }

    def expected(self, *kinds):
        """For each path, line and rule that is marked, the part of the message."""
        return {
            (path, number, marker[2]): marker[3]
            for path, text in self.files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if (marker := MARKER.search(line)) and marker[1] in ("expect", *kinds)
        }


def read_cases(path):
    shared, *cases = re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    titled = [case.split("\n", 1) for case in cases]
    return [Case(title, _files(shared) | _files(f"--- main.py\n{body}")) for title, body in titled]


def _files(text):
    _, *parts = re.split(r"^--- (\S+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def assert_as_marked(found, expected):
    """`found` holds the path, line, rule and message of each finding."""
    places = sorted(each[:3] for each in found)
    unexpected = [each for each in found if each[:3] not in expected or places.count(each[:3]) > 1]
    assert places == sorted(expected), f"missed {sorted(expected.keys() - places)}, unexpected {unexpected}"
    for *place, message in found:
        assert expected[tuple(place)] in message, (place, message)
