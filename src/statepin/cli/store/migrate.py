"""Implements `statepin store migrate`."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from statepin.checker.workspace import Workspace
from statepin.cli.store.verify import import_roots
from statepin.errors import StatepinError
from statepin.report.json_format import document
from statepin.store.databases.base import Backup, WritableDatabase
from statepin.store.formats.base import Store
from statepin.store.migrate.migrator import Migrator, words_of_the_app
from statepin.store.migrate.outcome import MigrationOutcome
from statepin.store.migrate.script import check_against, load_script
from statepin.store.migrate.target import Target
from statepin.store.migrate.thread import Job
from statepin.store.output.migrating import backup_text, migration_json, migration_text
from statepin.store.output.progress import progress_on
from statepin.store.reader import change_store, read_store
from statepin.store.selection import ThreadSelection
from statepin.store.verify.app.loading import load_app


def run(args: argparse.Namespace) -> int:
    """Migrates a store, or says what would change. Returns 1 if some thread can't be migrated."""
    selection = ThreadSelection(args.thread, args.older_than)
    # What the user's code prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        job = _job(args)
        with progress_on(sys.stderr, "migrating" if args.apply else "trying") as progress:

            def migrate(store: Store, database: WritableDatabase | None = None) -> MigrationOutcome:
                return Migrator(store, database, job, selection).run(
                    progress, back_up=not args.no_backup, announce=_announce
                )

            if args.apply:
                found = change_store(args.store, migrate, framework=args.framework)
            else:
                found = read_store(args.store, migrate, framework=args.framework)
    sys.stdout.write(
        document(migration_json(found)) if args.output_format == "json" else f"{migration_text(found)}\n"
    )
    return 0 if found.is_sound else 1


def _job(args: argparse.Namespace) -> Job:
    title, framework = read_store(
        args.store, lambda store: (store.title, store.framework), framework=args.framework
    )
    if framework != "langgraph":
        raise StatepinError(f"{title} has migrations of its own: register them with `with_state_migration`")
    roots = import_roots(Workspace.open(["."], cache=False))
    app = load_app(args.app, roots, framework)
    if app.framework.name != framework:
        raise StatepinError(f"--app names a graph of {app.framework.name}, but the store is {title}'s")
    script, target = load_script(args.file), Target(app.compiled)
    check_against(script, target)
    if args.apply:
        print("note: every worker must be stopped while a migration runs", file=sys.stderr)
    return Job(script, target, words_of_the_app([*roots, Path(sys.path[0])]), args.apply)


def _announce(backup: Backup) -> None:
    """At once, so that it has been said even if the run is killed."""
    print(
        f"\r{backup_text(backup)}" if sys.stderr.isatty() else backup_text(backup),
        file=sys.stderr,
        flush=True,
    )
