"""All that merely adds up. Workers sum it, so that the orchestrator's work does not grow with their scenarios."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from operator import add

from tutti_agents.explorer import Atlas
from tutti_agents.totals.coverage import MOST_KEYS
from tutti_agents.totals.histogram import Histogram
from tutti_agents.totals.latencies import Latencies


@lru_cache(MOST_KEYS)
def check_key(task: str, kind: str) -> str:
    return f"{kind} {task}"


def beat_key(output: str, *, is_long_enough: bool) -> str:
    """In `Sums.seen`, for a scenario that could have missed that heartbeat, or that was too brief."""
    return f"{'long' if is_long_enough else 'brief'} {output}"


def _add(mine: Counter[str], theirs: Counter[str]) -> None:
    """As `Counter.update` does, with no loop in Python."""
    if theirs:
        dict.update(mine, zip(theirs, map(add, theirs.values(), map(mine.get, theirs, repeat(0))), strict=True))


@dataclass(slots=True)
class Sums:
    counts: Counter[str] = field(default_factory=Counter)  # truncated, excused, strays, unreadable
    passed_checks: Counter[str] = field(default_factory=Counter)  # by `check_key`
    doubted_checks: Counter[str] = field(default_factory=Counter)  # of lasting scenarios, by cause
    undecided: set[str] = field(default_factory=set)  # checks that a doubt has cancelled at least once
    examples: dict[str, str] = field(default_factory=dict)  # the first of what `note` has counted
    seen: set[str] = field(default_factory=set)  # `[receive]` tables that matched, fields that came, and `beat_key`s
    injected: Counter[str] = field(default_factory=Counter)  # by kind of fault
    covered: Counter[str] = field(default_factory=Counter)  # by the keys of `coverage`
    evaluations: set[tuple[int, ...]] = field(default_factory=set)  # of the model's decisions
    # By `early` task: the first scenario, lone events sent, and those answered before their window closed.
    lone_events: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    lateness: Histogram = field(default_factory=Histogram)  # of every event
    latency: Histogram = field(default_factory=Histogram)  # of every reply, from its event's planned time
    net_latency: Histogram = field(default_factory=Histogram)  # less all that may not be the application's doing
    task_latency: Latencies = field(default_factory=Latencies)  # both, for each of `Program.timed_tasks`
    atlas: Atlas = field(default_factory=Atlas)

    def note(self, what: str, example: str, times: int = 1) -> None:
        self.counts[what] += times
        self.examples.setdefault(what, example[:300])

    def add_lone_events(self, task: str, first: int, sent: int, early: int) -> None:
        earlier = self.lone_events.get(task, (first, 0, 0))
        self.lone_events[task] = min(first, earlier[0]), sent + earlier[1], early + earlier[2]

    def merge(self, other: "Sums") -> None:
        _add(self.counts, other.counts)
        _add(self.passed_checks, other.passed_checks)
        _add(self.doubted_checks, other.doubted_checks)
        _add(self.injected, other.injected)
        self.evaluations |= other.evaluations
        self.undecided |= other.undecided
        self.seen |= other.seen
        if other.examples:
            self.examples = other.examples | self.examples
        if len(self.covered) < MOST_KEYS:
            _add(self.covered, other.covered)
        for task, lone in other.lone_events.items():
            self.add_lone_events(task, *lone)
        self.atlas.merge(other.atlas)
        self.lateness.merge(other.lateness)
        self.latency.merge(other.latency)
        self.net_latency.merge(other.net_latency)
        self.task_latency.merge(other.task_latency)

    def drain(self) -> "Sums":
        """Hand over what has been added, and start again."""
        drained = Sums()
        for name in self.__dataclass_fields__:
            mine, empty = getattr(self, name), getattr(drained, name)
            setattr(drained, name, mine)
            setattr(self, name, empty)
        return drained
