"""What all the scenarios of a run, and those of one worker, have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from tutti_agents.choices import Costs, Row
from tutti_agents.explorer import Exploring
from tutti_agents.judge import LONGEST_EXCUSE_S, Primer, Troubles
from tutti_agents.program import Program, Runnable
from tutti_agents.totals import Sums
from tutti_agents.user import Faults
from tutti_agents.wire import Errands
from tutti_simulators.body import Body
from tutti_simulators.simulator import Settings


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    program: Program
    body: Body
    seed: int
    max_steps: int
    simulators: dict[str, Settings] = field(default_factory=dict)
    faults: dict[str, Faults] = field(default_factory=dict)  # by modality
    lasting_s: float | None = None  # how long each scenario is kept going
    keep_going: bool = False  # after a failure too
    rows: tuple[Row, ...] = ()  # of a design; scenarios take them in turn
    linger_s: float = 0.0  # how long an ended scenario listens for late outputs
    stamped: bool = False  # whether the application fuses by timestamps
    retained: frozenset[str] = frozenset()  # outputs whose last value the broker must keep
    common: frozenset[str] = frozenset()  # outputs that every scenario gets
    schemas: frozenset[str] = frozenset()  # outputs that reach a scenario only if they fit a schema
    drops: bool = False  # whether a device can cut the connection that it listens on
    steered: bool = False
    exploring: Exploring | None = None  # after the model's tasks


@dataclass(frozen=True, slots=True)
class Shared:
    terms: Terms
    runnable: Runnable
    errands: Errands | None  # None under the native protocol, whose sessions open with a handshake
    consults: bool = False  # whether the suite has Python oracles
    tears_down: bool = False  # whether an errand follows each scenario
    has_threads: bool = False  # whether the driver can carry out a `Make`
    acts: bool = True  # see `Player`
    previews: bool = False  # with no application, whether to show each answer once
    sums: Sums = field(default_factory=Sums)
    passes: Iterator[int] = field(default_factory=count)  # numbers them, as only the first few keep their records
    costs: Costs = field(default_factory=dict)
    primer: Primer = field(default_factory=Primer)
    troubles: Troubles = field(default_factory=Troubles)

    def rest_s(self) -> float:
        """For how long a scenario that was cut off may still get replies."""
        return max(self.terms.program.settings.deadline_s, min(self.runnable.longest_answer_s, LONGEST_EXCUSE_S))
