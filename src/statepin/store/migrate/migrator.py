"""Runs `statepin store migrate`: the backup, the journal, and one transaction for each thread."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from statepin.errors import StatepinError
from statepin.store.databases.base import Backup, WritableDatabase
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of
from statepin.store.migrate import journal
from statepin.store.migrate.outcome import MigrationOutcome, Refusal
from statepin.store.migrate.script import label_of
from statepin.store.migrate.thread import Job, ThreadOutcome, migrate_thread
from statepin.store.rows import rows_in
from statepin.store.selection import ThreadSelection
from statepin.store.summary import Progress

_FIRST_LOOK = 0.5
_BETWEEN_LOOKS = 2.0
"""In seconds. On PostgreSQL a look counts every row."""


def words_of_the_app(roots: Sequence[Path]) -> list[str]:
    """Lists every word in the modules that were imported from the project, one of which names each task."""
    files = [Path(name) for each in list(sys.modules.values()) if (name := vars(each).get("__file__"))]
    own = [each for each in files if each.suffix == ".py" and "site-packages" not in each.parts]
    texts = (each.read_text(errors="replace") for each in own if any(map(each.is_relative_to, roots)))
    return list(dict.fromkeys(word for text in texts for word in re.findall(r"[^\W\d][\w-]*", text)))


class Migrator:
    """One run on one store. With no writable database, it does all but write."""

    def __init__(
        self, store: Store, database: WritableDatabase | None, job: Job, selection: ThreadSelection
    ) -> None:
        self._store = store
        self._database = database
        self._job = job
        self._selection = selection
        self._journal = journal.Journal(store.database, job.script)
        self._rows_of = rows_in(store.database)
        labels = [label_of(each) for each in job.script.operations]
        self._found = MigrationOutcome(store.database.name, job.script.name, database is not None, labels)
        self._activity = self._look()
        self._looked_at = time.monotonic()

    def run(
        self, progress: Progress, *, back_up: bool, announce: Callable[[Backup], None]
    ) -> MigrationOutcome:
        """Migrates the selected threads that are still to do. `announce` is told of the backup at once."""
        found, earlier = self._found, self._journal.earlier_run()
        if earlier:
            found.earlier, found.backup = bool(earlier.migrated), earlier.backup
        with self._store.database.transaction(write=False):
            heads = self._journal.heads()
            threads = (
                [] if self._selection.is_all else self._selection.of(self._store.threads(with_values=False))
            )
            selected = heads.keys() if self._selection.is_all else {each.id for each in threads}
        if earlier and not self._journal.to_do():
            found.earlier = True
            return found
        if self._database:
            time.sleep(_FIRST_LOOK)
            self._refuse_if_changing()
            if not earlier:
                self._start(self._database, back_up, announce)
        to_do = self._journal.to_do() if earlier or self._database else heads
        behind = self._journal.behind()
        for done, (thread, head) in enumerate(sorted(to_do.items()), 1):
            if thread in heads and thread not in selected:
                found.waiting += 1
            elif thread not in self._selection.ids and (
                why := self._doubt(behind.get(thread), head, heads.get(thread, head))
            ):
                found.failed[thread] = f"{why}; name it with --thread to migrate it all the same"
            else:
                self._migrate(thread, exists=thread in heads)
            progress(done, len(to_do))
        self._refuse_if_changing()
        # If no thread matched, the file or the app is more likely wrong than the store.
        for thread in found.unmatched if self._database and found.is_sound else ():
            self._journal.mark_done(thread, changed=False)
        return found

    def _start(self, database: WritableDatabase, back_up: bool, announce: Callable[[Backup], None]) -> None:
        self._journal.create()
        if back_up:
            self._found.backup = database.back_up(
                [*self._store.all_tables, *journal.TABLES], self._job.script.name
            )
            announce(self._found.backup)
            self._refuse_if_changing()
        self._journal.start(self._found.backup)

    def _doubt(self, behind: str | None, head_then: str, head_now: str) -> str:
        if behind:
            return f"it hasn't had the migration {behind}"
        has_moved = head_then != head_now and not self._job.script.is_repeatable
        return "it has run since this migration began, so its values may be new already" if has_moved else ""

    def _migrate(self, thread: str, *, exists: bool) -> None:
        found = self._found
        try:
            with self._store.database.transaction(write=True):
                if self._database and not self._journal.is_to_do(thread):
                    return
                changes = migrate_thread(self._job, self._rows_of(thread)) if exists else ThreadOutcome()
                if time.monotonic() - self._looked_at > _BETWEEN_LOOKS:
                    self._refuse_if_changing()
                if self._database and changes:
                    self._journal.mark_done(thread, changed=changes.any)
        except Refusal as refusal:
            found.failed[thread] = str(refusal)
        except UNREADABLE as error:
            found.failed[thread] = f"it has a record that is {obstacle_of(error)}"
        else:
            self._count(thread, changes)

    def _count(self, thread: str, changes: ThreadOutcome | None) -> None:
        found = self._found
        if changes is None:
            found.unmatched.append(thread)
            return
        found.migrated += changes.any
        found.unchanged += not changes.any
        found.uses.update(changes.uses)
        found.interrupts += [(thread, *each) for each in changes.interrupts.items()]

    def _look(self) -> object:
        # A migration changes the number of no rows but the values'.
        tables = [each for each in self._store.all_tables if each != "checkpoint_blobs"]
        return self._database.activity(tables) if self._database else None

    def _refuse_if_changing(self) -> None:
        if self._look() != self._activity:
            done = f" after {self._found.migrated:,} threads" if self._found.migrated else ""
            raise StatepinError(
                f"{self._store.database.name} is being written to, so the migration stopped{done}: "
                "stop every worker, and run it again"
            )
        self._looked_at = time.monotonic()
