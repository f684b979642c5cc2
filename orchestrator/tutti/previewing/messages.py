"""Prints what a run would send, with no broker and no application."""

import base64
import sys
import time
from pathlib import Path
from typing import Any

import orjson

from tutti.errors import BadInput
from tutti.language.generation import Generator
from tutti.language.source import json_for_terminal, printable
from tutti.seeds import first_seed
from tutti.suite.formats import pool_of
from tutti.suite.loading import Loaded, load_suite
from tutti.suite.models import show_warnings
from tutti_agents.program import State
from tutti_agents.runtime import IdentityPool
from tutti_agents.user import Send
from tutti_agents.wire import CONTROL, Dialect, Errands, Line, Mapped, Native, Outgoing


class _Printer:
    def __init__(self, loaded: Loaded, *, json: bool) -> None:
        self._json = json
        self._loaded = loaded
        self._roles = range(max(1, len(loaded.model.program.roles)))
        self._pool = IdentityPool(pool_of(loaded.suite, loaded.model.program, 1), len(self._roles))
        self.dialect: Dialect = Mapped(loaded.formats) if loaded.formats else Native("dry")
        self.errands = loaded.formats.errands if loaded.formats else Errands()
        self._line: Line | None = None
        self._index = 0

    def send(self, state: State, send: Send) -> None:
        if self._line is None:
            self._index, session = state.index, f"dry-s{state.index}-a0"
            self._pool.give_back(identities := self._pool.take(session))
            self._line = self.dialect.attach(session, identities, state, None)
            self._control(self.errands.setup.send)
        self._print(send.role, send.modality, send.sample.name, send.sample.data)

    def end_scenario(self) -> None:
        if self._line is not None:
            self._control((*self.errands.reset.send, *self.errands.teardown.send))
            self._line.close()
            self._line = None

    def _control(self, names: tuple[str, ...]) -> None:
        for name in names:
            for role in self._roles:
                self._print(role, CONTROL, name, {})

    def _print(self, role: int, modality: str, name: str, data: dict[str, Any]) -> None:
        assert self._line is not None
        try:
            messages = self._line.encode(role, modality, name, data, time.time())
        except ValueError as error:
            raise BadInput(f"{self._loaded.path}: error: {error}") from None
        for message in messages:
            print(self._as_json(message) if self._json else _as_text(message))

    def _as_json(self, message: Outgoing) -> str:
        text = _decoded(message.payload)
        payload = {"payload_base64": base64.b64encode(message.payload).decode()} if text is None else {"payload": text}
        qos = self._loaded.suite.mqtt.qos if message.qos is None else message.qos
        return json_for_terminal(
            orjson.dumps(
                {"index": self._index, "topic": message.topic, **payload, "qos": qos, "retain": message.retain}
            ).decode()
        )


def _decoded(payload: bytes) -> str | None:
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return None


def _as_text(message: Outgoing) -> str:
    text = _decoded(message.payload)
    shown = f"({len(message.payload):,} bytes)" if text is None else text.replace("\r", "\\r").replace("\n", "\\n")
    return printable(f"{message.topic} {shown}{' (retained)' * message.retain}")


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
        walk = generator.walk(seed, index, max_steps or loaded.suite.run.max_steps)
        printer.end_scenario()
        if walk.error:
            raise BadInput(f"{loaded.model.source.name}:{walk.error.line}: error: {walk.error.message}")
        if walk.waits_for:
            print(f"scenario {index} stops where a reply must enable {' or '.join(walk.waits_for)}", file=sys.stderr)
