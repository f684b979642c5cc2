"""Checks a suite's formats against its model, and turns them into what the workers use."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tutti.errors import BadInput, did_you_mean
from tutti.suite import logins
from tutti.suite.encodings import Problem, codec_of, unfit_fields, unfit_paths
from tutti.suite.schema import Suite
from tutti.suite.wire import CODECS, Phase, Receive as ReceiveTable, Send as SendTable, Wire
from tutti_agents import codecs
from tutti_agents.explorer import SCREEN, Action, Kind, Move, acts_of
from tutti_agents.program import Event, Interaction, Program, fold
from tutti_agents.user import OFFLINE, ONLINE
from tutti_agents.wire import (
    ANY_NAME,
    CONTROL,
    DROP,
    FILTERS,
    READY,
    RECONNECT,
    Errand,
    Errands,
    Formats,
    Identities,
    Identity,
    Placeholder,
    Presence,
    Receive,
    Send,
    Template,
)
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.encodings import encodings
from tutti_simulators.simulator import Settings

_RECEIVING = ("id", "var", "session")
_SENDING = (*_RECEIVING, "event", "name", "modality", "time", "seq", "body")


def pool_of(suite: Suite, program: Program, concurrency: int) -> tuple[Identities, ...]:
    if (pool := suite.identity) is None:
        return ()
    roles = max(1, len(program.roles))
    listed: Sequence[Mapping[str, Any]] = pool.listed or [{} for _ in range(pool.pool or concurrency * roles)]
    usual = pool.model_dump(include=set(logins.KEYS), exclude_none=True)
    people = [
        Identity(str(fields.get("name", pool.name.replace("{n}", str(number)))), {"n": number, **usual, **fields})
        for number, fields in enumerate(listed, 1)
    ]
    for person in people if "username" in usual else ():
        person.fields["username"] = logins.filled(person, person.fields["username"])
    return tuple(zip(*[iter(people)] * roles, strict=False))


def sendable_events(program: Program, simulators: Mapping[str, Settings]) -> Iterator[Event]:
    """Those that the model names. A tick's symbol is known only when it runs."""
    yield from (*program.drawable.values(), *program.event_aliases.values(), *(s.event for s in program.streams))
    yield from program.answers
    for task in (task for task in program.tasks.values() if isinstance(task, Interaction)):
        for event in (event for event in task.events if event.modality):
            fused = event.modality in simulators and simulators[event.modality].level == "task"
            yield Event(task.name, task.line, "task", task.name) if fused else event


def parse_sends(
    tables: Mapping[str, Mapping[str, SendTable]], wrong: list[Problem] | None = None
) -> dict[tuple[str, str], Send]:
    return {
        (modality, name): _send(table, ("send", modality, name), [] if wrong is None else wrong)
        for modality, rules in tables.items()
        for name, table in rules.items()
    }


def _send(table: SendTable, keys: tuple[str, ...], wrong: list[Problem]) -> Send:
    (kind, payload), codec = table.payload(), None
    if kind in CODECS:
        kind, codec = "json", codec_of(kind, keys, wrong)
    elif kind == "protobuf":
        kind, codec, payload = "json", codec_of(payload, keys, wrong), payload.fields
    elif kind == "encoding" and (not isinstance(payload, str) or payload in CODECS):
        kind, codec, payload = "json", codec_of(payload, keys, wrong), "{event}" if table.json_ is None else table.json_
    elif kind == "encoding" and payload not in encodings():
        known = [*encodings(), *CODECS]
        wrong.append(
            (keys, f"unknown encoding `{payload}`; {did_you_mean(payload, known) or 'there are ' + ', '.join(known)}")
        )
    elif kind == "sparkplug":
        payload = [payload.device, payload.metrics]
    shape = payload if kind == "encoding" else _templates_of(payload)
    properties = _templates_of(table.properties.model_dump(exclude_none=True)) if table.properties else {}
    return Send(Template(table.topic or ""), kind, shape, table.qos, table.retain, codec, properties)


