"""Comments, docstrings, the names of locals and files, formatting and unrelated files change no finding.

The programs are the rules' examples, and the cases in ../shared where that folder exists. By default most
are rewritten once, by a few rewriters together. STATEPIN_TEST_SEEDS=N tries N seeds, with every rewriter
alone and all of them together.
"""

import ast
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import tokenize
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

import statepin
from statepin.rules.catalogue import FAMILY_OF, RULES
from tests.analysis import rewriters
from tests.analysis.rewriters import REWRITERS, Program, span_of, tokens_of, tree_without_docstrings
from tests.rules.pages import read_page
from tests.support import REPOSITORY

SEEDS = int(os.environ.get("STATEPIN_TEST_SEEDS", "0"))
SHARED_CASES = REPOSITORY.parent / "shared/cases"
# The examples of the other rules are about suppressions, which are comments that do have a meaning.
EXAMPLES = {
    f"{rule}/{number}": example
    for rule in RULES
    if FAMILY_OF[rule] != "general"
    for number, example in enumerate(read_page(rule).examples, 1)
}


# No example has several files, a sliding window, a list of nodes or a hand-written reducer of messages.
SPREAD_OUT = Program(
    {
        "factory.py": """\
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

def join(old, new):
    joined = old + new
    return joined

class State(TypedDict):
    log: Annotated[list, operator.add]
    messages: Annotated[list, join]

def build(node):
    return StateGraph(State).add_node("work", node).add_edge(START, "work").compile()
""",
        "trimming.py": """\
from factory import build

def trim(state):
    limit = state["log"].count("x") + 20
    return {"log": (state["log"] + ["x"])[-limit:]}

graph = build(trim)
""",
        "forgetting.py": """\
from langchain_core.messages import RemoveMessage
from factory import build

def forget(state):
    return {"messages": [RemoveMessage(id=state["messages"][0].id)]}

NODES = [forget]
graph = build(NODES[0])
""",
    }
)


def example_programs():
    yield "spread-out", SPREAD_OUT
    for name, example in EXAMPLES.items():
        yield f"{name}/bad", Program({"app.py": example.bad.source})
        yield f"{name}/good", Program({"app.py": example.good.source})


def shared_programs():
    for side in sorted(SHARED_CASES.glob("*/*/*")):
        if side.stem not in ("bad", "good", "old"):
            continue
        paths = {each.name: each for each in side.parent.iterdir() if each.is_file() and each.suffix != ".py"}
        if side.is_dir():
            inside = [each for each in sorted(side.rglob("*")) if each.is_file() and each.suffix != ".pyc"]
            paths |= {each.relative_to(side).as_posix(): each for each in inside}
        else:
            paths["app.py"] = side
        files = {path: file.read_text(encoding="utf-8") for path, file in paths.items()}
        yield side.relative_to(SHARED_CASES).as_posix(), Program(files)


def has_known_syntax(program):
    """Whether this Python can parse a program, as the rewriters must. A few need Python 3.12."""
    try:
        for text in program.sources.values():
            ast.parse(text)
    except SyntaxError:
        if sys.version_info >= (3, 12):
            raise
        return False
    return True


PROGRAMS = {name: each for name, each in [*example_programs(), *shared_programs()] if has_known_syntax(each)}


def rewritten(program, chosen, seed):
    for rewriter in chosen:
        program = rewriter(program, Random(f"{seed} {rewriter.__name__}"))
    return program


def write(program, folder):
    for path, text in program.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


class Verdict(NamedTuple):
    subject: tuple
    """The rule, the severity and the code that is pointed at, in terms that no rewriter changes."""
    text: str


