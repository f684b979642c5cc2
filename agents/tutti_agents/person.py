"""The simulators of one scenario, made as they are needed, all on one body."""

from functools import cached_property
from random import Random

from tutti_agents.choices import Stream, generator, shares
from tutti_agents.fusion import Planner, Trial
from tutti_agents.program import Event, Form, Interaction
from tutti_agents.routines import ModelError, Routines
from tutti_agents.state import State
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Block, Simulator


class Person:
    def __init__(self, state: State, routines: Routines) -> None:
        self._state = state
        self._routines = routines
        self._simulators: dict[str, Simulator] = {}
        self.planner = Planner(state.fusion, state.timing)

    @cached_property
    def _noise(self) -> Random:
        return generator(self._state.seed, self._state.index, Stream.NOISE)

    def simulator(self, modality: str) -> Simulator:
        if modality not in self._simulators:
            self._simulators[modality] = SIMULATORS[modality](self._state.body, self._noise)
        return self._simulators[modality]

    def plan(self, task: Interaction) -> list[Trial]:
        weights = [self._routines.value(weight, self._state) for weight in task.weights]
        if task.form in (Form.EQUIVALENT, Form.REDUNDANT) and not any(shares(weights)):
            raise ModelError(task.line, f"once `{task.name}` had started, each of its events had probability 0")
        return self.planner.plan(task, weights)

    def render(self, event: Event) -> Block:
        arguments = self._routines[event.arguments](self._state) if event.arguments else {}
        try:
            return self.simulator(event.modality).render(event.name, **arguments)
        except ValueError as error:
            raise ModelError(event.line, str(error)) from None
