"""Prints what a run would send, with no broker and no application."""

import base64
import sys
import time
from pathlib import Path
from typing import Any

from tutti.errors import BadInput
from tutti.language.generation import Generator
from tutti.language.source import json_for_terminal, printable
from tutti.seeds import first_seed
from tutti.suite.formats import pool_of
from tutti.suite.loading import Loaded, load_suite
from tutti.suite.models import show_warnings
from tutti_agents.codecs import Codec, Sparkplug
from tutti_agents.program import State
from tutti_agents.runtime import IdentityPool, OwnCodec
from tutti_agents.user import Send
from tutti_agents.wire import (
    CONTROL,
    DROP,
    Dialect,
    Errands,
    Line,
    Mapped,
    Native,
    Outgoing,
    Present,
    as_fields,
    to_json,
)


class _Printer:
    def __init__(self, loaded: Loaded, *, json: bool) -> None:
        self._json = json
        self._loaded = loaded
        self._roles = range(max(1, len(loaded.model.program.roles)))
        self._pool = IdentityPool(pool_of(loaded.suite, loaded.model.program, 1), len(self._roles))
        self.dialect: Dialect = Mapped(loaded.formats) if loaded.formats else Native("dry")
        self.errands = loaded.formats.errands if loaded.formats else Errands()
        self._line: Line | None = None
        self._presents: list[Present] = []  # by role, if devices have connections of their own
        self._index = 0

    def send(self, state: State, send: Send) -> None:
        if self._line is None:
            self._index, session = state.index, f"dry-s{state.index}-a0"
            self._pool.give_back(identities := self._pool.take(session))
            self._line = self.dialect.attach(session, identities, state, None)
            if isinstance(self.dialect, Mapped) and self.dialect.formats.presence:
                self._presents = list(map(self.dialect.present, identities))
            for role in range(len(self._presents)):
                self._connect(role)
            self._control(self.errands.setup.send)
        self._print(send.role, send.modality, send.sample.name, send.sample.data)

    def end_scenario(self) -> None:
        if self._line is not None:
            self._control((*self.errands.reset.send, *self.errands.teardown.send))
            for message in (each for present in self._presents for each in present.leave(time.time())):
                self._show(message)
            self._line.close()
            self._line = None

    def _connect(self, role: int) -> None:
        if will := self._presents[role].will(time.time()):
            self._show(will, is_will=True)
        for message in self._presents[role].arrive(time.time()):
            self._show(message)

    def _control(self, names: tuple[str, ...]) -> None:
        for name in names:
            for role in self._roles:
                self._print(role, CONTROL, name, {})

    def _print(self, role: int, modality: str, name: str, data: dict[str, Any]) -> None:
        assert self._line is not None
        formats = self._loaded.formats
        rule = formats.send(modality, name) if formats else None
        if formats and formats.cuts(modality, name):
            print(f"the device {'drops its connection' if name == DROP else 'connects again'}", file=sys.stderr)
            if name != DROP:
                self._connect(role)
        for message in self._line.encode(role, modality, name, data, time.time()):
            self._show(message, rule.codec if rule else None)

    def _show(self, message: Outgoing, codec: Codec | None = None, *, is_will: bool = False) -> None:
        said = as_fields(message.properties or {})
        if not self._json:
            codec = Sparkplug() if message.topic.startswith("spBv1.0/") and self._presents else codec
            notes = {"retained": message.retain, "last will": is_will, to_json(said).decode(): said}
            words = (message.topic, _shown(message.payload, codec), *(f"({it})" for it in notes if notes[it]))
            print(printable(" ".join(words)))
            return
        text = _decoded(message.payload)
        payload = {"payload_base64": base64.b64encode(message.payload).decode()} if text is None else {"payload": text}
        qos = self._loaded.suite.mqtt.qos if message.qos is None else message.qos
        more = {key: value for key, value in (("properties", said), ("will", is_will)) if value}
        line = {"index": self._index, "topic": message.topic, **payload, "qos": qos, "retain": message.retain, **more}
        print(json_for_terminal(to_json(line).decode()))


def _decoded(payload: bytes) -> str | None:
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return None


def _shown(payload: bytes, codec: Codec | None) -> str:
    if codec is not None and not isinstance(codec, OwnCodec):
        return f"{to_json(codec.decode(payload)).decode()} (as {codec.name}, {len(payload):,} bytes)"
    text = _decoded(payload)
    return f"({len(payload):,} bytes)" if text is None else text.replace("\r", "\\r").replace("\n", "\\n")


def print_messages(suite: Path, scenarios: int, seed: int | None, max_steps: int | None, *, json: bool) -> None:
    """Nothing replies, so variables that handlers would set keep their first values."""
    loaded = load_suite(suite)
    show_warnings(loaded.model)
    printer, seed = _Printer(loaded, json=json), first_seed(seed, loaded.suite.run.seed)
    print(f"seed {seed}; listening to {', '.join(printer.dialect.filters()) or 'nothing'}", file=sys.stderr)
    errands = printer.errands if loaded.formats else None
    generator = Generator(
        loaded.model.program, loaded.body(), None, loaded.simulators, loaded.rows, printer.send, errands
    )
    for index in range(scenarios):
        try:
            walk = generator.walk(seed, index, max_steps or loaded.suite.run.max_steps)
            printer.end_scenario()
        except ValueError as error:  # an event that its format cannot hold
            raise BadInput(f"{loaded.path}: error: {error}") from None
        if walk.error:
            raise BadInput(f"{loaded.model.source.name}:{walk.error.line}: error: {walk.error.message}")
        if walk.waits_for:
            print(f"scenario {index} stops where a reply must enable {' or '.join(walk.waits_for)}", file=sys.stderr)
