"""Implements `statepin show`, which prints each graph's state schema."""

import argparse
import shutil
import sys

from statepin.checker.outcomes import failure_of
from statepin.checker.workspace import Workspace, with_subprojects
from statepin.cli import FAILED, options
from statepin.report import mermaid, schema_table, text
from statepin.report.json_format import document
from statepin.report.outcome import Failure
from statepin.report.schema_json import Data, describe_graph, describe_unresolved
from statepin.report.terminal import Palette


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_paths(parser)
    options.add_output_format(parser, ["text", "json", "mermaid"])
    options.add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    """Prints the graphs and what couldn't be followed, and returns the exit status."""
    graphs: list[Data] = []
    unresolved: list[Data] = []
    failures: list[Failure] = []
    for workspace in with_subprojects(Workspace.open_all(args.paths, **options.workspace_options(args))):
        model, display, owns = workspace.model(), workspace.display, workspace.owns
        graphs += [describe_graph(each, display) for each in model.graphs if owns(each.location.path)]
        unresolved += [
            describe_unresolved(each, display) for each in model.unresolved if workspace.is_about(each)
        ]
        failures += [failure_of(problem, workspace) for problem in model.problems]
    for places in (graphs, unresolved):
        places.sort(key=lambda place: (place["path"], place["cell"] or 0, place["line"], place["column"]))
    if args.output_format == "json":
        sys.stdout.write(document({"graphs": graphs, "unresolved": unresolved}))
    elif args.output_format == "mermaid":
        sys.stdout.write(mermaid.render(graphs))
        sys.stderr.writelines(f"Could not follow {schema_table.site(each)}\n" for each in unresolved)
    else:
        columns = shutil.get_terminal_size((120, 24)).columns
        if args.paths and not (graphs or unresolved or failures):
            print("note: a graph is listed under the file that builds it, not under its state class or nodes")
        sys.stdout.write(schema_table.render(graphs, unresolved, Palette.of(sys.stdout), columns))
    sys.stdout.flush()
    sys.stderr.writelines(dict.fromkeys(text.problem(each, Palette.of(sys.stderr)) for each in failures))
    return FAILED if failures else 0
