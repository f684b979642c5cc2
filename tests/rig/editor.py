"""An editor's side of the Language Server Protocol. In a text, `$` marks the cursor."""

import asyncio
import re
from bisect import bisect_left
from contextlib import asynccontextmanager
from functools import partial

from lsprotocol import types
from pygls.lsp.client import LanguageClient


def position(text, offset):
    *above, line = re.split(r"\r\n|\r|\n", text[:offset])
    return types.Position(len(above), len(line.encode("utf-16-le")) // 2)


class Editor:
    def __init__(self, folder):
        self.client, self.messages, self._found = LanguageClient("editor", "1"), [], asyncio.Queue()
        (file := folder / "é m.ttt").touch()
        self.document, self._version = types.TextDocumentIdentifier(file.as_uri()), 0
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda said: self._found.put_nowait(said))
        self.client.feature(types.WINDOW_SHOW_MESSAGE)(lambda said: self.messages.append(said.message))

    def type(self, marked):
        """Returns the arguments of a request about the cursor."""
        self.text, self._version, uri = marked.replace("$", ""), self._version + 1, self.document.uri
        if self._version == 1:
            item = types.TextDocumentItem(uri, "ttt", 1, self.text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            version = types.VersionedTextDocumentIdentifier(version=self._version, uri=uri)
            change = types.TextDocumentContentChangeWholeDocument(self.text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))
        return {"text_document": self.document, "position": position(marked, marked.find("$"))}

    def span(self, place):
        offsets, at = range(len(self.text) + 1), partial(position, self.text)
        start, end = (bisect_left(offsets, each, key=at) for each in (place.start, place.end))
        assert (at(start), at(end)) == (place.start, place.end)
        return start, end

    def marked(self, place):
        return self.text[slice(*self.span(place))]

    async def problems(self, text):
        self.type(text)
        while (said := await self._found.get()).version != self._version:
            pass
        return [(self.marked(each.range), each.severity.name, each.message) for each in said.diagnostics]

    async def offers(self, marked):
        offered = await self.client.text_document_completion_async(types.CompletionParams(**self.type(marked)))
        return {each.label for each in offered}

    async def hover(self, marked):
        said = await self.client.text_document_hover_async(types.HoverParams(**self.type(marked)))
        return said and said.contents.value

    async def definition(self, marked):
        """The text, with the cursor there."""
        found = await self.client.text_document_definition_async(types.DefinitionParams(**self.type(marked)))
        return next((f"{self.text[:at]}${self.text[at:]}" for each in found for at, _ in [self.span(each.range)]), None)

    async def references(self, marked):
        asked = types.ReferenceParams(context=types.ReferenceContext(False), **self.type(marked))
        return [self.marked(each.range) for each in await self.client.text_document_references_async(asked)]

    async def renamed(self, marked, name):
        cursor = self.type(marked)
        await self.client.text_document_prepare_rename_async(types.PrepareRenameParams(**cursor))
        edit = await self.client.text_document_rename_async(types.RenameParams(new_name=name, **cursor))
        text = self.text
        for each in reversed(edit.changes[self.document.uri]):
            start, end = self.span(each.range)
            text = text[:start] + each.new_text + text[end:]
        return text


@asynccontextmanager
async def editor(folder, *command):
    made = Editor(folder)
    await made.client.start_io(*command)
    try:
        await made.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        made.client.initialized(types.InitializedParams())
        yield made
    finally:
        await made.client.shutdown_async(None)
        made.client.exit(None)
        await made.client.stop()
