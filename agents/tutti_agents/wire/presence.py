"""What a device with a connection of its own says as it comes and goes, and what it subscribes to."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from tutti_agents import codecs
from tutti_agents.wire.dialect import Identity, Outgoing
from tutti_agents.wire.filters import covering_filters
from tutti_agents.wire.rules import Formats, Presence
from tutti_agents.wire.templates import Placeholder, Template, as_text, in_topic
from tutti_agents.wire.writing import messages


class Present:
    """One identity, across its connections and its scenarios. Its methods raise ValueError."""

    def __init__(self, formats: Formats, identity: Identity) -> None:
        self._formats, self._presence, self._identity = formats, formats.presence or Presence(), identity
        group = self._presence.sparkplug
        self.node = None if group is None else codecs.EdgeNode(group, identity.name)

    def names(self) -> tuple[str | None, str | None]:
        """Its client id and its user name."""
        client_id, username = (
            as_text(each.value(partial(self._lookup, 0.0))) if each else None
            for each in (self._presence.client_id, self._presence.username)
        )
        own = self._identity.fields.get("username") if self._presence.logs_in else None
        return client_id, username or (own and str(own))

    def will(self, unix_s: float) -> Outgoing | None:
        """Ask once for each connection."""
        if self.node is not None:
            return Outgoing(*self.node.will(unix_s))
        rule = self._presence.will
        return messages(rule, partial(self._lookup, unix_s), {})[0] if rule else None

    def filters(self) -> list[str]:
        topics = [own_topic(rule.topic, partial(self._lookup, 0.0), ("id",)) for rule in self._formats.receives]
        commands = map(Template, self.node.filters() if self.node else ())
        return covering_filters([*topics * self._presence.logs_in, *commands], False)

    def arrive(self, unix_s: float) -> list[Outgoing]:
        return outgoing(self.node.births(unix_s)) if self.node else []

    def hear(self, topic: str, payload: bytes, unix_s: float) -> list[Outgoing]:
        return outgoing(self.node.hear(topic, payload, unix_s)) if self.node else []

    def leave(self, unix_s: float) -> list[Outgoing]:
        return outgoing(self.node.death(unix_s)) if self.node else []

    def _lookup(self, unix_s: float, placeholder: Placeholder) -> Any:
        if placeholder.root == "time":
            return unix_s
        return self._identity.fields[placeholder.path[0]] if placeholder.path else self._identity.name


def outgoing(plain: Sequence[tuple[str, bytes, int, bool]]) -> list[Outgoing]:
    return [Outgoing(*each) for each in plain]


def own_topic(topic: Template, lookup: Any, roots: Sequence[str]) -> Template:
    """With the placeholders of those roots filled in."""
    parts = (
        in_topic(it, lookup) if isinstance(it, Placeholder) and it.root in roots else str(it) for it in topic.parts
    )
    return Template("".join(parts))
