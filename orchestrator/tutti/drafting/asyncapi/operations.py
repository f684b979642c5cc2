"""Reads AsyncAPI 2 and 3 into one form, which is from the application's side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tutti.drafting.asyncapi.document import Document, Unusable, steps_of
from tutti.drafting.asyncapi.parsing import Part
from tutti.drafting.asyncapi.schemas import Schemas
from tutti_agents.program import show

PARAMETER = re.compile(r"\{([^{}/]+)\}")
_MQTT = ("mqtt", "mqtts", "mqtt5", "secure-mqtt")
_JSON_SCHEMAS = re.compile(r"application/(vnd\.aai\.asyncapi|vnd\.oai\.openapi|schema)\b")
_ENCODINGS = {
    "json": r".*[/+]json",
    "cbor": r".*[/+]cbor",
    "msgpack": r".*[/+.-](msg|message)pack",
    "text": "text/plain",
}
_MOST_MESSAGES = 1000
_MERGED_LEVELS = 4


class Location(NamedTuple):
    in_payload: bool  # or else in a header
    path: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Message:
    name: str
    payload: str | None = None  # this and `headers` name schemas
    encoding: str | None = None
    headers: str | None = None
    correlation: Location | None = None
    examples: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True)
class Channel:
    address: str | None
    parameters: dict[str, str]  # the name of each one's schema
    locations: dict[str, Location]  # of those that the message holds too
    messages: list[Message]


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    is_input: bool  # whether the application receives
    channel: Channel
    qos: int
    retain: bool
    expiry_s: int | None
    reply: Channel | None = None
    reply_to: Location | None = None


class Api:
    def __init__(self, document: Document) -> None:
        self.document, root, self.notes = document, document.root, dict[str, None]()
        if not re.fullmatch(r"[23](\.[\w.-]+)?", version := str(root.get("asyncapi"))):
            said = f"version {show(version, 20)}" if "asyncapi" in root else "no key `asyncapi`"
            raise root.error(f"Tutti reads AsyncAPI 2 and 3, and this file has {said}")
        self._is_2, self._count = version[0] == "2", 0
        self.title = str(document.part(root, "info").get("title") or "api")
        self.schemas, self._servers = Schemas(document, self.notes), document.named(root, "servers")
        servers = list(filter(self._is_mqtt, self._servers.values()))
        self.is_mqtt_5 = any(it["protocol"] == "mqtt5" or str(it.get("protocolVersion"))[0] == "5" for it in servers)
        if any(each.get("security") for each in servers):
            self.note("the broker asks for a login: set TUTTI_BROKER_USERNAME and TUTTI_BROKER_PASSWORD")
        self.operations: list[Operation] = []
        for name, is_input, operation, channel in self._of_2() if self._is_2 else self._of_3():
            try:
                self.operations.append(self._operation(name, is_input, operation, channel))
            except Unusable as reason:
                self.leave_out(name, reason)
        self.validator = self.schemas.checked()

    def note(self, text: str) -> None:
        self.notes[text] = None

    def leave_out(self, name: str, reason: object) -> None:
        self.note(f"`{name[:60]}` is left out: {reason}")

    def _is_mqtt(self, server: Part) -> bool:
        return self.document.get(server, "protocol", str, "").lower() in _MQTT

    def _of_2(self) -> Iterator[tuple[str, bool, Part, Part]]:
        for address, channel in self.document.named(self.document.root, "channels").items():
            for verb in (each for each in ("publish", "subscribe") if each in channel):
                operation = self._with_traits(self.document.part(channel, verb))
                name = self.document.get(operation, "operationId", str) or _name_in(address)
                yield name, verb == "publish", operation, channel.like(channel | {"address": address})

    def _of_3(self) -> Iterator[tuple[str, bool, Part, Part]]:
        document, used = self.document, set[int]()
        for name, operation in document.named(document.root, "operations").items():
            if operation.get("action") not in ("send", "receive") or not operation.get("channel"):
                raise operation.error(f"`{name[:60]}` needs a `channel`, and an `action` that is `send` or `receive`")
            channel = document.part(operation, "channel")
            used |= {id(channel), id(document.follow(document.part(operation, "reply").get("channel")))}
            yield name, operation["action"] == "receive", self._with_traits(operation), channel
        for name, channel in document.named(document.root, "channels").items():
            if id(channel) not in used:
                self.leave_out(name, "no operation uses this channel")

    def _with_traits(self, part: Part) -> Part:
        """In version 2 a trait overrides what the part says itself, and in version 3 it does not."""
        traits, merged = self.document.listed(part, "traits"), part.like()
        for layer in [part, *traits] if self._is_2 else [*traits, part]:
            merged = self._merged(merged, layer, _MERGED_LEVELS)
        return merged

    def _merged(self, under: Part, over: Part, levels: int) -> Part:
        merged = under.like(under | over)
        for key in (each for each in over if each in under and levels):
            low, high = self.document.follow(under[key]), self.document.follow(over[key])
            if isinstance(low, Part) and isinstance(high, Part):
                merged[key] = self._merged(low, high, levels - 1)
        return merged

    def _operation(self, name: str, is_input: bool, part: Part, channel: Part) -> Operation:
        document = self.document
        self._require_mqtt(channel)
        binding = document.part(part, "bindings", "mqtt")
        if (qos := document.get(binding, "qos", int, 0)) not in (0, 1, 2):
            raise binding.error("`qos` must be 0, 1 or 2")
        expiry = binding.get("messageExpiryInterval")
        retain, expiry = document.get(binding, "retain", bool, False), expiry if type(expiry) is int else None
        operation = Operation(name, is_input, self._channel(channel, part, name, is_input), qos, retain, expiry)
        if not (reply := document.part(part, "reply")):
            return operation
        try:
            self._require_mqtt(back := document.part(reply, "channel"))
            reply_to = self._location(document.part(reply, "address"))
            return replace(operation, reply=self._channel(back, reply, "reply", not is_input), reply_to=reply_to)
        except Unusable as reason:
            self.leave_out(f"{name[:50]}.reply", reason)
            return operation

    def _require_mqtt(self, channel: Part) -> None:
        if self._is_2:
            names = self.document.get(channel, "servers", list, ())
            if not all(isinstance(each, str) and each in self._servers for each in names):
                raise channel.error("`servers` names one that the document does not have")
        own = [self._servers[each] for each in names] if self._is_2 else self.document.listed(channel, "servers")
        if (servers := own or self._servers.values()) and not any(map(self._is_mqtt, servers)):
            protocols = sorted({str(each.get("protocol"))[:20] for each in servers})
            raise Unusable(f"its servers speak {', '.join(protocols)}, and not MQTT")

    def _channel(self, channel: Part, user: Part, name: str, is_input: bool) -> Channel:
        """With the messages that `user`, an operation or its reply, has on it."""
        document, messages, problem = self.document, list[Message](), None
        for key, part in self._messages(channel, user, name):
            try:
                messages.append(self._message(key, self._with_traits(part)))
            except Unusable as reason:
                if not is_input:  # it would be taken for a broken one of the others
                    raise
                self.leave_out(key, problem := reason)
        if problem and not messages:
            raise Unusable("it has no other message")
        address, given = document.get(channel, "address", str), document.named(channel, "parameters")
        parameters, locations = {}, {}
        for key in PARAMETER.findall(address or ""):
            part = given.get(key, channel.like())
            own = part.like({"type": "string"} | {it: part[it] for it in ("enum", "examples", "default") if it in part})
            parameters[key] = self.schemas.add(part.get("schema") or own, key, part)
            if (location := self._location(part)) and location.in_payload:
                locations[key] = location
        return Channel(address, parameters, locations, messages or [Message(name)])

    def _messages(self, channel: Part, user: Part, name: str) -> list[tuple[str, Part]]:
        document = self.document
        if self._is_2:
            one = document.part(user, "message")
            parts = document.listed(one, "oneOf") or [one]
            sources = one["oneOf"] if parts[0] is not one else [user.get("message") or {}]
            keys = [str(each.get("$ref", name)).rpartition("/")[2] for each in sources]
            return [
                (str(it.get("name") or it.get("messageId") or key), it) for key, it in zip(keys, parts, strict=True)
            ]
        named = document.named(channel, "messages")
        known = {id(part): key for key, part in named.items()}
        chosen = document.listed(user, "messages") if "messages" in user else named.values()
        return [(known.get(id(each), name), each) for each in chosen]

    def _message(self, name: str, part: Part) -> Message:
        document, self._count = self.document, self._count + 1
        if self._count > _MOST_MESSAGES:
            raise part.error(f"this document's operations have more than {_MOST_MESSAGES:,} messages; split it")
        binding = document.part(part, "bindings", "mqtt")
        kind = document.get(part, "contentType", str) or document.get(binding, "contentType", str)
        kind = (kind or document.get(document.root, "defaultContentType", str, "")).partition(";")[0].strip().lower()
        payload = self._schema(part, "payload", document.get(part, "schemaFormat", str), name)
        encoding = next((key for key, pattern in _ENCODINGS.items() if re.fullmatch(pattern, kind)), None)
        if kind and not encoding:
            raise Unusable(f"Tutti does not know the content type {kind[:60]}")
        if "responseTopic" in binding:
            self.note("a binding's `responseTopic` is not used; a `reply` with an `address` is")
        correlation = self._location(document.part(part, "correlationId"))
        correlation = correlation or (Location(False, ()) if "correlationData" in binding else None)
        examples = tuple(each["payload"] for each in document.listed(part, "examples") if "payload" in each)
        return Message(name, payload, encoding, self._schema(part, "headers", None, "headers"), correlation, examples)

    def _schema(self, part: Part, key: str, language: str | None, name: str) -> str | None:
        if (source := part.get(key)) is None:
            return None
        if not language and isinstance(inner := self.document.follow(source), Part) and "schema" in inner:
            source, language = inner["schema"], self.document.get(inner, "schemaFormat", str)
        if language and not _JSON_SCHEMAS.match(language):
            raise Unusable(f"its schema is in {language[:60]}, and Tutti reads only JSON Schema")
        return self.schemas.add(source, name, part)

    def _location(self, part: Part) -> Location | None:
        if (text := self.document.get(part, "location", str)) is None:
            return None
        if not (found := re.fullmatch(r"\$message\.(header|payload)(?:#(/.{0,200})?)?", text)):
            raise part.error("a `location` looks like `$message.payload#/id` or `$message.header#/id`")
        return Location(found[1] == "payload", tuple(steps_of(found[2] or "")))


def _name_in(address: str) -> str:
    return " ".join([each for each in PARAMETER.sub("", address).split("/") if each][-2:])


def read_api(file: Path) -> Api:
    return Api(Document(file))
