import sys
import threading
import tokenize

import pytest

from statepin.errors import StatepinError
from statepin.source.syntax.limits import MAX_CHAIN_LENGTH, MAX_FILE_BYTES, MAX_TOKENS, with_deep_stack
from tests.project import CALLER, GRAPH, SUBCLASS, notebook
from tests.source.support import check, places, refusal

CHAINS = {
    "attributes": lambda n: "x = a" + ".b" * n,
    "calls": lambda n: "x = a" + "()" * n,
    "sum": lambda n: "x = a" + " + b - c" * (n // 2),
    "powers": lambda n: "x = a" + " ** b" * n,
    "or": lambda n: "x = 1" + "or 1" * n,
    "signs": lambda n: "x = " + "-" * n + "a",
    "not": lambda n: "x = " + "not " * n + "a",
    "lambdas": lambda n: "x = " + "lambda a, b: " * n + "a",
    "conditionals": lambda n: "x = " + "1 if a else " * n + "a",
    "dotted import": lambda n: "if a: import a" + ".b" * n,
    "in an f-string": lambda n: 'x = f"{"#" + a' + ".b" * n + '}"',
    "in a format": lambda n: "x = f'{a:#{a" + ".b" * n + "}}'",
    "with keywords in strings": lambda n: (
        "x = a" + (".b" * 98 + ".c('def ')") * (n // 100) + ".b" * (n % 100)
    ),
    "through parentheses": lambda n: "x = " + "(" * 10 + "a" + (".b" * (n // 10) + ")") * 10,
}
BRACKETS = {
    "lists": lambda n: "x = " + "[" * n + "]" * n,
    "calls": lambda n: "x = " + "f(" * n + ")" * n,
    "dicts": lambda n: "x = " + "{1: " * n + "1" + "}" * n,
    "targets": lambda n: "(" * n + "a" + ",)" * n + " = b",
    "patterns": lambda n: "match a:\n case " + "A(" * n + ")" * n + ": pass",
    "f-strings": lambda n: "x = " + 'f"{' * n + "a" + '}"' * n,
}


def before_the_fault(code):
    return f"{GRAPH}{code}\ngraph.invoke(RushOrder())\n"


def assert_checked(code):
    assert places(before_the_fault(code)) == [(SUBCLASS, 0, 19 + code.count("\n"), 14, 25)]


def elifs(count):
    return "if a == 0: pass" + "".join(f"\nelif a == {n}: pass" for n in range(count))


def blocks(depth):
    return "".join(" " * n + "if a:\n" for n in range(depth)) + " " * depth + "pass"


@pytest.mark.parametrize("layout", ["{}", "def build():\n    {}\n    return graph\ngraph = build()"])
def test_a_chain_of_1000_builder_calls(layout):
    calls = "".join(f'\n.add_node("n{n}", pack).add_edge("n{n}", "n{n + 1}")' for n in range(500))
    chain = f'graph = (GraphBuilder(Order){calls}.add_node("n500", pack).set_entry("n0").compile())'
    text = before_the_fault(layout.format(chain)).replace(GRAPH, GRAPH[: GRAPH.index("graph =")])
    assert places(text) == [(SUBCLASS, 0, text.count("\n"), 14, 25)]


def test_a_fault_in_the_last_of_500_elifs():
    assert places(f"{GRAPH}{elifs(499)}\nelif a: graph.invoke(RushOrder())\n") == [(SUBCLASS, 0, 518, 22, 33)]


@pytest.mark.parametrize("name", CHAINS)
def test_chains(name):
    assert_checked(CHAINS[name](MAX_CHAIN_LENGTH - 20))
    too_long = CHAINS[name](MAX_CHAIN_LENGTH + 20)
    assert refusal(before_the_fault(too_long)) == (0, 18, "it has more than 5,000 chained operations")


@pytest.mark.parametrize("name", BRACKETS)
def test_brackets(name):
    assert_checked(BRACKETS[name](200))
    too_deep = BRACKETS[name](MAX_CHAIN_LENGTH + 1)
    expected = (0, 18 + too_deep.count("\n"), "it has more than 5,000 chained operations")
    assert refusal(before_the_fault(too_deep)) == expected


@pytest.mark.parametrize(
    ("shape", "limit", "message"),
    [
        (elifs, 5_000, "it has more than 5,000 elif branches"),
        (blocks, 99, "invalid syntax: too many levels of indentation"),
        (lambda n: "x = " + "'a' " * n, 3_000, "it has more than 3,000 adjacent strings"),
    ],
)
def test_other_depths(shape, limit, message):
    assert_checked(shape(limit))
    assert refusal(before_the_fault(shape(limit + 1)))[2] == message


def test_wide_code_is_not_long():
    items = "lambda a, b: a.b(c) or [d for d, e in f], " * 1_000
    assert_checked(f"x = [{items}]\n" + "# " + "(." * 6_000 + "\nx = '" + "(." * 6_000 + "'")


def test_a_bracket_left_open_in_a_long_file_is_a_syntax_error():
    assert refusal(CALLER + "x = (\n" + "def f():\n    a.b.c.d()\n" * 1_500)[1:] == (
        19,
        "invalid syntax: '(' was never closed",
    )


@pytest.mark.parametrize("name", ["attributes", "signs", "in an f-string"])
def test_a_chain_that_would_overflow_any_stack_is_refused(name):
    text = f"{CALLER}def unused():\n    {CHAINS[name](400_000)}\n"
    assert refusal(text) == (0, 20, "it has more than 5,000 chained operations")


def test_ordinary_code_is_not_tokenized(monkeypatch):
    monkeypatch.delattr(tokenize, "generate_tokens")
    functions = "".join(f"def step_{n}(a):\n    return a.b(a[0] + {n}, 'c')\n" for n in range(2_000))
    assert_checked(functions)
    assert places(notebook(CALLER), "app.ipynb") == [(SUBCLASS, 1, 18, 14, 25)]


def test_sizes(monkeypatch):
    assert refusal(CALLER + "#" * MAX_FILE_BYTES)[2] == "it is larger than the limit of 5 MB"
    large = notebook(CALLER, "#" * MAX_FILE_BYTES)
    assert refusal(large, "app.ipynb")[2] == "its code is larger than the limit of 5 MB"
    wide = CALLER + "a\n" * MAX_TOKENS
    monkeypatch.setattr("statepin.source.syntax.limits.MAX_TOKENS", 10_000)
    assert refusal(wide)[2] == "it has more than 10,000 tokens"


def test_a_notebook_names_the_cell_that_is_too_long():
    assert refusal(notebook(CALLER, "\n" + CHAINS["signs"](7_000)), "app.ipynb")[:2] == (2, 2)


def test_deep_json():
    deep = notebook(CALLER).replace('"metadata": {}', '"metadata": ' + "[" * 100_000 + "]" * 100_000)
    assert refusal(deep, "app.ipynb")[2] == "its JSON is nested too deeply"


@pytest.mark.parametrize(
    "code",
    ['x = "' + '\\"' * 100_000, "#\n" * 30_000 + "x = 1", "x = '" + "global " * 100_000 + "'"],
    ids=["quotes", "comments", "global"],
)
def test_text_that_could_take_quadratic_time(code):
    findings, problems = check({"app.py": f"{CALLER}{code}\ngraph.invoke(unknown)\n"})
    assert len(findings) + len(problems) == 1


def test_a_thread_that_cannot_be_started_is_a_clear_error(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(StatepinError, match="can't start the parser's thread"):
        check({"app.py": CALLER})


def test_the_deep_stack_nests_and_leaves_the_process_as_it_was():
    def descend(depth):
        return descend(depth - 1) if depth else "bottom"

    before = sys.getrecursionlimit(), threading.stack_size()
    assert with_deep_stack(lambda: with_deep_stack(lambda: descend(30_000))) == "bottom"
    with pytest.raises(ZeroDivisionError):
        with_deep_stack(lambda: 1 / 0)
    assert (sys.getrecursionlimit(), threading.stack_size()) == before
