"""The entry point of the analysis: a tree of files goes in, and a model comes out."""

from collections.abc import Sequence
from pathlib import Path

from statepin.analysis.frameworks import KEYWORDS
from statepin.analysis.merge import merge
from statepin.analysis.worklist import Worklist
from statepin.model.project import Model
from statepin.source.files.cache import Cache
from statepin.source.files.disk import is_under
from statepin.source.files.index import FileIndex
from statepin.source.files.tree import SourceTree
from statepin.source.syntax.limits import with_deep_stack


def build_model(
    tree: SourceTree,
    *,
    source_roots: Sequence[str] = (),
    assume_checkpointed: bool = False,
    cache_dir: Path | None = None,
    within: Sequence[str] = ("",),
    index: FileIndex | None = None,
) -> Model:
    """Returns the model of a whole tree, with the problems of what bears on the paths in `within`."""

    def build() -> Model:
        cache = Cache(cache_dir)
        worklist = Worklist(tree, source_roots, cache, index or FileIndex(tree, cache, KEYWORDS))
        summaries = worklist.summaries(within)
        # A file that has no link to those that were asked about can't change what is said of them.
        bearing = [each for each in summaries if any(is_under(path, within) for path, _ in each.digests)]
        problems = {problem for summary in bearing for problem in summary.problems}
        ordered = sorted(problems, key=lambda each: (each.path, each.cell, each.line, each.message))
        return merge(summaries, assume_checkpointed=assume_checkpointed)._replace(problems=tuple(ordered))

    return with_deep_stack(build)