def verdicts(program):
    """All that statepin says about a program's own files."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write(program, Path(folder))
        result = statepin.check(extend_select=RULES, cache=False)
    old_paths = {new: old for old, new in program.moved.items()}

    found = [Verdict(("graphs",), str(result.graphs))]
    # Related places are left out, since one that is on the finding's own line is not shown.
    for each in result.findings:
        span = (each.line, each.column - 1), (each.end_line, each.end_column - 1)
        code = old_paths.get(each.path, each.path), node_at(program.files[each.path], *span)
        found.append(Verdict((each.rule, each.severity, *code), f"{each.message} help: {each.help}"))
    for problem in result.problems:
        if not problem.path.startswith(rewriters.UNRELATED_FOLDER):
            found.append(Verdict(("problem", old_paths.get(problem.path, problem.path)), problem.message))
    return sorted(found)


def node_at(text, start, end):
    """Names the smallest syntax node around a span, whatever parentheses the span takes in."""
    layout = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
    tokens = [
        each for each in tokens_of(text) if each.type not in layout and each.end > start and each.start < end
    ]
    while len(tokens) > 2 and (tokens[0].string, tokens[-1].string) == ("(", ")"):
        tokens = tokens[1:-1]
    lines, smallest = text.split("\n"), "the module"
    # The walk goes from the outside in.
    for number, node in enumerate(ast.walk(tree_without_docstrings(text))):
        if hasattr(node, "lineno"):
            first, last = span_of(node, lines)
            if first <= tokens[0].start and tokens[-1].end <= last:
                smallest = f"{type(node).__name__} #{number}"
    return smallest


def same_words(before, after, renamed):
    """Whether two messages agree, but for new names, line numbers and the layout of the code they quote."""
    old, new = (re.findall(r"\w+", re.sub(r"(\bline |\.py:)\d+", r"\1", text)) for text in (before, after))
    return len(old) == len(new) and all(a == b or (a, b) in renamed for a, b in zip(old, new, strict=True))


def differences(expected, program):
    """The verdicts that a rewritten program lost, marked -, and those that it gained, marked +."""
    gained, lost = verdicts(program), []
    for old in expected:
        alike = (new for new in gained if new.subject == old.subject)
        if kept := next((new for new in alike if same_words(old.text, new.text, program.renamed)), None):
            gained.remove(kept)
        else:
            lost.append(old)
    return [f"- {each.subject}: {each.text}" for each in lost] + [
        f"+ {each.subject}: {each.text}" for each in gained
    ]


def trials(name):
    """The seed and the rewriters of each trial of a program."""
    if not SEEDS and name != "spread-out":
        random = Random(name)
        # Writing and reading 200 files costs as much as several checks.
        odds = {rewriters.unrelated_files: 0.04}
        return [(name, [each for each in REWRITERS if random.random() < odds.get(each, 0.4)])]
    choices = [*([each] for each in REWRITERS), REWRITERS]
    return [(f"{name} {seed}", chosen) for seed in range(SEEDS or 3) for chosen in choices]


def fewest_rewriters(expected, program, chosen, seed):
    """Leaves out each rewriter without which the result still changes."""
    for rewriter in list(chosen):
        fewer = [each for each in chosen if each is not rewriter]
        if differences(expected, rewritten(program, fewer, seed)):
            chosen = fewer
    return chosen


@pytest.mark.parametrize("name", PROGRAMS)
def test_rewriting_changes_no_finding(name, tmp_path):
    program = PROGRAMS[name]
    expected, failures = verdicts(program), []
    for number, (seed, chosen) in enumerate(trials(name)):
        if differences(expected, rewritten(program, chosen, seed)):
            culprits = fewest_rewriters(expected, program, chosen, seed)
            shown, folder = rewritten(program, culprits, seed), tmp_path / str(number)
            write(shown, folder)
            failures.append(
                f"{', '.join(each.__name__ for each in culprits)} changed the result; see {folder}"
            )
            failures += differences(expected, shown)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"totl": 1', '"total": 1'),
        ('"totl": 1', '"totel": 1'),
        ('{"totl": 1, "total": 2}', '{"total": 2, "totl": 1}'),
    ],
    ids=["lost", "reworded", "moved"],
)
def test_a_changed_finding_is_noticed(old, new):
    source = (
        "from typing import TypedDict\nfrom langgraph.graph import START, StateGraph\n"
        "class State(TypedDict):\n    total: int\n"
        'def add(state):\n    return {"totl": 1, "total": 2}\n'
        'graph = StateGraph(State).add_node(add).add_edge(START, "add").compile()\n'
    )
    expected = verdicts(Program({"app.py": source}))
    assert not differences(expected, Program({"app.py": source}))
    assert differences(expected, Program({"app.py": source.replace(old, new)}))


SAMPLE = Program(
    {
        "shop/__init__.py": "from .prices import RATE\n",
        "shop/prices.py": (
            "RATE = 2\n\n"
            "def total(items, start=0, *, scale=1):\n"
            '    """Adds up."""\n'
            "    result = start\n"
            "    def add(item, RATE=RATE):\n"
            "        nonlocal result\n"
            "        result += item * RATE\n"
            "    for item in [item * scale for item in items[:2]]:\n"
            "        add(item)\n"
            "    label = 'é'\n"
            "    class Receipt:\n"
            "        text = f'{label} {result:>4}'\n"
            "    return Receipt.text\n"
        ),
        "helper.py": "double = lambda value: value * 2\n",
        "__main__.py": (
            "import helper\nfrom shop import RATE, prices\nfrom shop.prices import total\n"
            'print(total([1, 2, 3], start=1), prices.total((4,), scale=3), helper.double("ab"), RATE)\n'
        ),
    }
)
every_rewriter = pytest.mark.parametrize("rewriter", REWRITERS, ids=lambda rewriter: rewriter.__name__)


@every_rewriter
def test_a_rewriter_changes_the_text_and_not_the_output(rewriter, tmp_path):
    program = rewriter(SAMPLE, Random(0))
    assert program.files != SAMPLE.files
    write(program, tmp_path)
    output = subprocess.check_output([sys.executable, "-S", "-X", "utf8", tmp_path], encoding="utf-8")
    assert output == "é    7 é   24 abab 2\n"


@every_rewriter
def test_a_rewriter_changes_most_programs_and_keeps_their_syntax_trees(rewriter):
    names = list(PROGRAMS) if SEEDS else Random(rewriter.__name__).sample(list(PROGRAMS), 6)
    changed = 0
    for name in names:
        before, after = PROGRAMS[name], rewritten(PROGRAMS[name], [rewriter], name)
        changed += after.files != before.files
        for path, text in before.sources.items():
            new_text = after.files[after.moved.get(path, path)]
            assert same_words(outline(text), outline(new_text), after.renamed), name
    assert changed > len(names) / 2


def outline(text):
    """A dump of the syntax tree, without the `as` names that keep a renamed module's old name in use."""
    return re.sub(r", asname='\w+'", "", ast.dump(tree_without_docstrings(text)))
