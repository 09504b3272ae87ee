import codecs
import os
import stat

import pytest

from statepin.analysis.project import build_model
from statepin.source.files.atomic import write_atomically
from statepin.source.files.tree import MemoryTree
from tests.project import CALLER, GRAPH, SUBCLASS
from tests.source.support import check, place, places, refusal

CLEAN = [(SUBCLASS, 0, 18, 14, 25)]
IN_A_FUNCTION = GRAPH + "def run():\n    %s\n    graph.invoke(RushOrder())\n"

SAME_AS_CLEAN = {
    "as it is": CALLER,
    "BOM": codecs.BOM_UTF8 + CALLER.encode(),
    "CRLF": CALLER.replace("\n", "\r\n"),
    "BOM and CRLF": codecs.BOM_UTF8 + CALLER.replace("\n", "\r\n").encode(),
    "lone CR": CALLER.replace("\n", "\r"),
    "mixed line ends": CALLER.replace("\n", "\r", 4).replace(":\n", ":\r\n"),
    "no last line end": CALLER.rstrip(),
    "tabs": CALLER.replace("    ", "\t"),
    "form feeds": CALLER.replace("\n\nclass", "\n\f\n\fclass").replace("async", "\fasync"),
    "what else splitlines splits at": CALLER.replace("\n\n", "\n# \x0b\x1c\x85\u2028\u2029\n"),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_layout_changes_no_finding(name):
    assert places(SAME_AS_CLEAN[name]) == CLEAN


@pytest.mark.parametrize(
    ("cookie", "encoding", "word"),
    [
        ("#!/usr/bin/python\n# -*- coding: latin-1 -*-", "latin-1", "café"),
        ("\n# coding=iso-latin-1-unix", "latin-1", "café"),
        ("# coding: utf-8-dos\n", "utf-8", "𠮷é"),
        ("# vim: set fileencoding=cp1251 :\n", "cp1251", "заказ"),
        ("# coding: shift_jis\n", "shift_jis", "表示"),
        ("\n\n# coding: ascii", "utf-8", "café"),
    ],
)
def test_a_coding_cookie_is_honoured_and_columns_count_characters(cookie, encoding, word):
    text = f'{cookie}\n{GRAPH}"{word}"; graph.invoke(RushOrder())\n'
    column = len(word) + 18
    assert places(text.encode(encoding)) == [(SUBCLASS, 0, text.count("\n"), column, column + 11)]


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (CALLER.encode() + b"# caf\xe9\n", 19, "not valid utf-8"),
        (codecs.BOM_UTF8 + CALLER.encode() + b"\xe9\n", 19, "not valid utf-8:"),
        (b"# caf\xe9\n" + CALLER.encode(), 1, "save it as UTF-8"),
        (CALLER.encode("utf-16"), 1, "save it as UTF-8"),
        (codecs.BOM_UTF16_BE + CALLER.encode("utf-16-be"), 1, "save it as UTF-8"),
        (CALLER.encode("utf-16-le"), 1, "null byte"),
        ("\n# coding: klingon\n" + CALLER, 1, "unknown encoding: klingon"),
        ("# coding: rot13\n" + CALLER, 1, "'rot13' is not a text encoding"),
        ("# coding: utf-16\n" + CALLER, 1, "invalid character"),
        ("# coding: punycode\n" + CALLER, 1, "save it as UTF-8"),
        (CALLER + "x = '\0'\n", 19, "null byte"),
        (CALLER + "x = (1,\ny = 2\nz = 3\n", 19, "never closed"),
        (CALLER + "x = 1 2\n\n\ny = 2\n", 19, "invalid syntax"),
        (CALLER + 'x = """\n\n', 19, "unterminated"),
        (CALLER + "if x:\n\ty\n        z\n", 21, "invalid syntax"),
        (CALLER + "type A[T = int] = T\nx = $\n", 20, "invalid syntax"),
        (CALLER + "<<<<<<< HEAD\n", 19, "invalid syntax"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) or len(str(value)) > 40 else None,
)
def test_a_file_that_python_refuses_is_named_with_its_line(content, line, message):
    _, found_line, found = refusal(content)
    assert (found_line, message in found) == (line, True), found


@pytest.mark.parametrize(
    "statement",
    [
        "type Pair[T] = tuple[T, T]",
        "def first[T: (int, str), *Ts, **P](x: T): ...",
        "class Box[T = int]: ...",
        'x = f"{"#" + f"{"(" !r:>{1}}"}{"\\n".join([])}"',
        'x = t"{graph} #" rt"\\d{graph!r}"',
        "x = [T'a' for _ in ()]",
        "(x): int = 1",
        "((graph.x)): 'int'",
        "y = 1; (x): int = (1)",
        "x = 1if graph else 0x1for graph",
    ],
)
def test_newer_and_rarer_syntax(statement):
    assert places(IN_A_FUNCTION % statement) == [(SUBCLASS, 0, 20, 18, 29)]
    assert places(f"{GRAPH}{statement}\ngraph.invoke(RushOrder())\n") == [(SUBCLASS, 0, 19, 14, 25)]


def test_except_without_parentheses():
    text = GRAPH + "try:\n    graph.invoke(RushOrder())\nexcept KeyError, OSError:\n    pass\n"
    assert places(text) == [(SUBCLASS, 0, 19, 18, 29)]


def test_a_backslash_alone_on_its_line():
    assert places(IN_A_FUNCTION % "\\\n x = '''\n\\\n'''") == [(SUBCLASS, 0, 23, 18, 29)]


def test_non_ascii_names():
    text = CALLER.replace("RushOrder", "急ぎ𠮷").replace("graph", "größe")
    assert places(text, "my project/größe 1.py") == [(SUBCLASS, 0, 18, 14, 19)]


def test_names_are_equal_if_their_nfkc_forms_are():
    micro, mu = "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"
    shared = GRAPH.replace("RushOrder", f"{micro}Order").replace("graph =", "\N{LATIN SMALL LIGATURE FL}ow =")
    for letter in (micro, mu):
        caller = f"from orders import flow, {letter}Order\nflow.invoke({letter}Order())\n"
        findings, problems = check({"orders.py": shared, "app.py": caller})
        assert ([place(each) for each in findings], problems) == ([(SUBCLASS, 0, 2, 13, 21)], [])


def test_an_unreadable_file_is_named_and_the_rest_is_checked():
    class Locked(MemoryTree):
        def read(self, path):
            if path == "locked.py":
                raise PermissionError(13, "Permission denied")
            return super().read(path)

    model = build_model(Locked({"app.py": CALLER, "locked.py": ""}))
    assert [(each.path, each.message) for each in model.problems] == [
        ("locked.py", "it can't be read: Permission denied")
    ]
    assert len(model.graphs) == 1


def test_an_atomic_write_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.py", tmp_path / "link.py"
    real.write_bytes(b"old")
    real.chmod(0o751)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"new", 0o751)


def test_an_atomic_write_takes_the_longest_name(tmp_path):
    target = tmp_path / ("n" * 252 + ".py")
    write_atomically(target, b"new")
    assert target.read_bytes() == b"new"


def test_a_failed_write_leaves_the_old_bytes_and_no_scratch_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    target = tmp_path / "app.py"
    target.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(target, b"new")
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(target, b"old")]
