"""What the judge asks of whoever drives a scenario. The user's commands are in `user/sending.py`."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

from tutti_agents.judge.record import Delay, Opinion, Stored, Transcript

T = TypeVar("T")
Waiting = Generator[float, None, T]  # yields when to be woken at the latest, and goes on after any entry


@dataclass(slots=True, eq=False)
class Measure:
    """Answer with a `Delay`, once the broker is known to have handled all that was sent up to `through_s`."""

    through_s: float
    since_s: float | None = None
    sent_s: tuple[float, ...] = ()  # events to give the guard band of
    thorough: bool = False  # whether to wait for a fresh reading of the application's wait for a CPU
    cpu_until_s: float = math.inf
    not_before_s: float = 0.0
    cpu_since_s: float | None = None  # to be told that wait with no `since_s`
    answer: Delay | None = None


@dataclass(slots=True)
class Consult:
    """Answer with the Python oracles' opinions, up to the first that objects."""

    transcript: Transcript
    answers: list[Opinion]


@dataclass(slots=True, eq=False)
class Fetch:
    """Answer with what a new subscription finds retained."""

    answer: Stored | None = None


class Knock:
    """Find out whether the application is still there."""


class Rejoin:
    """Connect each of the scenario's devices that has no connection, ahead of all that is sent from now on."""


class Release:
    """The scenario only listens from now on, so its place and its identities can go to another."""


@dataclass(slots=True)
class Latency:
    """Count the wait for one reply."""

    since_s: float  # when it could first have been given
    until_s: float
    late_s: float  # by how much that was later than planned
    overdue: bool = False
    task: str = ""  # if it is the reply to an interaction
