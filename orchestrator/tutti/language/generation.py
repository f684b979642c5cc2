"""Drives scenarios with no application, broker or clock: whatever they would send has left at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

from tutti_agents.choices import Recording, Row
from tutti_agents.judge import Job
from tutti_agents.program import ModelError, Program, Runnable, State
from tutti_agents.scenario import Scenario, Shared, Terms
from tutti_agents.user import Script, Send
from tutti_agents.wire import Errands
from tutti_simulators.body import Body
from tutti_simulators.simulator import Settings


@dataclass(slots=True)
class Walk:
    tasks: list[str]
    steps: int
    truncated: bool  # by the limit on steps
    waits_for: list[str]  # if only a reply could have let it go on
    error: ModelError | None


class _Observed(Recording):
    """It keeps nothing, as no scenario is played again."""

    observe: Callable[[], None] | None = None
    _begun = False  # the first step is what came before any task

    def end(self, task: str, remains: object) -> None:
        if self.observe is not None:
            if self._begun:
                self.observe()
            self._begun = True


@dataclass(slots=True)
class Generator:
    program: Program
    body: Body = field(default_factory=Body)
    runnable: Runnable | None = None
    simulators: dict[str, Settings] = field(default_factory=dict)
    rows: tuple[Row, ...] = ()
    send: Callable[[State, Send], None] | None = None
    errands: Errands | None = None  # as in `Shared`
    _shared: Shared | None = None

    def walk(
        self, seed: int, index: int, max_steps: int, observe: Callable[[Script, State], None] | None = None
    ) -> Walk:
        scenario = Scenario(self._on_terms(seed, max_steps), Job(index), f"dry-s{index}-a0", record=_Observed)
        course, sends = scenario.course, list[Send]()
        if observe is not None and isinstance(course.recording, _Observed):
            course.recording.observe = partial(observe, course.script, course.state)
        scenario.begin(0.0)
        while not scenario.ended:
            sends = sorted([*sends, *scenario.commands], key=attrgetter("at_s"))
            scenario.commands.clear()
            if not sends:
                scenario.woke(0.0)
            elif scenario.wants(send := sends.pop(0)):
                if self.send is not None:
                    self.send(course.state, send)
                send.watch = None  # or the judge would doubt a gap, as none is kept
                scenario.sent(send, 0.0, b"")
        script, error = course.script, course.judge.error and ModelError(*course.judge.error)
        return Walk(script.tasks, course.state.step, script.truncated, list(course.player.waits_for), error)

    def _on_terms(self, seed: int, max_steps: int) -> Shared:
        if self._shared is None or (self._shared.terms.seed, self._shared.terms.max_steps) != (seed, max_steps):
            program, acts = self.program, self.program.steered_by_events or self.send is not None
            self.runnable = self.runnable or Runnable(program, offline=True)
            terms = Terms(
                program=program,
                body=self.body,
                seed=seed,
                max_steps=max_steps,
                simulators=self.simulators,
                rows=self.rows,
            )
            self._shared = Shared(terms, self.runnable, self.errands, acts=acts, previews=self.send is not None)
        return self._shared
