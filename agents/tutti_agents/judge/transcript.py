"""A finished scenario, as the Python oracles that a suite names are given it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Seen:
    """An event that was sent, or an output that came."""

    at_s: float  # since the scenario began
    modality: str  # empty for an output
    name: str
    data: dict[str, Any]
    task: str


@dataclass(frozen=True, slots=True)
class Transcript:
    """What an oracle is given. It has the scenario's last 500 messages."""

    index: int
    tasks: list[str]
    messages: list[Seen]

    @property
    def events(self) -> list[Seen]:
        return [each for each in self.messages if each.modality]

    @property
    def outputs(self) -> list[Seen]:
        return [each for each in self.messages if not each.modality]
