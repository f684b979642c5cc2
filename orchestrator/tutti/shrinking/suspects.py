"""The scenarios that were in flight when the application crashed or hung, and which of them did it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

from tutti_agents.choices import Case
from tutti_agents.judge import Message, Result
from tutti_agents.wire import CONTROL

LIKELIEST = 12
_ON_ITS_WAY_S = 0.1


@dataclass(frozen=True, slots=True)
class Suspect:
    case: Case  # as far as it had come
    result: Result
    # From the application's last word: to the nearest event that it never answered, and to when it came to owe a reply.
    distance_s: float
    owed_s: float

    @classmethod
    def of(cls, result: Result, case: Case | int, heard_s: float | None) -> Self:
        """`case` is the one that was played, or the run's seed."""
        case = Case(case, result.job.scenario) if isinstance(case, int) else case
        times_s = [result.began_s + each.at_s for each in unanswered(result)] or [result.sent_s]
        distance_s = min(abs(at_s - (heard_s or 0)) for at_s in times_s)
        owed_s = math.inf if result.owed_s is None else result.owed_s - (heard_s or 0)
        return cls(replace(case, steps=result.steps or case.steps, row=result.row), result, distance_s, owed_s)

    def last_events(self) -> list[str]:
        """Those of its last step that went unanswered, each as a modality and a name."""
        events = unanswered(self.result) or [each for each in self.result.trace if each.sent]
        events = [each for each in events if each.modality != CONTROL] or events
        return [f"{each.modality} {each.name}" for each in events if each.step == events[-1].step]


Trial = Callable[[Sequence[Case]], list[Suspect] | None]  # plays them together; None if the application outlives that


def unanswered(result: Result) -> list[Message]:
    answers = [at for at, each in enumerate(result.trace, 1) if not each.sent]
    return result.trace[max(answers, default=0) :]


def ranked(suspects: Sequence[Suspect]) -> list[Suspect]:
    """The event that killed it is the first whose reply never came, or one before that which was to have none."""
    nearest = sorted(suspects, key=lambda each: (not unanswered(each.result), each.distance_s))
    owed = sorted((each for each in suspects if -_ON_ITS_WAY_S < each.owed_s < math.inf), key=lambda it: it.owed_s)
    ended = sorted((each for each in suspects if not unanswered(each.result)), key=lambda each: each.distance_s)
    in_turn = (each for some in zip_longest(owed, nearest, ended[:2]) for each in some if each is not None)
    return list({id(each): each for each in in_turn}.values())


def narrow(trial: Trial, suspects: Sequence[Suspect], until_s: float) -> list[Suspect] | None:
    """The fewest that are found to kill it, or None. The likeliest are tried first, and then halves."""
    left, cleared, are_deadly = dict(enumerate(suspects)), set[int](), False
    while left and not (are_deadly and len(left) == 1):
        numbers = {id(each): number for number, each in left.items()}
        for group in _groups([numbers[id(each)] for each in ranked([*left.values()])], cleared, whole=not are_deadly):
            if time.monotonic() > until_s:
                return [*left.values()] if are_deadly else None
            # Where it takes several, one that a trial cut short may leave before the others have come.
            whence = dict(enumerate(suspects)) if are_deadly and 2 * len(group) > len(left) else left
            if played := trial([whence[number].case for number in group]):
                left, are_deadly = dict(zip(group, played, strict=True)), True
                break
            cleared.update(group)
        else:
            break
    return [*left.values()] if are_deadly else None


def _groups(numbers: list[int], cleared: set[int], *, whole: bool) -> Iterator[list[int]]:
    """First of those that have not been seen to be harmless without the rest, and then of all."""
    for size in (1, 1 if len(numbers) <= LIKELIEST else LIKELIEST, 0, 0):
        uncleared = [each for each in numbers if each not in cleared]
        group = uncleared[: size or -(-len(numbers) // 2)]
        yield from [group] * bool(group and (whole or len(group) < len(numbers)))
    if len(numbers) > 1 and whole:
        yield numbers
    elif len(numbers) > 2:  # it takes several, which may still be fewer
        quarter = -(-len(numbers) // 4)
        yield from (numbers[:first] + numbers[first + quarter :] for first in range(0, len(numbers), quarter)[::-1])
