"""Puts a scenario's events on the wire, with the faults that are injected into them."""

from collections.abc import Callable, Sequence
from typing import Any

from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.link import Link
from tutti_agents.user.injection import CLEAN, OFFLINE, ONLINE, Handling, Injector
from tutti_agents.wire import native
from tutti_agents.wire.dialect import Line, Outgoing
from tutti_simulators.simulator import Sample


class Outbox:
    """What encodes raises ValueError if the event cannot be put in the format."""

    __slots__ = ("_board", "_link", "_overtaken", "injector", "line")

    def __init__(self, board: Connections, link: Link, line: Line, injector: Injector | None) -> None:
        self._board = board
        self._link = link
        self.line = line
        self.injector = injector
        self._overtaken: dict[tuple[int, str], Callable[[], None]] = {}  # by device

    def handling(self, role: int, modality: str) -> Handling:
        return CLEAN if self.injector is None else self.injector.handling(role, modality, self._board.scheduler.now())

    def encode(
        self, role: int, modality: str, name: str, data: dict[str, Any], at_s: float, handling: Handling
    ) -> Sequence[Outgoing]:
        self.line.refresh()
        return self.line.encode(role, modality, name, data, self._board.unix_s(at_s) + handling.skew_s)

    def put(self, messages: Sequence[Outgoing], copies: int = 1) -> None:
        for _ in range(copies):
            for message in messages:
                self._board.publish(self._link, message)

    def set_out(self, role: int, modality: str, sample: Sample, handling: Handling) -> None:
        """An event that will not arrive at once, or at all, is stamped and numbered now."""
        now_s = self._board.scheduler.now()
        handling.encoded = self.encode(role, modality, sample.name, sample.data, now_s, handling)

    def release_later(self, role: int, modality: str, handling: Handling, release: Callable[[], None]) -> None:
        """A reading is released when its delay has passed, or right after the device's next one."""
        earlier = self._overtaken.pop((role, modality), None)
        if handling.overtaken and earlier is None:
            self._overtaken[role, modality] = release
        elif handling.hold_s:
            self._board.scheduler.call_at(self._board.scheduler.now() + handling.hold_s, release)
        elif not handling.lost:
            release()
        if earlier is not None:
            earlier()

    def discard_held(self) -> None:
        self._overtaken.clear()

    def disconnect(self, role: int, modality: str, announce: Callable[[int, str, str, dict[str, Any]], object]) -> None:
        """The broker publishes the device's last will. When it is back, it says so."""
        assert self.injector is not None
        now_s, data = self._board.scheduler.now(), {"modality": modality}
        for will in self.encode(role, native.CONTROL, OFFLINE, data, now_s, CLEAN):
            self._board.leave_will(will)
        back_s = now_s + self.injector.faults[modality].offline_s
        self._board.scheduler.call_at(back_s, announce, role, native.CONTROL, ONLINE, data)
