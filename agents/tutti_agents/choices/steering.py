"""Steers scenarios to choices that have not been made yet, among those that the model allows at each moment.

This is learning real-time search (Korf's LRTA*). A draw is known by the latest task and the outcomes since. Each
outcome has a cost, which is how many draws lie between it and one that was never taken, and the cheapest is taken.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import pairwise

from tutti_agents.choices.recording import Recording
from tutti_agents.choices.streams import Choices, Progress, Stream

Costs = dict[tuple[Hashable, int], float]  # by draw and outcome; the scenarios of a worker share them
_ENDING_COST = 40  # of needing another scenario
_MOST_COSTS = 500_000
_DRAWS_REMEMBERED = 2000
_LONGEST_PATH = 12
_MOST_COUNTS = 8  # of a wider range of repeats, only the ends are taken


class _Steered(Choices):
    __slots__ = ("_stream", "steerer")
    steerer: "Steerer | None"

    def __init__(self, progress: Progress, stream: Stream, steerer: "Steerer") -> None:
        super().__init__(progress.seed, progress.index, stream)
        self._stream, self.steerer = stream, steerer

    def _take(self, kind: int, outcomes: Sequence[int]) -> int:
        chosen = self.steerer.choose(self._stream, kind, outcomes, self.random()) if self.steerer else outcomes[0]
        self.record.append(chosen)
        return chosen

    def chance(self, probability: float) -> bool:
        return bool(self._take(0, (0, 1))) if 0 < probability < 1 else probability >= 1

    def pick_by_totals(self, totals: Sequence[float]) -> int:
        return self._take(len(totals), [index for index, (a, b) in enumerate(pairwise([0, *totals])) if b > a])

    def integer(self, low: int, high: int) -> int:
        if low == high:
            return low
        return self._take(-1, range(low, high + 1) if high - low < _MOST_COUNTS else (low, low + 1, high))


class Steerer(Recording):
    def __init__(self, progress: Progress, costs: Costs) -> None:
        super().__init__(progress)
        self._costs = costs
        self._context: Hashable = None
        self._path: tuple[int, ...] = ()
        self._taken: deque[tuple[Hashable, Sequence[int], int]] = deque(maxlen=_DRAWS_REMEMBERED)
        self._streams = [_Steered(progress, stream, self) for stream in (Stream.TASKS, Stream.FUSION, Stream.TIMING)]
        progress.tasks, progress.fusion, progress.timing = self._streams

    def choose(self, stream: Stream, kind: int, outcomes: Sequence[int], chance: float) -> int:
        progress, costs = self._progress, self._costs
        if (context := (stream is Stream.TASKS, progress.step, progress.listed)) != self._context:
            self._context, self._path = context, ()
        draw = progress.latest_task, stream, kind, self._path
        least = self._least(draw, outcomes)
        cheapest = [outcome for outcome in outcomes if costs.get((draw, outcome), 0) == least]
        chosen = cheapest[int(chance * len(cheapest))]
        if len(costs) > _MOST_COSTS:
            costs.clear()
        if self._taken:
            costs[self._taken[-1][::2]] = least + 1
        costs[draw, chosen] = least + 1  # until the next draw says better
        self._taken.append((draw, outcomes, chosen))
        self._path = (*self._path, chosen)[-_LONGEST_PATH:]
        return chosen

    def close(self, *, truncated: bool) -> None:
        """What the scenario has learnt goes back along its whole way."""
        if self._taken:
            cost = self._least(*self._taken[0][:2]) + _ENDING_COST
            if truncated:
                cost = self._costs.get(self._taken[-1][::2], 0)
            for draw, outcomes, chosen in reversed(self._taken):
                self._costs[draw, chosen] = cost
                cost = self._least(draw, outcomes) + 1
        for stream in self._streams:
            stream.steerer = None

    def _least(self, draw: Hashable, outcomes: Sequence[int]) -> float:
        return min(self._costs.get((draw, outcome), 0) for outcome in outcomes)
