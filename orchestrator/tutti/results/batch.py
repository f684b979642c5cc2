"""A worker's report, with what the dispatcher has made of it."""

from dataclasses import dataclass, field

from tutti.results.summary import Node
from tutti_agents.judge import Result
from tutti_agents.runtime import Report


@dataclass(frozen=True, slots=True)
class Batch:
    """Each scenario ends once: in `report.passed`, or else in `final`. Those that passed may be in both."""

    at_s: float  # since the first scenario could start
    worker: int | None
    report: Report = field(default_factory=Report)
    final: list[Result] = field(default_factory=list)  # with the failures of scenarios that go on
    retried: list[Result] = field(default_factory=list)  # inconclusive attempts that will be run again
    incident: str | None = None
    affected: int = 0  # scenarios that run again because of it
    worker_lost: bool = False
    restart: bool = False  # whether the incident is one of the application
    node: Node | None = None  # on which the worker has just started
