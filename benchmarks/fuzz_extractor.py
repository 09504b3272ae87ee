"""Mutates Python files, and looks for crashes, slow runs, wrong spans and wrong refusals.

    python benchmarks/fuzz_extractor.py [--seed N] [--seconds N] [FILE_OR_FOLDER ...]

The default is the standard library and the rules' examples. Python's own `ast` is the oracle. Each input
that fails is saved in a temporary folder, and the exit status is then 1.
"""

import argparse
import ast
import json
import random
import re
import sysconfig
import tempfile
import time
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import statepin
from statepin.analysis.project import build_model
from statepin.rules.catalogue import RULES, check_model
from statepin.source.files.tree import MemoryTree
from statepin.source.syntax import ir
from statepin.source.syntax.limits import with_deep_stack
from statepin.source.syntax.source_file import SourceFile

SLOW_SECONDS = 5
LONGEST_SAMPLE = 6_000
PIECES = [
    *"()[]{},:;.=*-+~@%!?'\"#\\\n\t\f\r\0é𠮷",
    *["\\\n", " # (a, 'b' é\n", '"""', "f'{", "not ", "await ", "lambda: ", " if a else ", " for a in b"],
    *["**", "...", "()", "[0]", ".a", "None", "1", "'a'", " - -", " is not not_", ":=", "yield ", "pass\n"],
]
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_GAP = r"(?:\s|\\\n|#.*\n)*+"


def examples() -> list[str]:
    pages = sorted(Path(statepin.__file__).parent.glob("rules/*/*.md"))
    return [code for page in pages for code in re.findall(r"(?s)```python .*?\n(.*?)```", page.read_text())]


def mutate(text: str, chance: random.Random) -> str:
    tokens = _TOKEN.findall(text) or [""]
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(tokens))
        kind = chance.randrange(6)
        if kind == 0:
            tokens[at] = chance.choice(["", *PIECES])
        elif kind == 1:
            tokens[at] += chance.choice(PIECES)
        elif kind == 2:
            tokens[at] = f"({tokens[at]})"
        elif kind == 3:
            lines = "".join(tokens).splitlines(keepends=True) or [""]
            lines[chance.randrange(len(lines))] = chance.choice(["\n", chance.choice(lines)])
            tokens = _TOKEN.findall("".join(lines))
        else:
            alike = [each for each in tokens if each.isidentifier() == tokens[at].isidentifier()]
            tokens[at] = chance.choice(alike)
    return "".join(tokens)


def as_notebook(text: str) -> str:
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in text.split("\n\n\n")]})


def faults(text: str, path: str = "app.py") -> list[str]:
    """What is wrong with the facts of a file. Raises whatever the model or the rules raise."""
    tree = MemoryTree({path: text})
    check_model(build_model(tree), list(RULES))
    return with_deep_stack(lambda: list(_faults(SourceFile(path, tree))))


def _faults(file: SourceFile) -> Iterator[str]:
    found = list(_expressions(file, file.statements))
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(file.text)
    except (SyntaxError, ValueError):
        return
    if file.problems and not file.source.cells and file.text:
        yield f"valid Python is refused: {file.problems[0]}"
        return
    spans = dict(_spans(file, module))
    for each in found:
        if not _is_at(each, spans, file.text):
            line = file.source.location(each.start, each.end).line
            yield f"line {line}: a {type(each).__name__} spans {file.text[each.start : each.end][:80]!r}"


def _expressions(file: SourceFile, fact: Any) -> Iterator[ir.Expression]:
    """Those that stand for an expression of the text, so not a format's pieces nor what the lowering adds."""
    if isinstance(fact, ir.UnparsedDef):
        fact = file.function(fact)
    if isinstance(fact, ir.Operator) and fact.operator == "format":
        yield fact
    elif isinstance(fact, tuple):
        is_added = isinstance(fact, ir.Operator) and fact.operator == "other"
        is_statement = isinstance(fact, ir.FunctionDef) and fact.name != "<lambda>"
        if isinstance(fact, ir.Expression) and fact.start < fact.end and not (is_added or is_statement):
            yield fact
        for part in fact:
            yield from _expressions(file, part)