def compile_formats(
    suite: Suite,
    program: Program,
    own_outputs: Collection[str],
    simulators: Mapping[str, Settings],
    wrong: list[Problem],
) -> Formats | None:
    """`own_outputs` are those that the suite itself describes; a preset's are kept only if the model names them."""
    if suite.mqtt.client_id and "client_id" not in logins.templates(suite):
        wrong.append(
            (("mqtt", "client_id"), "connections with one `client_id` would oust each other; put `{id}` in it")
        )
    if suite.wire is None and not suite.send and not suite.receive:
        problem = "under the native protocol there are no devices for `{}` to tell apart"
        wrong += ((("mqtt", key), problem.format(key)) for key in logins.templates(suite))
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
            parse_sends(self._suite.send, self._wrong),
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
        events = [*sendable_events(program, simulators), *controls]
        formats = replace(formats, presence=self._presence(formats, events))
        for event in (each for each in events if not formats.cuts(each.modality, each.name)):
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
        for modality in self._suite.send:
            if modality not in SIMULATORS:
                self._complain(("send", modality), f"unknown modality `{modality}`", did_you_mean(modality, SIMULATORS))

    def _presence(self, formats: Formats, events: Sequence[Event]) -> Presence | None:
        suite, wire, templates = self._suite, self._wire, logins.templates(self._suite)
        will = _send(wire.will, ("wire", "will"), self._wrong) if wire.will else None
        if will and (will.kind not in ("json", "text", "binary") or will.properties or wire.sparkplug_group):
            self._complain(
                ("wire", "will"), "a last will is one plain message with no `properties`, and Sparkplug has its own"
            )
        for placeholder in will.placeholders() if will else ():
            self._check_placeholder(("wire", "will"), placeholder, ("id", "time"), None)
        for key, template in templates.items():
            for placeholder in template.placeholders:
                self._check_placeholder(("mqtt", key), placeholder, ("id",), None)
        if not wire.sparkplug_group and any(rule.kind == "sparkplug" for rule in formats.sends.values()):
            self._complain(("send",), '`sparkplug` needs `[wire] preset = "sparkplug"`')
        for name in [each.name for each in self._people] or ["node"] if wire.sparkplug_group else ():
            try:
                codecs.EdgeNode(wire.sparkplug_group or "", name)
            except ValueError as error:
                self._complain(("wire",), str(error))
        named = {event.name for event in events if event.modality == CONTROL and not formats.send(CONTROL, event.name)}
        used = (each for rule in formats.rules() for each in rule.placeholders())
        presence = Presence(
            logins.logs_in(suite, self._people, used),
            templates.get("client_id"),
            templates.get("username"),
            will,
            wire.sparkplug_group,
            frozenset(named & {DROP, RECONNECT}),
        )
        return None if presence == Presence() else presence

    def _require_version_5(self, keys: tuple[str, ...]) -> None:
        if self._suite.mqtt.version != "5":
            self._complain(keys, "only MQTT 5 has properties", 'set `[mqtt] version = "5"`')

    def _check_send(self, formats: Formats, event: Event) -> None:
        keys, rule = ("send", event.modality, event.name), formats.send(event.modality, event.name)
        if rule is None:
            known = [name for modality, name in formats.sends if modality == event.modality]
            fix = did_you_mean(event.name, known) or f'add it, or [send.{event.modality}."{ANY_NAME}"] for every name'
            self._complain(keys[:2], f"there is no [{'.'.join(keys)}] for the event `{event.label}`", fix)
            return
        simulator = SIMULATORS[event.modality]
        keys = keys if (event.modality, event.name) in formats.sends else (*keys[:2], ANY_NAME)
        for placeholder in rule.placeholders():
            self._check_placeholder(
                keys, placeholder, _SENDING, None if simulator.arguments is None else simulator.fields
            )
        if rule.properties:
            self._require_version_5((*keys, "properties"))
        if rule.codec and self._suite.send[keys[1]][keys[2]].protobuf:
            types = self._program.variable_types
            self._wrong += unfit_fields(
                rule.codec, rule.payload, simulator.fields, types, (*keys, "protobuf", "fields")
            )

    def _receives(self, own_outputs: Collection[str]) -> Iterator[Receive]:
        named, described = self._program.outputs | ({SCREEN} if self._suite.explore else set()), self._suite.receive
        undescribed = sorted(named - {READY, *described})
        for key, table in described.items():
            if (key == ANY_NAME) != bool(table.name):
                problem = f'[receive."{ANY_NAME}"], and no other, has a `name`: the field that names each output'
                self._complain(("receive", key), problem)
            elif key == ANY_NAME:
                rule = self._receive(key, table)
                for name in undescribed:
                    is_state = name in self._program.states
                    yield replace(rule, output=name, match=rule.match | {table.name or "": name}, is_state=is_state)
            elif key in named or key in own_outputs:
                yield self._receive(key, table)
        for name in () if ANY_NAME in described else undescribed:
            problem = f"there is no [receive.{name}] for the model's output `{name}`"
            self._complain(("receive",), problem, did_you_mean(name, described))

    def _receive(self, name: str, table: ReceiveTable) -> Receive:
        keys, topic, coded = ("receive", name), Template(table.topic), table.protobuf or table.encoding
        # A topic that says whose it is needs no more, and a bare payload has nothing else to say it with.
        inherits = not (table.text or topic.placeholders or table.shared or table.match_properties)
        match = (self._wire.match if inherits else {}) if table.match is None else table.match
        rule = Receive(
            *(name, topic, _templates_of(match), table.fields, table.text, name in self._program.states),
            codec=codec_of(coded, keys, self._wrong) if coded else None,
            is_shared=table.shared,
            is_retained=table.retained,
            match_properties=_templates_of(table.match_properties),
            schema=self._schema((*keys, "schema"), table.schema_) if table.schema_ else None,
        )
        for placeholder in rule.placeholders():
            self._check_placeholder(keys, placeholder, _RECEIVING, None)
        if table.shared and rule.placeholders():
            self._complain(
                (*keys, "shared"), "an output that every scenario gets has no placeholder to say whose it is"
            )
        if table.match_properties:
            self._require_version_5((*keys, "match_properties"))
        if rule.codec and table.protobuf:
            naming = {"name": table.name} if table.name else {}
            self._wrong += unfit_paths(rule.codec, replace(rule, fields=rule.fields | naming), keys)
        return rule

    def _schema(self, keys: tuple[str, ...], file: Path) -> Any:
        from tutti.suite.json_schemas import read_schema

        try:
            return read_schema(file)
        except BadInput as error:
            self._complain(keys, str(error))
            return None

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
