"""Walks a task tree with no application, broker or clock."""

from dataclasses import dataclass, field

from tutti_agents.machine import Machine
from tutti_agents.person import Person
from tutti_agents.program import Interaction, Program
from tutti_agents.routines import MODEL_FAULTS, ModelError
from tutti_agents.state import FUEL
from tutti_agents.stepping import Node, awaited
from tutti_simulators.body import Body


@dataclass(slots=True)
class Walk:
    tasks: list[str] = field(default_factory=list)
    steps: int = 0
    truncated: bool = False  # by the limit on steps
    waits_for: list[str] = field(default_factory=list)  # if only a reply could have let it go on
    error: ModelError | None = None


class Generator:
    def __init__(self, program: Program, body: Body | None = None) -> None:
        self._machine = Machine(program, offline=True)
        self._body = body or Body()

    def walk(self, seed: int, index: int, max_steps: int) -> Walk:
        machine, walk = self._machine, Walk()
        state = machine.new_state(seed, index, self._body, float)
        person = Person(state, machine.routines) if machine.program.steered_by_events else None
        steps, performed = 0, walk.tasks.append
        try:
            node: Node | None = machine.begin(state)
            while node is not None and steps < max_steps:
                state.leaf, state.fuel = None, FUEL
                node = node.step(state)
                if state.stalled and node is not None:
                    walk.waits_for = [task.name for task in awaited(node)]
                    break
                steps += 1
                if (leaf := state.leaf) is not None:
                    performed(leaf.name)
                    if person is not None and isinstance(leaf, Interaction):
                        for event in (event for trial in person.plan(leaf) for event in trial.events):
                            state.sent[event.label] = person.render(event).samples[-1].data
            walk.truncated = node is not None and not state.stalled
        except MODEL_FAULTS as error:
            walk.error = machine.routines.explain(error)
        walk.steps = steps
        return walk
