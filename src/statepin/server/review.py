"""Lints the open files, and puts the results in the protocol's terms."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.workspace import PositionCodec

from statepin.checker.fixes.plan import edits_of, plan_fixes, plan_ignores
from statepin.checker.lint import Lint, lint
from statepin.checker.request import Request
from statepin.checker.roots import group_by_root
from statepin.checker.suppressions import UNUSED
from statepin.checker.workspace import Workspace
from statepin.errors import StatepinError
from statepin.model.finding import Edit, Finding, Problem, Severity
from statepin.model.location import Location
from statepin.server.buffers import Buffer, OpenFile
from statepin.server.keys import describe_key, key_places

FIX_ALL = "source.fixAll.statepin"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}


@dataclass(frozen=True)
class ProjectReview:
    """The result of checking the open files of one project."""

    result: Lint
    files: Mapping[str, OpenFile]
    """By root-relative path."""
    codec: PositionCodec

    def diagnostics(self) -> Iterator[tuple[str, types.Diagnostic]]:
        """Yields each diagnostic for an open file, after its buffer's URI."""
        for finding in self.result.findings:
            if finding.location.path in self.files:
                yield self._buffer(finding.location).uri, self._diagnostic(finding)
        for problem in self.result.model.problems:
            yield from self._problem(problem)

    def actions(self, uri: str, selected: types.Range) -> Iterator[types.CodeAction]:
        """Yields the fixes and suppressions on offer for the selected lines of a buffer."""
        sources = self.result.sources
        here = [finding for finding in self.result.findings if self._buffer(finding.location).uri == uri]
        for finding in here:
            diagnostic = self._diagnostic(finding)
            if (
                diagnostic.range.end.line < selected.start.line
                or selected.end.line < diagnostic.range.start.line
            ):
                continue
            kind = types.CodeActionKind.QuickFix
            if (fix := finding.fix) and (edits := edits_of(fix, sources)):
                title = fix.title if fix.safe else f"{fix.title} (changes what is stored or returned)"
                yield types.CodeAction(
                    title, kind, [diagnostic], is_preferred=fix.safe, edit=self._edit(edits)
                )
            if edits := plan_ignores([finding], sources).edits:
                yield types.CodeAction(
                    f"Ignore {finding.rule} here", kind, [diagnostic], edit=self._edit(edits)
                )
        if edits := plan_fixes(here, self.result, unsafe=False).edits:
            yield types.CodeAction("Apply all of statepin's safe fixes", FIX_ALL, edit=self._edit(edits))

    def hover(self, uri: str, position: types.Position) -> types.Hover | None:
        """Describes the state key at a position, in each graph that has it there."""
        here = [
            (place, graph, field)
            for graph in self.result.model.graphs
            for place, field in key_places(graph)
            if place.path in self.files and self._contains(place, uri, position)
        ]
        if not here:
            return None
        # Of places that nest, the innermost starts last.
        innermost = max(place for place, _, _ in here)
        texts = dict.fromkeys(
            describe_key(graph, field) for place, graph, field in here if place == innermost
        )
        content = types.MarkupContent(types.MarkupKind.PlainText, "\n\n".join(texts))
        return types.Hover(content, self._buffer(innermost).range_of(innermost))

    def _contains(self, place: Location, uri: str, position: types.Position) -> bool:
        buffer = self._buffer(place)
        span = buffer.range_of(place)
        return buffer.uri == uri and span.start <= position < span.end

    def _buffer(self, location: Location) -> Buffer:
        if location.path in self.files:
            return self.files[location.path].buffer(location.cell)
        source = self.result.sources.text(location.path)
        # A closed notebook's cells have no address, so a place in one is the top of its file.
        text = source.text if source and not source.cells else ""
        return Buffer(self.result.workspace.locate(location.path).as_uri(), text, None, self.codec)

    def _diagnostic(self, finding: Finding) -> types.Diagnostic:
        related = []
        for each in finding.related:
            buffer = self._buffer(each.location)
            place = types.Location(buffer.uri, buffer.range_of(each.location))
            related.append(types.DiagnosticRelatedInformation(place, each.message))
        return types.Diagnostic(
            range=self._buffer(finding.location).range_of(finding.location),
            message=f"{finding.message}\nhelp: {finding.help}",
            severity=_SEVERITIES[finding.severity],
            code=finding.rule,
            source="statepin",
            tags=[types.DiagnosticTag.Unnecessary] if finding.rule == UNUSED else None,
            related_information=related or None,
        )

    def _problem(self, problem: Problem) -> Iterator[tuple[str, types.Diagnostic]]:
        if problem.path in self.files:
            buffer = self.files[problem.path].buffer(problem.cell)
            message = f"statepin can't check this file: {problem.message}"
            error = types.DiagnosticSeverity.Error
            yield (
                buffer.uri,
                types.Diagnostic(buffer.whole_line(problem.line), message, error, source="statepin"),
            )

    def _edit(self, edits: Sequence[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = defaultdict(list)
        for edit in edits:
            buffer = self._buffer(edit.location)
            changes[buffer.uri].append(
                types.TextEdit(buffer.range_of(edit.location), buffer.with_line_ends(edit.text))
            )
        return types.WorkspaceEdit(changes=dict(changes))


@dataclass
class Review:
    """The result of checking all open files."""

    projects: list[ProjectReview] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """What kept a project, or a file that isn't open, from being checked."""


def review(
    files: Mapping[Path, OpenFile], folders: Sequence[Path], codec: PositionCodec, options: Mapping[str, Any]
) -> Review:
    """Checks the open files, project by project. `options` are keywords for a `Workspace`."""
    done = Review()
    overlays = {path: file.as_bytes() for path, file in files.items()}
    for root, paths in group_by_root(list(files), folders).items():
        try:
            # Opening a library's file to read it is no request to check it.
            tree = Workspace(root, [root], **options).tree
            by_name = {path.relative_to(root).as_posix(): files[path] for path in paths}
            wanted = {name: file for name, file in by_name.items() if not tree.excludes(name)}
            if wanted and "site-packages" not in root.parts:
                workspace = Workspace(root, [root / name for name in wanted], overlays=overlays, **options)
                result = lint(workspace, Request())
                done.projects.append(ProjectReview(result, wanted, codec))
                closed = [each for each in result.model.problems if root / each.path not in files]
                done.errors += [f"can't check {root / each.path}: {each.message}" for each in closed]
        except (StatepinError, OSError) as error:
            done.errors.append(str(error))
    return done
