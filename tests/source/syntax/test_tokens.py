from random import Random

import pytest

from statepin.source.files.text import decode
from statepin.source.syntax.layout import Layout
from statepin.source.syntax.tokens import Kind, tokens

STRINGS = [
    "'a # ('",
    '"""é\n# 𠮷 (\n"""',
    "'a\\\n# ('",
    'f"{a} # ( {{"',
    'f"{"#".join(a)}{"(" + f"{b["c"]}"}"',
    'f"{a:#x} {b:\'^20} {c!r:>{d["("]}} {e:=5} {(f := 1)} {g[1:]}"',
    'f"{\n  a  # (\n}"',
    "f'''{a}\n# ' (\n{'''b'''}'''",
    'rf"\\{a}\\""',
    'f"\\N{NUMBER SIGN} ("',
    't"{"#"}" Rt\'{a["("]}\'',
    'f"{ {1: 2}[1] }"',
]


@pytest.mark.parametrize("string", STRINGS, ids=ascii)
def test_a_string_hides_its_brackets_and_hashes_on_every_python(string):
    statement = f"print({string})"
    text = f"{statement}  # one\nx = 1  # two\n"
    layout = Layout(decode("app.py", text.encode()))
    assert [text[start:end] for start, end in layout.statements] == [statement, "x = 1"]
    assert [text[start:end] for start, end in layout.comments.values()] == ["# one", "# two"]
    breaks = [line for line in range(1, text.count("\n") + 1) if layout.can_precede(line)]
    assert breaks == [1, text.count("\n")]


@pytest.mark.parametrize(
    "broken",
    ["x = 'a", "x = f'a", "x = $ € ?", "x = 1)]", "    if a:\n  b", "x = 0_x 09", "x = a \\ b", "\0"],
)
def test_tokens_go_on_after_an_error(broken):
    *_, name, comment, _ = tokens(f"{broken}\nlast  # comment\n")
    assert (name.text, comment.kind, comment.text) == ("last", Kind.COMMENT, "# comment")


@pytest.mark.parametrize("seed", range(3))
def test_any_text_gives_tokens_that_are_where_they_say(seed):
    chance = Random(seed)
    pieces = [*"()[]{}:'\"#\\\n\n  \t\f\0é𠮷€$?!a1.=", '"""', "f'", 'f"""', "t'{", "\\\n", "b'"]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randrange(25)))
        found = list(tokens(text))
        assert all(each.text == text[each.start : each.end] for each in found), text
        assert [each.end for each in found] == sorted(each.end for each in found), text
