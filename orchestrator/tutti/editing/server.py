"""Speaks the Language Server Protocol, in which places are lines and columns in the editor's own units."""

import asyncio
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tutti.editing import completion, hover, renaming
from tutti.editing.document import Document, Span
from tutti.errors import BadInput

_TYPING_S = 0.15  # a pause after which the text is checked
_Kind = types.CompletionItemKind
_KINDS = {"keyword": _Kind.Keyword, "field": _Kind.Field, "function": _Kind.Function, "event": _Kind.Event}
_KINDS |= {"task": _Kind.Method, "output": _Kind.Interface, "table": _Kind.Struct, "set": _Kind.Enum}
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_AtPlace = types.HoverParams | types.DefinitionParams | types.CompletionParams | types.ReferenceParams

server = LanguageServer("tutti", metadata.version("tutti-ttt"), text_document_sync_kind=types.TextDocumentSyncKind.Full)


class _Open:
    def __init__(self, uri: str, text: str, version: int) -> None:
        path = to_fs_path(uri) if uri.startswith("file:") else None
        self.document, self.version = Document(text, Path(path) if path else None), version
        self._starts = [0, *(found.end() for found in re.finditer("\n", self.document.text))]
        self._units = server.workspace.position_codec.client_num_units

    def offset(self, position: types.Position) -> int:
        text = self.document.text
        if position.line >= len(self._starts):
            return len(text)
        start = self._starts[position.line]
        line = text[start : start + position.character].partition("\n")[0]
        return start + bisect_right(list(accumulate(map(self._units, line))), position.character)

    def range(self, place: Span) -> types.Range:
        return types.Range(*map(self._position, place))

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        return types.Position(line, self._units(self.document.text[self._starts[line] : offset]))


_open: dict[str, _Open] = {}


def _at(params: _AtPlace | types.PrepareRenameParams | types.RenameParams) -> tuple[_Open, Document, int]:
    opened = _open[params.text_document.uri]
    return opened, opened.document, opened.offset(params.position)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None


def _check(uri: str, opened: _Open) -> None:
    if _open.get(uri) is opened:
        found = [
            types.Diagnostic(
                opened.range((each.start, each.end)), each.message, _SEVERITIES[each.severity], source="tutti"
            )
            for each in sorted(opened.document.source.errors | opened.document.source.warnings)
        ]
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, opened.version))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _changed(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    """Saving counts too, as the suite or its tables may have changed meanwhile."""
    known = server.workspace.get_text_document(uri := params.text_document.uri)
    _open[uri] = opened = _Open(uri, known.source, known.version or 0)
    asyncio.get_running_loop().call_later(_TYPING_S, _check, uri, opened)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    _open.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    return [
        types.CompletionItem(each.text, kind=_KINDS.get(each.kind, _Kind.Variable), detail=each.detail or None)
        for each in completion.complete(*_at(params)[1:])
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    opened, document, offset = _at(params)
    if (found := hover.hover(document, offset)) is None:
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, found[1]), opened.range(found[0]))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location]:
    return _locations(params, declaration=True, uses=False)


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def _references(params: types.ReferenceParams) -> list[types.Location]:
    return _locations(params, declaration=params.context.include_declaration, uses=True)


def _locations(params: _AtPlace, *, declaration: bool, uses: bool) -> list[types.Location]:
    opened, document, offset = _at(params)
    if (mention := document.mention_at(offset)) is None:
        return []
    places = [it for it in document.places_of(mention[1]) if (declaration if it[0] == mention[1].start else uses)]
    return [types.Location(params.text_document.uri, opened.range(place)) for place in places]


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(params: types.PrepareRenameParams) -> types.Range:
    opened, document, offset = _at(params)
    with _refusing():
        return opened.range(renaming.target(document, offset)[0])


@server.feature(types.TEXT_DOCUMENT_RENAME)
def _rename(params: types.RenameParams) -> types.WorkspaceEdit:
    opened, document, offset = _at(params)
    with _refusing():
        places, files = renaming.rename(document, offset, params.new_name)
    if files:
        said = f"The old name is also in {', '.join(files[:5])}, where it was left as it is."
        server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, said))
    edits = [types.TextEdit(opened.range(place), params.new_name) for place in places]
    return types.WorkspaceEdit({params.text_document.uri: edits})
