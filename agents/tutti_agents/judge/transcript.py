"""Puts a finished scenario to the Python oracles that a suite names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tutti_agents.judge.judge import Judge
from tutti_agents.judge.oracles import Defect, Violation
from tutti_agents.judge.record import Message
from tutti_agents.program.definitions import Property
from tutti_agents.runtime.user_code import Function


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


def consult(
    oracles: Sequence[Function], referee: Judge, index: int, tasks: list[str], trace: Iterable[Message]
) -> None:
    messages = [Seen(each.at_s, each.modality, each.name, each.fields(), each.task) for each in trace]
    for oracle in oracles:
        if referee.settled():
            return
        try:
            got = "it returned False" if oracle.load()(Transcript(index, tasks, messages)) is False else None
        except AssertionError as error:
            got = oracle.describe(error).removeprefix("AssertionError: ")
        except Exception as error:
            referee.error = 0, f"the oracle `{oracle}` raised {oracle.describe(error)}"
            return
        if got is None:
            referee.passed[oracle.name, Property.EXPECTATION] += 1
        else:
            referee.violation = Violation(
                Property.EXPECTATION, oracle.name, 0, Defect.UNTRUE, f"`{oracle}` to hold", got
            )
