"""Follows a model with no application, broker or clock."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tutti_agents.choices.rows import Row
from tutti_agents.program.definitions import Event, Interaction, Program, Stream
from tutti_agents.program.routines import MODEL_FAULTS, ModelError
from tutti_agents.program.runnable import Runnable
from tutti_agents.program.state import State
from tutti_agents.program.stepping import Node, awaited
from tutti_agents.user.person import Person
from tutti_agents.user.script import Action, Script, Tick
from tutti_agents.wire import native
from tutti_simulators.body import Body
from tutti_simulators.simulator import Block, Settings

Send = Callable[[State, Event, Block], None]


@dataclass(slots=True)
class Walk:
    tasks: list[str]
    steps: int = 0
    truncated: bool = False  # by the limit on steps
    waits_for: list[str] = field(default_factory=list)  # if only a reply could have let it go on
    error: ModelError | None = None


class Generator:
    def __init__(
        self,
        program: Program,
        body: Body | None = None,
        machine: Runnable | None = None,
        simulators: Mapping[str, Settings] | None = None,
        send: Send | None = None,
        rows: Sequence[Row] = (),
    ) -> None:
        self._rows = rows
        self._simulators = simulators or {}
        self._send = send
        self.machine = machine or Runnable(program, offline=True)
        self._body = body or Body()

    def walk(
        self, seed: int, index: int, max_steps: int, observe: Callable[[Script, State], None] | None = None
    ) -> Walk:
        machine = self.machine
        state = machine.new_state(seed, index, self._body, float)
        simulators = self._simulators
        if self._rows:
            row = self._rows[index % len(self._rows)]
            state.params, simulators = row.params, row.simulators(simulators)
        person = (
            Person(state, machine.routines, simulators) if machine.program.steered_by_events or self._send else None
        )
        script = Script(machine, state, max_steps, max_steps)
        walk = Walk(script.tasks)
        try:
            machine.begin(state)
            if person is not None:
                state.note(native.CONTROL, native.START, 0.0)
            for stream in machine.program.streams if person is not None else ():
                _stream_once(stream, person, state, self._send)
            for action in script.actions():
                if isinstance(action, Node):
                    walk.waits_for = [task.name for task in awaited(action)] or ["a probability above 0"]
                    break
                if person is not None:
                    _send_nowhere(action, person, state, self._send)
                if observe is not None:
                    observe(script, state)
        except MODEL_FAULTS as error:
            walk.error = machine.routines.explain(error)
        finally:
            state.close()
        walk.steps, walk.truncated = state.step, script.truncated
        return walk


def _stream_once(stream: Stream, person: Person | None, state: State, send: Send | None) -> None:
    """With no clock, a stream's first reading stands for them all."""
    if person is not None and (sample := person.sample(stream)) is not None:
        state.remember(stream.event, sample.data)
        if send is not None:
            send(state, stream.event, Block(stream.event.modality, (sample,)))


def _send_nowhere(action: Action, person: Person, state: State, send: Send | None) -> None:
    if isinstance(action, Interaction):
        state.doing, events = action.name, [event for trial in person.plan(action)[1] for event in trial.events]
    elif isinstance(action, Tick):
        state.doing, events = action.symbol, list(action.events)
    else:
        return
    for event in events:
        block = person.render(event)
        state.remember(event, block.samples[-1].data, block.truth)
        state.note(event.modality, event.name, 0.0)
        if send is not None:
            send(state, event, block)
