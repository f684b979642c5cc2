"""What a model and its suite are to say. Names are words of the model, and topics are the suite's templates."""

from dataclasses import dataclass, field
from typing import Any

from tutti.drafting.asyncapi.operations import Message
from tutti.drafting.asyncapi.shapes import Slot


@dataclass(slots=True)
class Event:
    name: str
    table: dict[str, Any]  # its `[send]`
    arguments: dict[str, Slot]
    output: str | None = None  # that must follow
    request: str | None = None  # the variable that is drawn anew for it


@dataclass(slots=True)
class Output:
    name: str
    topic: str
    match: dict[str, Any]
    match_properties: dict[str, str]
    messages: list[Message] = field(default_factory=list)
    encoding: str = "json"
    is_unsolicited: bool = False
    is_awaited: bool = False
    is_retained: bool = False
    copies: dict[str, str] = field(default_factory=dict)  # by variable, what its handler keeps for the answer
    answers: list[Event] = field(default_factory=list)

    def is_anyones(self) -> bool:
        return not any("{" in str(each) for each in (self.topic, *self.match.values(), *self.match_properties.values()))

    def is_shared(self) -> bool:
        return self.is_anyones() and not self.is_awaited and not self.answers


@dataclass(slots=True)
class Draft:
    identity: Any = None  # as the suite has it
    inputs: list[Event] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    variables: dict[str, Slot] = field(default_factory=dict)
    qos: int = 0  # of the subscriptions
