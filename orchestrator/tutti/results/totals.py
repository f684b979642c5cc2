"""All that a run has come to so far. The store keeps it, and `tutti resume` goes on from it."""

from collections import Counter

from pydantic import AliasChoices, BaseModel, Field

from tutti.results.clues import Clues
from tutti.results.position import Position
from tutti.results.summary import Error, Finding, Incident, Node, Stretch
from tutti_agents.totals import Sums


class Totals(BaseModel):
    position: Position = Position()
    wall_s: float = 0
    played_s: float = 0
    legs: int = 1  # the first start, and each `resume`
    counts: Counter[str] = Counter()  # each verdict; retried, dropped, workers lost
    sums: Sums = Field(default_factory=Sums, validation_alias=AliasChoices("sums", "digest"))  # format 1 has the second
    failures: dict[str, Finding] = {}  # by `Result.key`, before those of one cause are merged
    clues: dict[str, Clues] = {}  # by the same
    answered: tuple[int, int] | None = None  # a scenario that the application answered, and within how many steps
    stalls: list[Stretch] = []
    errors: dict[int, Error] = {}  # by line
    causes: Counter[str] = Counter()
    peak: int = 0
    held_back_s: dict[int, float] = {}  # by worker
    cases: dict[str, str] = {}
    last_gain: int = 0  # how many scenarios had ended when something new was last covered
    enough: str | None = None  # why a steered run needs no more
    incidents: list[Incident] = []
    nodes: dict[str, Node] = {}
