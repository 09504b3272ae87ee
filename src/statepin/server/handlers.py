"""Routes the protocol's messages to the server."""

from collections.abc import Callable, Mapping
from typing import Any

from lsprotocol import types

from statepin.server.app import StatepinServer
from statepin.server.review import FIX_ALL
from statepin.source.files.tree import MANIFEST_NAMES
from statepin.source.files.walk import LOCK_NAME

_WATCHED = ("*.py", "*.ipynb", ".gitignore", LOCK_NAME, *MANIFEST_NAMES)


def make_server(options: Mapping[str, Any]) -> StatepinServer:
    """Returns a server with all of its handlers. `options` are keywords for a `Workspace`."""
    server = StatepinServer(options)
    server.feature(types.INITIALIZED)(_watch_files)
    server.feature(types.NOTEBOOK_DOCUMENT_DID_CHANGE)(_notebook_changed)
    handlers: dict[str, Callable[[Any], None]] = {
        types.TEXT_DOCUMENT_DID_OPEN: lambda params: server.open([params.text_document]),
        types.TEXT_DOCUMENT_DID_CHANGE: lambda params: server.change(
            params.text_document, params.content_changes
        ),
        types.TEXT_DOCUMENT_DID_CLOSE: lambda params: server.close([params.text_document]),
        types.TEXT_DOCUMENT_DID_SAVE: lambda _: server.refresh(),
        types.WORKSPACE_DID_CHANGE_WATCHED_FILES: lambda _: server.refresh(),
        types.SHUTDOWN: lambda _: server.note_shutdown(),
        types.EXIT: lambda _: server.note_exit(),
        types.NOTEBOOK_DOCUMENT_DID_OPEN: lambda params: server.open(params.cell_text_documents),
        types.NOTEBOOK_DOCUMENT_DID_CLOSE: lambda params: server.close(params.cell_text_documents),
    }
    for method, handler in handlers.items():
        server.feature(method)(handler)
    kinds = types.CodeActionOptions([types.CodeActionKind.QuickFix, FIX_ALL])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_actions)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    return server


def _watch_files(server: StatepinServer, _: types.InitializedParams) -> None:
    workspace = server.client_capabilities.workspace
    watching = workspace.did_change_watched_files if workspace else None
    if watching and watching.dynamic_registration:
        watchers = [types.FileSystemWatcher(f"**/{name}") for name in _WATCHED]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        registration = types.Registration("statepin-files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([registration]))


def _notebook_changed(server: StatepinServer, params: types.DidChangeNotebookDocumentParams) -> None:
    if cells := params.change.cells:
        if cells.structure:
            server.close(cells.structure.did_close or ())
            server.open(cells.structure.did_open or ())
        for text in cells.text_content or ():
            server.change(text.document, text.changes)


async def _code_actions(server: StatepinServer, params: types.CodeActionParams) -> list[types.CodeAction]:
    projects = (await server.current_review()).projects
    actions = [
        each for project in projects for each in project.actions(params.text_document.uri, params.range)
    ]
    kinds = params.context.only
    return [each for each in actions if not kinds or any(_is_of_kind(each, kind) for kind in kinds)]


async def _hover(server: StatepinServer, params: types.HoverParams) -> types.Hover | None:
    projects = (await server.current_review()).projects
    return next(
        filter(None, (each.hover(params.text_document.uri, params.position) for each in projects)), None
    )


def _is_of_kind(action: types.CodeAction, kind: str) -> bool:
    """Kinds nest: `source.fixAll` takes in `source.fixAll.statepin`."""
    return (action.kind or "").startswith(kind)
