import subprocess
import sys
import threading

import pytest

from statepin.source.syntax.limits import MAX_CHAIN_LENGTH, MAX_FILE_BYTES, MAX_MARKS, with_deep_stack
from tests.cli.project import CALLER, GRAPH, SUBCLASS, notebook, write
from tests.source.support import check, place, places, refusal

CHAINS = {
    "attributes": lambda n: "x = a" + ".b" * n,
    "calls": lambda n: "x = a" + "()" * n,
    "sum": lambda n: "x = a" + " + b - c" * (n // 2),
    "powers": lambda n: "x = a" + " ** b" * (n // 2),
    "or": lambda n: "x = 1" + "or 1" * n,
    "signs": lambda n: "x = " + "-" * n + "a",
    "not": lambda n: "x = " + "not " * n + "a",
    "lambdas": lambda n: "x = " + "lambda a, b: " * n + "a",
    "conditionals": lambda n: "x = " + "1 if a else " * n + "a",
    "dotted import": lambda n: "import a" + ".b" * n,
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
    too_deep = BRACKETS[name](201)
    expected = (0, 18 + too_deep.count("\n"), "it has more than 200 nested brackets")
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


@pytest.mark.parametrize("rest", ["", CALLER], ids=["no graph", "a graph"])
def test_a_function_that_nothing_needs_is_held_to_the_limits(rest):
    text = f"def unused():\n    {CHAINS['attributes'](MAX_CHAIN_LENGTH + 1)}\n{rest}"
    assert refusal(text) == (0, 2, "it has more than 5,000 chained operations")


def test_sizes():
    assert refusal(CALLER + "#" * MAX_FILE_BYTES)[2] == "it is larger than the limit of 5 MB"
    assert refusal(CALLER + "a\n" * MAX_MARKS)[2].startswith("it has more than 500,000 lines")
    large = notebook(CALLER, "#" * MAX_FILE_BYTES)
    assert refusal(large, "app.ipynb")[2] == "its code is larger than the limit of 5 MB"


def test_a_notebook_names_the_cell_that_is_too_long():
    assert refusal(notebook(CALLER, "\n" + CHAINS["signs"](6_000)), "app.ipynb")[:2] == (2, 2)


@pytest.mark.parametrize("depth", [200, 100_000])
def test_deep_json(depth):
    deep = notebook(CALLER).replace('"metadata": {}', '"metadata": ' + "[" * depth + "]" * depth)
    assert refusal(deep, "app.ipynb")[2] == "its JSON is nested more than 200 deep"


@pytest.mark.parametrize(
    "code",
    ['x = "' + '\\"' * 100_000, "#\n" * 30_000 + "x = 1", "x = '" + "global " * 100_000 + "'"],
    ids=["quotes", "comments", "global"],
)
def test_text_that_could_take_quadratic_time(code):
    findings, problems = check({"app.py": f"{CALLER}{code}\ngraph.invoke(unknown)\n"})
    assert len(findings) + len(problems) == 1


def test_smaller_limits_hold_when_no_thread_can_be_started(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    fits, too_long = (before_the_fault(CHAINS["lambdas"](n)) for n in (499, 501))
    findings, (problem,) = check({"fits.py": fits, "long.py": too_long})
    assert [place(each) for each in findings] == [(SUBCLASS, 0, 19, 14, 25)]
    assert (problem.path, problem.line) == ("long.py", 18)
    assert problem.message.endswith("500 chained operations, the limit when memory or threads are short")


def test_the_deep_stack_nests_and_leaves_the_process_as_it_was():
    before = sys.getrecursionlimit(), threading.stack_size()
    assert with_deep_stack(lambda: with_deep_stack(sys.getrecursionlimit)) > before[0]
    with pytest.raises(ZeroDivisionError):
        with_deep_stack(lambda: 1 / 0)
    assert (sys.getrecursionlimit(), threading.stack_size()) == before


def run_check(folder, limit):
    command = f'ulimit -v {limit}; exec "$0" -m statepin check --output-format concise'
    return subprocess.run(["sh", "-c", command, sys.executable], cwd=folder, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
def test_with_little_memory_large_files_are_refused_and_the_refusal_is_not_kept(tmp_path):
    files = {"pyproject.toml": "", "app.py": CALLER, "wide.py": GRAPH + "x = [" + "1, " * 30_000 + "]"}
    write(tmp_path, {**files, "long.py": GRAPH + CHAINS["calls"](4_000)})
    run = run_check(tmp_path, 170_000)
    assert (run.returncode, run.stdout.partition(": ")[0]) == (2, "app.py:18:14"), run
    assert "long.py:18: it has more than 500 chained" in run.stderr
    assert "wide.py: there isn't enough memory" in run.stderr
    assert run_check(tmp_path, "unlimited").returncode == 1
