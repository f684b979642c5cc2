"""After the application has crashed or hung: starts it again, finds the scenario that did it, and shrinks that."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice

from tutti.dispatch.rehearsal import SHRINKING, Rehearsal, rehearse, width_of
from tutti.dispatch.stage import Stage
from tutti.errors import ApplicationFailed
from tutti.results.causes import have_same_end
from tutti.results.summary import Recurrence, Shrunk
from tutti.shrinking.fatal import FatalSearch
from tutti.shrinking.playback import Replay
from tutti.shrinking.search import describe
from tutti.shrinking.suspects import LIKELIEST, Suspect, narrow, ranked
from tutti_agents.choices import Case
from tutti_agents.judge import Defect, Result, Verdict, Violation
from tutti_agents.program import Property

_NARROWING_S = 120.0
_LATEST_STEPS = 6  # of lasting scenarios, which are tried before all that is kept of them


@dataclass(slots=True)
class Cause:
    death: ApplicationFailed
    culprit: Suspect  # the simplest that is known
    signature: str

    def has_events_of(self, suspect: Suspect) -> bool:
        return not set(self.culprit.last_events()).isdisjoint(suspect.last_events())

    def has_words_of(self, death: ApplicationFailed) -> bool:
        return death.how == "crash" and have_same_end(self.death.output, death.output)


@dataclass(slots=True)
class Inquest:
    stage: Stage
    is_dead: bool = False
    known: list[Cause] = field(default_factory=list)
    death: ApplicationFailed | None = None  # in the latest trial that had one
    _salts: "count[int]" = field(default_factory=count)

    def revive(self) -> None:
        if self.is_dead:
            self.stage.restart()
            self.is_dead = False

    def trial(self, how: str | None, cases: Sequence[Case], most_tasks: float = math.inf) -> list[Suspect] | None:
        """Plays them side by side. Returns what became of each, if the application failed in that way."""

        async def play(rehearsal: Rehearsal) -> tuple[Rehearsal, list[Result]]:
            cues = [Replay(case, salt=next(self._salts), most_tasks=lambda: most_tasks) for case in cases]
            results = await asyncio.gather(*(rehearsal.play(cue, tries=1) for cue in cues))
            await rehearsal.see_if_alive()
            return rehearsal, results

        self.revive()
        rehearsal, results = rehearse(self.stage, play, SHRINKING, outlive=True)
        self.is_dead, self.death = rehearsal.death is not None, rehearsal.death or self.death
        if rehearsal.death is None or how not in (None, rehearsal.death.how):
            return None
        return [Suspect.of(result, case, rehearsal.heard_s) for result, case in zip(results, cases, strict=True)]

    def recognise(self, how: str, suspects: Sequence[Suspect]) -> Suspect | None:
        """One of the likeliest that was doing what is known to kill, which saves a search."""
        for suspect in ranked(suspects)[:LIKELIEST]:
            for cause in (each for each in self.known if each.death.how == how and each.has_events_of(suspect)):
                done = iter(suspect.case.tasks())
                if all(task in done for task in cause.culprit.case.tasks()):
                    return suspect
        return None

    def cause_of(self, death: ApplicationFailed, culprit: Suspect) -> Cause:
        """One that is known, or else a new one."""
        for cause in (each for each in self.known if each.death.how == death.how):
            if cause.has_events_of(culprit) or cause.has_words_of(death):
                return cause
        self.known.append(Cause(death, culprit, " ".join(culprit.last_events())))
        return self.known[-1]

    def find(self, how: str, suspects: Sequence[Suspect]) -> list[Suspect] | None:
        """The fewest that kill it again. None if even all of them do not."""
        until_s, attempts = time.monotonic() + _NARROWING_S, [suspects]
        if self.stage.plan.setup.scenario_duration_s:
            attempts.insert(0, [replace(each, case=_ending(each.case)) for each in suspects])
        likeliest = (each for each in ranked(suspects)[:LIKELIEST] for it in self.known if it.has_events_of(each))
        attempts[:0] = [[each] for each in islice(likeliest, 1)]
        found = (narrow(lambda cases: self.trial(how, cases), each, until_s) for each in attempts)
        return next(filter(None, found), None)

    def shrink(self, cause: Cause, budget_s: float, others: Sequence[Suspect] = ()) -> Shrunk:
        death, cases = cause.death, (each.case for each in others)
        search = FatalSearch(lambda cases, most: self.trial(death.how, cases, most), cause.culprit, cases)
        complete = search.run(width_of(self.stage.plan), time.monotonic() + budget_s)
        cause.culprit = best = search.best
        facts = {"recurrence": Recurrence(came_back=1, tries=1), "candidates": search.played, "complete": complete}
        return describe(self.stage.plan.loaded.model, best.case, self.blamed(death, best), None, **facts)

    def blamed(self, death: ApplicationFailed, suspect: Suspect, signature: str = "") -> Result:
        program, result = self.stage.plan.loaded.model.program, suspect.result
        task = program.tasks.get(next((each.task for each in reversed(result.trace) if each.sent), ""))
        task = task or program.tasks[program.root]
        said = Defect(death.how), f"no {death.how}", str(death)
        violation = Violation(Property.RESPONSE, task.name, task.line, *said, signature=signature)
        return replace(result, verdict=Verdict.FAILED, violation=violation, cause="", disrupted=False, record=None)


def _ending(case: Case) -> Case:
    """From the place in the task tree that it comes back to most, where any step fits."""
    start, *steps = case.steps or (None,)
    places = [step.place for step in steps]
    fitting = [at for at, place in enumerate(places[:-_LATEST_STEPS]) if place == max(places, key=places.count)]
    return replace(case, steps=(start, *steps[fitting[-1] :])) if start and fitting else case
