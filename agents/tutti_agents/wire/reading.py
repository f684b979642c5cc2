"""Reads a message as one `[receive]` table describes it."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jmespath
import orjson
from jmespath.visitor import TreeInterpreter

from tutti_agents.program import show
from tutti_agents.wire.native import MAX_OUTPUT_BYTES
from tutti_agents.wire.rules import Formats, Receive
from tutti_agents.wire.schemas import Schema
from tutti_agents.wire.templates import Template, as_text

_NOT_FITTING = (ValueError, TypeError, ArithmeticError, RecursionError)  # JMESPath's own errors are ValueErrors


class Unreadable(Exception):
    """`owner` says whose it is. Unless `is_whole`, that is only what the topic tells."""

    def __init__(self, problem: str, owner: Sequence[str], *, is_whole: bool = False) -> None:
        self.problem, self.owner, self.is_whole = problem, tuple(owner), is_whole


def topic_pattern(topic: Template, levels_in_identities: bool) -> re.Pattern[str]:
    parts = (
        re.escape(part).replace(r"\+", "[^/]*").replace(r"/\#", "(?:/.*)?").replace(r"\#", ".*")
        if isinstance(part, str)
        else "(.+)"
        if levels_in_identities and part.root == "id"
        else "([^/]*)"
        for part in topic.parts
    )
    return re.compile("".join(parts), re.DOTALL)


def sending_topics(formats: Formats) -> list[re.Pattern[str]]:
    """Those that the suite sends on whatever the event, so that another worker may have."""
    topics = (rule.topic for rule in formats.sends.values() if rule.kind not in ("skip", "sparkplug"))
    fixed = (each for each in topics if all(it.root in ("id", "var", "session") for it in each.placeholders))
    return [topic_pattern(each, formats.levels_in_identities) for each in fixed]


def _searcher(path: str) -> Callable[[Any], Any]:
    """JMESPath's own `search` makes an interpreter for each message, and leaves it to the cycle collector."""
    return partial(TreeInterpreter().visit, jmespath.compile(path).parsed)


class Reader:
    def __init__(self, rule: Receive, levels_in_identities: bool) -> None:
        self.rule, self.topic = rule, topic_pattern(rule.topic, levels_in_identities)
        self._match = [_searcher(path) for path in rule.match]
        self._match_properties = [_searcher(path) for path in rule.match_properties]
        self._form = rule.text or rule.codec
        self._fields = {name: _searcher(path) for name, path in rule.fields.items()}
        self._schema = None if rule.schema is None else Schema(rule.schema)

    def read(
        self, levels: Sequence[str], payload: bytes, said: dict[str, Any], decoded: dict[int, Any]
    ) -> tuple[tuple[str, ...], dict[str, Any], object]:
        """Whose it is, its fields, and its value as a state. `said` are its properties. Tables share `decoded`."""
        levels = (*levels, *(as_text(search(said)) for search in self._match_properties))
        if id(self._form) not in decoded:
            decoded[id(self._form)] = self._document(levels, payload)
        document = decoded[id(self._form)]
        try:
            owner = (*levels, *(as_text(search(document)) for search in self._match))
        except _NOT_FITTING:
            raise Unreadable(f"`match` cannot be worked out of {show(document, 80)}", levels) from None
        picked = {}
        for name, search in self._fields.items():
            try:
                picked[name] = search(document)
            except _NOT_FITTING:
                problem = f"`{name}` cannot be worked out of {show(document, 80)}"
                raise Unreadable(problem, owner, is_whole=True) from None
        fields = document if isinstance(document, dict) else {"value": document}
        return owner, ({"properties": said} if said else {}) | fields | picked, picked or fields

    def breach(self, decoded: dict[int, Any]) -> str | None:
        """How the message that has been read into `decoded` breaks the table's schema."""
        if self._schema is None:
            return None
        document = decoded[id(self._form)]
        problem = self._schema.breach(document[self.rule.text] if self.rule.text else document)
        return problem and f"`{self.rule.output}` {problem}"

    def _document(self, levels: Sequence[str], payload: bytes) -> Any:
        text, codec = self.rule.text, self.rule.codec
        if len(payload) > MAX_OUTPUT_BYTES:
            raise Unreadable(f"{len(payload):,} bytes came, and the limit is {MAX_OUTPUT_BYTES:,}", levels)
        try:
            return {text: payload.decode()} if text else codec.decode(payload) if codec else orjson.loads(payload)
        except ValueError as error:
            shown = f"this is not {'UTF-8' if text else 'JSON'}: {show(payload[:80].decode(errors='replace'))}"
            raise Unreadable(str(error)[:300] if codec else shown, levels) from None
