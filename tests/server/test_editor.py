"""The server, through a real client."""

import asyncio
import sys

import pytest
import pytest_lsp
from lsprotocol import types

from tests.project import (
    CALLER,
    CHILD,
    FIELD_VERSION,
    FIXED_VERSION,
    GRAPH,
    INVALID,
    PARENT,
    SHADOWED,
    SUBCLASS,
    write,
)

# One server for all of the tests, each in a project of its own.
pytestmark = pytest.mark.asyncio(loop_scope="module")
SERVER = pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-m", "statepin", "server"])


@pytest_lsp.fixture(config=SERVER, scope="module", loop_scope="module")
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    lsp_client.registrations = []

    @lsp_client.feature(types.CLIENT_REGISTER_CAPABILITY)
    def register(params):
        lsp_client.registrations += params.registrations

    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    yield
    await lsp_client.shutdown_session()


class Editor:
    def __init__(self, client, root):
        self.client, self.root = client, root
        self.opened = set()

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def open(self, name, text):
        self.opened.add(name)
        document = types.TextDocumentItem(self.uri(name), "python", 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(document))

    def type(self, name, line, start, end, text):
        change = types.TextDocumentContentChangePartial(span(line, start, end), text)
        document = types.VersionedTextDocumentIdentifier(2, self.uri(name))
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def close(self, name):
        self.opened.remove(name)
        document = types.TextDocumentIdentifier(self.uri(name))
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(document))

    async def actions(self, name, line=0, only=None):
        document, context = types.TextDocumentIdentifier(self.uri(name)), types.CodeActionContext([], only)
        request = types.CodeActionParams(document, span(line, 0, 0), context)
        return await asyncio.wait_for(self.client.text_document_code_action_async(request), 60)

    async def diagnostics(self, name):
        # The server answers a request only after it has published what earlier changes led to.
        await self.actions(name)
        return list(self.client.diagnostics[self.uri(name)])

    async def codes(self, name):
        return [each.code for each in await self.diagnostics(name)]


def span(line, start, end):
    return types.Range(types.Position(line, start), types.Position(line, end))


def applied(action, text):
    """The text after an action's edits, made as an editor makes them: in UTF-16."""
    [edits] = action.edit.changes.values()
    lines = [line.encode("utf-16-le") for line in text.splitlines(keepends=True)]
    data = b"".join(lines)
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = (
            sum(map(len, lines[: at.line])) + 2 * at.character for at in (edit.range.start, edit.range.end)
        )
        data = data[:start] + edit.new_text.encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")


@pytest.fixture
def editor(client, tmp_path):
    write(tmp_path, {"my project/pyproject.toml": ""})
    editor = Editor(client, tmp_path / "my project")
    client.messages.clear()
    yield editor
    for name in [*editor.opened]:
        editor.close(name)


async def test_an_unsaved_buffer_is_checked_with_utf16_columns(editor):
    write(editor.root, {"app.py": GRAPH})
    editor.open("app.py", "# coding: latin-1\f\n" + GRAPH + '"😀é"; graph.invoke(Order())\n')
    assert await editor.codes("app.py") == []
    editor.type("app.py", 18, 20, 20, "Rush")
    [found] = await editor.diagnostics("app.py")
    assert (found.code, found.range) == (SUBCLASS, span(18, 20, 31))
    assert found.severity == types.DiagnosticSeverity.Error and "\nhelp: " in found.message


