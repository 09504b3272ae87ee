"""The caches, the choice of files and the searches of text may save time, but never change a result."""

from random import Random

import pytest

from statepin.analysis.file_analysis import Analyser
from statepin.analysis.frameworks import node_cache
from statepin.analysis.project import build_model
from statepin.analysis.resolve.imports import ImportRoots
from statepin.analysis.summary import Role
from statepin.analysis.worklist import Worklist
from statepin.rules.catalogue import RULES, check_model
from statepin.source.files.tree import MemoryTree
from statepin.source.files.words import words_in
from statepin.source.syntax import parsing
from statepin.source.syntax.source_file import SourceFile
from tests.analysis.projects import edit, edit_around, random_project


def findings(model):
    return [(each.rule, each.location, each.message) for each in check_model(model, set(RULES))]


@pytest.mark.parametrize("seed", range(6))
def test_a_cached_run_equals_an_uncached_one_after_any_edits(seed, tmp_path):
    random = Random(seed)
    files = random_project(random)
    rules = set()
    for _ in range(20):
        uncached = build_model(MemoryTree(files))
        assert build_model(MemoryTree(files), cache_dir=tmp_path) == uncached
        rules.update(rule for rule, _, _ in findings(uncached))
        edit(files, random)
        edit_around(files, random)
    assert rules


@pytest.mark.parametrize("seed", range(6))
def test_skipping_files_and_reusing_nodes_changes_no_finding(seed, monkeypatch):
    def every_file(worklist, named):
        return [path for path in worklist._tree.paths if path.endswith(".py")]

    def every_word(analyser, path, imported):
        words = words_in(analyser.codebase.files.get(path).text)
        return summary(analyser, path, dict.fromkeys(words, Role.GIVES_INPUT))

    summary = Analyser.summary
    random = Random(seed)
    rules = set()
    for _ in range(15):
        files = random_project(random)
        edit(files, random)
        chosen = findings(build_model(MemoryTree(files)))
        with monkeypatch.context() as patch:
            patch.setattr(Worklist, "_starting_files", every_file)
            patch.setattr(Analyser, "summary", every_word)
            patch.setattr(SourceFile, "_may_use", lambda *_: True)
            patch.setattr(node_cache, "_matching", lambda *_: None)
            assert chosen == findings(build_model(MemoryTree(files))), files
        rules.update(rule for rule, _, _ in chosen)
    assert "subclass-instance" in rules


def test_a_cached_run_sees_a_module_start_to_fill_a_list_that_it_imports(tmp_path):
    files = {
        "steps.py": "def plan(state): ...\nNODES = [plan]\n",
        "app.py": "from langgraph.graph import StateGraph\nfrom steps import NODES\n"
        "builder = StateGraph(dict)\nfor node in NODES:\n    builder.add_node(node)\n",
        "extra.py": "from steps import NODES\n",
    }
    assert build_model(MemoryTree(files), cache_dir=tmp_path).graphs[0].all_nodes_known
    files["extra.py"] += "NODES.append(print)\n"
    assert not build_model(MemoryTree(files), cache_dir=tmp_path).graphs[0].all_nodes_known


def test_a_new_file_leaves_the_summaries_that_never_looked_for_it(monkeypatch, tmp_path):
    files, analysed, summary = sound_project(), [], Analyser.summary
    model = build_model(MemoryTree(files), cache_dir=tmp_path)
    monkeypatch.setattr(Analyser, "summary", lambda *given: analysed.append(given) or summary(*given))
    assert build_model(MemoryTree(files | {"note.py": ""}), cache_dir=tmp_path).graphs == model.graphs
    assert not analysed
    build_model(MemoryTree(files | {"pkg/base.py": ""}), cache_dir=tmp_path)
    assert analysed


@pytest.fixture
def parsed(monkeypatch):
    """The texts that this process gives to libcst."""
    texts = []
    check = parsing.check_limits
    monkeypatch.setattr(parsing, "check_limits", lambda text: texts.append(text) or check(text))
    return texts


def sound_project():
    return random_project(Random(3)) | {"other.py": "class Mixin:\n    pass\n"}


def test_only_what_matters_is_parsed_and_only_once(parsed, tmp_path):
    files = sound_project() | {"unrelated.py": "def shout():\n    return 'UNRELATED'\n"}
    files["factory.py"] += "def unused():\n    return 'UNRELATED'\n"
    model = build_model(MemoryTree(files), cache_dir=tmp_path)
    assert model.graphs
    assert not any("UNRELATED" in text for text in parsed)
    parsed.clear()
    assert build_model(MemoryTree(files), cache_dir=tmp_path) == model
    assert not parsed


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.replace(b"v", b"w"), bytes.swapcase]
)
def test_a_damaged_cache_only_costs_time(damage, tmp_path):
    tree = MemoryTree(sound_project())
    model = build_model(tree, cache_dir=tmp_path)
    for entry in tmp_path.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert build_model(tree, cache_dir=tmp_path) == model


def test_looking_for_importers_takes_work_in_proportion_to_the_files(monkeypatch):
    calls, find = [], ImportRoots.find
    monkeypatch.setattr(ImportRoots, "find", lambda *arguments: calls.append(1) or find(*arguments))
    text = "from langgraph.graph import StateGraph\ngraph = StateGraph(dict).compile()\n"

    def work(count):
        calls.clear()
        assert len(build_model(MemoryTree({f"app{n}/graph.py": text for n in range(count)})).graphs) == count
        return len(calls)

    assert work(40) <= 4 * work(10)
