"""The questions that the front ends ask of a project."""

from collections.abc import Sequence
from pathlib import Path

from statepin.analysis.frameworks import FOREIGN_PACKAGES, KEYWORDS
from statepin.analysis.merge import merge
from statepin.analysis.resolve.imports import ImportRoots
from statepin.analysis.worklist import Analysis
from statepin.model.project import Model
from statepin.source.files.cache import Cache
from statepin.source.files.disk import is_under
from statepin.source.files.index import FileIndex
from statepin.source.files.tree import SourceTree
from statepin.source.syntax.limits import with_deep_stack
from statepin.source.syntax.source_file import SourceFiles


def build_model(
    tree: SourceTree,
    *,
    source_roots: Sequence[str] = (),
    assume_checkpointed: bool = False,
    cache_dir: Path | None = None,
    within: Sequence[str] = ("",),
    index: FileIndex | None = None,
) -> Model:
    """`within` holds the files and folders that the user asked about. Names resolve across the whole tree."""

    def build() -> Model:
        cache = Cache(cache_dir)
        analysis = Analysis(tree, source_roots, cache, index or FileIndex(tree, cache, KEYWORDS))
        surveys = analysis.surveys()
        # A file that has no link to those that were asked about can't change what is said of them.
        bearing = [each for each in surveys if any(is_under(path, within) for path, _ in each.digests)]
        problems = {problem for survey in bearing for problem in survey.problems}
        problems.update(analysis.other_problems(within))
        analysis.files.save()
        ordered = sorted(problems, key=lambda each: (each.path, each.cell, each.line, each.message))
        model = merge(surveys, assume_checkpointed=assume_checkpointed)
        return model._replace(problems=tuple(ordered), basis=analysis.basis())

    return with_deep_stack(build)


def find_class(
    tree: SourceTree,
    near_path: str,
    module: str,
    qualified_name: str,
    *,
    source_roots: Sequence[str] = (),
    cache_dir: Path | None = None,
) -> str | None:
    """The `Schema.key` of the class that a dotted name imports, as seen from a file."""
    from statepin.analysis.file_analysis import new_resolver
    from statepin.analysis.resolve.values import Call, Class, Imported, Value
    from statepin.source.syntax.source_file import Span

    def find() -> str | None:
        roots = ImportRoots(tree.paths, source_roots, FOREIGN_PACKAGES)
        resolver, _ = new_resolver(SourceFiles(tree, Cache(cache_dir)), roots, near_path, {})
        value: Value = Imported(near_path, module or "?")
        for name in qualified_name.split("."):
            value = resolver.attribute(value, name, Span(resolver.file(near_path), 0, 0))
        found = resolver.only(value)
        return found.site.key if isinstance(found, Class | Call) else None

    return with_deep_stack(find)
