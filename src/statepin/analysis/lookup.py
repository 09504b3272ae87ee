"""Answers single questions about a project's source, for comparisons with what older code stored."""

from collections.abc import Collection, Sequence

from statepin.analysis.file_analysis import Analyser
from statepin.analysis.frameworks import FOREIGN_PACKAGES
from statepin.analysis.resolve.imports import ImportRoots
from statepin.analysis.resolve.values import Call, Class, Imported, Value
from statepin.model.location import Location
from statepin.source.files.import_paths import module_word
from statepin.source.files.tree import SourceTree
from statepin.source.syntax import ir
from statepin.source.syntax.limits import with_deep_stack
from statepin.source.syntax.source_file import Span


class SourceLookup:
    """Looks names up in one version of a project."""

    def __init__(self, tree: SourceTree, source_roots: Sequence[str], sought: set[str]) -> None:
        """The last word of each module that is looked for is added to `sought`."""
        self._sought = sought
        self._roots = ImportRoots(tree.paths, source_roots, FOREIGN_PACKAGES)
        self._analyser = Analyser(tree, self._roots, {})

    def find_class(self, near_path: str, module: str, qualified_name: str) -> str | None:
        """Returns the `Schema.key` of the class that a dotted name imports, as seen from a file."""

        def find() -> str | None:
            resolver, _ = self._analyser.new_resolver(near_path)
            value: Value = Imported(near_path, module or "?")
            for name in qualified_name.split("."):
                value = resolver.attribute(value, name, Span(resolver.file(near_path), 0, 0))
            found = resolver.only(value)
            self._sought |= resolver.sought
            return found.site.key if isinstance(found, Class | Call) else None

        return with_deep_stack(find)

    def may_offer(self, path: str, name: str) -> bool:
        """Whether a module may have a global of this name, in any way, whether or not it can be followed."""

        def search() -> bool:
            file = self._analyser.codebase.files.get(path)
            for node in ir.walk(file.statements):
                is_named = isinstance(node, ir.Name | ir.ClassDef | ir.Import | ir.UnparsedDef | ir.Constant)
                if is_named and any(word in node for word in (name, "*", "__getattr__")):
                    return True
            return bool(file.problems) or file.declares_global(name)

        return with_deep_stack(search)

    def find_added_node(self, path: str, names: Collection[str]) -> Location | None:
        """Returns where a file first calls `add_node` with one of these names, on anything at all."""
        self._sought.add(module_word(path))

        def find() -> Location | None:
            file = self._analyser.codebase.files.get(path)
            functions = [file.function(each) for each in file.usage(file.statements).unparsed]
            chains = [each for each in ir.walk((*file.statements, *functions)) if isinstance(each, ir.Chain)]
            given = [first for chain in chains for first in _first_arguments(chain, "add_node")]
            places = [Span(file, each.start, each.end).location for each in given if _name(each) in names]
            return min(places, default=None)

        return with_deep_stack(find) if self._roots.has_file(path) else None


def _first_arguments(chain: ir.Chain, method: str) -> list[ir.Expression]:
    return [
        call.arguments[0].value
        for step, call in zip(chain.steps, chain.steps[1:], strict=False)
        if isinstance(step, ir.AttributeStep) and step.name == method
        if isinstance(call, ir.CallStep) and call.arguments
    ]


def _name(node: ir.Expression) -> object:
    return node.value if isinstance(node, ir.Constant) else ir.last_word(node)
