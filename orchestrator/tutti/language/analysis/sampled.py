"""Estimates the machine from generated scenarios."""

from collections import Counter
from collections.abc import Hashable

from tutti.errors import NoVerdict
from tutti.language.analysis.chain import END, START, Chain, Transition
from tutti.language.generation import Generator
from tutti_agents.program import AbstractTask, Code, Numbering, Program, Runnable, State, Task
from tutti_agents.user import Script

SCENARIOS = 10_000
_STEPS = 120_000  # in all, unless a number of scenarios is asked for


class Sampler:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._started: Counter[str] = Counter()
        self._runnable = Runnable(program, offline=True, before=self._counted)
        self._numbering = Numbering(self._runnable)
        self._numbers: dict[Hashable, int] = {}
        self._path: list[tuple[Hashable, str]] = []  # each step's task, and the state that it led to
        self._listed = 0
        self.scenarios = 0
        self.stalled: Counter[str] = Counter()

    def sample(self, seed: int, max_steps: int, scenarios: int | None) -> Chain:
        generator = Generator(self._program, runnable=self._runnable)
        taken, takers, chain = Counter[Transition](), Counter[Transition](), Chain()
        while self.scenarios < (scenarios or SCENARIOS) and (scenarios or chain.steps < _STEPS):
            self._path, self._listed = [], 0
            walk = generator.walk(seed, self.scenarios, max_steps, self._observe)
            if walk.error:
                raise NoVerdict(f"{walk.error.line}: error: {walk.error.message}, in scenario {self.scenarios}")
            transitions = self._transitions(ended=not walk.truncated and not walk.waits_for)
            taken.update(transitions)
            takers.update(set(transitions))
            self._started.update(walk.tasks)
            self.stalled.update(walk.waits_for)
            self.scenarios += 1
            chain.steps += max(walk.steps, len(transitions))
            chain.truncated += walk.truncated
        visits: Counter[int] = Counter()
        for transition, count in taken.items():
            visits[transition.source] += count
        chain.probabilities = {transition: count / visits[transition.source] for transition, count in taken.items()}
        chain.expected.update({name: count / self.scenarios for name, count in self._started.items()})
        chain.steps, chain.truncated = chain.steps / self.scenarios, chain.truncated / self.scenarios
        if takers:
            rarest = min(takers, key=lambda transition: (takers[transition], transition))
            chain.rarest = rarest, takers[rarest] / self.scenarios
        return chain

    def _counted(self, task: Task, code: Code | None) -> Code | None:
        def start(state: State) -> None:
            self._started[task.name] += 1
            if code is not None:
                code(state)

        return start if isinstance(task, AbstractTask) else code

    def _observe(self, script: Script, state: State) -> None:
        task = script.tasks[-1] if len(script.tasks) > self._listed else ""
        self._listed = len(script.tasks)
        place: Hashable = self._numbering.of(script.node)
        if self._program.body is not None:  # a body's place is not a node, so its latest task stands for it
            place = (place, *map(self._numbering.of, getattr(state, "sites", ())), *script.tasks[-1:])
        if state.step > len(self._path):
            self._path.append((place, task))
        elif self._path:  # the tick or task that completes an operator's step
            self._path[-1] = place, task or self._path[-1][1]

    def _transitions(self, *, ended: bool) -> list[Transition]:
        transitions, source = [], START
        for position, (place, task) in enumerate(self._path, 1):
            last = ended and position == len(self._path)
            target = END if last else self._numbers.setdefault(place, len(self._numbers) + 1)
            transitions.append(Transition(source, task, target))
            source = target
        return transitions
