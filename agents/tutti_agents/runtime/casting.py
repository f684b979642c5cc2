"""Gives each scenario its identities and its session, and runs the errands that those need around it."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from tutti_agents.choices import Case, Cue, Opening
from tutti_agents.judge import Job, Result, Verdict, Waiting
from tutti_agents.runtime.driver import Driver, Session, Work
from tutti_agents.runtime.identities import IdentityPool
from tutti_agents.runtime.remarks import Remarks
from tutti_agents.scenario import Course, Scenario, Shared
from tutti_agents.transport import TransportError
from tutti_agents.wire import Errands, Identities

ERRAND_ATTEMPT = 1000  # which no scenario has, so that an errand's session has a new name
_PROBE_ATTEMPT = 10**9  # past those of any rehearsal


@dataclass(slots=True)
class _Leaving:
    """Acts once: when its scenario begins to linger, or else when it ends."""

    driver: Driver
    pool: IdentityPool
    identities: Identities | None
    then: Callable[[], None] | None

    def __call__(self) -> None:
        if self.identities is not None:
            self.pool.give_back(self.identities)
            self.identities = None
            if self.then is not None:
                self.driver.call_at(self.driver.now(), self.then)


class Casting:
    def __init__(self, driver: Driver, shared: Shared, pool: IdentityPool, remarks: Remarks) -> None:
        self._driver, self._wires, self._shared, self._pool, self._name = (
            driver,
            driver.wires,
            shared,
            pool,
            remarks.name,
        )
        self.errands, self._errands_run = shared.errands or Errands(), count()
        self.peak = 0  # of scenarios at once

    def play(self, job: Job, behind_s: float, cue: Cue | None, left: Callable[[], None] | None = None) -> Work[Result]:
        """`left` is called when the scenario has given up its place."""
        identities = self._pool.take(name := self._name(job))
        leave = _Leaving(self._driver, self._pool, identities, left)
        try:
            cut_off_s = self._pool.cut_off_s.pop(identities[0].name, None)
            if cut_off_s is not None and self._driver.now() < cut_off_s + self._shared.rest_s():
                yield from self._errand(identities, Course.rest)
            needs_setup = self.errands.setup and identities[0].name not in self._pool.prepared
            if needs_setup and (problem := (yield from self._prepare(identities))) is not None:
                raise TransportError(f"the application never became ready for an identity that was set up: {problem}")
            self._pool.prepared[identities[0].name] = identities
            if self.errands.reset and identities[0].name in self._pool.unreset:
                yield from self._reset(identities)
            self.peak = max(self.peak, self._driver.playing() + 1)
            if cue.case.linger_s if cue else self._shared.terms.linger_s:
                self._wires.ask_for_farewells()
            scenario = Scenario(self._shared, job, name, cue)
            self._pool.note_reset(identities, is_reset=False)
            if (calm_s := self._pool.calm_s.pop(identities[0].name, 0.0)) > self._driver.now():
                scenario.course.calm_s = calm_s
            result = yield Session(self._driver, scenario, identities, Course.play, behind_s, leave)
            self._note_errands(identities, scenario.course)
            if not self._pool.pooled:
                yield from self.tear_down(identities)
            return result
        except TransportError as error:
            return Result(job, name, Verdict.INCONCLUSIVE, cause=str(error), disrupted=bool(self._wires.halted()))
        except Exception:
            cause = f"Tutti itself failed; please report this:\n{traceback.format_exc()}"
            return Result(job, name, Verdict.ERRORED, cause=cause)
        finally:
            leave()
            self._dismiss(identities)

    def await_ready(self, name: str, *, once: bool = False) -> Work[str | None]:
        """Returns why the application is not."""
        identities = self._pool.take(name)
        try:
            return (yield from self._prepare(identities, once=once))
        finally:
            self._pool.give_back(identities)

    def _dismiss(self, identities: Identities) -> None:
        if self._driver.devices and not self._pool.pooled:
            self._driver.devices.dismiss(identities)

    async def try_logging_in(self, name: str) -> None:
        """Where the worker has no connection of its own, a device's shows whether the broker can be used."""
        if self._driver.devices and (formats := self._wires.wiring.formats) and formats.logs_in():
            identities = self._pool.take(name)
            try:
                crew = await self._driver.devices.crew(identities, None)
                await self._wires.first_echo([each.link for each in crew.devices if each.link])
            finally:
                self._pool.give_back(identities)
                self._dismiss(identities)

    def can_probe(self) -> bool:
        return bool(self.errands.ready.tasks or self._driver.answered)

    def probe(self) -> Work[object]:
        """Send what the application has answered before: the suite's `ready`, or else the start of a scenario."""
        attempt = _PROBE_ATTEMPT + next(self._errands_run)
        if self.errands.ready.tasks or not self._driver.answered:
            return self.await_ready(self._name(Job(0, attempt)), once=True)
        index, steps = self._driver.answered
        return self.play(Job(index, attempt), 0.0, Opening(Case(self._shared.terms.seed, index), steps=steps))

    def tear_down(self, identities: Identities) -> Work[None]:
        self._pool.prepared.pop(identities[0].name, None)
        if self.errands.teardown and not self._wires.halted():
            yield from self._errand(identities, Course.tear_down)

    def _reset(self, identities: Identities) -> Work[None]:
        """Until one is known to have arrived. Raises TransportError."""
        give_up_s = self._driver.now() + self._wires.wiring.ready_timeout_s
        while identities[0].name in self._pool.unreset:
            if self._is_over(give_up_s):
                raise TransportError(self._wires.halted() or "its identity's `reset` could not be sent")
            yield from self._errand(identities, Course.reset)

    def _is_over(self, give_up_s: float) -> bool:
        return bool(self._wires.halted()) or self._driver.is_abandoned() or self._driver.now() > give_up_s

    def _errand(self, identities: Identities, what: Callable[[Course], Waiting[Result]]) -> Work[Result]:
        job = Job(next(self._errands_run), ERRAND_ATTEMPT)
        scenario = Scenario(self._shared, job, self._name(job))
        result = yield Session(self._driver, scenario, identities, what)
        self._note_errands(identities, scenario.course)
        return result

    def _note_errands(self, identities: Identities, course: Course) -> None:
        self._pool.note_reset(identities, is_reset=course.is_reset)
        if course.calm_s > self._driver.now():
            self._pool.calm_s[identities[0].name] = course.calm_s

    def _prepare(self, identities: Identities, *, once: bool = False) -> Work[str | None]:
        """Again and again, until the application answers. Returns why it never did."""
        give_up_s = self._driver.now() + self._wires.wiring.ready_timeout_s
        self._pool.prepared[identities[0].name] = identities
        while (result := (yield from self._errand(identities, Course.prepare))).verdict is not Verdict.PASSED:
            halted, broken = self._wires.halted(), result.violation
            if result.verdict is Verdict.ERRORED or once or self._is_over(give_up_s):
                problem = f"`{broken.task}` expected {broken.expected}, but {broken.got}" if broken else result.cause
                return halted or problem + "".join(f"; nearby was {each}" for each in result.nearby[:1])
        return None
