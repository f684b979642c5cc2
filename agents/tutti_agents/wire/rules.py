"""An application's own formats, as the suite describes them: plain data that travels to the workers."""

from dataclasses import dataclass
from typing import Any

from tutti_agents.wire.dialect import Identity
from tutti_agents.wire.templates import Placeholder, Template, placeholders_in

ANY_NAME = "*"


@dataclass(frozen=True, slots=True)
class Send:
    topic: Template
    kind: str  # json, text, binary, encoding or skip
    payload: Any  # a shape of templates, or the encoding's name
    qos: int | None = None
    retain: bool = False


@dataclass(frozen=True, slots=True)
class Receive:
    output: str
    topic: Template
    match: dict[str, Any]  # by JMESPath, a template or a constant
    fields: dict[str, str]  # JMESPaths
    text: str | None = None  # the field that a bare payload goes into
    is_state: bool = False

    def placeholders(self) -> list[Placeholder]:
        return [*self.topic.placeholders, *placeholders_in(self.match)]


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

    def send(self, modality: str, name: str) -> Send | None:
        return self.sends.get((modality, name)) or self.sends.get((modality, ANY_NAME))

    def one_at_a_time(self) -> bool:
        """Whether some output says nothing of whose it is."""
        return any(not rule.placeholders() for rule in self.receives)


Identities = tuple[Identity, ...]  # one for each role. Only one scenario holds them at a time
