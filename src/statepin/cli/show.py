"""Implements `statepin show`, which prints each graph's state schema, or what has changed in it."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from operator import itemgetter

from statepin.checker.baseline.review import review
from statepin.checker.outcomes import failure_of
from statepin.checker.workspace import Workspace, with_subprojects
from statepin.cli import FAILED, options
from statepin.errors import StatepinError
from statepin.report import changes, mermaid, schema_table, text
from statepin.report.json_format import document
from statepin.report.schema_json import Data, describe_graph, describe_unresolved
from statepin.report.terminal import Palette


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_paths(parser)
    parser.add_argument("--against", metavar="REV", help="show what has changed since a git revision")
    options.add_output_format(parser, ["text", "json", "markdown", "mermaid"])
    options.add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    """Prints the graphs or their changes, and returns the exit status."""
    if args.against is not None and args.output_format == "mermaid":
        raise StatepinError("--against prints text, json or markdown")
    workspaces = list(with_subprojects(Workspace.open_all(args.paths, **options.workspace_options(args))))
    failures = [
        failure_of(each, workspace) for workspace in workspaces for each in workspace.model().problems
    ]
    if args.against is None:
        _show_schemas(workspaces, args.output_format, explain_silence=bool(args.paths) and not failures)
    else:
        _show_changes(workspaces, args.output_format, args.against)
    sys.stdout.flush()
    sys.stderr.writelines(dict.fromkeys(text.problem(each, Palette.of(sys.stderr)) for each in failures))
    return FAILED if failures else 0


def _show_schemas(workspaces: Sequence[Workspace], output_format: str, *, explain_silence: bool) -> None:
    graphs: list[Data] = []
    unresolved: list[Data] = []
    for workspace in workspaces:
        model, display, owns = workspace.model(), workspace.display, workspace.owns
        graphs += [describe_graph(each, display) for each in model.graphs if owns(each.location.path)]
        unresolved += [
            describe_unresolved(each, display) for each in model.unresolved if workspace.is_about(each)
        ]
    for places in (graphs, unresolved):
        places.sort(key=lambda place: (place["path"], place["cell"] or 0, place["line"], place["column"]))
    if output_format == "json":
        sys.stdout.write(document({"graphs": graphs, "unresolved": unresolved}))
    elif output_format == "markdown":
        sys.stdout.write(schema_table.as_markdown(graphs, unresolved))
    elif output_format == "mermaid":
        sys.stdout.write(mermaid.render(graphs))
        sys.stderr.writelines(f"Could not follow {schema_table.site(each)}\n" for each in unresolved)
    else:
        columns = shutil.get_terminal_size((120, 24)).columns
        if explain_silence and not (graphs or unresolved):
            print("note: a graph is listed under the file that builds it, not under its state class or nodes")
        sys.stdout.write(schema_table.render(graphs, unresolved, Palette.of(sys.stdout), columns))


def _show_changes(workspaces: Sequence[Workspace], output_format: str, against: str) -> None:
    reviews = [review(each, against) for each in workspaces]
    graphs = sorted((graph for found, _ in reviews for graph in found), key=itemgetter("path", "name"))
    notes = list(dict.fromkeys(note for _, found in reviews for note in found))
    if output_format == "json":
        sys.stdout.write(document({"against": against, "graphs": graphs, "notes": notes}))
    elif output_format == "markdown":
        sys.stdout.write(changes.as_markdown(graphs, notes, against))
    else:
        sys.stdout.write(changes.as_text(graphs, notes, against, Palette.of(sys.stdout)))
