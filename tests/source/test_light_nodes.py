"""The light nodes must give the facts that libcst's own give, and leave libcst as it was for other users."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.fuzz_extractor import examples
from tests.source.test_spans import LOOKALIKES

RARE_SYNTAX = [
    "def f[T: int = str, *U = *V, **P = [int]](a, /, *b: *U, c=1, **d) -> 'T': pass",
    "type Pair[T: (int, str)] = tuple[T, T]\nclass A[T](B, c=1): x: 'list[int]'",
    "x = t'a{b!r:>{c}}{d=}' t'{e}'",
    "try: pass\nexcept* (A, B) as e: raise C from e\nelse: pass\nfinally: del a, b[c]",
    "from . import a as b\nfrom ..c import *\nif a: import d.e as f; from . import (g,)",
    "match a:\n case {1: b, **rest} | A(c, d=[e, *f]) as g if g: pass\n case _: pass",
    "x = b'a', Rb'a', r'b', '''b''', U\"b\", '', \"\", '\\n', 0x1f, 1_0, 1e3, 1j, ...",
    "async def f():\n global g\n async with a as b: yield\n async for c in d: yield from e\n return",
    "(x): int = 1\nassert a, b\nwhile c: break\nelse: x = [*a async for a in b if c for d in e]",
]
FACTS = """
import json, sys
from statepin.source import facts, light_nodes
from statepin.source.cache import Cache
from statepin.source.files import SourceFile
from statepin.source.tree import MemoryTree

def opened(file, fact):
    if isinstance(fact, facts.Deferred):
        fact = file.function(fact)
    return [type(fact).__name__, *(opened(file, each) for each in fact)] if isinstance(fact, tuple) else fact

files = [SourceFile("app.py", MemoryTree({"app.py": text}), Cache(None)) for text in json.load(sys.stdin)]
found = [[opened(file, file.statements), repr(file.problems)] for file in files]
print(json.dumps([light_nodes.cst is sys.modules.get("libcst"), found]))
"""


def python(code, given=None):
    run = subprocess.run(
        [sys.executable, "-c", code], input=json.dumps(given), capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)


def test_the_classes_of_libcst_give_the_same_facts():
    sound = [f"{text}\n" for text in (*RARE_SYNTAX, *LOOKALIKES, *examples())]
    texts = [*sound, "x = = 1\n", "def f():\n    return (\n", "x = 'a' b'b'\n"]
    is_libcst, light = python(FACTS, texts)
    assert not is_libcst
    assert python(f"import libcst\n{FACTS}", texts) == [True, light]
    assert [problems == "[]" for _, problems in light] == [text in sound for text in texts]


@pytest.mark.parametrize("before", ["", "import libcst; libcst.parse_module('a')"])
def test_libcst_still_works_and_validates_in_the_same_process(before):
    code = f"""{before}
import json, sys
from statepin.source.parsing import try_module
was_imported = "libcst" in sys.modules
assert try_module("a = 1").body
assert ("libcst" in sys.modules) == was_imported
import libcst
try:
    libcst.Name("not a name")
except libcst.CSTValidationError:
    print(json.dumps(libcst.parse_module("a  = 1  # b").code))
"""
    assert python(code) == "a  = 1  # b"


def test_an_untested_release_is_used_through_its_public_interface(tmp_path):
    copy = shutil.copytree(Path(find_spec("libcst").origin).parent, tmp_path / "libcst")
    (copy / "_version.py").write_text("__version__ = version = '9.0.0'\n")
    is_libcst, [[_, problems]] = python(
        f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n{FACTS}", ["a = 1"]
    )
    assert is_libcst and problems == "[]"
