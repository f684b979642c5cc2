"""The simulators of one scenario, made as they are needed, on the body of each role."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any, get_args

from tutti_agents.choices import Choices, generator, shares, streams as choices
from tutti_agents.program import FUEL, ModelError, Routines, Shape, State, Trial
from tutti_agents.program.definitions import Event, Form, Interaction, Program, Stream, Timing
from tutti_agents.user.fusion import Planner
from tutti_agents.user.making import Unready
from tutti_simulators.catalogue import PLUGGED_IN, SIMULATORS
from tutti_simulators.faults import Hardware
from tutti_simulators.simulator import Block, Sample, Settings, Simulator
from tutti_simulators.ways import Pose, body_at

_USUAL = Settings()


def prepare_simulators(program: Program, settings: Mapping[str, Settings]) -> None:
    """Do slow work, such as synthesising speech, before anything is timed. Raises ValueError."""
    events = [event for event in program.named_events() if event.modality]
    for modality in {event.modality for event in events}:
        texts = [text for event in events if event.modality == modality for text in event.texts or (event.name,)]
        SIMULATORS[modality].prepare(settings.get(modality) or SIMULATORS[modality].settings_type(), texts)


def ideal(settings: Mapping[str, Settings]) -> dict[str, Settings]:
    """The same, with no error in any sensor that can do without."""
    given = {modality: settings.get(modality) or kind.settings_type() for modality, kind in SIMULATORS.items()}
    return {
        modality: each.model_copy(update={"profile": "ideal"})
        if (profile := type(each).model_fields.get("profile"))
        and any("ideal" in get_args(kind) for kind in (profile.annotation, *get_args(profile.annotation)))
        else each
        for modality, each in given.items()
    }


@dataclass(slots=True)
class _Move:
    start_s: float
    way: Sequence[Pose] | Callable[[], Sequence[Pose]]  # a stream's is worked out only if another sensor asks


class Person:
    hardware: Callable[[Event], Hardware | None] | None = None  # if some device may be faulty
    defers = False  # whether a simulator's slow work is left to the driver
    _streams: Mapping[str, tuple[Simulator, Choices]] = {}
    _moves: dict[int, _Move] | None = None  # by role, the latest

    def __init__(self, state: State, routines: Routines, settings: Mapping[str, Settings]) -> None:
        self._state, self._routines, self._settings = state, routines, settings
        self._simulators: dict[object, Simulator] = {}
        key = choices.key(state.seed, state.index, choices.Stream.NOISE)
        self.noise: Any = Random(key) if PLUGGED_IN else state.source(key)  # a plug-in may need the real thing
        self._fuses = any(each.level == "task" for each in settings.values())
        self.planner = Planner(state.fusion, state.timing, draws=not state.offline)

    def simulator(self, event: Event) -> Simulator:
        key = (event.role, event.modality) if event.role else event.modality
        if (simulator := self._simulators.get(key)) is None:
            simulator = self._simulators[key] = self._new_simulator(event, self.noise)
        return simulator

    def plan(self, task: Interaction) -> tuple[Interaction, list[Trial]]:
        """The interaction as it is to be judged, and what it sends."""
        weights = [self._routines.value(weight, self._state) for weight in task.weights] if task.weights else ()
        if weights and task.form in (Form.EQUIVALENT, Form.REDUNDANT) and not any(shares(weights)):
            raise ModelError(task.line, f"once `{task.name}` had started, each of its events had probability 0")
        trials = self.planner.plan(task, weights)
        parts = trials[-1].events
        if not self._fuses or not any(self._settings.get(part.modality, _USUAL).level == "task" for part in parts):
            return task, trials
        # Already fused: one event, named after the task, with the fields of all its parts.
        fused = Event(task.name, task.line, "task", task.name, role=parts[0].role, parts=tuple(dict.fromkeys(parts)))
        plain: dict[str, Any] = {"form": Form.PLAIN, "timing": Timing.ANY, "events": (fused,)}
        others = tuple(replace(other, **plain) for other in task.others)
        return replace(task, others=others, **plain), [Trial(Shape.PROPER, (fused,))]

    def render(self, event: Event) -> Block:
        """Raises `Unready`, if it `defers`."""
        if event.parts:
            return self._fuse(event, [])
        arguments = self._arguments(event) if event.arguments else {}
        if self.defers and (work := self.simulator(event).slow_work(arguments)):
            raise Unready(work, partial(self._render, event, arguments))
        return self._render(event, arguments)

    def _fuse(self, event: Event, blocks: list[Block], resume: Callable[[], Block] | None = None) -> Block:
        blocks += [resume()] if resume else []
        try:
            for part in event.parts[len(blocks) :]:
                blocks.append(self.render(part))
        except Unready as unready:
            raise Unready(unready.work, partial(self._fuse, event, blocks, unready.resume)) from None
        for part, block in zip(event.parts, blocks, strict=True):
            self._state.remember(part, block.samples[-1].data, block.truth)
        data = {key: value for block in blocks for key, value in block.samples[-1].data.items()}
        return Block(event.modality, (Sample(max(block.duration_s for block in blocks), event.name, data),))

    def _render(self, event: Event, arguments: dict[str, Any]) -> Block:
        try:
            block = self.simulator(event).render(event.name, **arguments)
        except ValueError as error:
            raise ModelError(event.line, str(error)) from None
        if self.hardware is not None and (device := self.hardware(event)) is not None:
            return device.block(block, self._state.now_s - self._state.started_s)
        return block

    def set_out(self, role: int, start_s: float, way: Sequence[Pose] | Callable[[], Sequence[Pose]]) -> None:
        """The body is already at the way's end. Until it really is, streams report it on the way."""
        self._moves = (self._moves or {}) | {role: _Move(start_s, way)}

    def _read(self, simulator: Simulator, stream: Stream, arguments: dict[str, Any]) -> Sample | None:
        event, now_s = stream.event, self._state.now_s
        if not arguments and self._moves and (move := self._moves.get(event.role)):
            move.way = move.way() if callable(move.way) else move.way
            if move.way and now_s - move.start_s < move.way[-1][0]:
                return simulator.watch(
                    event.name, stream.every_s, *body_at(move.way, now_s - move.start_s, simulator.body)
                )
        sample = simulator.sample(event.name, stream.every_s, **arguments)
        if arguments and simulator.settings.level == "device" and len(self._streams) > 1:
            self.set_out(event.role, now_s, partial(simulator.way_ahead, stream.every_s, **arguments))
        return sample

    def sample(self, stream: Stream) -> Sample | None:
        """A stream draws for itself, as timing decides how it falls between the tasks' draws."""
        state, event = self._state, stream.event
        if event.label not in self._streams:
            number = choices.Stream.FAULTS + 1 + 2 * len(self._streams)
            noise = generator(state.seed, state.index, number)
            own = self._new_simulator(event, noise), Choices(state.seed, state.index, number + 1)
            self._streams = {**self._streams, event.label: own}
        simulator, values = self._streams[event.label]
        outer, state.values, state.fuel = state.values, values, FUEL
        try:
            arguments = self._arguments(event)
        finally:
            state.values = outer
            del values.record[:]
        if self.defers and (work := simulator.slow_work(arguments)):
            raise Unready(work, partial(self._sample, simulator, stream, arguments))
        return self._sample(simulator, stream, arguments)

    def _sample(self, simulator: Simulator, stream: Stream, arguments: dict[str, Any]) -> Sample | None:
        state, event = self._state, stream.event
        try:
            sample = self._read(simulator, stream, arguments)
        except ValueError as error:
            raise ModelError(event.line, str(error)) from None
        if sample and self.hardware is not None and (device := self.hardware(event)) is not None:
            return device.sample(sample, state.now_s - state.started_s)
        return sample

    def _new_simulator(self, event: Event, noise: Random) -> Simulator:
        return SIMULATORS[event.modality](self._state.bodies[event.role], noise, self._settings.get(event.modality))

    def _arguments(self, event: Event) -> dict[str, Any]:
        """In them, `body` is that of whoever acts."""
        if event.arguments is None:
            return {}
        state = self._state
        state.body = state.bodies[event.role]
        try:
            arguments: dict[str, Any] = self._routines[event.arguments](state)
            return arguments
        finally:
            state.body = state.bodies[0]
