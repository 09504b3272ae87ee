"""Follows the editor's buffers, and answers with diagnostics and code actions."""

import asyncio
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from statepin import __version__
from statepin.model.traversal import grouped
from statepin.server.buffers import Buffer, OpenFile
from statepin.server.review import Review, review

_PAUSE_SECONDS = 0.15
"""How long typing must stop before a check starts."""


class StatepinServer(LanguageServer):
    """A language server that checks the open files again whenever typing pauses."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        cells = types.NotebookDocumentFilterWithCells([types.NotebookCellLanguage("python")])
        notebooks = types.NotebookDocumentSyncOptions([cells])
        super().__init__("statepin", __version__, notebook_document_sync=notebooks)
        self.exit_status = 0
        self._is_shut_down = False
        self._options = options
        self._buffers: dict[str, Buffer] = {}
        self._review = Review()
        self._published: set[str] = set()
        self._stale = False
        self._worker: asyncio.Task[None] | None = None

    def open(self, documents: Iterable[types.TextDocumentItem]) -> None:
        """Starts to follow some documents."""
        for each in documents:
            self._buffers[each.uri] = Buffer(each.uri, each.text, each.version, self.workspace.position_codec)
        self.refresh()

    def change(
        self,
        document: types.VersionedTextDocumentIdentifier,
        changes: Iterable[types.TextDocumentContentChangeEvent],
    ) -> None:
        """Applies the editor's edits to a document."""
        for change in changes if document.uri in self._buffers else ():
            self._buffers[document.uri] = self._buffers[document.uri].changed(change, document.version)
        self.refresh()

    def close(self, documents: Iterable[types.TextDocumentIdentifier]) -> None:
        """Stops following some documents, whose text on disk counts again."""
        for each in documents:
            self._buffers.pop(each.uri, None)
        self.refresh()

    def refresh(self) -> None:
        """Schedules a check of all open files, since a change to one may bear on any other."""
        self._stale = True
        if self._worker is None or self._worker.done():
            self._worker = asyncio.ensure_future(self._catch_up())

    def note_shutdown(self) -> None:
        """Records that the editor has asked it to stop."""
        self._is_shut_down = True

    def note_exit(self) -> None:
        """Sets the exit status, which the protocol wants to be 1 if no shutdown came first."""
        self.exit_status = int(not self._is_shut_down)

    async def current_review(self) -> Review:
        """Waits for any check under way, and returns the latest result."""
        while self._worker and not self._worker.done():
            # A cancelled request must not take the check down with it.
            await asyncio.shield(self._worker)
        return self._review

    async def _catch_up(self) -> None:
        while self._stale:
            self._stale = False
            await asyncio.sleep(_PAUSE_SECONDS)
            if self._stale:
                continue
            uris = [self.workspace.root_uri or "", *(each.uri for each in self.workspace.folders.values())]
            folders = [path for uri in uris if (path := _path_of(uri))]
            codec = self.workspace.position_codec
            try:
                result = await asyncio.to_thread(review, self._open_files(), folders, codec, self._options)
            except Exception as error:
                result = Review(errors=[f"internal error, {type(error).__name__}: {error}"])
            if not self._stale:
                self._publish(result)

    def _open_files(self) -> dict[Path, OpenFile]:
        files: dict[Path, OpenFile] = {}
        for uri, buffer in self._buffers.items():
            if (path := _path_of(uri)) and path.suffix == ".py":
                files[path] = OpenFile((buffer,))
        for notebook in self.workspace.notebook_documents.values():
            uris = [cell.document for cell in notebook.cells if cell.kind == types.NotebookCellKind.Code]
            cells = tuple(self._buffers[uri] for uri in uris if uri in self._buffers)
            if cells and (path := _path_of(notebook.uri)) and path.suffix == ".ipynb":
                files[path] = OpenFile(cells, is_notebook=True)
        return files

    def _publish(self, result: Review) -> None:
        found = grouped(each for project in result.projects for each in project.diagnostics())
        for uri in sorted({*self._published, *self._buffers}):
            version = self._buffers[uri].version if uri in self._buffers else None
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri, found.get(uri, []), version)
            )
        for error in result.errors:
            if error not in self._review.errors:
                self.window_show_message(
                    types.ShowMessageParams(types.MessageType.Error, f"statepin: {error}")
                )
        self._review, self._published = result, set(self._buffers)


def _path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path else None
