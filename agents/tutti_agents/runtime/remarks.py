"""What a worker notices that belongs to no scenario: messages that are nobody's, and those that never come."""

import re

from tutti_agents.judge import Job
from tutti_agents.program import show
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.rivals import RIVAL
from tutti_agents.scenario import Shared
from tutti_agents.wire import Mapped, native

STRANGERS, MALFORMED, REFUSED, RIVALS = "strangers", "malformed", "refused", "rivals"  # in the sums' counts


def field_key(path: str) -> str:
    return f"reply.{path}"


def receive_key(output: str) -> str:
    return f"receive.{output}"


class Remarks:
    def __init__(self, wires: Connections, shared: Shared) -> None:
        self._wires, self._shared, self._sums = wires, shared, shared.sums
        self._session = re.compile(rf"{re.escape(wires.group)}-s(\d{{1,13}})-a(\d{{1,13}})(-r\d+)?")
        self._highest = Job(-1, -1)
        self._told: set[str] = set()
        wires.on_stray = self._stray
        if isinstance(wires.dialect, Mapped):
            wires.dialect.on_unowned = lambda problem: self._sums.note(MALFORMED, problem)

    def name(self, job: Job) -> str:
        """Of a session that is about to exist."""
        self._highest = Job(*map(max, job, self._highest))
        return f"{self._wires.group}-s{job.scenario}-a{job.attempt}"

    def add_up(self) -> None:
        wires, sums, runnable = self._wires, self._sums, self._shared.runnable
        sums.counts["unreadable"] += wires.dialect.unreadable
        if wires.refusals:
            sums.note(REFUSED, wires.refusal, wires.refusals)
        wires.refusals = wires.dialect.unreadable = 0
        if wires.rivals and wires.rivals.seen_since(wires.scheduler.now()):
            sums.note(RIVALS, RIVAL)
        seen = set(map(field_key, runnable.program.reply_fields.keys() - runnable.unseen_fields))
        seen.update(map(receive_key, wires.dialect.matched if isinstance(wires.dialect, Mapped) else ()))
        sums.seen, self._told = sums.seen | seen - self._told, seen

    def _stray(self, topic: str, payload: bytes) -> None:
        """Under the native protocol, whose topics are this worker's alone."""
        self._sums.counts["strays"] += 1
        if not self._shared.terms.linger_s:
            return
        found = self._session.fullmatch(session := topic.split("/")[2])
        if not found or int(found[1]) > self._highest.scenario or int(found[2]) > self._highest.attempt:
            self._sums.note(STRANGERS, f"{show(payload[:80].decode(errors='replace'))} came for {show(session, 80)}")
            return
        try:
            native.decode_output(payload)
        except native.MalformedOutput as error:
            self._sums.note(MALFORMED, f"when scenario {found[1]} had ended, {error}")
