"""Checks a suite's formats against its model, and turns them into what the workers use."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from tutti.errors import did_you_mean
from tutti.suite.schema import Suite
from tutti.suite.wire import Phase, Send as SendTable, Wire
from tutti_agents.explorer import SCREEN, Action, Kind, Move, acts_of
from tutti_agents.program import Event, Interaction, Program, fold
from tutti_agents.user import OFFLINE, ONLINE
from tutti_agents.wire import (
    ANY_NAME,
    CONTROL,
    FILTERS,
    READY,
    Errand,
    Errands,
    Formats,
    Identities,
    Identity,
    Placeholder,
    Receive,
    Send,
    Template,
    placeholders_in,
)
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.encodings import encodings
from tutti_simulators.simulator import Settings

Problem = tuple[tuple[str, ...], str]  # the keys that lead to it, and what is wrong
_RECEIVING = ("id", "var", "session")
_SENDING = (*_RECEIVING, "event", "name", "modality", "time", "seq", "body")


def pool_of(suite: Suite, program: Program, concurrency: int) -> tuple[Identities, ...]:
    if (pool := suite.identity) is None:
        return ()
    roles = max(1, len(program.roles))
    listed: Sequence[Mapping[str, Any]] = pool.listed or [{} for _ in range(pool.pool or concurrency * roles)]
    people = [
        Identity(str(fields.get("name", pool.name.replace("{n}", str(number)))), {"n": number, **fields})
        for number, fields in enumerate(listed, 1)
    ]
    return tuple(zip(*[iter(people)] * roles, strict=False))


def sendable_events(program: Program, simulators: Mapping[str, Settings]) -> Iterator[Event]:
    """Those that the model names. A tick's symbol is known only when it runs."""
    yield from (*program.drawable.values(), *program.event_aliases.values(), *(s.event for s in program.streams))
    for task in (task for task in program.tasks.values() if isinstance(task, Interaction)):
        for event in (event for event in task.events if event.modality):
            fused = event.modality in simulators and simulators[event.modality].level == "task"
            yield Event(task.name, task.line, "task", task.name) if fused else event


def parse_sends(tables: Mapping[str, Mapping[str, SendTable]]) -> dict[tuple[str, str], Send]:
    return {
        (modality, name): Send(
            Template(rule.topic or ""),
            kind,
            payload if kind == "encoding" else _templates_of(payload),
            rule.qos,
            rule.retain,
        )
        for modality, rules in tables.items()
        for name, rule in rules.items()
        for kind, payload in rule.payloads().items()
    }


def compile_formats(
    suite: Suite,
    program: Program,
    own_outputs: Collection[str],
    simulators: Mapping[str, Settings],
    wrong: list[Problem],
) -> Formats | None:
    """`own_outputs` are those that the suite itself describes; a preset's are kept only if the model names them."""
    if suite.wire is None and not suite.send and not suite.receive:
        if suite.identity is not None:
            wrong.append(
                (("identity",), "`identity` does nothing under the native protocol; add [send] tables, or delete it")
            )
        return None
    return _Checker(suite, program, wrong).formats(own_outputs, simulators)


