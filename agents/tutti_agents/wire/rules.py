"""An application's own formats, as the suite describes them: plain data that travels to the workers."""

from dataclasses import dataclass, field
from typing import Any

from tutti_agents.codecs import Codec
from tutti_agents.wire.dialect import Identity
from tutti_agents.wire.native import CONTROL
from tutti_agents.wire.templates import Placeholder, Template, placeholders_in

ANY_NAME = "*"
DROP, RECONNECT = "drop", "reconnect"


@dataclass(frozen=True, slots=True)
class Send:
    topic: Template
    kind: str  # json, text, binary, encoding, sparkplug or skip
    payload: Any  # a shape of templates, or the encoding's name
    qos: int | None = None
    retain: bool = False
    codec: Codec | None = None  # which takes the place of JSON
    properties: dict[str, Any] = field(default_factory=dict)  # a shape of templates

    def placeholders(self) -> list[Placeholder]:
        return [*self.topic.placeholders, *placeholders_in([self.payload, self.properties])]


@dataclass(frozen=True, slots=True)
class Receive:
    output: str
    topic: Template
    match: dict[str, Any]  # by JMESPath, a template or a constant
    fields: dict[str, str]  # JMESPaths
    text: str | None = None  # the field that a bare payload goes into
    is_state: bool = False
    codec: Codec | None = None
    is_shared: bool = False
    is_retained: bool = False
    match_properties: dict[str, Any] = field(default_factory=dict)  # as `match`
    schema: Any = None  # a JSON Schema

    def placeholders(self) -> list[Placeholder]:
        return [*self.topic.placeholders, *placeholders_in(self.wanted())]

    def names_identity(self) -> bool:
        """If not, what comes is the first role's."""
        return any(each.root == "id" for each in self.placeholders())

    def wanted(self) -> list[Any]:
        return [*self.match_properties.values(), *self.match.values()]


@dataclass(frozen=True, slots=True)
class Presence:
    """How each identity is connected, where it has a connection of its own."""

    logs_in: bool = False  # as itself; then it also subscribes as itself, and the worker has no connection
    client_id: Template | None = None
    username: Template | None = None
    will: Send | None = None
    sparkplug: str | None = None  # the group of its edge node
    cuts: frozenset[str] = frozenset()  # of `drop` and `reconnect`, those that act on the connection


@dataclass(frozen=True, slots=True)
class Errand:
    """What is done around scenarios: `control` events to send, and then tasks of the model to perform."""

    send: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.send or self.tasks)


@dataclass(frozen=True, slots=True)
class Errands:
    setup: Errand = Errand()  # before an identity's first scenario
    ready: Errand = Errand()  # repeated until it passes
    reset: Errand = Errand()  # after each scenario
    teardown: Errand = Errand()  # after an identity's last
    ready_every_s: float = 1.0


@dataclass(frozen=True, slots=True)
class Formats:
    sends: dict[tuple[str, str], Send]  # by modality and name
    receives: tuple[Receive, ...]
    variables: dict[str, int]  # by folded name, the slot
    errands: Errands = Errands()
    levels_in_identities: bool = False  # whether one holds a `/`
    unreadable_fails: bool = True
    presence: Presence | None = None

    def send(self, modality: str, name: str) -> Send | None:
        return self.sends.get((modality, name)) or self.sends.get((modality, ANY_NAME))

    def rules(self) -> list[Send | Receive]:
        return [*self.sends.values(), *self.receives]

    def shared_outputs(self) -> frozenset[str]:
        return frozenset(rule.output for rule in self.receives if rule.is_shared)

    def cuts(self, modality: str, name: str) -> bool:
        return modality == CONTROL and self.presence is not None and name in self.presence.cuts

    def logs_in(self) -> bool:
        return self.presence is not None and self.presence.logs_in

    def one_at_a_time(self) -> bool:
        """Whether some output says nothing of whose it is."""
        return any(not rule.placeholders() and not rule.is_shared for rule in self.receives)


Identities = tuple[Identity, ...]  # one for each role. Only one scenario holds them at a time