def _spans(file: SourceFile, module: ast.Module) -> Iterator[tuple[tuple[int, int], ast.AST]]:
    def offset(line: int, byte: int) -> int:
        start, end = file.source.line_starts[line - 1 : line + 1]
        return start + len(file.text[start:end].encode()[:byte].decode(errors="ignore"))

    for node in ast.walk(module):
        if isinstance(node, ast.expr) and node.end_lineno and node.end_col_offset is not None:
            yield (offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)), node
            if isinstance(node, ast.GeneratorExp):
                # As a call's only argument it has no parentheses of its own.
                inside = re.compile(_GAP).match(file.text, offset(node.lineno, node.col_offset) + 1)
                last = offset(node.end_lineno, node.end_col_offset) - 1
                for end in range(max(last - 200, 0), last + 1):
                    if inside and re.compile(rf"{_GAP}\)").fullmatch(file.text, end, last + 1):
                        yield (inside.end(), end), node
        elif isinstance(node, ast.ExceptHandler) and node.name:
            start = offset(node.lineno, node.col_offset)
            for name in re.finditer(r"\w+", file.text[start : offset(node.body[0].lineno, 0) + 200]):
                yield (start + name.start(), start + name.end()), ast.Name(name[0])


def _is_at(fact: ir.Expression, spans: dict[tuple[int, int], ast.AST], text: str) -> bool:
    """A fact's span takes in the parentheses round it, which Python's leaves out."""
    start, ends = fact.start, {fact.end}
    while not (nodes := [spans[start, end] for end in ends if (start, end) in spans]):
        opening = re.compile(rf"\({_GAP}").match(text, start)
        if not opening:
            return False
        start = opening.end()
        closing = re.compile(rf"{_GAP}\)")
        ends = {
            end
            for first, end in spans
            if first >= start and end < fact.end and _closes(closing, text, end, fact.end)
        }
    return not (isinstance(fact, ir.Name) and isinstance(nodes[0], ast.Name) and nodes[0].id != fact.name)


def _closes(closing: re.Pattern[str], text: str, at: int, end: int) -> bool:
    while at < end and (match := closing.match(text, at)):
        at = match.end()
    return at == end


def samples(paths: list[Path], chance: random.Random) -> Iterator[str]:
    """Runs of whole top-level statements, without end."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    while True:
        try:
            with tokenize.open(chance.choice(files)) as stream:
                blocks = re.split(r"\n\n(?=[\w@])", stream.read())
        except (SyntaxError, UnicodeError):
            continue
        text = "\n\n".join(blocks[chance.randrange(len(blocks)) :])
        yield text[: max(text.rfind("\n\n", 0, LONGEST_SAMPLE), 0) or LONGEST_SAMPLE] + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("paths", nargs="*", type=Path, default=[Path(sysconfig.get_path("stdlib"))])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    graphs, others = examples(), samples(options.paths, chance)
    runs = failures = 0
    folder = None
    while (started := time.process_time()) < options.seconds:
        text, path = mutate(chance.choice(graphs) if runs % 2 else next(others), chance), "app.py"
        if runs % 7 == 0:
            text, path = as_notebook(text), "app.ipynb"
        try:
            found = faults(text, path)
        except Exception as error:
            found = [repr(error)]
        found += ["it is slow"] * (time.process_time() - started > SLOW_SECONDS)
        runs += 1
        if found:
            failures += 1
            folder = folder or Path(tempfile.mkdtemp(prefix="fuzz-"))
            (saved := folder / f"{runs}-{path}").write_bytes(text.encode())
            print(f"{saved}: {found[0]}", flush=True)
    print(f"{runs} inputs, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