class _Checker:
    def __init__(self, suite: Suite, program: Program, wrong: list[Problem]) -> None:
        self._suite = suite
        self._wire = suite.wire or Wire()
        self._program = program
        self._wrong = wrong
        self._people = [person for identities in pool_of(suite, program, 1) for person in identities]

    def formats(self, own_outputs: Collection[str], simulators: Mapping[str, Settings]) -> Formats:
        wire, program = self._wire, self._program
        if self._suite.identity is not None and not self._people:
            self._complain(("identity",), f"a scenario needs {len(program.roles)} identities, one for each role")
        self._check_send_tables()
        phases = {name: self._errand(name, getattr(wire, name)) for name in ("setup", "ready", "reset", "teardown")}
        slashes = any("/" in str(value) for each in self._people for value in (each.name, *each.fields.values()))
        formats = Formats(
            parse_sends(self._suite.send),
            tuple(self._receives(own_outputs)),
            program.variables,
            Errands(**phases, ready_every_s=wire.ready.every),
            slashes,
            wire.unreadable == "fail",
        )
        names = [name for phase in phases.values() for name in phase.send]
        names += (OFFLINE, ONLINE) if any(faults.disconnect for faults in self._suite.faults.values()) else ()
        controls = [Event(name, 0, CONTROL, name) for name in names]
        if explore := self._suite.explore:
            touch = acts_of(Move(Action(Kind.TOUCH)), (1, 1), explore.pointer)[0]
            controls.append(Event(touch.name, 0, touch.modality, touch.name))
        for event in (*sendable_events(program, simulators), *controls):
            self._check_send(formats, event)
        return formats

    def _complain(self, keys: tuple[str, ...], problem: str, fix: str | None = None) -> None:
        self._wrong.append((keys, f"{problem}; {fix}" if fix else problem))

    def _errand(self, key: str, phase: Phase) -> Errand:
        tasks = {fold(name): name for name in self._program.tasks}
        for name in (name for name in phase.tasks if fold(name) not in tasks):
            self._complain(("wire", key), f"the model has no task `{name}`", did_you_mean(name, tasks.values()))
        return Errand(tuple(phase.send), tuple(tasks.get(fold(name), name) for name in phase.tasks))

    def _check_send_tables(self) -> None:
        for modality, rules in self._suite.send.items():
            if modality not in SIMULATORS:
                self._complain(("send", modality), f"unknown modality `{modality}`", did_you_mean(modality, SIMULATORS))
            for name, rule in rules.items():
                ((kind, payload),) = rule.payloads().items()
                if kind == "encoding" and payload not in encodings():
                    fix = did_you_mean(payload, encodings()) or f"there are {', '.join(encodings())}"
                    self._complain(("send", modality, name), f"unknown encoding `{payload}`", fix)

    def _check_send(self, formats: Formats, event: Event) -> None:
        keys, rule = ("send", event.modality, event.name), formats.send(event.modality, event.name)
        if rule is None:
            known = [name for modality, name in formats.sends if modality == event.modality]
            fix = did_you_mean(event.name, known) or f'add it, or [send.{event.modality}."{ANY_NAME}"] for every name'
            self._complain(keys[:2], f"there is no [{'.'.join(keys)}] for the event `{event.label}`", fix)
            return
        simulator = SIMULATORS[event.modality]
        for placeholder in (*rule.topic.placeholders, *placeholders_in(rule.payload)):
            self._check_placeholder(
                keys, placeholder, _SENDING, None if simulator.arguments is None else simulator.fields
            )

    def _receives(self, own_outputs: Collection[str]) -> Iterator[Receive]:
        named, described = self._program.outputs | ({SCREEN} if self._suite.explore else set()), self._suite.receive
        for name in sorted(named - {READY, *described}):
            self._complain(
                ("receive",),
                f"there is no [receive.{name}] for the model's output `{name}`",
                did_you_mean(name, described),
            )
        for name, rule in described.items():
            if name in named or name in own_outputs:
                # A topic that says whose it is needs no more, and a bare payload has nothing else to say it with.
                inherits = not rule.text and not Template(rule.topic).placeholders
                match = (self._wire.match if inherits else {}) if rule.match is None else rule.match
                receive = Receive(
                    name,
                    Template(rule.topic),
                    _templates_of(match),
                    rule.fields,
                    rule.text,
                    name in self._program.states,
                )
                for placeholder in receive.placeholders():
                    self._check_placeholder(("receive", name), placeholder, _RECEIVING, None)
                yield receive

    def _check_placeholder(
        self, keys: tuple[str, ...], placeholder: Placeholder, roots: tuple[str, ...], fields: Collection[str] | None
    ) -> None:
        root, first = placeholder.root, placeholder.path[0] if placeholder.path else ""
        shared = (
            [key for key in self._people[0].fields if all(key in p.fields for p in self._people)]
            if self._people
            else []
        )
        parts = {"var": self._program.variables, "id": ["", *shared], "body": ("lat", "lon", "heading")}
        known: Collection[str] | None = (fields and ["", *fields]) if root == "event" else parts.get(root, [""])
        choices = [(root, roots), *((name, FILTERS) for name in placeholder.filters)]
        if root in roots and known is not None:
            choices.append((fold(first) if root == "var" else first, known))
        for word, options in choices:
            if word not in options:
                fix = (
                    did_you_mean(word, options)
                    or f"there {'are ' + ', '.join(filter(None, options)) if any(options) else 'is none'}"
                )
                self._complain(keys, f"`{placeholder}` names an unknown `{word or '...'}`", fix)


def _templates_of(shape: Any) -> Any:
    """The same shape, with a template for each text."""
    if isinstance(shape, dict):
        return {key: _templates_of(value) for key, value in shape.items()}
    if isinstance(shape, list):
        return list(map(_templates_of, shape))
    return Template(shape) if isinstance(shape, str) else shape
