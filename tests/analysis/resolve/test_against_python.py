"""Each program sets `result`. The resolver must find exactly the value that Python gives it."""

import textwrap

import pytest

from statepin.analysis.file_analysis import Analyser
from statepin.analysis.resolve import modules
from statepin.analysis.resolve.imports import ImportRoots
from statepin.source.files.tree import MemoryTree
from statepin.source.syntax.limits import with_deep_stack

PROGRAMS = {
    "a later assignment": "a = 'x'\nb = a\na = 'y'\nresult = b + a",
    "a call sees the globals of its time": "v = 'a'\ndef f(): return v\nresult = f()\nv = 'b'",
    "formatting": "n = 2\nresult = f'v{n}' + '{}-{x}'.format('a', x='b').upper()",
    "arithmetic": "n = 2\nresult = 'v%d' % (n + 1) + str(n - 1) + '{}'.format(n)",
    "split": "result = 'a b'.split()[1]",
    "an automatic member": "import enum\nclass N(enum.StrEnum): CLOSE = enum.auto()\nresult = N.CLOSE",
    "a test of a class": "class A: v = 1\nclass B: ...\nresult = 'a' if A is not B and A.v == 1 else 'b'",
    "unpacking": "(a, b), c = ('p', 'q'), 'r'\nresult = b + c",
    "unpacking a call": "def f(): return 'p', 'q'\na, result = f()",
    "defaults and keywords": "def f(a, b='B', *, c='C'): return a + b + c\nresult = f('A', c='Z')",
    "star arguments": "def f(a, b): return a + b\ndef g(*x, **y): return f(*x, **y)\nresult = g('1', b='2')",
    "a closure": "def make(p):\n  def f(q): return p + q\n  return f\nresult = make('a')('b')",
    "a closure from an early return": (
        "def make(p):\n  if p:\n    k = 'k'\n    return lambda: k\nresult = make(1)()"
    ),
    "a partial": "from functools import partial\nresult = partial(lambda a, b: a + b, b='b')('a')",
    "a decorator": "def up(f):\n  return lambda: f().upper()\n@up\ndef f(): return 'a'\nresult = f()",
    "a cached function": "import functools\n@functools.lru_cache(2)\ndef f(): return 'a'\nresult = f()",
    "a decided branch": (
        "def f(k):\n  if k == 1: return 'a'\n  elif k is None: return 'b'\n  return 'c'\nresult = f(None)"
    ),
    "or": "def f(k=None): return k or 'd'\nresult = f()",
    "a dict": "d = {'a': '1', 'b': '2'}\nd['a'] = '3'\nd.update(b='4')\nresult = d['a'] + {**d}['b']",
    "a dict from a helper": "def f(): return {'a': '1'}\nd = f()\nd['a'] = '2'\nresult = d['a']",
    "a dict filled by a helper": (
        "def fill(d): d['a'] = '2'\nd = {}\nfill(d)\nresult = (lambda: dict(d)['a'])()"
    ),
    "a list": "items = ['a']\nitems.append('b')\nitems += ['c']\nresult = items[1] + items[-1]",
    "a loop": "result = ''\nfor key, value in {'a': '1', 'b': '2'}.items():\n  result += key + value",
    "a comprehension": "result = {k: k + '!' for k in ('a', 'b') if k != 'a'}['b']",
    "an attribute": "class A:\n  def __init__(self, v): self.v = v\nresult = A('x').v",
    "a property": (
        "class A:\n  k = 'a'\n  @property\n  def v(self): return self.k\nclass B(A): k = 'b'\nresult = B().v"
    ),
    "a class method": (
        "class A:\n  @classmethod\n  def v(cls): return cls.__name__\nclass B(A): ...\nresult = B.v()"
    ),
    "a dataclass": (
        "from dataclasses import dataclass\n@dataclass\nclass A:\n  a: str\n  b: str\nresult = A('1', '2').b"
    ),
    "a callable instance": "class A:\n  def __call__(self, v): return v\nresult = A()('x')",
    "a diamond": "class A: v = 'a'\nclass B(A): ...\nclass C(A): v = 'c'\nclass D(B, C): ...\nresult = D.v",
    "super": """
        class A:
            def v(self): return 'a'
        class B(A):
            def v(self): return 'b' + super().v()
        class C(A):
            def v(self): return 'c' + super().v()
        class D(B, C): ...
        result = D().v()
    """,
    "a class body is no closure": "k = 'g'\nclass A:\n  k = 'c'\n  def v(self): return k\nresult = A().v()",
    "an enum": "from enum import Enum\nclass N(Enum): A = 'a'\nresult = N.A.value",
    "an import fallback": "try:\n  import os\n  result = 'a'\nexcept ImportError:\n  result = 'b'",
    "a walrus": "if (k := 'a') and True:\n  result = k",
}


def resolved(files):
    def work():
        tree = MemoryTree(files)
        resolver, _ = Analyser(tree, ImportRoots(tree.paths, [], []), {}).new_resolver("main.py")
        return resolver.constants(modules.module_scope(resolver, "main.py").names["result"])

    return with_deep_stack(work)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_resolver_agrees_with_python(name):
    program = textwrap.dedent(PROGRAMS[name])
    names = {}
    exec(program, names)
    assert resolved({"main.py": program}) == [names["result"]]


def test_an_undecided_branch_gives_every_arm():
    program = "import os\nresult = 'a'\nif os.environ:\n  result = 'b'\nelif os.name:\n  raise Exception\n"
    assert sorted(resolved({"main.py": program})) == ["a", "b"]


def test_a_later_pass_of_a_loop_may_take_another_branch():
    program = (
        "first = True\nresult = 'a'\nfor _ in rows:\n  if not first:\n    result = 'b'\n  first = False\n"
    )
    assert sorted(resolved({"main.py": program})) == ["a", "b"]


def test_a_global_that_a_function_sets_may_be_either():
    files = {
        "main.py": "from app import result",
        "app.py": "result = 'a'\ndef f():\n  global result\n  result = 'b'",
    }
    assert sorted(resolved(files)) == ["a", "b"]


def test_a_star_import_honours_all():
    files = {
        "main.py": "from a import *\nfrom b import *\nresult = v",
        "a.py": "v = 'a'",
        "b.py": "__all__ = []\nv = 'b'",
    }
    assert resolved(files) == ["a"]


DOUBLING = "\n".join(f"def f{n}(x): return f{n + 1}(x) + f{n + 1}(x)" for n in range(60))


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "from a import result", "a.py": "from b import result", "b.py": "from a import result"},
        {"main.py": "from a import *\nresult = v", "a.py": "from b import *", "b.py": "from a import *"},
        {"main.py": "def f(): return g()\ndef g(): return f()\nresult = f()"},
        {"main.py": "from a import A\nresult = A.v", "a.py": "import a\nclass A(a.A): ..."},
        {"main.py": "d = {}\nd.update(d)\nl = []\nl.extend(l)\nresult = d['a'] + l[0]"},
        {"main.py": "import os\nresult = os\n" + "result = result.f()\n" * 3000},
        {"main.py": f"{DOUBLING}\ndef f60(x): return x\nresult = f0('a')"},
        {"main.py": "result = '{:>9999999999}'.format('a')"},
        {"main.py": "result = '%9999999999d' % 1"},
        {"main.py": "result = 'ab'\n" + "result = result + result\n" * 200},
    ],
)
def test_what_has_no_end_is_unknown(files):
    assert resolved(files) is None
