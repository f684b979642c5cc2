"""Makes the events that send one message of a channel."""

from collections.abc import Iterator, Sequence
from typing import Any

from tutti.drafting.asyncapi.document import Unusable
from tutti.drafting.asyncapi.draft import Event
from tutti.drafting.asyncapi.operations import Api, Channel, Location, Message, Operation
from tutti.drafting.asyncapi.payloads import Payloads
from tutti.drafting.asyncapi.shapes import Path, Slot, mapped, payload, put, slots
from tutti.drafting.asyncapi.topics import Topics
from tutti.drafting.spelling import Names, word

Given = dict[
    str, tuple[Location, Slot]
]  # by the MQTT 5 property that stands in for a header, what a message must carry


class Events:
    def __init__(self, api: Api, payloads: Payloads, topics: Topics) -> None:
        self._api, self._payloads, self._topics = api, payloads, topics
        self.names = Names(["main"])

    def encoding(self, message: Message) -> str:
        if message.payload is None:
            return "text"
        is_text = self._payloads.is_text(message.payload)
        if message.encoding is None and is_text:
            self._api.note(f"`{message.name[:60]}` has no content type, and is taken to be bare text")
        encoding = message.encoding or ("text" if is_text else "json")
        return "json" if encoding == "text" and not is_text else encoding  # a bare number is JSON too

    def takes(self, message: Message, location: Location, slot: Slot) -> bool:
        return not location.in_payload or any(
            self._with(message, shape, location.path, slot) is not None for _, shape in self._shapes(message)
        )

    def sample(self, message: Message, location: Location) -> Slot:
        """Of the text or whole number that the message has there."""
        shapes = self._shapes(message) if location.in_payload else []
        found = (it for _, shape in shapes for at, it in slots(shape).items() if tuple(map(str, at)) == location.path)
        return next((Slot(it.options[:1]) for it in found if type(it.options[0]) in (str, int)), Slot(("id",)))

    def of(self, operation: Operation, channel: Channel, message: Message, given: Given) -> Iterator[Event]:
        shapes = self._shapes(message)
        for location, slot in (each for each in given.values() if each[0].in_payload):
            filled = ((label, self._with(message, shape, location.path, slot)) for label, shape in shapes)
            shapes = [each for each in filled if each[1] is not None]
        if not shapes:
            raise Unusable("Tutti found no payload that fits its schema; give it `examples`")
        properties: dict[str, Any] = {key: it.template for key, (where, it) in given.items() if not where.in_payload}
        if user := self._headers(message, [where.path for where, _ in given.values() if not where.in_payload]):
            properties["user"] = user
        if operation.is_input and 0 < (operation.expiry_s or 0) < 2**32:
            properties["message_expiry"] = operation.expiry_s
        more = {"qos": operation.qos, "retain": operation.retain and operation.is_input, "properties": properties}
        base = message.name if word(message.name) != "x" else operation.name
        for label, shape in shapes:
            table, arguments = self._table(channel, message, shape)
            yield Event(self.names.new(f"{base[:30]} {label}"), table | more, arguments)

    def _shapes(self, message: Message) -> list[tuple[str, Any]]:
        if message.payload is None:
            return [("", Slot(("",)))]
        return self._payloads.shapes(message.payload, message.examples)

    def _with(self, message: Message, shape: Any, path: Sequence[str], slot: Slot) -> Any:
        """None if its payloads would then not fit."""
        shape = put(shape, path, slot)
        samples = (payload(put(shape, path, Slot((each,)))) for each in slot.options)
        return shape if message.payload and all(self._payloads.fits(message.payload, it) for it in samples) else None

    def _headers(self, message: Message, carried: list[tuple[str, ...]]) -> dict[str, Any]:
        """Those that are required, as user properties."""
        if message.headers is None:
            return {}
        flat = next(iter(self._payloads.flat(message.headers)), {})
        shape = next((each for _, each in self._payloads.shapes(message.headers) if isinstance(each, dict)), {})
        others = [key for key in flat.get("properties", ()) if (key,) not in carried]
        values = {
            key: shape[key] for key in others if key in flat.get("required", ()) and isinstance(shape.get(key), Slot)
        }
        user = {
            key: it.template or it.options[0]
            for key, it in values.items()
            if it.template or _is_constant(it.options[0])
        }
        user = {key: value for key, value in user.items() if f"{key}{value}".isprintable()}
        for key in (each for each in others if each not in user):
            self._api.note(f"the header `{key[:60]}` is not sent; under MQTT 5 it can be one of `properties.user`")
        return user

    def _table(self, channel: Channel, message: Message, shape: Any) -> tuple[dict[str, Any], dict[str, Slot]]:
        topics, arguments, names, levels = self._topics, dict[str, Slot](), Names(), dict[str, str]()

        def argument(wishes: Sequence[str], slot: Slot) -> str:
            arguments[name := names.new(*wishes)] = slot
            return f"{{event.{name}}}"

        def parameter(name: str) -> str:
            nonlocal shape
            if name not in levels:
                slot = topics.values(name, channel.parameters[name])
                levels[name] = argument([name], slot)
                shape = repeated(name, Slot(slot.options, levels[name]))
            return levels[name]

        def repeated(name: str, slot: Slot) -> Any:
            """The payload says the same as the topic."""
            is_key = isinstance(shape, dict) and name in shape and not getattr(shape[name], "template", None)
            path = channel.locations[name].path if name in channel.locations else (name,) if is_key else None
            changed = None if path is None else self._with(message, shape, path, slot)
            return shape if changed is None else changed

        def template(path: Path, slot: Slot) -> Any:
            if slot.template:
                return slot.template
            if slot.is_free() and len(slot.options) == 1 and _is_constant(slot.options[0]):
                return slot.options[0]
            keys = [each for each in path if isinstance(each, str)] or ["value"]
            return argument([keys[-1], " ".join(keys[-2:])], slot)

        topic = topics.to_send(channel, parameter)
        if topics.parameter and (topics.parameter not in channel.parameters or "{id}" in topic):
            shape = repeated(topics.parameter, topics.slot)
        self._api.document.spend(len(slots(shape)))
        body, encoding = mapped(shape, template), self.encoding(message)
        encoding = "json" if encoding == "text" and not isinstance(body, str) else encoding
        return {"topic": topic, encoding: body}, arguments


def _is_constant(value: Any) -> bool:
    """Whether a suite can say it. TOML has no null, and a brace may begin a placeholder."""
    return value is not None and "{" not in str(value)