async def test_a_change_to_the_parent_refreshes_the_child(editor):
    same = PARENT.replace("v1", "v2")
    write(editor.root, {"orders.py": same, "rush.py": CHILD})
    editor.open("rush.py", CHILD)
    editor.open("orders.py", same)
    assert await editor.codes("rush.py") == []
    editor.type("orders.py", 4, 23, 24, "1")
    [found] = await editor.diagnostics("rush.py")
    assert (found.code, found.related_information[0].location.uri) == (SHADOWED, editor.uri("orders.py"))
    editor.close("orders.py")
    assert await editor.codes("rush.py") == []

    [watch] = editor.client.registrations
    assert {"globPattern": "**/*.py"} in watch.register_options["watchers"]
    write(editor.root, {"orders.py": PARENT})
    event = types.FileEvent(editor.uri("orders.py"), types.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
    assert await editor.codes("rush.py") == [SHADOWED]
    editor.close("rush.py")
    assert await editor.codes("rush.py") == []


async def test_fixes_and_suppressions_are_code_actions(editor):
    def typed(text):
        return text.replace("    schema", '    "😀"; schema').replace("\n", "\r\n")

    editor.open("new.py", typed(FIELD_VERSION))
    assert await editor.actions("new.py", line=0) == ()
    fix, ignore = await editor.actions("new.py", line=4)
    assert "changes what is stored" in fix.title
    assert applied(fix, typed(FIELD_VERSION)) == typed(FIXED_VERSION)
    silenced = FIELD_VERSION.replace("    schema", f"    # statepin: ignore {INVALID}\n    schema")
    assert applied(ignore, typed(FIELD_VERSION)) == typed(silenced)


async def test_fix_all_applies_only_safe_fixes(editor):
    text = f"# statepin: ignore {SUBCLASS}\n{FIELD_VERSION}"
    editor.open("app.py", text)
    [action] = await editor.actions("app.py", only=["source.fixAll"])
    assert applied(action, text) == FIELD_VERSION


async def test_a_file_that_does_not_parse_says_so(editor):
    editor.open("app.py", CALLER + "x = = 1\n")
    [found] = await editor.diagnostics("app.py")
    assert found.range == span(18, 0, 7) and "can't check this file" in found.message


async def test_a_bad_config_is_shown_once_and_the_server_goes_on(editor):
    write(editor.root, {"pyproject.toml": "[tool.statepin]\nignor = []\n"})
    for name in ("a.py", "b.py"):
        editor.open(name, CALLER)
        assert await editor.codes(name) == []
    [shown] = editor.client.messages
    assert 'did you mean "ignore"?' in shown.message
    write(editor.root, {"pyproject.toml": ""})
    editor.close("b.py")
    assert await editor.codes("a.py") == [SUBCLASS]


async def test_excluded_files_and_buffers_with_no_file_are_left_alone(editor):
    write(editor.root, {"pyproject.toml": '[tool.statepin]\nexclude = ["old"]\n'})
    for name in ("old/app.py", ".venv/lib/app.py", "untitled:Untitled-1"):
        editor.open(name, CALLER)
        assert await editor.codes(name) == []
    assert editor.client.messages == []


async def test_a_notebooks_cells(editor):
    cells = {"cell:one": GRAPH, "cell:two": "%pip install x\ngraph.invoke(Order())"}
    listed = [types.NotebookCell(types.NotebookCellKind.Code, uri) for uri in cells]
    texts = [types.TextDocumentItem(uri, "python", 1, text) for uri, text in cells.items()]
    document = types.NotebookDocument(editor.uri("demo.ipynb"), "jupyter-notebook", 1, listed)
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(document, texts))
    assert await editor.codes("cell:two") == []

    typed = types.NotebookDocumentCellContentChanges(
        types.VersionedTextDocumentIdentifier(2, "cell:two"),
        [types.TextDocumentContentChangePartial(span(1, 13, 13), "Rush")],
    )
    change = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(text_content=[typed]))
    version = types.VersionedNotebookDocumentIdentifier(2, document.uri)
    editor.client.notebook_document_did_change(types.DidChangeNotebookDocumentParams(version, change))
    [found] = await editor.diagnostics("cell:two")
    assert (found.range, found.related_information[0].location.uri) == (span(1, 13, 24), "cell:one")

    closed = [types.TextDocumentIdentifier(uri) for uri in cells]
    params = types.DidCloseNotebookDocumentParams(types.NotebookDocumentIdentifier(document.uri), closed)
    editor.client.notebook_document_did_close(params)
    assert await editor.codes("cell:two") == []


async def test_hovering_over_a_key_describes_it(editor):
    text = GRAPH.replace("    return", '    "😀"; return')
    editor.open("app.py", text)

    async def hover(line, word):
        before = text.splitlines()[line].partition(word)[0]
        position = types.Position(line, len(before.encode("utf-16-le")) // 2)
        request = types.HoverParams(types.TextDocumentIdentifier(editor.uri("app.py")), position)
        answer = await asyncio.wait_for(editor.client.text_document_hover_async(request), 60)
        return answer and answer.contents.value.splitlines()

    declared = await hover(5, "packed")
    assert declared[0] == "packed: bool"
    assert declared[2:] == ["reducer: none", "written by: pack", "read by: pack"]
    assert await hover(13, "packed") == await hover(13, "packed}") == declared
    assert await hover(13, "return") is None
