"""The entry point of the analysis: a tree of files goes in, and a model comes out."""

from collections.abc import Sequence
from pathlib import Path

from statepin.analysis.frameworks import KEYWORDS
from statepin.analysis.merge import merge
from statepin.analysis.packages import built_on_frameworks, needed_packages, without_their_faults
from statepin.analysis.worklist import Worklist
from statepin.model.project import Model
from statepin.source.files.cache import Cache
from statepin.source.files.disk import is_under
from statepin.source.files.index import FileIndex
from statepin.source.files.installed import InstalledPackages, TreeWithPackages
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
    installed: InstalledPackages | None = None,
) -> Model:
    """Returns the model of a whole tree, with the problems of what bears on the paths in `within`.

    Of the `installed` packages, those that the project's graphs need are read too.
    """
    own_index = index or FileIndex(tree, Cache(cache_dir), KEYWORDS)
    installed = installed or InstalledPackages(())

    def build(packages: list[str]) -> Model:
        files, cache, files_index = tree, Cache(cache_dir), own_index
        if packages:
            # Each choice of packages gives other summaries, which must not push each other out.
            files = TreeWithPackages(tree, installed, packages)
            cache = Cache(cache_dir, section=" ".join(packages))
            files_index = FileIndex(files, cache, KEYWORDS)
            files_index.consulted = own_index.consulted
        summaries = Worklist(files, source_roots, cache, files_index).summaries(within)
        # A file that has no link to those that were asked about can't change what is said of them.
        bearing = [each for each in summaries if any(is_under(path, within) for path, _ in each.digests)]
        problems = {problem for summary in bearing for problem in summary.problems}
        ordered = sorted(problems, key=lambda each: (each.path, each.cell, each.line, each.message))
        model = merge(summaries, assume_checkpointed=assume_checkpointed)
        model = model._replace(problems=tuple(ordered), packages=tuple(packages))
        more = (needed_packages(model) & installed.places.keys()).difference(packages)
        if packages:
            more |= built_on_frameworks(installed, files_index.outside_imports().difference(packages))
        return build(sorted([*packages, *more])) if more else without_their_faults(model)

    first = sorted(built_on_frameworks(installed, own_index.outside_imports()))
    return with_deep_stack(lambda: build(first))
