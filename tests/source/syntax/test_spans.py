"""Every expression's span is where Python's own parser puts it."""

import random

import pytest

from benchmarks.fuzz_extractor import as_notebook, examples, faults, mutate
from statepin.source.syntax.cursor import Cursor

LOOKALIKES = [
    "x = a - -b + +c - ---1 * 1",
    "x -= -1\nx *= *a, b",
    "def f() -> -1: -a",
    "class A(): (a).b\nclass B((A)): pass",
    "with ((a) as b, (c)): (d)",
    "match a:\n case A() if (b): [c]\n case {1: []}: {d}\n case (motif, _) | [*_]: (e)\n case -1: -f",
    "x = a[*b], a[ b, c, ], a[b,], 1,",
    "x = a[ :b, c], a[-b:, ::], a[ b :: c ]",
    "x = e if f else l; y = s is s; z = n in i or o and a",
    "x = [  # a, 'b' (\n a,  # (b)\n 'b', (b)]",
    "x = f'#{a:#x}{{' '#', a",
    "x = (await a)(b=b, *b, **b)",
    "é = '𠮷'; é.é(é=é)",
    "def f():\n  a = 'b \\\n# c'\n\n  # d\n  e = '''\n\n# f\n'''\n\n  # g\n  return (a,\n\n  # h\n  e)",
    "@a\n# def f\nasync def f(d, e=lambda l, *a: l): return e",
]


@pytest.mark.parametrize("code", LOOKALIKES)
def test_tokens_that_look_like_their_neighbours(code):
    assert faults(code + "\n") == []


def test_the_oracle_sees_a_wrong_span(monkeypatch):
    monkeypatch.setattr(Cursor, "close", lambda cursor, bracket: cursor.at)
    assert faults("x = f(a)\n") == ["line 1: a Chain spans 'f(a'"]


@pytest.mark.parametrize("seed", range(4))
def test_mutated_programs(seed):
    chance = random.Random(seed)
    programs = examples()
    for _ in range(20):
        for text in (mutate(chance.choice(programs), chance), mutate(chance.choice(LOOKALIKES), chance)):
            assert faults(text + "\n") == [], text
        assert faults(as_notebook(mutate(chance.choice(programs), chance)), "app.ipynb") == []
